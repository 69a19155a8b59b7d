//! `turn.interrupt`: ends turns, and responds once they have ended.

use std::time::Duration;

use uuid::Uuid;

use super::outcome::TurnOutcome;
use super::turn_end;
use crate::claude::link::control::Request;
use crate::controller::context::{Caller, Context};
use crate::controller::host_request::HostRequest;
use crate::controller::session::cli::process::OnResponse;
use crate::controller::session::parts::Parts;
use crate::controller::session::tasks::tracking;
use crate::controller::session::timers::Timer;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{CancelReason, NoticeCode};
use crate::wire::ops::Response;

const TIMEOUT: Duration = Duration::from_secs(5);

pub fn begin(parts: &mut Parts, caller: Caller, named: Option<Uuid>, stop_tasks: bool, cx: &mut Context) {
    if let Some(id) = named.filter(|id| !parts.turns.queue.is_used(*id)) {
        let message = format!("this session has had no turn {id}; use an id that input.submit returned");
        return cx.refuse(caller, Refusal::new(ErrorCode::UnknownTurn, message));
    }
    let is_wanted = |id: Uuid| named.is_none_or(|named| named == id);
    let open_turns =
        parts.turns.running().into_iter().chain(parts.turns.queue.ids()).filter(|id| is_wanted(*id)).collect();
    parts.turns.interrupts.add(caller, open_turns, stop_tasks);
    let recalled = parts.turns.queue.interrupt(is_wanted);
    for &id in &recalled {
        parts.cli.tell(&Request::CancelAsyncMessage { message_uuid: parts.turns.queue.input_id(id) }, cx);
    }
    if stop_tasks {
        tracking::stop_all_tasks(parts, cx);
    }
    let must_abort = match &mut parts.turns.current {
        Some(turn) if is_wanted(turn.id()) || stop_tasks && !turn.is_announced => {
            // The host wants it stopped too, so it ends as interrupted and not as failed.
            turn.abort_error = None;
            true
        }
        Some(_) => false,
        // Input that the CLI is just starting can't be recalled any more, but it can be aborted.
        None => !recalled.is_empty() && parts.turns.queue.all_sent_are_interrupted(),
    };
    if must_abort {
        abort_turn(parts, stop_tasks && named.is_none(), cx);
    }
}

/// Withdraws the turn's requests at once, so that an answer which is on its way runs nothing.
/// With `drop_queued`, the CLI also drops the task reports and peers' messages that wait in it.
pub fn abort_turn(parts: &mut Parts, drop_queued: bool, cx: &mut Context) {
    if parts.cli.is_up() {
        let request = Request::Interrupt { cancel_queued: drop_queued && parts.turns.queue.all_sent_are_interrupted() };
        parts.cli.ask(&request, OnResponse::Interrupted, None, &mut parts.timers, cx);
    }
    let Some(turn) = &mut parts.turns.current else { return };
    turn.is_interrupted = true;
    let stops_too =
        |open: &HostRequest| open.owner == turn.owner() || parts.tasks.tracked.is_in_foreground(&open.owner);
    parts.tools.requests.withdraw(stops_too, CancelReason::Interrupted, cx);
}

fn input_is_stopping(parts: &Parts) -> bool {
    parts.turns.is_stopping() || parts.turns.queue.any_sent_is_interrupted()
}

pub fn is_under_way(parts: &Parts) -> bool {
    input_is_stopping(parts) || parts.tasks.tracked.are_stopping() || parts.cli.awaits(OnResponse::Interrupted)
}

/// Ends the interrupted input that can end now, and responds to the interrupts that are done.
pub fn advance(parts: &mut Parts, cx: &mut Context) {
    if !input_is_stopping(parts) {
        for id in parts.turns.queue.take_interrupted() {
            turn_end::end_input(parts, id, TurnOutcome::Interrupted, cx);
        }
    }
    for (caller, interrupted) in parts.turns.interrupts.take_done(parts.tasks.tracked.are_stopping()) {
        cx.respond(caller, Response::Interrupt(interrupted));
    }
    let waits_for_cli = parts.cli.is_up() && is_under_way(parts);
    parts.timers.run_while(waits_for_cli, Timer::Interrupt, cx.now, TIMEOUT);
}

pub fn timed_out(parts: &mut Parts, cx: &mut Context) {
    if parts.cli.is_up() {
        let message = "the CLI did not stop within 5 s of an interrupt, so it is killed";
        parts.notice(NoticeCode::CliExited, message, None, cx);
        parts.cli.kill(cx);
    }
}
