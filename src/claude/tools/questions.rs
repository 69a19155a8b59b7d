//! The input of the tool with which Claude asks the user.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::Fields;

pub const TOOL: &str = "AskUserQuestion";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub question: String,
    pub header: Option<String>,
    #[serde(default)]
    pub multi_select: bool,
    pub options: Vec<OfferedAnswer>,
}

#[derive(Deserialize)]
pub struct OfferedAnswer {
    pub label: String,
    pub description: Option<String>,
}

/// Gives `None` for another tool, or an input of another shape.
pub fn read(tool_name: &str, input: &RawValue) -> Option<Vec<Question>> {
    (tool_name == TOOL).then(|| Fields::of(input).get("questions")).flatten()
}
