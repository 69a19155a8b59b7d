//! `side.ask`.

use std::time::Duration;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::controller::session::cli::process::{ControlFailure, ControlResult};
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::usage::metering;
use crate::json;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::is_blank;
use crate::wire::ops::Response;
use crate::wire::session::{SideAnswer, SideAsk, SideExchange};

const MAX_QUESTION_CHARS: usize = 8000;
const MAX_HISTORY: usize = 20;
const MAX_ANSWER_BYTES: usize = 1 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const CONTEXT_NOTE: &str =
    "Answered from the conversation so far, with no tools. A reply still being written was not seen.";

pub fn command(SideAsk { question, history, timeout_ms, .. }: SideAsk) -> Result<QueuedCommand, Refusal> {
    let history = history.unwrap_or_default();
    check(&question, &history)?;
    let command = QueuedCommand::new(Needs::Cli, Access::Shared, move |parts, cx| {
        metering::before_side_question(parts, cx);
        let history = (!history.is_empty()).then(|| json::raw(&history));
        Next::ask_within(None, &Request::SideQuestion { question: &question, history }, |answer, _, _| respond(answer))
    });
    Ok(command.with_timeout(timeout_ms.map_or(DEFAULT_TIMEOUT, |ms| Duration::from_millis(ms.get()))))
}

fn check(question: &str, history: &[SideExchange]) -> Result<(), Refusal> {
    if is_blank(question) || question.chars().count() > MAX_QUESTION_CHARS {
        return Err(Refusal::bad_param("question", "must have 1 to 8,000 characters, and not be blank"));
    }
    if history.len() > MAX_HISTORY {
        return Err(Refusal::bad_param("history", "has over 20 pairs; drop the oldest"));
    }
    for (index, pair) in history.iter().enumerate() {
        for (member, text) in [("question", &pair.question), ("response", &pair.response)] {
            if is_blank(text) {
                return Err(Refusal::bad_param(format!("history[{index}].{member}"), "is blank; leave the pair out"));
            }
        }
    }
    Ok(())
}

fn respond(answer: ControlResult) -> Progress {
    let answer = match answer {
        Err(ControlFailure::Refused(error)) if !error.is_unsupported() => None,
        answer => answers::side_answer(answer?),
    };
    let Some(answer) = answer.filter(|answer| !is_blank(answer) && answer.len() <= MAX_ANSWER_BYTES) else {
        let message = "the model gave no usable answer; ask again, or submit the question as a turn";
        return Err(Refusal::new(ErrorCode::NoAnswer, message));
    };
    Next::respond(Response::SideAsk(SideAnswer { answer, context_note: CONTEXT_NOTE.into() }))
}
