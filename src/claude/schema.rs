//! Turns a JSON Schema as today's libraries write it into the strict draft-07 that the CLI accepts.

use serde_json::{Map, Value};

/// It travels as one argument, and the system limits those.
const MAX_BYTES: usize = if cfg!(windows) { 24_000 } else { 120_000 };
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

/// The schema's text, or why it can't be used. Any other flaw makes the CLI refuse to start.
pub fn for_structured_output(mut schema: Map<String, Value>) -> Result<String, String> {
    inline_root_reference(&mut schema);
    let has_root_choice = ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.contains_key(*keyword));
    if has_root_choice || schema.get("type").is_none_or(|kind| kind != "object") {
        return Err(
            r#"the root must have "type": "object" and no anyOf, oneOf or allOf; wrap the value in an object"#.into()
        );
    }
    let mut schema = Value::Object(schema);
    downgrade(&mut schema);
    let text = schema.to_string();
    if text.len() > MAX_BYTES {
        return Err(format!("is over {MAX_BYTES} bytes; shorten its descriptions, or share parts through $defs"));
    }
    Ok(text)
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

fn downgrade(schema: &mut Value) {
    let schema = match schema {
        Value::Object(schema) => schema,
        Value::Array(schemas) => return schemas.iter_mut().for_each(downgrade),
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
    for (keyword, value) in schema {
        if SCHEMAS_OR_LISTS.contains(&keyword.as_str()) {
            downgrade(value);
        } else if let Some(members) = value.as_object_mut().filter(|_| SCHEMA_MAPS.contains(&keyword.as_str())) {
            members.values_mut().for_each(downgrade);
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
