//! What a user typed, out of the tags in which the CLI and its IDE extensions store it.

use serde_json::value::RawValue;

use super::record::Record;
use crate::claude::link::conversation::without_peer_notice;
use crate::json::Fields;
use crate::wire::content::Block;
use crate::wire::stored::{HistoryBody, PromptOrigin, SystemSubtype};

/// What an editor or the CLI adds to a prompt for the model alone.
const CONTEXT_TAGS: [&str; 5] =
    ["ide_opened_file", "ide_selection", "ide_diagnostics", "browser_instruction", "system-reminder"];

pub fn from_user(record: &Record, uuid: &str) -> Option<HistoryBody> {
    let (text, content) = text_and_blocks(record.message_content()?)?;
    let sender = record.fields.object("origin");
    let origin = origin_of(&sender);
    if record.is_compact_summary() {
        return Some(HistoryBody::System { subtype: SystemSubtype::Compaction, text });
    }
    if record.fields.flag("isMeta") && origin != PromptOrigin::Peer {
        return None;
    }
    // `promptSource` marks what somebody sent. A user may type the CLI's own markers, and then they are just text.
    if !record.fields.has("promptSource") {
        if text.starts_with("[Request interrupted by user") {
            return Some(HistoryBody::System { subtype: SystemSubtype::Interrupted, text });
        }
        if let Some(command) = from_slash_command(&text, uuid) {
            return Some(command);
        }
    }
    // Only a terminal runs `!` commands.
    if let Some(command) = from_shell_command(&text, uuid).filter(|_| !record.fields.is("promptSource", "sdk")) {
        return Some(command);
    }
    // Prompts that waited together are stored as one, under the last one's uuid. The turn was the first one's.
    let turn_id = record.merged_prompts().into_iter().next().unwrap_or_else(|| uuid.into());
    Some(HistoryBody::User { turn_id, text: as_sent(text, &sender), content, origin })
}

/// A steer or a peer's message that joined a running turn. A task's report that joins one was never shown.
pub fn from_attachment(record: &Record, uuid: &str) -> Option<HistoryBody> {
    let (joined, sender) = (&record.attachment, record.attachment.object("origin"));
    let origin = origin_of(&sender);
    let is_typed = !joined.flag("isMeta") && joined.text("commandMode").is_none_or(|mode| mode == "prompt");
    if origin != PromptOrigin::Peer && !(origin == PromptOrigin::Host && is_typed) {
        return None;
    }
    let (text, content) = text_and_blocks(joined.raw("prompt")?)?;
    let turn_id = joined.get("source_uuid").unwrap_or_else(|| uuid.into());
    Some(HistoryBody::User { turn_id, text: as_sent(text, &sender), content, origin })
}

/// A slash command or its output.
pub fn from_slash_command(text: &str, uuid: &str) -> Option<HistoryBody> {
    if text.starts_with("<local-command-std") {
        return Some(command_output(output_in(text, ["local-command-stdout", "local-command-stderr"])));
    }
    let head = text.split_once("<command-args>").map_or(text, |(head, _)| head);
    let name = tagged(head, "command-name").filter(|_| text.starts_with("<command-"))?;
    let typed = format!("/{} {}", name.trim_start_matches('/'), tagged(text, "command-args").unwrap_or_default());
    Some(typed_command(typed.trim_end().into(), uuid))
}

/// A `!` command or its output.
fn from_shell_command(text: &str, uuid: &str) -> Option<HistoryBody> {
    if text.starts_with("<bash-stdout>") || text.starts_with("<bash-stderr>") {
        let escaped = output_in(text, ["bash-stdout", "bash-stderr"]);
        return Some(command_output(escaped.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")));
    }
    let command = tagged(text, "bash-input").filter(|_| text.starts_with("<bash-input>"))?;
    Some(typed_command(format!("! {}", command.trim()), uuid))
}

fn typed_command(text: String, uuid: &str) -> HistoryBody {
    HistoryBody::User { turn_id: uuid.into(), text, content: None, origin: PromptOrigin::Host }
}

fn command_output(text: String) -> HistoryBody {
    HistoryBody::System { subtype: SystemSubtype::Command, text }
}

fn output_in(text: &str, tags: [&str; 2]) -> String {
    let streams = tags.into_iter().filter_map(|tag| tagged(text, tag));
    streams.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
}

/// A prompt's text, and all its blocks if any is not text. `None` for a tool result.
pub fn text_and_blocks(content: &RawValue) -> Option<(String, Option<Vec<Block>>)> {
    if content.get().starts_with('"') {
        let text: String = serde_json::from_str(content.get()).ok()?;
        return Some((without_context(&text).unwrap_or(&text).into(), None));
    }
    let blocks: Vec<&RawValue> = serde_json::from_str(content.get()).ok()?;
    let mut blocks: Vec<_> = blocks.into_iter().map(|block| (block, Fields::of(block))).collect();
    if blocks.iter().any(|(_, fields)| fields.has("tool_use_id")) {
        return None;
    }
    blocks.retain(|(_, fields)| fields.text("type").is_some());
    let is_context = |fields: &Fields| fields.text("text").is_some_and(|text| without_context(&text).is_none());
    if !blocks.iter().all(|(_, fields)| is_context(fields)) {
        blocks.retain(|(_, fields)| !is_context(fields));
    }
    let texts: Vec<_> = blocks.iter().filter_map(|(_, fields)| fields.text("text")).collect();
    let text = texts.iter().map(|text| without_context(text).unwrap_or(text)).collect::<Vec<_>>().join("\n");
    let has_media = blocks.iter().any(|(_, fields)| !fields.is("type", "text"));
    Some((text, has_media.then(|| blocks.iter().map(|&(block, _)| Block(block.to_owned())).collect())))
}

/// `text` without the context at its two ends. `None` if it is nothing but context.
fn without_context(text: &str) -> Option<&str> {
    let mut rest = text;
    while let Some(shorter) = CONTEXT_TAGS.iter().find_map(|tag| without_element(rest, tag)) {
        rest = shorter;
    }
    (rest.len() == text.len() || !rest.is_empty()).then_some(rest)
}

fn without_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let leading = || Some(text.trim_start().strip_prefix(&open)?.split_once(&close)?.1.trim_start());
    // At the end of a line of the user's own, a tag is what they are writing about.
    let trailing = || Some(text.trim_end().strip_suffix(&close)?.rsplit_once(&format!("\n{open}"))?.0.trim_end());
    leading().or_else(trailing)
}

fn origin_of(sender: &Fields) -> PromptOrigin {
    match sender.text("kind").as_deref() {
        None | Some("human") => PromptOrigin::Host,
        Some("peer") => PromptOrigin::Peer,
        Some(_) => PromptOrigin::Background,
    }
}

/// Takes a peer's text out of the words that the CLI puts around it for the model.
fn as_sent(text: String, sender: &Fields) -> String {
    if origin_of(sender) != PromptOrigin::Peer {
        return text;
    }
    // The messages of one peer that waited together became one.
    let merged: Option<Vec<String>> = sender.objects("members").iter().map(|member| member.get("body")).collect();
    let merged = merged.filter(|bodies| !bodies.is_empty()).map(|bodies| bodies.join("\n\n"));
    merged.or_else(|| sender.get("body")).unwrap_or_else(|| without_peer_notice(text))
}
