//! After each completed turn, makes sure that the transcript has it.

use serde_json::json;

use crate::controller::context::{Action, Context};
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

pub fn check_turn(parts: &mut Parts, cx: &mut Context) {
    if parts.durable.config.persists()
        && let Some(record) = parts.storage.begin_check()
    {
        cx.act(parts.key, Action::CheckSaved { transcript: parts.durable.transcript(), record });
    }
}

/// `problem` says why the turn is not stored.
pub fn checked(parts: &mut Parts, problem: Option<String>, cx: &mut Context) {
    parts.storage.end_check(problem.is_none());
    if let Some(problem) = problem {
        let message = format!(
            "the last turn was not saved: {problem}; the session stays awake and remembers it, but a resume won't"
        );
        let data = json!({ "transcript_id": parts.durable.transcript_id });
        parts.notice_for(&Owner::Session, NoticeCode::TranscriptNotSaved, &message, Some(data), cx);
    }
}
