//! JSON Schemas as today's libraries write them, turned into what the CLI accepts. For the output, that is strict draft-07.

mod keywords;
mod root;
pub mod tool;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::pattern;
use crate::json::Raw;

/// The schema travels as one argument, whose length the system limits.
const MAX_BYTES: usize = if cfg!(windows) { 24_000 } else { 120_000 };
/// The member that holds a value which is no plain object.
const WRAPPED: &str = "value";
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

#[derive(Clone)]
pub struct OutputSchema {
    pub text: String,
    is_wrapped: bool,
}

impl OutputSchema {
    /// Any flaw that this does not name makes the CLI refuse to start.
    pub fn new(mut schema: Map<String, Value>) -> Result<Self, String> {
        root::inline_reference(&mut schema);
        let is_wrapped = root::has_choice(&schema) || schema.get("type").is_none_or(|kind| kind != "object");
        downgrade(&mut schema, is_wrapped);
        if !is_wrapped {
            root::move_odd_properties(&mut schema);
        }
        let text = if is_wrapped { wrap(schema) } else { schema.into() }.to_string();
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
fn wrap(mut schema: Map<String, Value>) -> Value {
    let mut wrapper = json!({ "type": "object", "required": [WRAPPED], "additionalProperties": false });
    schema.shift_remove("$id");
    for keyword in DEFINITIONS {
        if let Some(shared) = schema.shift_remove(keyword) {
            wrapper[keyword] = shared;
        }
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

fn downgrade(schema: &mut Map<String, Value>, root_moves: bool) {
    // The standard ignores an unknown keyword, and the CLI refuses it. A likely typo is left for the CLI to name.
    let is_kept = |keyword: &str| keywords::takes(keyword).is_some() || keywords::is_misspelt_constraint(keyword);
    schema.retain(|keyword, _| keyword != "$schema" && is_kept(keyword));
    if let Some(tuple) = schema.shift_remove("prefixItems")
        && let Some(rest) = schema.insert("items".into(), tuple)
    {
        schema.insert("additionalItems".into(), rest);
    }
    for keyword in ["dependentRequired", "dependentSchemas"] {
        if !schema.contains_key("dependencies")
            && let Some(dependencies) = schema.shift_remove(keyword)
        {
            schema.insert("dependencies".into(), dependencies);
        }
    }
    close_properties(schema);
    if let Some(Value::String(reference)) = schema.get_mut("$ref").filter(|_| root_moves) {
        follow_root(reference);
    }
    if let Some(Value::String(text)) = schema.get_mut("pattern") {
        *text = pattern::for_unicode_mode(text);
    }
    for (_, subschema) in keywords::subschemas(schema) {
        if let Value::Object(subschema) = subschema {
            downgrade(subschema, root_moves);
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
        for name in names {
            properties.entry(name).or_insert(true.into());
        }
    }
    if let Some(rest) = schema.shift_remove("unevaluatedProperties") {
        schema.entry("additionalProperties").or_insert(rest);
    }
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
