//! Turns the input schema of a host's tool into draft 2020-12. The CLI hides a tool with any other from the model, and
//! tells nobody else.

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{keywords, root};
use crate::json::{self, Raw};

/// A schema that needs no change stays as it was written.
pub fn input_schema(written: &RawValue) -> Result<Raw, String> {
    let not_an_object = r#"must be a JSON Schema with "type": "object""#;
    if !written.get().starts_with('{') {
        return Err(not_an_object.into());
    }
    let original: Map<_, _> = serde_json::from_str(written.get()).map_err(|error| format!("can't be read: {error}"))?;
    let mut schema = original.clone();
    root::inline_reference(&mut schema);
    if schema.get("type").is_none_or(|kind| kind != "object") {
        return Err(not_an_object.into());
    }
    if root::has_choice(&schema) {
        return Err("the model takes no anyOf, oneOf or allOf at the root; move it into a property".into());
    }
    upgrade(&mut schema).map_err(|(path, expected)| format!("`{}` must be {expected}", json::prefix(&path, 300)))?;
    // MCP takes only objects here.
    for property in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        if let Value::Bool(allows_all) = *property {
            *property = if allows_all { json!({}) } else { json!({ "not": {} }) };
        }
    }
    root::move_odd_properties(&mut schema);
    if schema == original {
        return Ok(written.to_owned());
    }
    // It may name the draft that this no longer is.
    schema.shift_remove("$schema");
    Ok(json::raw(&schema))
}

/// The error is the path of a flaw, and what was expected there.
fn upgrade(schema: &mut Map<String, Value>) -> Result<(), (String, &'static str)> {
    // Libraries write an absent value as null, and an empty tuple as an empty list.
    schema.retain(|keyword, value| {
        let is_absent = value.is_null() || keyword == "prefixItems" && *value == json!([]);
        !is_absent || keywords::takes(keyword).is_none_or(|takes| takes.check(value).is_ok())
    });
    if schema.get("items").is_some_and(Value::is_array) {
        let tuple = schema.shift_remove("items").filter(|tuple| *tuple != json!([]));
        let rest = schema.shift_remove("additionalItems");
        schema.extend(tuple.map(|tuple| ("prefixItems".into(), tuple)));
        schema.extend(rest.map(|rest| ("items".into(), rest)));
    }
    // Draft 4 and OpenAPI 3.0 write an exclusive limit as a flag beside the limit.
    for (exclusive, limit) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.shift_remove(exclusive) == Some(true.into())
            && let Some(limit) = schema.shift_remove(limit)
        {
            schema.insert(exclusive.into(), limit);
        }
    }
    for (keyword, value) in schema.iter() {
        check(keyword, value).map_err(|expected| (keyword.clone(), expected))?;
    }
    for (step, subschema) in keywords::subschemas(schema) {
        match subschema {
            Value::Object(subschema) => upgrade(subschema).map_err(|(path, flaw)| (format!("{step}.{path}"), flaw))?,
            Value::Bool(_) => {}
            _ => return Err((step, "a schema; `{}` is the schema of any value")),
        }
    }
    Ok(())
}

fn check(keyword: &str, value: &Value) -> Result<(), &'static str> {
    let Some(takes) = keywords::takes(keyword) else { return Ok(()) };
    takes.check(value)?;
    let text = value.as_str().unwrap_or_default();
    let is_anchor = || {
        text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    match keyword {
        "$id" if text.strip_suffix('#').unwrap_or(text).contains('#') => Err("a URI with no fragment; use `$anchor`"),
        "$anchor" | "$dynamicAnchor" if !is_anchor() => Err("a plain name"),
        "multipleOf" if value.as_f64().is_some_and(|step| step <= 0.0) => Err("above 0"),
        _ => Ok(()),
    }
}
