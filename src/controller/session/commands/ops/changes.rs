//! `changes.read` and `changes.revert`. Neither needs a CLI.

use std::time::Duration;

use crate::controller::chores::ChangesWork;
use crate::controller::context::Context;
use crate::controller::session::changes::capturing;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::wire::changes::{ReadChanges, RevertChanges};
use crate::wire::error::{ErrorCode, Refusal};

const CAPTURE_WAIT: Duration = Duration::from_secs(60);

pub fn read(params: ReadChanges) -> QueuedCommand {
    let start =
        |parts: &mut Parts, cx: &mut Context| once_captured(parts, cx, |it, _| serve(it, ChangesWork::Read(params)));
    QueuedCommand::new(Needs::Nothing, Access::Shared, start)
}

pub fn revert(params: RevertChanges) -> Result<QueuedCommand, Refusal> {
    if params.undo_id.is_some() && params.turn_id.is_some() {
        return Err(Refusal::bad_param("undo_id", "does not go with `turn_id`; give one of them"));
    }
    let command = QueuedCommand::new(Needs::Files, Access::Exclusive, |parts, cx| {
        once_captured(parts, cx, |parts, _| {
            let has_writers = parts.captures.calls.iter().any(|call| call.reach.is_some());
            if parts.turns.running().is_some() || has_writers || parts.tasks.tracked.subagents_have_work() {
                return Err(busy());
            }
            if params.dry_run != Some(true) {
                parts.captures.has_news = Some(true);
            }
            serve(parts, ChangesWork::Revert(params))
        })
    });
    Ok(command.checked_on_arrival(|parts| if parts.turns.queue.is_empty() { Ok(()) } else { Err(busy()) }))
}

pub fn once_captured(
    parts: &mut Parts,
    cx: &mut Context,
    then: impl FnOnce(&mut Parts, &mut Context) -> Progress + 'static,
) -> Progress {
    match parts.captures.are_pending() {
        true => Next::wait_until(|parts| !parts.captures.are_pending(), CAPTURE_WAIT, |_, parts, cx| then(parts, cx)),
        false => then(parts, cx),
    }
}

fn serve(parts: &Parts, work: ChangesWork) -> Progress {
    if !parts.durable.config.tracks_changes() || parts.durable.cwd.is_none() {
        let message = "this session does not track changes; start it with the option `track_changes`";
        return Err(Refusal::new(ErrorCode::Unsupported, message));
    }
    Next::perform(capturing::chore(parts, work), |response, _, _| Next::respond(response))
}

pub fn busy() -> Refusal {
    let message = "a turn or a background task may be writing files; stop it, or wait for its end";
    Refusal::new(ErrorCode::SessionBusy, message)
}
