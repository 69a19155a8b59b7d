//! Reads today's frames as a host written against a release does: it skips what was added since, and nothing else.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

/// The members of the state whose change raised `session.updated` from the first release on.
const ANNOUNCED: [&str; 6] = ["status", "model", "permission_mode", "transcript_id", "title", "tasks"];
/// Objects of the sidecar's own that the schema leaves open. Any other open object is the user's, and must be equal.
const GROWING_OBJECTS: [&str; 2] = ["data", "params"];
/// The lists in the answer to `hello`.
const GROWING_LISTS: [&str; 2] = ["ops", "options"];

pub struct OldHost<'a> {
    /// The released schema's `$defs`.
    types: &'a Value,
    /// The op of each of the host's requests, by id.
    asked: HashMap<String, String>,
    /// The announced members of each session's newest state.
    states: HashMap<String, [Value; 6]>,
    /// The released members of each task's newest update.
    tasks: HashMap<String, Value>,
}

impl<'a> OldHost<'a> {
    pub fn new(schema: &'a Value) -> Self {
        Self { types: &schema["$defs"], asked: HashMap::new(), states: HashMap::new(), tasks: HashMap::new() }
    }

    pub fn sent(&mut self, frame: &Value) {
        if let Some(op) = frame["op"].as_str() {
            self.asked.insert(frame["id"].to_string(), op.into());
        }
    }

    /// Whether it is a new event, a notice with a new code, or an update of a session or a task in which only new
    /// members changed. It must see every frame.
    pub fn skips(&mut self, frame: &Value) -> bool {
        let Some(op) = frame["op"].as_str().filter(|_| frame["kind"] == "event") else { return false };
        match op {
            "notice" => !self.allows(&self.types["NoticeCode"], &frame["params"]["code"]),
            "session.ready" | "session.updated" => {
                let state = self.trim_value(&self.types["State"], &Value::Null, &frame["params"]);
                let announced = ANNOUNCED.map(|member| state[member].clone());
                let previous = self.states.insert(state["session_id"].to_string(), announced.clone());
                op == "session.updated" && previous == Some(announced)
            }
            "task.updated" => {
                let task = self.trim(&Value::Null, frame);
                self.tasks.insert(frame["params"]["task_id"].to_string(), task.clone()) == Some(task)
            }
            _ => self.types["Events"]["properties"].get(op).is_none(),
        }
    }

    /// `info` is the code of any notice that has none of its own, so one more of these is an addition too.
    pub fn may_be_extra(frame: &Value) -> bool {
        frame["op"] == "notice" && frame["params"]["code"] == "info"
    }

    /// The frame without what was added. A member that the release knew stays, also where `expected` lacks it.
    pub fn trim(&self, expected: &Value, frame: &Value) -> Value {
        let part = |table: &str, op: &str, part: &str| &self.types[table]["properties"][op]["properties"][part];
        let table = if frame["kind"] == "event" { "Events" } else { "Requests" };
        let answered = self.asked.get(&frame["id"].to_string()).map_or("", String::as_str);
        let envelope = json!({ "properties": {
            "kind": {}, "id": {}, "op": {},
            "params": part(table, frame["op"].as_str().unwrap_or_default(), "params"),
            "result": part("Ops", answered, "result"),
            "error": self.types["Refusal"],
        }});
        self.trim_value(&envelope, expected, frame)
    }

    fn trim_value(&self, schema: &Value, expected: &Value, actual: &Value) -> Value {
        let schema = self.resolve(schema);
        match actual {
            Value::Array(items) => {
                let known = items.iter().filter(|item| !self.is_new_variant(&schema["items"], item));
                known.enumerate().map(|(at, item)| self.trim_value(&schema["items"], &expected[at], item)).collect()
            }
            Value::Object(members) if schema.get("properties").is_some() => {
                let variant = self.variant(schema, actual).unwrap_or(&Value::Null);
                let mut kept = Map::new();
                for (name, member) in members {
                    let known = schema["properties"].get(name).or(variant["properties"].get(name));
                    if known.is_some() || expected.get(name).is_some() {
                        let known = known.unwrap_or(&Value::Null);
                        kept.insert(name.clone(), self.trim_member(name, known, &expected[name], member));
                    }
                }
                kept.into()
            }
            _ => actual.clone(),
        }
    }

    fn trim_member(&self, name: &str, schema: &Value, expected: &Value, actual: &Value) -> Value {
        let is_open = self.resolve(schema).get("properties").is_none();
        match (expected.as_array(), actual.as_array()) {
            (Some(expected), Some(actual)) if GROWING_LISTS.contains(&name) => {
                expected.iter().filter(|name| actual.contains(name)).cloned().collect()
            }
            _ if is_open && GROWING_OBJECTS.contains(&name) => expected_members(expected, actual),
            _ => self.trim_value(schema, expected, actual),
        }
    }

    fn resolve<'s>(&'s self, schema: &'s Value) -> &'s Value {
        match schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/")) {
            Some(name) => &self.types[name],
            None => schema,
        }
    }

    /// Whether the value is one that the schema names.
    fn allows(&self, schema: &Value, value: &Value) -> bool {
        schema.get("const") == Some(value)
            || list(&schema["enum"]).contains(value)
            || list(&schema["anyOf"]).iter().any(|choice| self.allows(self.resolve(choice), value))
    }

    /// The choice of a tagged union, such as a history message's `role`, that has this value's tag.
    fn variant<'s>(&self, schema: &'s Value, value: &Value) -> Option<&'s Value> {
        list(&schema["anyOf"]).iter().find(|choice| {
            let mut members = choice["properties"].as_object().into_iter().flatten();
            members.any(|(name, member)| member.get("const") == Some(&value[name]))
        })
    }

    fn is_new_variant(&self, schema: &Value, value: &Value) -> bool {
        let schema = self.resolve(schema);
        value.is_object() && schema.get("anyOf").is_some() && self.variant(schema, value).is_none()
    }
}

fn expected_members(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => actual
            .iter()
            .filter_map(|(name, member)| Some((name, expected_members(expected.get(name)?, member))))
            .collect(),
        (Value::Array(_), Value::Array(items)) => {
            items.iter().enumerate().map(|(at, item)| expected_members(&expected[at], item)).collect()
        }
        _ => actual.clone(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
