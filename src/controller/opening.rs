//! Turns a start, a resume, a fork or an open into a session, or refuses it.

use uuid::Uuid;

use super::config::Config;
use super::context::{Caller, Key, Output};
use super::durable::DurableState;
use super::session::commands::ops;
use super::session::{Opening, OpeningOp, Session};
use super::sessions::{Controller, SessionLine};
use crate::store::SessionId;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::{Open, Options, Resume, Start};

const MAX_SESSIONS: usize = 1024;
/// The limit on sessions that are closing, or that are closed and have their files worked on.
const MAX_OTHER_SESSIONS: usize = 4096;

impl Controller {
    pub(super) fn start(&mut self, request: Caller, start: Start) -> Result<(), Refusal> {
        let id = start.session_id.map(|id| self.resolve(id));
        self.begin(request, id, Opening::new(OpeningOp::Start), start.into_options()).map(|key| self.settle(key))
    }

    pub(super) fn open(&mut self, request: Caller, open: Open) -> Result<(), Refusal> {
        let (id, continues) = (open.session_id.map(|id| self.resolve(id)), open.continue_turn == Some(true));
        if let Some(key) = id.and_then(|id| self.open_key(id)) {
            // The look-up has shown that `config_dir` is the session's own, however it is spelt.
            let command = ops::attach(Options { config_dir: None, ..open.into_options() }, continues);
            self.with_session(key, |session, cx| session.accept(request, command, cx));
            return Ok(());
        }
        let opening = Opening { continues, is_asleep: true, ..Opening::new(OpeningOp::Open) };
        self.begin(request, id, opening, open.into_options()).map(|key| self.settle(key))
    }

    pub(super) fn resume(&mut self, request: Caller, resume: Resume) -> Result<(), Refusal> {
        let [is_fork, continues, is_asleep] =
            [resume.fork, resume.continue_turn, resume.asleep].map(|it| it == Some(true));
        let problem = match (resume.before_turn, resume.new_session_id) {
            _ if continues && is_asleep => Some(("asleep", "can't be used with `continue_turn`, which needs a CLI")),
            _ if continues && is_fork => Some((
                "continue_turn",
                "can't be used with `fork`, since the turn may still be running in the original",
            )),
            (Some(_), _) if !is_fork => {
                Some(("before_turn", "needs `fork: true`; to cut in place, use session.rewind"))
            }
            (_, Some(_)) if !is_fork => Some(("new_session_id", "needs `fork: true`")),
            _ => None,
        };
        if let Some((param, problem)) = problem {
            return Err(Refusal::bad_param(param, problem));
        }
        let (id, op) = (self.resolve(resume.session_id), if is_fork { OpeningOp::Fork } else { OpeningOp::Resume });
        let opening = Opening { continues, is_asleep, ..Opening::new(op) };
        if is_fork {
            return self.fork(request, id, resume.before_turn, resume.new_session_id, opening, resume.into_options());
        }
        self.begin(request, Some(id), opening, resume.into_options()).map(|key| self.settle(key))
    }

    /// The copy is a command in the source's queue, so it has all that was asked of the source before, and no more.
    fn fork(
        &mut self,
        request: Caller,
        source: SessionId,
        before_turn: Option<Uuid>,
        id: Option<Uuid>,
        opening: Opening,
        options: Options,
    ) -> Result<(), Refusal> {
        if let Some(id) = id.filter(|id| *id == source.0 || self.session_known_as(*id).is_some()) {
            return Err(Refusal::new(ErrorCode::SessionInUse, format!("the id {id} is taken; choose another")));
        }
        self.check_room_for_passing()?;
        let fork = self.begin(request, id.map(SessionId), opening, options)?;
        let command = ops::fork(fork, self.sessions[&fork].session.durable().place(), before_turn);
        let source = self.open_key(source).unwrap_or_else(|| self.end_of_line(source));
        self.barrier.note_change(Caller::Fork(fork));
        self.settle(fork);
        self.with_session(source, |session, cx| session.accept(Caller::Fork(fork), command, cx));
        Ok(())
    }

    /// The caller settles the session.
    fn begin(
        &mut self,
        request: Caller,
        id: Option<SessionId>,
        opening: Opening,
        options: Options,
    ) -> Result<Key, Refusal> {
        let mut warnings = Vec::new();
        let (mut config, tools) = Config::new(options.clone(), self.policy.allow_bypass, &mut warnings)?;
        if opening.is_asleep && opening.op != OpeningOp::Open && !config.may_sleep() {
            let problem = "a session with `persist: false` or `accept_peer_messages` never sleeps; drop one of them";
            return Err(Refusal::bad_param("asleep", problem));
        }
        config.host = self.requester.environment.clone();
        let id = id.unwrap_or_else(|| SessionId(self.cx.new_id()));
        if let Some(located) = self.open_elsewhere(id).filter(|_| self.open.contains_key(&id)) {
            if opening.op == OpeningOp::Resume && !located.is_stored {
                let message = format!("no session {id} is stored in this config directory");
                return Err(Refusal::new(ErrorCode::UnknownSession, message));
            }
            let message = format!("the id {id} is in use with another config directory; choose another id, or fork");
            return Err(Refusal::new(ErrorCode::SessionInUse, message));
        }
        if self.open.contains_key(&id) {
            let message = format!("session {id} is open here already; join it with session.open, close it, or fork it");
            return Err(Refusal::new(ErrorCode::SessionInUse, message));
        }
        if self.open.len() >= MAX_SESSIONS {
            return Err(Refusal::new(ErrorCode::LimitReached, "1,024 sessions are open; close one first"));
        }
        let (durable, sleep_after) = (DurableState::new(id, config, tools), self.policy.sleep_after);
        let opening = Opening { given: Some(Box::new(options)), ..opening };
        let key =
            self.add(SessionLine::Of(id), |key| Session::new(key, request, durable, opening, warnings, sleep_after));
        self.open.insert(id, key);
        self.cx.outputs.push(Output::Began(request, key, id));
        Ok(key)
    }

    /// The passing session that takes work on the files of one that is not open.
    pub(super) fn end_of_line(&mut self, id: SessionId) -> Key {
        let takes_more = |key: &&Key| {
            let entry = &self.sessions[*key];
            entry.session.is_passing() && !self.barrier.has_import_after(entry.ticket)
        };
        let line = if self.open_elsewhere(id).is_some() { SessionLine::Beside(id) } else { SessionLine::Of(id) };
        match self.lines.get(&line).and_then(|line| line.back()).filter(takes_more) {
            Some(key) => *key,
            None => self.add(line, |key| Session::passing(key, id)),
        }
    }

    pub(super) fn check_room_for_passing(&self) -> Result<(), Refusal> {
        if self.sessions.len() - self.open.len() >= MAX_OTHER_SESSIONS {
            return Err(Refusal::new(ErrorCode::LimitReached, "4,096 such requests are open; wait for some answers"));
        }
        Ok(())
    }
}
