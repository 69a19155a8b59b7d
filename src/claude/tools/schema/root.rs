//! What the Messages API demands of the root of any tool's input schema.

use serde_json::{Map, Value, json};

use super::keywords;

const MAX_NAME_CHARS: usize = 64;

pub fn has_choice(schema: &Map<String, Value>) -> bool {
    ["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.contains_key(*keyword))
}

/// pydantic writes a recursive model as a `$ref` to its definition, and before 2.9 put that in an `allOf`.
pub fn inline_reference(schema: &mut Map<String, Value>) {
    let sole_branch = schema.get("allOf").and_then(Value::as_array).filter(|branches| branches.len() == 1);
    let sole_reference = sole_branch.and_then(|branches| branches[0].as_object().filter(|branch| branch.len() == 1));
    let (keyword, reference) = match sole_reference.and_then(|branch| branch.get("$ref")) {
        Some(reference) if !schema.contains_key("type") => ("allOf", Some(reference)),
        _ => ("$ref", schema.get("$ref")),
    };
    let Some(pointer) = reference.and_then(|reference| reference.as_str()?.strip_prefix('#')) else { return };
    let Some(Value::Object(target)) = Value::Object(schema.clone()).pointer(pointer).cloned() else { return };
    schema.shift_remove(keyword);
    for (keyword, value) in target {
        schema.entry(keyword).or_insert(value);
    }
}

/// The API takes only plain names in the root's `properties`, and the CLI drops a tool that has others, such as
/// `filter[name]` or `$top`. A pattern that matches just that name means the same, and is accepted.
pub fn move_odd_properties(schema: &mut Map<String, Value>) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    let odd_names: Vec<_> = properties.keys().filter(|name| !is_plain(name)).cloned().collect();
    let odd: Vec<_> = odd_names.into_iter().filter_map(|name| properties.shift_remove_entry(&name)).collect();
    for (name, property) in odd {
        let Value::Object(patterns) = schema.entry("patternProperties").or_insert(json!({})) else { return };
        let pattern = format!("^{}$", name.chars().map(escaped).collect::<String>());
        let moved = json!({ "description": format!("The property named {}", json!(name)), "allOf": [property] });
        patterns.insert(pattern.clone(), moved);
        let from = format!("#/properties/{}", pointer_step(&name));
        redirect(schema, &from, &format!("#/patternProperties/{}/allOf/0", percent_encoded(&pointer_step(&pattern))));
    }
}

fn is_plain(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

fn escaped(character: char) -> String {
    if r"^$\.*+?()[]{}|".contains(character) { format!("\\{character}") } else { character.into() }
}

fn pointer_step(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn percent_encoded(step: &str) -> String {
    let encode = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") };
    step.bytes().map(encode).collect()
}

/// zod 3 writes the second use of a type as a reference to the first property that has it.
fn redirect(schema: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && let Some(rest) = reference.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    {
        *reference = format!("{to}{rest}");
    }
    for (_, subschema) in keywords::subschemas(schema) {
        if let Value::Object(subschema) = subschema {
            redirect(subschema, from, to);
        }
    }
}
