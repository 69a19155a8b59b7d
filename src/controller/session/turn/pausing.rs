//! `wait_for_quota`: a turn that hits a usage limit pauses, and goes on once the limit has reset.

use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use super::current::Turn;
use super::outcome::TurnOutcome;
use super::pause::QuotaWait;
use crate::claude::link::conversation::AFTER_USAGE_LIMIT;
use crate::controller::actions::Action;
use crate::controller::chores::{Chore, ChoreId};
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::calling;
use crate::wire::events::CancelReason;
use crate::wire::turn::{Origin, TurnErrorCode};

/// This machine's clock may be ahead of the API's, so a reset that seems to be past is tried at growing intervals.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const MAX_RETRY: Duration = Duration::from_secs(300);
/// A turn fails once it has paused this often with no answer of the model in between.
const MAX_PAUSES: u32 = 12;

/// The running turn would end with this outcome. Returns whether it pauses instead.
pub fn try_pause(parts: &mut Parts, outcome: &TurnOutcome, cx: &mut Context) -> bool {
    let is_limited = matches!(outcome, TurnOutcome::Failed(error) if error.code == TurnErrorCode::RateLimited);
    let is_wanted = is_limited && parts.durable.config.waits_for_quota() && !parts.lifecycle.is_ending();
    let Some(until) = parts.cli.observed.limit_resets_at.filter(|_| is_wanted) else { return false };
    // A turn that the CLI began gives way to one of the host's, whose model then reads what it was about.
    let has_rival = |turn: &Turn| {
        parts.turns.pause.holds_queue()
            || parts.turns.queue.has_continuation()
            || turn.origin != Origin::Host && parts.turns.queue.has_prompt_sent()
    };
    let can_pause = |turn: &mut Box<Turn>| {
        turn.is_announced
            && !turn.is_interrupted
            && !has_rival(turn)
            && parts.turns.pause.streak_of(turn.id()) < MAX_PAUSES
    };
    let Some(mut turn) = parts.turns.current.take_if(can_pause) else { return false };
    parts.tasks.tracked.note_turn_end(parts.cli.observed.says_idle());
    calling::end_work_of_turn(parts, &turn.owner(), CancelReason::Withdrawn, cx);
    turn.pause(cx);
    parts.turns.queue.push_continuation(turn.id(), cx.new_id(), AFTER_USAGE_LIMIT);
    parts.files.record.note_pause(turn.id(), Some(until));
    wait(parts, turn.id(), until, Some(turn), cx);
    true
}

/// Holds the queue, in which this turn is the next.
pub fn wait(parts: &mut Parts, turn_id: Uuid, until: Timestamp, turn: Option<Box<Turn>>, cx: &mut Context) {
    let at_least = (FIRST_RETRY * 2_u32.pow(parts.turns.pause.streak_of(turn_id))).min(MAX_RETRY);
    let chore = cx.begin_chore(parts.key, Chore::WaitUntil { time: until, at_least });
    parts.turns.pause.begin(QuotaWait { turn_id, until, chore }, turn);
}

/// Returns whether the chore was the wait.
pub fn time_has_come(parts: &mut Parts, chore: ChoreId) -> bool {
    parts.turns.pause.end_wait_if(|wait| wait.chore == chore).is_some()
}

/// The wait ends early once its turn has left the queue, as after an interrupt, or the option is turned off.
pub fn advance(parts: &mut Parts, cx: &mut Context) {
    let (queue, config) = (&parts.turns.queue, &parts.durable.config);
    let is_over =
        |wait: &QuotaWait| !config.waits_for_quota() || queue.uninterrupted_ids().all(|id| id != wait.turn_id);
    if let Some(wait) = parts.turns.pause.end_wait_if(is_over) {
        cx.act(parts.key, Action::GiveUp(wait.chore));
    }
}

/// The CLI has taken this input in, and is at work on no turn. Returns whether that makes the paused turn run again.
/// A steer that the CLI had got before the limit was hit does so too, and then joins it.
pub fn try_go_on(parts: &mut Parts, input: Uuid, joins: bool) -> bool {
    let Some(id) = parts.turns.pause.turn_id() else { return false };
    if id != input && !(joins && parts.turns.queue.withdraw_continuation()) {
        return false;
    }
    parts.turns.current = parts.turns.pause.take_turn(id);
    parts.tasks.tracked.note_turn(id, parts.turns.current.as_deref().map_or(Origin::Host, |turn| turn.origin));
    parts.files.transcript.is_answered = false;
    true
}

/// The model has answered in the running turn, so a restart must not wait for it any more.
pub fn note_reply(parts: &mut Parts) {
    if let Some(id) = parts.turns.running().filter(|id| parts.turns.pause.note_reply(*id)) {
        parts.files.record.note_pause(id, None);
    }
}
