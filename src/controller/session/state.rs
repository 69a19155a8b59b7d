//! The state that the host sees.

use std::path::PathBuf;

use uuid::Uuid;

use super::Session;
use super::link::Link;
use crate::controller::config::Config;
use crate::controller::context::Caller;
use crate::controller::context::{Context, Transcript};
use crate::transcripts::ForkPoint;
use crate::wire::events::{Event, Scope};
use crate::wire::ops::Response;
use crate::wire::state::{Offers, OpenRequest, SessionDetails, State, Status};

/// What outlives each CLI of the session.
pub struct Facts {
    pub transcript_id: Uuid,
    pub has_conversation: bool,
    pub inherited: Option<ForkPoint>,
    /// Known once a CLI was launched.
    pub cwd: Option<String>,
    pub model: Option<String>,
    /// The model and effort that were asked for, as against the CLI's defaults.
    pub chosen_model: Option<String>,
    pub chosen_effort: Option<String>,
    pub permission_mode: String,
    pub title: Option<String>,
    pub offers: Option<Offers>,
    pub tool_names_checked: bool,
    /// A CLI could not open its settings in memory, so the next gets files.
    pub needs_named_files: bool,
    pub cli_is_dated: bool,
}

impl Facts {
    pub fn new(transcript_id: Uuid, inherited: Option<ForkPoint>, config: &Config) -> Self {
        Self {
            transcript_id,
            has_conversation: false,
            inherited,
            cwd: None,
            model: config.options.model.clone(),
            chosen_model: config.options.model.clone(),
            chosen_effort: config.options.effort.map(|effort| effort.name().to_owned()),
            permission_mode: config.permission_mode.name().to_owned(),
            title: config.options.title.as_ref().map(|title| title.trim().to_owned()),
            offers: None,
            tool_names_checked: false,
            needs_named_files: false,
            cli_is_dated: false,
        }
    }

    /// The conversation goes on in a transcript that is not written yet.
    pub fn move_to(&mut self, transcript_id: Uuid, inherited: Option<ForkPoint>) {
        (self.transcript_id, self.has_conversation, self.inherited) = (transcript_id, false, inherited);
    }
}

impl Session {
    pub fn transcript_id(&self) -> Uuid {
        self.facts.transcript_id
    }

    pub fn transcript(&self) -> Transcript {
        Transcript {
            id: self.transcript_id(),
            cwd: self.facts.cwd.as_ref().map(PathBuf::from),
            inherited: self.facts.inherited.clone(),
            config: self.config.clone(),
        }
    }

    pub fn cli_pid(&self) -> Option<u32> {
        self.cli.pid
    }

    pub fn accepts_peer_messages(&self) -> bool {
        self.config.options.accept_peer_messages == Some(true)
    }

    pub(super) fn model(&self) -> String {
        self.facts.model.clone().unwrap_or_else(|| "default".into())
    }

    /// The scope of a frame that belongs to no subagent.
    pub(super) fn scope(&self) -> Scope {
        Scope { session_id: self.id, turn_id: self.running_turn(), parent_tool_id: None }
    }

    fn status(&self) -> Status {
        if !self.asks.is_empty() {
            Status::Waiting
        } else if self.running_turn().is_some() || !self.queue.is_empty() || self.tasks.subagent_turn_is_due() {
            Status::Running
        } else if self.link == Link::Asleep {
            Status::Asleep
        } else {
            Status::Idle
        }
    }

    fn state(&self) -> State {
        State {
            session_id: self.id,
            transcript_id: self.facts.transcript_id,
            status: self.status(),
            cwd: self.facts.cwd.clone().unwrap_or_default(),
            model: self.model(),
            permission_mode: self.facts.permission_mode.clone(),
            title: self.facts.title.clone(),
            turn_id: self.running_turn(),
            queued: self.queue.ids().collect(),
            tasks: self.tasks.running().cloned().collect(),
            cost_usd: self.spending.cost_usd(),
            cli_pid: self.cli.pid,
        }
    }

    pub(super) fn announce_ready(&mut self, request: &Caller, cx: &mut Context) {
        let state = self.state();
        let response = if self.beginning == crate::controller::context::Beginning::New {
            Response::Start
        } else {
            Response::Resume
        };
        cx.respond(*request, response(state.clone()));
        cx.emit(Event::SessionReady(state.clone()));
        self.published = Some(state);
    }

    pub(super) fn publish(&mut self, cx: &mut Context) {
        let is_outdated = |known: &State| {
            known.status != self.status()
                || self.facts.model.as_ref().is_some_and(|model| *model != known.model)
                || known.permission_mode != self.facts.permission_mode
                || known.transcript_id != self.facts.transcript_id
                || known.title != self.facts.title
                || !known.tasks.iter().eq(self.tasks.running())
        };
        if self.published.as_ref().is_some_and(is_outdated) && !self.is_ending() {
            let state = self.state();
            cx.emit(Event::SessionUpdated(state.clone()));
            self.published = Some(state);
        }
    }

    pub(super) fn answer_read(&self, request: &Caller, cx: &mut Context) {
        let Some(offers) = &self.facts.offers else { return cx.refuse(*request, self.not_open()) };
        let open = |&id| {
            cx.asks.get(id).map(|ask| OpenRequest {
                id,
                op: ask.request.op().into(),
                params: crate::json::raw(&ask.request),
            })
        };
        let details = SessionDetails {
            state: self.state(),
            offers: offers.clone(),
            pending: self.asks.iter().filter_map(open).collect(),
        };
        cx.respond(*request, Response::Read(details));
    }
}
