//! Turns a JSON Schema as today's libraries write it into the strict draft-07 that the CLI accepts.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::pattern;
use crate::json::Raw;

/// It travels as one argument, and the system limits those.
const MAX_BYTES: usize = if cfg!(windows) { 24_000 } else { 120_000 };
/// The member that holds a value which is no plain object.
const WRAPPED: &str = "value";
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// Keywords that constrain nothing, and that the CLI takes for mistakes.
const ANNOTATIONS: [&str; 8] =
    ["$schema", "id", "discriminator", "example", "externalDocs", "xml", "markdownDescription", "enumNames"];
const SCHEMA_MAPS: [&str; 5] = ["properties", "patternProperties", "$defs", "definitions", "dependencies"];
const SCHEMAS_OR_LISTS: [&str; 13] = [
    "items",
    "additionalItems",
    "contains",
    "additionalProperties",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    "allOf",
    "anyOf",
    "oneOf",
    "contentSchema",
];

pub struct OutputSchema {
    pub text: String,
    is_wrapped: bool,
}

impl OutputSchema {
    /// Any flaw that this does not name makes the CLI refuse to start.
    pub fn new(mut schema: Map<String, Value>) -> Result<Self, String> {
        inline_root_reference(&mut schema);
        let has_root_choice = ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.contains_key(*keyword));
        let is_wrapped = has_root_choice || schema.get("type").is_none_or(|kind| kind != "object");
        let mut schema = Value::Object(schema);
        downgrade(&mut schema, is_wrapped);
        let text = if is_wrapped { wrap(schema) } else { schema }.to_string();
        if text.len() > MAX_BYTES {
            return Err(format!("is over {MAX_BYTES} bytes; shorten its descriptions, or share parts through $defs"));
        }
        Ok(Self { text, is_wrapped })
    }

    /// The value that the host asked for, out of what the model gave.
    pub fn value(&self, given: Raw) -> Option<Raw> {
        if !self.is_wrapped {
            return Some(given);
        }
        serde_json::from_str::<BTreeMap<String, Raw>>(given.get()).ok()?.remove(WRAPPED)
    }
}

/// The model gives the value as a tool's input, which has to be a plain object.
fn wrap(mut schema: Value) -> Value {
    let mut wrapper = json!({ "type": "object", "required": [WRAPPED], "additionalProperties": false });
    if let Some(root) = schema.as_object_mut() {
        root.shift_remove("$id");
        DEFINITIONS.iter().for_each(|keyword| _ = root.shift_remove(*keyword).map(|shared| wrapper[keyword] = shared));
    }
    wrapper["properties"] = json!({ WRAPPED: schema });
    wrapper
}

/// Points a reference to the root, or into it, at the root's place in the wrapper.
fn follow_root(reference: &mut String) {
    let Some(pointer) = reference.strip_prefix('#') else { return };
    let first_step = pointer.strip_prefix('/').and_then(|steps| steps.split('/').next());
    if pointer.is_empty() || first_step.is_some_and(|step| !DEFINITIONS.contains(&step)) {
        *reference = format!("#/properties/{WRAPPED}{pointer}");
    }
}

/// pydantic writes a recursive model as a `$ref` to its definition.
fn inline_root_reference(schema: &mut Map<String, Value>) {
    let pointer = schema.get("$ref").and_then(Value::as_str).and_then(|reference| reference.strip_prefix('#'));
    let target = pointer.and_then(|pointer| Value::Object(schema.clone()).pointer(pointer)?.as_object().cloned());
    if let Some(target) = target {
        schema.shift_remove("$ref");
        target.into_iter().for_each(|(keyword, value)| _ = schema.entry(keyword).or_insert(value));
    }
}

fn downgrade(schema: &mut Value, root_moves: bool) {
    let schema = match schema {
        Value::Object(schema) => schema,
        Value::Array(schemas) => return schemas.iter_mut().for_each(|schema| downgrade(schema, root_moves)),
        _ => return,
    };
    schema.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()) && !keyword.starts_with("x-"));
    if let Some(tuple) = schema.shift_remove("prefixItems")
        && let Some(rest) = schema.insert("items".into(), tuple)
    {
        schema.insert("additionalItems".into(), rest);
    }
    for keyword in ["dependentRequired", "dependentSchemas"] {
        if !schema.contains_key("dependencies") {
            schema.shift_remove(keyword).map(|dependencies| schema.insert("dependencies".into(), dependencies));
        }
    }
    close_properties(schema);
    if let Some(Value::String(reference)) = schema.get_mut("$ref").filter(|_| root_moves) {
        follow_root(reference);
    }
    if let Some(Value::String(text)) = schema.get_mut("pattern") {
        *text = pattern::for_unicode_mode(text);
    }
    for (keyword, value) in schema {
        if SCHEMAS_OR_LISTS.contains(&keyword.as_str()) {
            downgrade(value, root_moves);
        } else if let Some(members) = value.as_object_mut().filter(|_| SCHEMA_MAPS.contains(&keyword.as_str())) {
            members.values_mut().for_each(|member| downgrade(member, root_moves));
        }
    }
}

/// `unevaluatedProperties` equals `additionalProperties` once the properties of the schema's branches are declared too.
fn close_properties(schema: &mut Map<String, Value>) {
    let mut names = Vec::new();
    if !schema.contains_key("unevaluatedProperties") || branch_properties(schema, &mut names).is_none() {
        return;
    }
    if let Value::Object(properties) = schema.entry("properties").or_insert(Map::new().into()) {
        names.into_iter().for_each(|name| _ = properties.entry(name).or_insert(true.into()));
    }
    schema.shift_remove("unevaluatedProperties").map(|rest| schema.entry("additionalProperties").or_insert(rest));
}

/// `None` if a reference hides some of them.
fn branch_properties(schema: &Map<String, Value>, names: &mut Vec<String>) -> Option<()> {
    if schema.contains_key("$ref") {
        return None;
    }
    names.extend(schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).cloned());
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema.get(keyword)?.as_array());
    branches.flatten().filter_map(Value::as_object).try_for_each(|branch| branch_properties(branch, names))
}
