//! The conversation as the CLI prints it: stream events, and `assistant` and `user` frames.

use serde_json::json;

use super::shown_blocks::ShownBlock;
use super::{blocks, pausing, retraction, turn_start};
use crate::claude::link::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::claude::link::frames::{ApiErrorKind, Assistant, ContentBlock, StreamEvent, User};
use crate::controller::context::Context;
use crate::controller::session::cli::settings;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::controller::session::tools::calling;
use crate::controller::session::usage::metering;
use crate::store::transcript::prompt;
use crate::timeline::fact::Fact;
use crate::wire::events::NoticeCode;
use crate::wire::turn::Origin;

/// Returns false if the event changed nothing but the turn's blocks, as nearly all do.
pub fn read_stream(parts: &mut Parts, message_id: Option<&str>, event: StreamEvent, cx: &mut Context) -> bool {
    let starts_message = matches!(event, StreamEvent::MessageStart { .. });
    let changes_state = parts.turns.running().is_none() || parts.cli.observed.says_idle();
    if changes_state {
        if starts_message {
            turn_start::ensure_turn(parts, cx);
        } else {
            turn_start::presume_input_taken(parts, cx);
        }
        turn_start::announce(parts, None, cx);
        parts.timers.stop(Timer::LostResult);
    }
    let finished = match &event {
        StreamEvent::MessageFinished { stop_reason, .. } => Some(stop_reason.clone()),
        _ => None,
    };
    let is_late =
        matches!(&event, StreamEvent::BlockStart { tool: Some((id, _)), .. } if parts.tools.calls.has_started(id));
    if let Some(turn) = parts.turns.current.as_mut().filter(|_| !is_late) {
        if !starts_message {
            turn.blocks.enter(message_id.unwrap_or_default(), cx);
        }
        match &event {
            StreamEvent::MessageStart { .. } => turn.note_reply_start(),
            StreamEvent::MessageFinished { stop_reason, usage } => turn.note_reply_end(stop_reason, *usage),
            _ => {}
        }
        turn.blocks.stream(event, cx);
    }
    if starts_message {
        parts.files.transcript.is_answered = true;
        metering::reply_started(parts, cx);
    } else if let Some(stop_reason) = finished {
        metering::reply_ended(parts, &stop_reason, cx);
    }
    changes_state || starts_message && parts.lifecycle.is_closing()
}

pub fn read_assistant(parts: &mut Parts, mut assistant: Assistant, cx: &mut Context) {
    if assistant.uuid.is_empty() {
        assistant.uuid = cx.new_id().to_string();
    }
    if !parts.cli.observed.note_assistant(&assistant.uuid) {
        return;
    }
    retraction::retract(parts, &assistant.retracts, cx);
    match assistant.parent_tool_id.take() {
        Some(launcher) => read_subagent_message(parts, launcher, assistant, cx),
        None => {
            if !assistant.synthetic {
                parts.files.transcript.note_reply(&assistant.uuid);
                pausing::note_reply(parts);
            }
            read_main_message(parts, assistant, cx)
        }
    }
}

fn read_main_message(parts: &mut Parts, assistant: Assistant, cx: &mut Context) {
    turn_start::presume_input_taken(parts, cx);
    turn_start::announce(parts, None, cx);
    if assistant.limit_resets_at.is_some() {
        parts.cli.observed.limit_resets_at = assistant.limit_resets_at;
    }
    let Some(turn) = &mut parts.turns.current else { return };
    if let Some(error) = assistant.api_error {
        let dropped = (error.kind == ApiErrorKind::MediaRemoved).then(|| error.message.clone());
        turn.api_error = Some(error);
        if let Some(message) = dropped {
            parts.notice(NoticeCode::AttachmentDropped, &message, None, cx);
        }
        return;
    }
    if let Some(message) = assistant.command_error {
        turn.command_error = Some(message);
    }
    if let Some(time) = assistant.time.filter(|_| turn.origin != Origin::Host) {
        parts.tasks.schedule.note_own_turn(time);
    }
    let past_error = turn.note_model_message(assistant.usage);
    turn.blocks.enter(&assistant.message_id, cx);
    let (owner, is_command_output) = (turn.owner(), assistant.synthetic && assistant.blocks.len() == 1);
    if let Some(error) = past_error.filter(|error| error.kind != ApiErrorKind::MediaRemoved) {
        parts.notice(NoticeCode::Info, &error.message, None, cx);
    }
    for block in assistant.blocks {
        let Some(blocks) = parts.turns.current.as_mut().map(|turn| &mut turn.blocks) else { return };
        match block {
            ContentBlock::Prose { text, .. } if is_command_output => blocks.command_output(&assistant.uuid, &text, cx),
            ContentBlock::Prose { kind, text } => {
                if let Some(message_id) = blocks.prose(kind, &text, cx) {
                    let (frame_uuid, owner) = (assistant.uuid.clone(), owner.clone());
                    parts.turns.shown_blocks.remember(ShownBlock { frame_uuid, owner, message_id });
                }
            }
            ContentBlock::ToolUse(call) => {
                blocks.other_block((call.name != STRUCTURED_OUTPUT_TOOL).then_some(&call.id), cx);
                calling::start_call(parts, &call, &owner, cx);
            }
            ContentBlock::Other => blocks.other_block(None, cx),
        }
    }
    if let Some((turn, stop_reason)) =
        parts.turns.current.as_mut().zip(assistant.stop_reason).filter(|_| !assistant.synthetic)
    {
        turn.note_reply_end(&stop_reason, assistant.usage);
        turn.blocks.finish_message(&stop_reason);
        metering::reply_ended(parts, &stop_reason, cx);
    }
}

fn read_subagent_message(parts: &mut Parts, launcher: String, assistant: Assistant, cx: &mut Context) {
    if !parts.lifecycle.is_ready() {
        return;
    }
    let owner = calling::owner_launched_by(parts, launcher);
    metering::subagent_spoke(parts, cx);
    if let Some(error) = assistant.api_error {
        return parts.notice_for(&owner, NoticeCode::Info, &error.message, None, cx);
    }
    for (index, block) in assistant.blocks.into_iter().enumerate() {
        let id = if index == 0 { assistant.uuid.clone() } else { format!("{}:{index}", assistant.uuid) };
        match block {
            ContentBlock::Prose { kind, text } if !text.is_empty() => {
                cx.emit(blocks::completed_event(kind, blocks::block_text(&owner.scope(parts.id), &id, &text)));
                let (frame_uuid, owner) = (assistant.uuid.clone(), owner.clone());
                parts.turns.shown_blocks.remember(ShownBlock { frame_uuid, owner, message_id: id });
            }
            ContentBlock::ToolUse(call) => {
                cx.tell(Fact::CallNamed { tool_id: call.id.clone(), id });
                calling::start_call(parts, &call, &owner, cx);
            }
            _ => {}
        }
    }
}

pub fn read_user(parts: &mut Parts, user: User, cx: &mut Context) {
    if user.parent_tool_id.is_none() {
        match (&user.peer_text, user.echo) {
            (Some(text), id) => {
                if !turn_start::peer_spoke(parts, id, text, cx) {
                    let data = json!({ "origin": "peer", "text": text });
                    parts.notice(NoticeCode::Info, "a peer's message joined the turn", Some(data), cx);
                }
            }
            (None, Some(id)) if parts.turns.current.is_some() => turn_start::input_taken(parts, id, cx),
            (None, Some(id)) => parts.cli.observed.stray_echo = Some(id),
            (None, None) => {}
        }
    }
    if let Some((text, _)) = user.summary.and_then(prompt::text_and_blocks) {
        cx.tell(Fact::Summary(text));
    }
    for why in &user.dropped_images {
        parts.notice(NoticeCode::AttachmentDropped, &format!("the model did not get an image: {why}"), None, cx);
    }
    retraction::retract(parts, &user.retracts, cx);
    for result in user.results {
        if user.parent_tool_id.is_none() {
            settings::note_tool_result(parts, &result);
        }
        calling::complete_call(parts, result, cx);
    }
}
