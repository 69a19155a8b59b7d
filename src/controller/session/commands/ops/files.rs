//! The ops that work on a session's files, whether it is open or not: history, labels, delete, export and a fork's copy.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::controller::chores::{Chore, ForkChore, StoreRequest};
use crate::controller::config::check_name;
use crate::controller::context::{Context, Key};
use crate::controller::durable::Place;
use crate::controller::remembered;
use crate::controller::session::commands::{Access, Command, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::process::environment::HostEnvironment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, SessionOp};

/// Longer than the runtime waits for the transcript.
const TRANSCRIPT_WAIT: Duration = Duration::from_secs(10);

pub fn on_files(op: Op, host: Option<Arc<HostEnvironment>>) -> Result<Command, Refusal> {
    match &op {
        Op::Session(SessionOp::Rename(params)) => check_name("title", &params.title)?,
        Op::Session(SessionOp::Tag(params)) => {
            let tag = params.tag.as_deref().map(str::trim).filter(|tag| !tag.is_empty());
            tag.map_or(Ok(()), |tag| check_name("tag", tag))?;
        }
        _ => {}
    }
    let access = if matches!(op, Op::History(_)) { Access::Shared } else { Access::Exclusive };
    let is_export = matches!(op, Op::Session(SessionOp::Export(_)));
    // An export must not pass over a turn that turns out to be unsaved.
    let lags = move |parts: &Parts| {
        if is_export { parts.files.transcript.is_checking() } else { parts.awaits_stored_prompt() }
    };
    let command = once_stored(access, lags, move |parts, _| {
        let is_open = is_open(parts);
        if is_export {
            check_exportable(parts)?;
        }
        let request = StoreRequest { op, session: Some(parts.durable.place()), is_open, host };
        Next::perform(Chore::Serve(Box::new(request)), |response, _, _| Next::respond(response))
    });
    Ok(Command::Queued(if is_export { command.checked_on_arrival(check_nothing_waits) } else { command }))
}

/// Makes the copy for the fork of this key.
pub fn fork(fork_key: Key, fork: Place, before_turn: Option<Uuid>) -> Command {
    Command::Queued(once_stored(Access::Exclusive, Parts::awaits_stored_prompt, move |parts, _| {
        let is_open = is_open(parts);
        if is_open && !parts.durable.config.persists() {
            let message = "a session with `persist: false` stores nothing that could be forked";
            return Err(Refusal::new(ErrorCode::UnknownSession, message));
        }
        let memory = is_open.then(|| remembered::memory_of(&parts.durable));
        let (source, may_be_empty) = (parts.durable.place(), is_open && !parts.files.record.has_begun());
        let chore = ForkChore { source, memory, may_be_empty, before_turn, fork, fork_key };
        Next::perform(Chore::Fork(Box::new(chore)), move |recalled, _, cx| {
            cx.copies.push((fork_key, Ok(recalled)));
            Ok(Next::End)
        })
    }))
}

/// `lags` tells whether the transcript may still lack what the host has been told of.
fn once_stored(
    access: Access,
    lags: impl Fn(&Parts) -> bool + 'static,
    work: impl FnOnce(&mut Parts, &mut Context) -> Progress + 'static,
) -> QueuedCommand {
    QueuedCommand::new(Needs::Files, access, |parts, cx| match lags(parts) {
        true => Next::wait_until(move |parts| !lags(parts), TRANSCRIPT_WAIT, |_, parts, cx| work(parts, cx)),
        false => work(parts, cx),
    })
}

pub(super) fn is_open(parts: &Parts) -> bool {
    parts.lifecycle.is_ready() || parts.lifecycle.pending_start().is_some()
}

/// Prompts that come behind an export wait for it, so only those before it count.
fn check_nothing_waits(parts: &Parts) -> Result<(), Refusal> {
    if parts.turns.queue.is_empty() { Ok(()) } else { Err(busy()) }
}

fn check_exportable(parts: &Parts) -> Result<(), Refusal> {
    if parts.turns.current.is_some() || parts.tasks.tracked.count_as_running() || !parts.tools.requests.is_empty() {
        return Err(busy());
    }
    if parts.files.transcript.has_unsaved_turn {
        let message = "a turn did not reach the transcript, so the file would lack it; to export the rest, close the session first";
        return Err(Refusal::new(ErrorCode::SessionBusy, message));
    }
    Ok(())
}

pub(super) fn busy() -> Refusal {
    Refusal::new(ErrorCode::SessionBusy, "a turn runs or waits; interrupt it, or wait for its end")
}
