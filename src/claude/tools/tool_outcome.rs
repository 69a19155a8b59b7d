//! All that the host is told of a finished tool call, in `tool.completed` and in history alike.

use serde_json::value::RawValue;

use super::patch::{self, Layout};
use super::tool_content::ResultContent;
use crate::json::{self, Fields, Raw};
use crate::wire::content::Block;

const MAX_RESULT_BYTES: usize = 64 << 10;
/// How many objects deep a large member is looked for, before the whole object is left out.
const MAX_TRIM_DEPTH: u8 = 3;
/// An edit's whole file as it was. The CLI stores it only if it is short, so history could not agree with live events.
const ORIGINAL_FILE: &str = "originalFile";

pub struct ToolOutcome {
    pub content: Vec<Block>,
    pub patch: Option<String>,
    pub result: Option<Raw>,
    pub result_truncated: Option<bool>,
    pub truncated: Option<bool>,
}

/// A call's result as a transcript has it.
pub struct StoredResult {
    pub outcome: ToolOutcome,
    pub is_error: bool,
    pub denied: Option<bool>,
}

impl ToolOutcome {
    /// `content` is what the model got, and `details` the object that the tool itself returned.
    pub fn read(
        content: Option<&RawValue>,
        details: Option<&RawValue>,
        is_error: bool,
        layout_of: impl FnOnce(&str) -> Layout,
    ) -> Self {
        let content = ResultContent::read(content);
        let mut patch = details.filter(|_| !is_error).and_then(|details| patch::unified_diff(details, layout_of));
        // A part of a patch would not apply.
        let truncated = patch.take_if(|patch| patch.len() > patch::MAX_PATCH_BYTES).is_some() || content.truncated;
        let mut is_trimmed = false;
        let result = details.map(|details| trim(details, MAX_RESULT_BYTES, MAX_TRIM_DEPTH, &mut is_trimmed));
        let (result_truncated, truncated) = (is_trimmed.then_some(true), truncated.then_some(true));
        Self { content: content.blocks, patch, result, result_truncated, truncated }
    }
}

/// `object` without its largest members, so that it has at most `limit` bytes. A value is whole or absent.
fn trim(object: &RawValue, limit: usize, depth: u8, is_trimmed: &mut bool) -> Raw {
    let fields = Fields::of(object);
    let is_wanted = |name: &str| depth < MAX_TRIM_DEPTH || name != ORIGINAL_FILE;
    let mut members: Vec<_> = fields.iter().filter(|(name, _)| is_wanted(name)).enumerate().collect();
    members.sort_by_key(|(_, (_, value))| value.get().len());
    let (mut kept, mut left) = (Vec::new(), limit.saturating_sub("{}".len()));
    for (place, (name, value)) in members {
        let key = json::raw(&name);
        let room = left.saturating_sub(key.get().len() + ":,".len());
        let value = if value.get().len() <= room {
            value.to_owned()
        } else if depth > 1 && room >= "{}".len() && value.get().starts_with('{') {
            trim(value, room, depth - 1, is_trimmed)
        } else {
            *is_trimmed = true;
            continue;
        };
        left = room - value.get().len();
        kept.push((place, format!("{key}:{value}")));
    }
    kept.sort_unstable();
    let members: Vec<_> = kept.into_iter().map(|(_, member)| member).collect();
    RawValue::from_string(format!("{{{}}}", members.join(","))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn result_of(details: Value) -> (Value, bool) {
        let outcome = ToolOutcome::read(None, Some(&json::raw(&details)), false, |_| Layout::default());
        assert!(outcome.result.as_ref().unwrap().get().len() <= MAX_RESULT_BYTES);
        (json!(outcome.result), outcome.result_truncated.is_some())
    }

    #[test]
    fn a_large_result_loses_its_largest_members() {
        let (half, huge) = ("h".repeat(40 << 10), "x".repeat(1 << 20));
        assert_eq!(result_of(json!({ "a": 1, "originalFile": huge })), (json!({ "a": 1 }), false));
        assert_eq!(
            result_of(json!({ "file": { "content": huge, "lines": 3 }, "list": [huge], "type": "text" })),
            (json!({ "file": { "lines": 3 }, "type": "text" }), true)
        );
        assert_eq!(result_of(json!({ "out": half, "err": half })), (json!({ "out": half }), true));
        let many = (0..50_000).map(|n| (format!("\"{n}"), json!({ "n": n }))).collect();
        assert!(result_of(Value::Object(many)).1);
    }
}
