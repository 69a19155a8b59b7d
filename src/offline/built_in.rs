//! The answers to prompts that no script covers.

use serde_json::{Value, json};

use super::request::OfferedTool;
use super::step::{Deltas, ReplyStep, ScriptedReply};
use crate::json;

const MAX_QUOTED_BYTES: usize = 200;

pub fn replies(prompt: &str, tools: &[OfferedTool]) -> Vec<ScriptedReply> {
    let asks = |phrase| prompt.to_lowercase().contains(phrase);
    if asks("run a command") {
        tool_turn("Bash", json!({ "command": "echo Hello from the shell", "description": "Print a greeting" }))
    } else if asks("create a file") {
        tool_turn("Bash", json!({ "command": "touch offline-demo.txt", "description": "Create an empty file" }))
    } else if asks("call a tool") {
        match tools.iter().find(|tool| tool.name.starts_with("mcp__")) {
            Some(tool) => tool_turn(&tool.name, example(&tool.input_schema)),
            None => vec![by_word("This session has no host tool. Declare one in the `tools` option.")],
        }
    } else {
        vec![by_word(&format!("You said: {}", json::prefix(prompt, MAX_QUOTED_BYTES)))]
    }
}

fn tool_turn(name: &str, input: Value) -> Vec<ScriptedReply> {
    let call = ReplyStep::Tool { id: None, name: name.into(), input: json::raw(&input) };
    vec![ScriptedReply(vec![call]), by_word("The tool said: {{tool_result}}")]
}

fn by_word(text: &str) -> ScriptedReply {
    let words = text.split_inclusive(' ').map(Deltas::once).enumerate();
    ScriptedReply(
        words.map(|(index, word)| if index == 0 { ReplyStep::Text(word) } else { ReplyStep::More(word) }).collect(),
    )
}

/// The simplest value that a schema allows.
fn example(schema: &Value) -> Value {
    let given = [&schema["default"], &schema["examples"][0], &schema["const"], &schema["enum"][0]];
    if let Some(value) = given.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required.map(|name| (name, example(&schema["properties"][name]))).collect()
        }
        Some("array") => json!([]),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        _ => json!("example"),
    }
}
