//! The keywords of JSON Schema, and what each one takes.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::wire::params::is_one_slip_from;

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// One schema. For `items`, drafts before 2020-12 also take a list.
    Schema,
    SchemaList,
    SchemaMap,
    Text,
    Flag,
    Number,
    Count,
    Names,
    List,
    Types,
    Anything,
}

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// `None` for a keyword that no draft from 7 on defines.
pub fn takes(keyword: &str) -> Option<Takes> {
    Some(match keyword {
        "items" | "additionalItems" | "unevaluatedItems" | "contains" | "contentSchema" => Takes::Schema,
        "additionalProperties" | "unevaluatedProperties" | "propertyNames" => Takes::Schema,
        "not" | "if" | "then" | "else" => Takes::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Takes::SchemaList,
        "properties" | "patternProperties" | "$defs" | "definitions" => Takes::SchemaMap,
        "dependencies" | "dependentSchemas" => Takes::SchemaMap,
        "$schema" | "$id" | "$ref" | "$anchor" | "$dynamicRef" | "$dynamicAnchor" | "$recursiveRef" => Takes::Text,
        "title" | "description" | "$comment" => Takes::Text,
        "pattern" | "format" | "contentMediaType" | "contentEncoding" => Takes::Text,
        "uniqueItems" | "readOnly" | "writeOnly" | "deprecated" => Takes::Flag,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => Takes::Number,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => Takes::Count,
        "minContains" | "maxContains" => Takes::Count,
        "required" => Takes::Names,
        "enum" | "examples" => Takes::List,
        "type" => Takes::Types,
        "const" | "default" | "dependentRequired" | "nullable" => Takes::Anything,
        _ => return None,
    })
}

impl Takes {
    /// What the value should have been, if it is something else.
    pub fn check(self, value: &Value) -> Result<(), &'static str> {
        let is_schema = |value: &Value| value.is_object() || value.is_boolean();
        let is_type = |value: &Value| TYPES.iter().any(|name| value == name);
        let is_set_of = |fits: &dyn Fn(&Value) -> bool| {
            let distinct = |items: &[Value]| items.iter().filter_map(Value::as_str).collect::<HashSet<_>>().len();
            value.as_array().is_some_and(|items| items.iter().all(fits) && distinct(items) == items.len())
        };
        let (fits, expected) = match self {
            Self::Schema => (is_schema(value), "a schema"),
            Self::SchemaList => {
                (value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(is_schema)), "a list of schemas")
            }
            Self::SchemaMap => (value.is_object(), "an object whose members are schemas"),
            Self::Text => (value.is_string(), "a string"),
            Self::Flag => (value.is_boolean(), "true or false"),
            Self::Number => (value.is_number(), "a number"),
            Self::Count => (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "a count"),
            Self::Names => (is_set_of(&Value::is_string), "a list of names, each once"),
            Self::List => (value.is_array(), "a list"),
            Self::Types => {
                (is_type(value) || is_set_of(&is_type) && value.get(0).is_some(), "a JSON type such as \"string\"")
            }
            Self::Anything => (true, ""),
        };
        if fits { Ok(()) } else { Err(expected) }
    }
}

/// Each schema directly under this one, with the steps that lead to it.
pub fn subschemas(schema: &mut Map<String, Value>) -> Vec<(String, &mut Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        match (takes(keyword), value) {
            (Some(Takes::Schema | Takes::SchemaList), Value::Array(list)) => {
                found.extend(list.iter_mut().enumerate().map(|(index, item)| (format!("{keyword}[{index}]"), item)));
            }
            (Some(Takes::Schema), value) => found.push((keyword.clone(), value)),
            (Some(Takes::SchemaMap), Value::Object(members)) => {
                // A member of `dependencies` may be a list of names.
                let members = members.iter_mut().filter(|(_, member)| keyword != "dependencies" || !member.is_array());
                found.extend(members.map(|(name, member)| (format!("{keyword}.{name}"), member)));
            }
            _ => {}
        }
    }
    found
}

/// Whether this unknown keyword is one slip away from a constraint, which ignoring it would lose in silence.
pub fn is_misspelt_constraint(keyword: &str) -> bool {
    let constraints = "required properties additionalProperties minimum maximum minLength maxLength minItems maxItems";
    constraints.split(' ').any(|constraint| is_one_slip_from(keyword, constraint))
}
