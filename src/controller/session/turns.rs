//! Whose turn the CLI is running. That is settled by uuid, since it merges input and starts turns by itself.

use std::time::Duration;

use uuid::Uuid;

use super::Session;
use super::blocks::Reply;
use super::outcome::Verdict;
use crate::claude::frames::{ApiError, Stage};
use crate::controller::context::Context;
use crate::json::Raw;
use crate::wire::events::{Event, Scope, TurnStarted};
use crate::wire::turn::{Origin, TurnError, TurnErrorCode};

pub struct Turn {
    pub id: Uuid,
    pub scope: Scope,
    pub origin: Origin,
    /// The host has its `turn.started`. One that the CLI began waits until we know whose it is.
    pub announced: bool,
    pub began: Duration,
    pub interrupted: bool,
    /// We cut the turn short because of this.
    pub fatal: Option<TurnError>,
    pub api_error: Option<ApiError>,
    /// Why a hook refused the prompt.
    pub blocked: Option<String>,
    pub unauthorized_retries: u8,
    pub merged: Vec<Uuid>,
    pub reply: Reply,
    /// Values for `output_schema` that the CLI has not rejected, by tool id.
    pub offered: Vec<(String, Raw)>,
    pub tool_calls: u32,
    pub context_tokens: Option<u64>,
}

impl Session {
    pub(super) fn running_turn(&self) -> Option<Uuid> {
        self.turn.as_ref().filter(|turn| turn.announced).map(|turn| turn.id)
    }

    fn open_turn(&mut self, id: Uuid, origin: Origin, cx: &mut Context) {
        self.turn = Some(Turn {
            id,
            scope: Scope { session_id: self.id, turn_id: Some(id), parent_tool_id: None },
            origin,
            announced: false,
            began: cx.now,
            interrupted: self.is_ending(),
            fatal: None,
            api_error: None,
            blocked: None,
            unauthorized_retries: 0,
            merged: Vec::new(),
            reply: Reply::new(self.config.sends_deltas()),
            offered: Vec::new(),
            tool_calls: 0,
            context_tokens: None,
        });
    }

    pub(super) fn announce_turn(&mut self, text: Option<&str>, cx: &mut Context) {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.announced) else { return };
        turn.announced = true;
        let (turn_id, origin) = (turn.id, turn.origin);
        self.queue.used_ids.insert(turn_id);
        self.tasks.note_turn(turn_id, origin);
        cx.emit(Event::TurnStarted(TurnStarted { session_id: self.id, turn_id, origin, text: text.map(Into::into) }));
        self.publish(cx);
    }

    /// The CLI took this input in: it opens a turn, or joins the running one.
    pub(super) fn input_taken(&mut self, id: Uuid, cx: &mut Context) {
        let Some(input) = self.queue.take_sent(id) else { return };
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.announced && input.joins) {
            turn.merged.push(id);
            let verdict = Verdict::Merged(turn.id);
            return self.end_input(id, verdict, cx);
        }
        self.end_turn_without_result(true, cx);
        self.open_turn(id, Origin::Host, cx);
        self.announce_turn(None, cx);
        if input.interrupted {
            self.abort_turn(false, cx);
        }
    }

    pub(super) fn input_progressed(&mut self, input: Option<Uuid>, stage: Stage, cx: &mut Context) {
        self.cli.tracks_input = true;
        let Some(id) = input else { return };
        match stage {
            Stage::Waiting => {}
            Stage::Started if self.queue.used_ids.contains(&id) => self.input_taken(id, cx),
            Stage::Started if self.turn.is_none() && self.is_ready() => {
                self.open_turn(id, if self.accepts_peer_messages() { Origin::Peer } else { Origin::Background }, cx);
            }
            Stage::Started => {}
            _ if self.turn.as_ref().is_some_and(|turn| turn.id == id) => {
                self.end_turn_without_result(stage == Stage::Completed, cx);
            }
            _ => self.end_unrun_input(id, cx),
        }
    }

    fn end_unrun_input(&mut self, id: Uuid, cx: &mut Context) {
        match self.queue.take_sent(id) {
            Some(input) if input.interrupted => self.end_interrupted_input(id, cx),
            Some(_) => {
                let message = "the CLI did not run this input; its `turn_id` may be in the transcript already";
                self.fail_input(id, TurnError::new(TurnErrorCode::CliFailed, message), cx);
            }
            None => {}
        }
    }

    /// A CLI that reports no input's progress leaves no other sign of that.
    pub(super) fn input_seems_dropped(&self) -> bool {
        let is_at_rest = self.turn.is_none() && self.cli.busy != Some(true);
        is_at_rest && self.queue.sent.iter().any(|input| Some(input.id) == self.cli.stray_echo)
    }

    pub(super) fn input_dropped(&mut self, cx: &mut Context) {
        self.cli.stray_echo.take().into_iter().for_each(|id| self.end_unrun_input(id, cx));
    }

    /// A CLI that names no input can only be running ours, unless a task has just ended.
    pub(super) fn presume_input_taken(&mut self, cx: &mut Context) {
        if self.turn.is_none()
            && !self.cli.tracks_input
            && !self.tasks.follow_up_is_due()
            && let Some(id) = self.queue.sent.first().map(|input| input.id)
        {
            self.input_taken(id, cx);
        }
    }

    /// The CLI is at work on some turn. If it is none that we know, the CLI began it.
    pub(super) fn ensure_turn(&mut self, cx: &mut Context) {
        self.presume_input_taken(cx);
        if self.turn.is_none() && self.is_ready() {
            let id = cx.new_id();
            self.open_turn(id, Origin::Background, cx);
        }
    }

    pub(super) fn turn_initialized(&mut self, inputs: &[Uuid], cx: &mut Context) {
        inputs.iter().for_each(|id| self.input_taken(*id, cx));
        self.ensure_turn(cx);
        let was_blocked = self.tasks.take_blocked_follow_up();
        let is_settled = |turn: &Turn| turn.announced || turn.interrupted || turn.origin == Origin::Peer;
        if was_blocked || self.turn.as_ref().is_none_or(is_settled) {
            return;
        }
        if self.tasks.are_hushed() {
            // Hooks are off, so the prompt could not be blocked.
            self.abort_turn(true, cx);
        } else if self.queue.sent.is_empty() {
            self.announce_turn(None, cx);
        }
    }

    pub(super) fn peer_spoke(&mut self, id: Option<Uuid>, text: &str, cx: &mut Context) {
        // The first of several merged messages comes ahead of its turn, and history knows the turn by its id.
        if let Some(id) = id.filter(|id| self.turn.is_none() && self.is_ready() && !self.queue.used_ids.contains(id)) {
            self.open_turn(id, Origin::Peer, cx);
        }
        self.ensure_turn(cx);
        match self.turn.as_mut().filter(|turn| !turn.announced) {
            Some(turn) => {
                turn.origin = Origin::Peer;
                self.announce_turn(Some(text), cx);
            }
            None => self.note_peer_message(text, cx),
        }
    }
}
