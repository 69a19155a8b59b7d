//! What a Messages request asks: which prompt is being answered, and how far the answer has come.
//!
//! The CLI puts texts of its own in the user's messages. They are told apart by how they begin.

use serde::Deserialize;
use serde_json::Value;

use crate::claude::link::conversation::{AFTER_USAGE_LIMIT, CONTINUATION};

/// The texts that the CLI adds to a turn. They neither start a script nor end one.
const ASIDES: &[&str] = &[
    "<system-reminder>",
    "<local-command-",
    INTERRUPTED,
    "[Image",
    "Stop hook feedback:",
    "Your response above was cut off",
    "Output token limit hit",
    "The previous response failed to produce",
    "Your tool call was malformed",
    "[Your previous response had no visible output",
    "[structured-output-enforce]",
    STEER,
    "Continue from where you left off.",
];
/// The reply that the CLI makes up behind a turn that was cut.
const FILLER: &str = "No response requested.";
const INTERRUPTED: &str = "[Request interrupted";
const STEER: &str = "The user sent a new message while you were working:";
const COMPACTION: &[&str] = &["CRITICAL: Respond with TEXT ONLY.", "Your task is to create a detailed summary"];

#[derive(Deserialize)]
pub struct MessagesRequest {
    pub model: String,
    #[serde(default)]
    pub stream: bool,
    #[serde(default)]
    pub tools: Vec<OfferedTool>,
    /// Holds the session's id.
    #[serde(default)]
    pub metadata: Value,
    #[serde(default)]
    thinking: Value,
    messages: Vec<ModelMessage>,
}

#[derive(Deserialize)]
pub struct OfferedTool {
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub input_schema: Value,
}

#[derive(Deserialize)]
struct ModelMessage {
    role: String,
    content: Value,
}

#[derive(Debug, PartialEq, Hash)]
pub enum ModelPrompt<'a> {
    Text(&'a str),
    /// The CLI reports that a background task ended.
    TaskEnded(&'a str),
    Compaction,
}

impl MessagesRequest {
    pub fn wants_thinking_summaries(&self) -> bool {
        self.thinking["display"] == "summarized"
    }

    /// The newest prompt, and how many replies it has had.
    pub fn prompt(&self) -> (ModelPrompt<'_>, usize) {
        let mut replies = 0;
        for message in self.messages.iter().rev() {
            replies += usize::from(message.role == "assistant" && !texts(&message.content).eq([FILLER]));
            if let Some(prompt) = message.prompt() {
                return (prompt, replies);
            }
        }
        (ModelPrompt::Text(""), 0)
    }

    /// How far the conversation has come: its replies and its prompts. A retry adds only asides.
    pub fn length(&self) -> usize {
        let length = |message: &ModelMessage| match &*message.role {
            "user" => texts(&message.content).filter(|text| !is_aside(text)).count(),
            role => usize::from(role == "assistant"),
        };
        self.messages.iter().map(length).sum()
    }

    /// The text of the newest tool results, one after the other for parallel calls.
    pub fn tool_result(&self) -> String {
        let newest = self.messages.iter().rfind(|message| message.tool_results().next().is_some());
        let results =
            newest.into_iter().flat_map(ModelMessage::tool_results).flat_map(|result| texts(&result["content"]));
        results.map(without_reminders).collect::<Vec<_>>().join("\n")
    }
}

impl ModelMessage {
    fn tool_results(&self) -> impl Iterator<Item = &Value> {
        self.content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result")
    }

    /// Only the last text counts, since the CLI joins the prompt of a failed turn to the next one.
    fn prompt(&self) -> Option<ModelPrompt<'_>> {
        if self.role != "user" {
            return None;
        }
        let was_interrupted = texts(&self.content).any(|text| text.starts_with(INTERRUPTED));
        let mid_turn = self.tool_results().next().is_some() && !was_interrupted;
        // The CLI adds a line end to a text once another follows it.
        texts(&self.content).map(str::trim).rev().find_map(|text| {
            if begins(text, COMPACTION) {
                Some(ModelPrompt::Compaction)
            } else if text.contains(STEER) && text.contains("]@@") {
                Some(ModelPrompt::Text(text))
            } else if begins(text, &["<", "[SYSTEM NOTIFICATION"]) && text.contains("<task-notification>") {
                (!mid_turn).then_some(ModelPrompt::TaskEnded(text))
            } else if let Some((_, question)) =
                text.split_once("</system-reminder>\n\n").filter(|_| is_side_question(text))
            {
                Some(ModelPrompt::Text(question))
            } else {
                (!is_aside(text)).then_some(ModelPrompt::Text(text))
            }
        })
    }
}

/// Such a text is no prompt, and leaves the running script as it is.
fn is_aside(text: &str) -> bool {
    begins(text, ASIDES) || [CONTINUATION, AFTER_USAGE_LIMIT].iter().any(|own| text.contains(own))
}

fn begins(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// Older CLIs send a side question and its preamble as one text.
fn is_side_question(text: &str) -> bool {
    text.starts_with("<system-reminder>This is a side question")
}

/// `content` is a string or a list of blocks.
fn texts(content: &Value) -> impl DoubleEndedIterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten();
    content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
}

fn without_reminders(result: &str) -> &str {
    result.split_once("<system-reminder>").map_or(result, |(own, _)| own).trim_end()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each message is a list of texts, with `RESULT` for a tool result. The roles take turns.
    fn check(conversation: &[&[&str]], prompt: ModelPrompt, replies: usize) {
        let block = |text: &&str| match *text {
            "RESULT" => json!({ "type": "tool_result", "content": "hi" }),
            text => json!({ "type": "text", "text": text }),
        };
        let messages = conversation.iter().zip(["user", "assistant"].iter().cycle());
        let messages: Vec<_> = messages
            .map(|(texts, role)| json!({ "role": role, "content": Value::from_iter(texts.iter().map(block)) }))
            .collect();
        let request: MessagesRequest = serde_json::from_value(json!({ "model": "m", "messages": messages })).unwrap();
        assert_eq!(request.prompt(), (prompt, replies));
    }

    #[test]
    fn what_the_cli_adds_to_a_turn_leaves_its_script_running() {
        let steer = format!("{STEER}\nfaster");
        let task = "<system-reminder>\n<task-notification>";
        check(&[&["<system-reminder>", "a"], &[], &["RESULT", &steer, task]], ModelPrompt::Text("a"), 1);
        check(&[&["a"], &[], &["<system-reminder>\nStop hook feedback:"], &[], &["RESULT"]], ModelPrompt::Text("a"), 2);
    }

    #[test]
    fn a_new_prompt_takes_over() {
        let steer = format!("{STEER}\n@@[]@@");
        check(&[&["failed @@[]@@", "b"]], ModelPrompt::Text("b"), 0);
        check(&[&["a"], &[], &["RESULT", "[Request interrupted by user]", "b"]], ModelPrompt::Text("b"), 0);
        check(&[&["a"], &[], &["RESULT", &steer]], ModelPrompt::Text(&steer), 0);
        check(&[&["a"], &[], &["<task-notification>"]], ModelPrompt::TaskEnded("<task-notification>"), 0);
        check(&[&["a"], &[], &["RESULT", COMPACTION[0]]], ModelPrompt::Compaction, 0);
    }
}
