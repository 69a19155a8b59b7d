//! Makes sure that the transcript has each prompt and each completed turn, and tells the host what was not saved.

use serde_json::json;
use uuid::Uuid;

use super::transcript_checks::Sought;
use crate::controller::actions::Action;
use crate::controller::chores::{AwaitedWrite, Chore, ChoreId};
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

/// The CLI has taken the host's prompt in.
pub fn check_prompt(parts: &mut Parts, turn: Uuid, cx: &mut Context) {
    check(parts, turn, Sought::Prompt, AwaitedWrite::Prompt(turn), cx);
}

/// The running turn has completed. A local command has no reply to look for, and nothing that a resume would miss.
pub fn check_turn(parts: &mut Parts, called_model: bool, cx: &mut Context) {
    let Some(turn) = parts.turns.running() else { return };
    if let Some(chore) = parts.files.transcript.prompt_check(turn) {
        parts.files.transcript.end_check(chore);
        cx.act(parts.key, Action::GiveUp(chore));
    }
    match parts.files.transcript.newest_reply.take().filter(|_| called_model) {
        Some(reply) => check(parts, turn, Sought::Reply, AwaitedWrite::Reply(reply), cx),
        None => parts.files.record.note_stored(turn),
    }
}

fn check(parts: &mut Parts, turn: Uuid, sought: Sought, awaited: AwaitedWrite, cx: &mut Context) {
    if parts.durable.config.persists() {
        let chore = cx.begin_chore(parts.key, Chore::Await(parts.durable.place(), awaited));
        parts.files.transcript.begin_check(chore, turn, sought);
    }
}

/// `problem` says why it is not stored. Returns whether the chore was such a check.
pub fn checked(parts: &mut Parts, chore: ChoreId, problem: Option<&str>, cx: &mut Context) -> bool {
    match (parts.files.transcript.end_check(chore), problem) {
        (None, _) => return false,
        (Some((turn, sought)), None) => {
            parts.files.record.note_stored(turn);
            if sought == Sought::Reply {
                parts.timeline.live.note_reply_stored(turn);
            }
        }
        // The prompt stays beside the record.
        (Some((_, Sought::Prompt)), Some(_)) => {}
        (Some((_, Sought::Reply)), Some(problem)) => {
            parts.files.transcript.has_unsaved_turn = true;
            let message = format!(
                "the last turn was not saved: {problem}; the session stays awake and remembers it, but a resume won't"
            );
            let data = json!({ "transcript_id": parts.durable.transcript_id });
            parts.notice_for(&Owner::Session, NoticeCode::TranscriptNotSaved, &message, Some(data), cx);
        }
    }
    true
}

pub fn not_recorded(parts: &mut Parts, problem: &str, cx: &mut Context) {
    if parts.files.record.note_failure() {
        let message =
            format!("the session's record was not saved: {problem}; a resume may lack its restrictions and its queue");
        parts.notice_for(&Owner::Session, NoticeCode::RecordNotSaved, &message, None, cx);
    }
}
