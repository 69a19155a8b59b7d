//! `session/new`, `load`, `resume`, `fork` and `close`, and the restart that new options need.

use std::rc::Rc;

use tokio::sync::MutexGuard;
use uuid::Uuid;

use super::agent::{Agent, SessionParams, session_id};
use super::config::FirstOptions;
use super::engine::{target, wrong_response};
use super::rpc::{Error, Result, params};
use super::session::{Phase, Session};
use super::setup::{Prepared, Setup};
use super::update::Severity;
use crate::claude::launch::login;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::options::{Options, Resume, Start};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    New,
    Load,
    Resume,
    Fork,
}

impl Opening {
    pub fn of(method: &str) -> Option<Self> {
        match method {
            "session/new" => Some(Self::New),
            "session/load" => Some(Self::Load),
            "session/resume" => Some(Self::Resume),
            "session/fork" => Some(Self::Fork),
            _ => None,
        }
    }
}

/// Where a session's conversation comes from.
#[derive(Clone, Copy)]
enum Source {
    Nothing,
    Stored(Uuid),
    CopyOf(Uuid),
}

impl Agent {
    pub async fn open(self: &Rc<Self>, opening: Opening, text: &str) -> Result<Rc<Session>> {
        let (setup, first_options): (Setup, FirstOptions) = (params(text)?, params(text)?);
        setup.check()?;
        let stored = match opening {
            Opening::New => setup.resumes().map(|(name, forks)| (name.to_owned(), forks)),
            _ => Some((params::<SessionParams>(text)?.session_id, opening == Opening::Fork)),
        };
        let (name, id, source) = match stored {
            Some((name, false)) => (name.clone(), session_id(&name)?, Source::Stored(session_id(&name)?)),
            other => {
                let original = other.map(|(name, _)| session_id(&name)).transpose()?;
                let id = Uuid::new_v4();
                (id.to_string(), id, original.map_or(Source::Nothing, Source::CopyOf))
            }
        };
        loop {
            let new = || Rc::new(Session::new(name.clone(), id, setup.clone(), self.client.clone()));
            let session = self.sessions.borrow_mut().entry(id).or_insert_with(new).clone();
            let control = session.control.lock().await;
            match session.phase.get() {
                // It was closed, or failed to open, while this request waited.
                Phase::Closed => continue,
                Phase::Open => {
                    self.open_again(&session, setup).await?;
                    self.set_first_options(&session, first_options).await?;
                }
                Phase::Opening => {
                    let source = self.follow(source).await;
                    let opened = async {
                        self.launch(&session, source).await?;
                        self.set_first_options(&session, first_options).await
                    };
                    if let Err(error) = opened.await {
                        self.close_in_engine(&session).await;
                        self.forget(&session);
                        return Err(error);
                    }
                    session.has_title.set(!matches!(source, Source::Nothing));
                    session.phase.set(Phase::Open);
                }
            }
            if opening == Opening::Load {
                self.replay(&session).await?;
            }
            drop(control);
            return Ok(session);
        }
    }

    /// The same source, under the id that its conversation has now.
    async fn follow(&self, source: Source) -> Source {
        match source {
            Source::Nothing => source,
            Source::Stored(id) => Source::Stored(self.moved_to(id).await),
            Source::CopyOf(id) => {
                let open = self.sessions.borrow().get(&id).cloned().filter(|open| open.phase.get() == Phase::Open);
                let Some(open) = open else { return Source::CopyOf(self.moved_to(id).await) };
                match self.source_of(&open).await {
                    Ok(Source::Nothing) => Source::Nothing,
                    _ => Source::CopyOf(open.engine_id.get()),
                }
            }
        }
    }

    /// Where an open session's conversation is. It is stored only from its first prompt on.
    async fn source_of(&self, session: &Session) -> Result<Source> {
        let id = session.work.borrow().transcript_id;
        Ok(match self.with_store(move |store| store.locate(id, None)).await?? {
            Some(_) => Source::Stored(id),
            None => session.fork_of.get().map_or(Source::Nothing, Source::CopyOf),
        })
    }

    async fn open_again(&self, session: &Rc<Session>, mut setup: Setup) -> Result<()> {
        let before = session.setup.borrow().clone();
        // Leaving `_meta` out must not lift the restrictions in it.
        setup.meta = setup.meta.or_else(|| before.meta.clone());
        if setup == before {
            return self.revive(session).await;
        }
        self.prepare(setup.clone()).await?;
        session.cancel_prompts();
        session.setup.replace(setup);
        self.restart(session).await.inspect_err(|_| drop(session.setup.replace(before)))
    }

    /// Waits for the session's `control`, and makes sure that the session is open in the engine.
    pub async fn take_control<'a>(&self, session: &'a Rc<Session>) -> Result<MutexGuard<'a, ()>> {
        let control = session.control.lock().await;
        self.revive(session).await?;
        Ok(control)
    }

    async fn revive(&self, session: &Rc<Session>) -> Result<()> {
        match session.phase.get() {
            Phase::Closed => Err(Error::unknown_session(&session.name)),
            // A turn that runs keeps the login that it began with.
            _ if session.needs_restart.get() && !session.work.borrow().is_busy => self.restart(session).await,
            _ => Ok(()),
        }
    }

    /// Gives the conversation a new CLI, with the options as they are now. The caller holds `control`.
    pub async fn restart(&self, session: &Rc<Session>) -> Result<()> {
        self.close_in_engine(session).await;
        session.needs_restart.set(true);
        let source = self.source_of(session).await?;
        session.engine_id.set(session.work.borrow().transcript_id);
        self.launch(session, source).await?;
        session.needs_restart.set(false);
        session.send_commands();
        Ok(())
    }

    async fn launch(&self, session: &Rc<Session>, source: Source) -> Result<()> {
        let setup = session.setup.borrow().clone();
        let Prepared { mut options, default_mode, traits, warnings } = self.prepare(setup).await?;
        let offer = super::trust::offer(&traits.withheld);
        let before = session.traits.replace(traits);
        if session.phase.get() == Phase::Open {
            session.choices.borrow().restore(&mut options);
            let mode = options.permission_mode.take();
            options.permission_mode = mode.filter(|mode| session.permits(mode));
        } else if options.permission_mode.is_none() {
            options.permission_mode = self.first_mode(session, source, default_mode).await;
        }
        match source {
            Source::Stored(id) => session.engine_id.set(id),
            Source::CopyOf(id) => session.fork_of.set(Some(id)),
            Source::Nothing => {}
        }
        let id = session.engine_id.get();
        if self.route(id).is_some() {
            let message = format!("the conversation {id} is open under another id; close that session first");
            return Err(Refusal::new(ErrorCode::SessionInUse, message).into());
        }
        self.routes.borrow_mut().insert(id, session.clone());
        let started = self.start(session, source, options).await;
        if started.is_err() {
            self.close_in_engine(session).await;
        }
        for warning in warnings.into_iter().chain(offer.filter(|_| before.withheld.is_empty())) {
            session.tell(Severity::Warning, warning);
        }
        started
    }

    /// The mode that a stored conversation was in, or else the user's default.
    async fn first_mode(&self, session: &Session, source: Source, default: Option<String>) -> Option<String> {
        if let Source::Stored(id) | Source::CopyOf(id) = source {
            let open = self.route(id).map(|open| open.choices.borrow().mode.clone());
            let stored = self.with_store(move |store| store.last_mode(id)).await.ok().flatten();
            if let Some(mode) = open.or(stored).filter(|mode| session.permits(mode)) {
                return Some(mode);
            }
        }
        let mode = default?;
        if !session.permits(&mode) {
            let fix =
                if self.flags.allow_bypass { "" } else { " Bypassing permissions needs the flag --allow-bypass." };
            let mode = crate::json::prefix(&mode, 100);
            session
                .tell(Severity::Warning, format!("The default mode `{mode}` can't be used, so Claude will ask.{fix}"));
            return None;
        }
        Some(mode)
    }

    async fn start(&self, session: &Session, source: Source, options: Options) -> Result<()> {
        let id = session.engine_id.get();
        let op = |options: Options| {
            let resume = match source {
                Source::Stored(_) => Resume { session_id: id, ..Resume::default() },
                Source::CopyOf(original) => {
                    Resume { session_id: original, fork: Some(true), new_session_id: Some(id), ..Resume::default() }
                }
                Source::Nothing => {
                    return Op::Start(Box::new(
                        Start { session_id: Some(id), ..Start::default() }.with_options(options),
                    ));
                }
            };
            Op::Resume(Box::new(resume.with_options(options)))
        };
        match self.engine.call(op(options.clone())).await {
            // With an older CLI, a command's output comes at its end.
            Err(refusal) if refusal.code == ErrorCode::Unsupported => {
                self.engine.call(op(Options { live_output: None, ..options })).await?
            }
            outcome => outcome?,
        };
        let account = self.refresh(session).await?;
        if self.flags.hide_claude_auth && login::is_subscription(&account) {
            let error = Error::auth_required("this editor does not take a Claude subscription; use an API key");
            return Err(error.with_data(serde_json::json!({ "reason": "claude_subscription_not_supported" })));
        }
        Ok(())
    }

    /// Reads the session's state and what it offers, and gives its account.
    pub async fn refresh(&self, session: &Session) -> Result<serde_json::Map<String, serde_json::Value>> {
        let read = self.engine.call_session(SessionOp::Read(target(session.engine_id.get())));
        let Response::Read(details) = read.await? else { return Err(wrong_response().into()) };
        session.take_offers(&details.offers);
        Ok(details.offers.account)
    }

    pub async fn close(&self, params: SessionParams) -> Result<()> {
        let session = self.session(&params.session_id)?;
        session.cancel_prompts();
        let _control = session.control.lock().await;
        if session.phase.get() != Phase::Closed {
            self.close_in_engine(&session).await;
            self.forget(&session);
        }
        Ok(())
    }

    async fn close_in_engine(&self, session: &Rc<Session>) {
        let id = session.engine_id.get();
        if self.route(id).is_some_and(|routed| Rc::ptr_eq(&routed, session)) {
            // It is refused only if the session has ended already.
            self.engine.call_session(SessionOp::Close(target(id))).await.ok();
            self.routes.borrow_mut().remove(&id);
        }
    }

    fn forget(&self, session: &Session) {
        session.phase.set(Phase::Closed);
        session.changed.notify_waiters();
        self.sessions.borrow_mut().remove(&session.id);
    }
}
