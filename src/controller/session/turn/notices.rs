//! News from the CLI that the host may want to show.

use serde_json::json;

use super::current::Turn;
use super::{interrupting, retraction, turn_start};
use crate::claude::link::frames::{News, Retry};
use crate::claude::settings::hooks;
use crate::claude::tools::names::declared_tool_name;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

/// Debug logging on stdout would otherwise drown the host.
const MAX_NOISE_NOTICES: u32 = 100;

/// The CLI printed a line that is no frame.
pub fn note_noise(parts: &mut Parts, sample: &str, cx: &mut Context) {
    parts.cli.observed.noise_lines = parts.cli.observed.noise_lines.saturating_add(1);
    let message = match parts.cli.observed.noise_lines {
        ..MAX_NOISE_NOTICES => sample,
        MAX_NOISE_NOTICES => "further stray output of this CLI is not shown",
        _ => return,
    };
    parts.notice(NoticeCode::CliOutput, message, None, cx);
}

pub fn read_news(parts: &mut Parts, news: News, cx: &mut Context) {
    match news {
        News::Retry(retry) => note_retry(parts, retry, cx),
        // The CLI repeats this while a long compaction runs.
        News::Compacting => {
            if !std::mem::replace(&mut parts.cli.observed.is_compacting, true) {
                parts.notice(NoticeCode::Compacting, "the conversation is being compacted", None, cx);
            }
        }
        News::CompactionFailed(message) => {
            parts.cli.observed.is_compacting = false;
            parts.notice(NoticeCode::CompactionFailed, &message, None, cx);
            if let Some(turn) = &mut parts.turns.current {
                turn.command_error = Some(message);
            }
        }
        News::Compacted { trigger, tokens_before, tokens_after, kept } => {
            parts.cli.observed.note_compaction(kept);
            parts.usage.meters.context_tokens = Some(tokens_after.unwrap_or(0));
            if let Some(turn) = &mut parts.turns.current {
                turn.context_tokens = tokens_after;
            }
            let data = json!({ "trigger": trigger, "tokens_before": tokens_before, "tokens_after": tokens_after });
            parts.notice(NoticeCode::Compacted, "the conversation was compacted", Some(data), cx);
        }
        News::ModelFallback { from, to, lasting, retracts } => {
            retraction::retract(parts, &retracts, cx);
            let message = format!("the CLI fell back from {from} to {to}");
            parts.notice(NoticeCode::ModelFallback, &message, Some(json!({ "from": from, "to": to })), cx);
            if lasting {
                parts.durable.model = Some(to);
            }
        }
        News::PermissionDenied { tool_id, agent_id, tool_name, message } => {
            let data = Some(json!({ "tool_id": tool_id, "tool_name": declared_tool_name(&tool_name) }));
            parts.tools.calls.mark_denied(&tool_id);
            let workflow = agent_id.and_then(|agent_id| parts.tasks.tracked.workflow_of(Some(&agent_id)));
            match parts.tools.calls.owner_of(&tool_id).or(workflow.as_ref()) {
                Some(owner) => parts.notice_for(owner, NoticeCode::PermissionDenied, &message, data, cx),
                None => parts.notice(NoticeCode::PermissionDenied, &message, data, cx),
            }
        }
        News::HookStopped(reason) => {
            parts.turns.current.iter_mut().for_each(|turn| turn.hook_stop_reason = Some(reason.clone()))
        }
        // The turn that runs by now may be the host's next one, whose prompt was not blocked.
        News::Info { message, blocks_prompt: true } if message.contains(hooks::GATE_REASON) => {}
        News::Info { message, blocks_prompt } => {
            let is_turn_error =
                blocks_prompt && parts.turns.current.as_mut().is_some_and(|turn| turn.note_block(&message));
            if !is_turn_error {
                parts.notice(NoticeCode::Info, &message, None, cx);
            }
        }
    }
}

fn note_retry(parts: &mut Parts, retry: Retry, cx: &mut Context) {
    let Retry { attempt, max_retries, delay_ms, status, cause, limit_resets_at, limit } = retry;
    let mut message =
        format!("the request to the model failed, since {cause}; this is retry {attempt} of {max_retries}");
    let mut data = json!({ "attempt": attempt, "max_retries": max_retries, "delay_ms": delay_ms as u64 });
    if let Some(status) = status {
        data["http_status"] = status.into();
    }
    if let Some(time) = limit_resets_at.and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok()) {
        message = format!("the turn waits for a usage limit, which resets at {time}");
        data["resets_at"] = time.to_string().into();
    }
    if let Some(limit) = limit {
        data["limit"] = limit.into();
    }
    parts.notice(NoticeCode::Retry, &message, Some(data), cx);
    if status == Some(401) {
        turn_start::announce(parts, None, cx);
        if parts.turns.current.as_deref_mut().is_some_and(Turn::count_unauthorized) {
            interrupting::abort_turn(parts, false, cx);
        }
    }
}
