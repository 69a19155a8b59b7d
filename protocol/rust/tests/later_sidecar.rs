//! Every type that the sidecar sends can be read back, also with what a later sidecar may add to it.

use claude_sidecar_protocol::events::Event;
use claude_sidecar_protocol::ops::Response;
use claude_sidecar_protocol::requests::Request;
use claude_sidecar_protocol::schema;
use serde_json::{Map, Value, json};

/// More than the choices of any union with members, so that each of those is taken once.
const SAMPLES: usize = 12;

/// A value with every member and one more. Of each union it takes the `choice` from the end, where 0 is a later name.
fn sample(schema: &Value, types: &Value, choice: usize) -> Value {
    if let Some(path) = schema["$ref"].as_str() {
        return sample(&types[path.trim_start_matches("#/$defs/")], types, choice);
    }
    let mut members = Map::from_iter([("later".into(), json!(1))]);
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        members.insert(name.clone(), sample(member, types, choice));
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        match sample(&choices[choices.len() - 1 - choice % choices.len()], types, choice) {
            Value::Object(more) => members.extend(more),
            plain => return plain,
        }
    }
    if let Some(name) = schema.get("const").or(schema["enum"].get(0)) {
        return name.clone();
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("string") if schema["format"] == "uuid" => json!(uuid::Uuid::nil()),
        Some("string") => json!("later"),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        Some("array") => json!([sample(&schema["items"], types, choice)]),
        _ if schema["additionalProperties"].is_object() => {
            json!({ "name": sample(&schema["additionalProperties"], types, choice) })
        }
        _ => members.into(),
    }
}

fn check<T>(table: &str, column: &str, read: fn(&str, &str) -> Option<serde_json::Result<T>>) {
    let types = &schema::document()["$defs"];
    for (op, row) in types[table]["properties"].as_object().unwrap() {
        for choice in 0..SAMPLES {
            let text = sample(&row["properties"][column], types, choice).to_string();
            if let Err(error) = read(op, &text).unwrap() {
                panic!("{op} can't be read: {error}\n{text}\nAn enum needs a variant with #[serde(other)].");
            }
        }
    }
    assert!(read("later.op", "{}").is_none());
}

#[test]
fn events_are_read() {
    check("Events", "params", Event::read);
}

#[test]
fn requests_are_read() {
    check("Requests", "params", Request::read);
}

#[test]
fn results_are_read() {
    check("Ops", "result", Response::read);
}
