//! A finished call's status, and the output that a person wants to see of it.

use crate::claude::tools::tool_output;
use crate::json::Fields;
use crate::wire::timeline::{Item, ItemStatus};

pub const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// The longest end of `text` that has at most `max_bytes`.
pub fn end_of(text: &str, max_bytes: usize) -> &str {
    (text.len().saturating_sub(max_bytes)..text.len()).find_map(|start| text.get(start..)).unwrap_or_default()
}

fn details(call: &Item) -> Fields<'_> {
    call.result.as_deref().map(Fields::of).unwrap_or_default()
}

pub fn status(call: &Item) -> ItemStatus {
    match (call.denied, call.is_error) {
        (Some(true), _) => ItemStatus::Denied,
        (_, None) => ItemStatus::Interrupted,
        (_, Some(is_error)) if tool_output::was_stopped(call.content.as_deref(), &details(call), is_error) => {
            ItemStatus::Interrupted
        }
        (_, Some(true)) => ItemStatus::Failed,
        (_, Some(false)) => ItemStatus::Completed,
    }
}

/// What the call's result holds of its output.
pub fn text(call: &Item) -> String {
    if matches!(status(call), ItemStatus::Denied | ItemStatus::Interrupted) {
        return String::new();
    }
    let (name, content) = (call.tool_name.as_deref().unwrap_or_default(), call.content.as_deref().unwrap_or_default());
    end_of(&tool_output::for_people(name, content, &details(call), call.is_error == Some(true)), MAX_OUTPUT_BYTES)
        .into()
}

/// The file with all of a command's output, if its result has only the start.
pub fn overflow_file(call: &Item) -> Option<String> {
    tool_output::overflow_file(call.tool_name.as_deref()?, call.content.as_deref()?, &details(call))
}
