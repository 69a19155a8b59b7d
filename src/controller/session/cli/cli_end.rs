//! Lets a CLI go, and ends what ends with it.

use std::time::Duration;

use super::process::CliState;
use crate::controller::actions::{Action, Signal};
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::tasks::tracking;
use crate::controller::session::tools::calling;
use crate::controller::session::turn::turn_end::{self, FinalOutput};
use crate::controller::session::usage::metering;
use crate::wire::events::{CancelReason, NoticeCode};
use crate::wire::turn::{TurnError, TurnErrorCode, TurnStatus};

const SLEEP_GRACE: Duration = Duration::from_secs(10);

/// Ends an idle CLI. Its detached jobs go on until the session closes.
pub fn put_to_sleep(parts: &mut Parts, cx: &mut Context) {
    metering::before_sleep(parts, cx);
    cx.act(parts.key, Action::Signal(Signal::SpareDetached));
    parts.cli.ask_to_end(SLEEP_GRACE, &mut parts.timers, cx);
}

/// Replaces an idle CLI with one that starts from the `DurableState` as it now is.
pub fn restart(parts: &mut Parts, cx: &mut Context) {
    parts.cli.restart_after_exit();
    if parts.cli.is_up() {
        put_to_sleep(parts, cx);
    }
}

/// The process is gone, or never came. Returns the state that it was in.
pub fn forget_process(parts: &mut Parts, cx: &mut Context) -> CliState {
    metering::cli_ended(parts);
    parts.tasks.shells.forget_cli();
    parts.cli.forget_process(&mut parts.timers, cx.now)
}

/// Ends the requests, calls, tasks and turns of every owner, since only the CLI could have ended them.
pub fn end_all_work(parts: &mut Parts, message: &str, cx: &mut Context) {
    let (error, agents) = (TurnError::new(TurnErrorCode::CliExited, message), parts.tasks.tracked.turns_of_agents());
    if parts.lifecycle.is_ending() || parts.turns.is_stopping() {
        parts.tasks.works.cut(&agents, TurnStatus::Interrupted, None);
    } else {
        parts.tasks.works.cut(&agents, TurnStatus::Failed, Some(&error));
    }
    parts.tools.requests.withdraw(|_| true, CancelReason::CliExited, cx);
    calling::abort_calls(parts, &|_| true, cx);
    parts.tasks.tracked.note_all_ending();
    tracking::end_unreported_tasks(parts, cx);
    parts.tasks.tracked.forget_cli();
    if parts.tasks.schedule.forget_cli() && !parts.lifecycle.is_ending() {
        parts.notice(NoticeCode::Info, "the CLI ended before its scheduled wake-ups or cron jobs had run", None, cx);
    }

    let had_turn = parts.turns.running().is_some();
    if let Some(turn) = &parts.turns.current {
        turn_end::end_turn(parts, turn.outcome_at_exit(error.clone()), FinalOutput::default(), cx);
    }
    for (id, outcome) in parts.turns.queue.recover(had_turn, parts.durable.config.persists(), &error) {
        turn_end::end_input(parts, id, outcome, cx);
    }
    tracking::complete_work(parts, cx);
}
