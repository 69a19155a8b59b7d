//! Turns a start, a resume or a fork into a session, or refuses it.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::config::{Config, Opening};
use super::context::Caller;
use super::durable::{Beginning, DurableState};
use super::session::Session;
use super::sessions::{Controller, Entry};
use super::waiting_forks::{Rewinds, WaitingFork};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::{Options, Resume, Start};

const MAX_SESSIONS: usize = 1024;

impl Controller {
    pub(super) fn start(&mut self, request: Caller, start: Start) -> Result<(), Refusal> {
        self.open(request, start.session_id, Beginning::New, start.into_options(), Opening::Idle)
    }

    pub(super) fn resume(&mut self, request: Caller, resume: Resume) -> Result<(), Refusal> {
        let opening = match (resume.continue_turn, resume.asleep) {
            (Some(true), Some(true)) => {
                return Err(Refusal::bad_param("asleep", "can't be used with `continue_turn`, which needs a CLI"));
            }
            (Some(true), _) => Opening::Continuing,
            (_, Some(true)) => Opening::Asleep,
            _ => Opening::Idle,
        };
        if resume.fork == Some(true) {
            if opening == Opening::Continuing {
                let problem = "can't be used with `fork`, since the turn may still be running in the original";
                return Err(Refusal::bad_param("continue_turn", problem));
            }
            let source =
                self.transcript(Some(&resume.session_id.to_string())).map_or(resume.session_id, |open| open.id);
            let beginning = Beginning::Fork { source, before_turn: resume.before_turn };
            return self.open(request, resume.new_session_id, beginning, resume.into_options(), opening);
        }
        match (resume.before_turn, resume.new_session_id) {
            (Some(_), _) => {
                Err(Refusal::bad_param("before_turn", "needs `fork: true`; to cut in place, use session.rewind"))
            }
            (_, Some(_)) => Err(Refusal::bad_param("new_session_id", "needs `fork: true`")),
            _ => self.open(request, Some(resume.session_id), Beginning::Resume, resume.into_options(), opening),
        }
    }

    fn open(
        &mut self,
        request: Caller,
        id: Option<Uuid>,
        beginning: Beginning,
        options: Options,
        opening: Opening,
    ) -> Result<(), Refusal> {
        let mut warnings = Vec::new();
        let (mut config, tools) = Config::new(options, self.policy.allow_bypass, &mut warnings)?;
        if opening == Opening::Asleep && !config.may_sleep() {
            let problem = "a session with `persist: false` or `accept_peer_messages` never sleeps; drop one of them";
            return Err(Refusal::bad_param("asleep", problem));
        }
        config.opening = opening;
        config.host = self.requester.environment.clone();
        let id = id.unwrap_or_else(|| self.cx.new_id());
        if self.find_by_id(id).is_some() {
            let join = if config.host.is_some() { "attach to it" } else { "use it" };
            let message = format!("session {id} is open here already; {join}, close it first, or fork it");
            return Err(Refusal::new(ErrorCode::SessionInUse, message));
        }
        if self.open.len() >= MAX_SESSIONS {
            return Err(Refusal::new(ErrorCode::LimitReached, "1,024 sessions are open; close one first"));
        }
        let needed = if let Beginning::Fork { source, .. } = beginning { source } else { id };
        let is_ahead = |session: &Session| {
            session.is_closing()
                && [session.id(), session.durable().transcript_id].iter().any(|its| [id, needed].contains(its))
        };
        let mut after: BTreeSet<_> =
            self.sessions.iter().filter(|(_, entry)| is_ahead(&entry.session)).map(|(key, _)| *key).collect();
        let inherited = self.transcript(Some(&needed.to_string())).ok().and_then(|source| source.inherited);
        self.last_key += 1;
        if let Some(source) = self.find_by_id(needed)
            && let Some(rewinds) = self.open_rewinds(source)
        {
            after.insert(source);
            self.waiting_forks.push(WaitingFork { fork: self.last_key, source, rewinds });
        }
        let durable = DurableState::new(id, beginning, inherited, config, tools);
        let session = Box::new(Session::new(self.last_key, request, durable, self.policy.sleep_after, warnings));
        self.sessions.insert(self.last_key, Entry { session, deadline: None, after, rewinds: Rewinds::default() });
        self.open.insert(id, self.last_key);
        self.settle(self.last_key);
        Ok(())
    }
}
