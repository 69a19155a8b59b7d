//! `session/new`, `load`, `resume`, `fork` and `close`.

use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::MutexGuard;
use uuid::Uuid;

use super::config::FirstOptions;
use super::preparing::PreparedOptions;
use crate::blocking::blocking;
use crate::claude::launch::login;
use crate::frontend::acp::agent::{Agent, SessionParams, session_id};
use crate::frontend::acp::engine::target;
use crate::frontend::acp::rpc::{Result, RpcError, params};
use crate::frontend::acp::session::setup::Setup;
use crate::frontend::acp::session::{AcpSession, SessionPhase};
use crate::frontend::acp::update::Severity;
use crate::store::SessionId;
use crate::store::record::Depth;
use crate::wire::configure::Configure;
use crate::wire::daemon::{Attach, SidecarReadParams};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::call;
use crate::wire::options::{Open, Options, PermissionMode, Resume};
use crate::wire::session::Interrupt;
use crate::wire::stored::HistoryParams;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpeningMethod {
    New,
    Load,
    Resume,
    Fork,
}

impl OpeningMethod {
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
enum ConversationSource {
    Nothing,
    Stored,
    CopyOf(Uuid),
}

/// What a conversation last ran with.
#[derive(Default)]
struct LastChoices {
    is_open: bool,
    mode: Option<String>,
    model: Option<String>,
    effort: Option<String>,
}

impl AcpSession {
    /// The result of the request that opened it.
    pub fn describe(&self, opening: OpeningMethod) -> Value {
        let mut result = json!({ "sessionId": self.name, "modes": self.modes(), "configOptions": self.options() });
        if let (OpeningMethod::Load | OpeningMethod::Resume, Some(members)) = (opening, result.as_object_mut()) {
            members.shift_remove("sessionId");
        }
        result
    }
}

impl Agent {
    pub async fn open(self: &Rc<Self>, opening: OpeningMethod, text: &str) -> Result<Rc<AcpSession>> {
        let (setup, first_options): (Setup, FirstOptions) = (params(text)?, params(text)?);
        setup.check()?;
        let stored = match opening {
            OpeningMethod::New => setup.resumes().map(|(name, forks)| (name.to_owned(), forks)),
            _ => Some((params::<SessionParams>(text)?.session_id, opening == OpeningMethod::Fork)),
        };
        let (name, id, source) = match stored {
            Some((name, false)) => (name.clone(), self.resolve(&name)?, ConversationSource::Stored),
            other => {
                let original = other.map(|(name, _)| self.resolve(&name)).transpose()?;
                let id = Uuid::new_v4();
                (id.to_string(), id, original.map_or(ConversationSource::Nothing, ConversationSource::CopyOf))
            }
        };
        loop {
            let new = || Rc::new(AcpSession::new(name.clone(), id, setup.clone(), self.client.clone()));
            let session = self.sessions.borrow_mut().entry(id).or_insert_with(new).clone();
            let control = session.control.lock().await;
            match session.phase.get() {
                // It was closed, or failed to open, while this request waited.
                SessionPhase::Closed => continue,
                SessionPhase::Open if session_id(&session.name)? != session_id(&name)? => {
                    let message = format!("this conversation is open as {}; close that session first", session.name);
                    return Err(Refusal::new(ErrorCode::SessionInUse, message).into());
                }
                SessionPhase::Open => {
                    self.open_again(&session, setup).await?;
                    self.set_first_options(&session, first_options).await?;
                }
                SessionPhase::Opening => {
                    let opened = async {
                        self.launch(&session, source).await?;
                        if opening != OpeningMethod::Load {
                            self.follow(&session).await?;
                        }
                        self.set_first_options(&session, first_options).await
                    };
                    if let Err(error) = opened.await {
                        self.end(&session).await;
                        return Err(error);
                    }
                    session.has_title.set(!matches!(source, ConversationSource::Nothing));
                    session.phase.set(SessionPhase::Open);
                    if !self.engine.is_in_daemon() {
                        self.spawn(self.clone().let_go_when_asked(session.clone()));
                    }
                }
            }
            if opening == OpeningMethod::Load {
                session.set_greeted(false);
                self.replay(&session).await.inspect_err(|_| session.set_greeted(true))?;
            }
            drop(control);
            return Ok(session);
        }
    }

    async fn open_again(&self, session: &Rc<AcpSession>, mut setup: Setup) -> Result<()> {
        let before = session.setup.borrow().clone();
        // Leaving `_meta` out must not lift the restrictions in it.
        setup.meta = setup.meta.or_else(|| before.meta.clone());
        let is_same = setup == before;
        session.setup.replace(setup);
        // The next prompt opens it, with the setup that it has then.
        if is_same || session.needs_opening.get() {
            return Ok(());
        }
        let mut applied = self.apply_setup(session).await;
        if applied.as_ref().is_err_and(RpcError::is_busy) {
            session.cancel_prompts();
            let stop = Interrupt { session_id: session.address(), turn_id: None, stop_tasks: Some(true) };
            self.engine.call::<call::Interrupt>(stop).await?;
            applied = self.apply_setup(session).await;
        }
        applied.inspect_err(|_| drop(session.setup.replace(before)))
    }

    /// Waits for the session's `control`, and makes sure that the session can take a prompt.
    pub async fn take_control<'a>(&self, session: &'a Rc<AcpSession>) -> Result<MutexGuard<'a, ()>> {
        let control = session.control.lock().await;
        self.renew(session).await?;
        Ok(control)
    }

    pub async fn renew(&self, session: &Rc<AcpSession>) -> Result<()> {
        if session.phase.get() == SessionPhase::Closed {
            return Err(RpcError::unknown_session(&session.name));
        }
        if !session.work.borrow().is_awake {
            self.idle_locks(session.id).ask_holder_to_let_go().await;
        }
        if session.needs_opening.get() {
            let mut applied = self.apply_setup(session).await;
            // The holder may have become idle since it was asked.
            if applied.as_ref().is_err_and(|it| it.is(ErrorCode::SessionInUse))
                && self.idle_locks(session.id).is_offered()
            {
                self.idle_locks(session.id).ask_holder_to_let_go().await;
                applied = self.apply_setup(session).await;
            }
            match applied {
                // Work that another host of the daemon began keeps its options.
                Err(error) if error.is_busy() => return Ok(()),
                outcome => outcome?,
            }
            session.needs_opening.set(false);
            self.follow(session).await?;
        } else if session.has_old_login.get() {
            let setup = session.setup.borrow().clone();
            let env = self.prepare(setup).await?.options.env;
            let configure = Configure { session_id: session.address(), env, ..Configure::default() };
            match self.engine.call::<call::Configure>(configure).await {
                // Work that runs keeps the login that it began with.
                Err(refusal) if refusal.code == ErrorCode::SessionBusy => return Ok(()),
                outcome => outcome?,
            };
            self.read_offers(session).await?;
        }
        session.has_old_login.set(false);
        Ok(())
    }

    /// Gives the open session the options that its setup and its folder's trust now lead to. The caller holds `control`.
    pub async fn apply_setup(&self, session: &Rc<AcpSession>) -> Result<()> {
        let setup = session.setup.borrow().clone();
        let mut prepared = self.prepare(setup).await?;
        session.choices.borrow().restore(&mut prepared.options);
        prepared.options.live_output = Some(!session.lacks_live_output.get());
        let before = session.traits.replace(std::mem::take(&mut prepared.traits));
        prepared.options.permission_mode = prepared.options.permission_mode.filter(|mode| session.permits(mode));
        let opened = self.open_in_engine(session, None, prepared.options).await;
        opened.inspect_err(|_| drop(session.traits.replace(before)))?;
        session.send_commands();
        Ok(())
    }

    async fn launch(&self, session: &Rc<AcpSession>, source: ConversationSource) -> Result<()> {
        let setup = session.setup.borrow().clone();
        let PreparedOptions { mut options, default_mode, traits, warnings } = self.prepare(setup).await?;
        let offer = super::trust::offer(&traits.withheld);
        session.traits.replace(traits);
        session.finish_hand_overs(self.env()).await;
        let last = match source {
            ConversationSource::Nothing => LastChoices::default(),
            ConversationSource::Stored => self.last_choices(session.id).await?,
            ConversationSource::CopyOf(id) => self.last_choices(id).await?,
        };
        if options.permission_mode.is_none() {
            options.permission_mode = Some(self.first_mode(session, last.mode.clone(), default_mode));
        }
        let opened = match source {
            ConversationSource::Nothing => self.open_in_engine(session, None, options).await,
            ConversationSource::Stored => self.open_stored(session, options, last).await,
            ConversationSource::CopyOf(id) => self.open_in_engine(session, Some(id), options).await,
        };
        for warning in warnings.into_iter().chain(offer) {
            session.tell(Severity::Warning, warning);
        }
        opened
    }

    /// A session that can't take the options now is only shown, and the next prompt tries again.
    async fn open_stored(&self, session: &AcpSession, mut options: Options, last: LastChoices) -> Result<()> {
        if last.is_open && options.hooks.is_some() {
            // To give hooks would replace those of the host that opened it, which may be guards.
            let attach = Attach {
                session_id: session.id.to_string(),
                hooks: options.hooks.clone(),
                callbacks: session.callbacks(),
                ..Attach::default()
            };
            session.lacks_hooks.set(self.engine.call::<call::Attach>(attach).await.is_err());
        }
        if !self.idle_locks(session.id).is_offered() {
            match self.open_in_engine(session, None, options.clone()).await {
                Err(error) if error.is(ErrorCode::SessionInUse) => {}
                Err(error) if error.is_busy() && self.engine.is_in_daemon() => {
                    session.needs_opening.set(true);
                    let callbacks = session.callbacks();
                    let attach = Attach { session_id: session.id.to_string(), callbacks, ..Attach::default() };
                    self.engine.call::<call::Attach>(attach).await?;
                    return self.read_offers(session).await;
                }
                outcome => return outcome,
            }
        }
        session.needs_opening.set(true);
        options.model = options.model.or(last.model);
        options.effort = options.effort.or_else(|| serde_json::from_value(last.effort?.into()).ok());
        self.borrow_offers(session, options).await;
        Ok(())
    }

    /// Fails for a session that is neither open nor stored, since `session.open` would start that one anew.
    async fn last_choices(&self, id: Uuid) -> Result<LastChoices> {
        let open = self.engine.call::<call::SidecarRead>(SidecarReadParams::default()).await?.sessions;
        if let Some(state) = open.into_iter().find(|state| state.session_id == id) {
            return Ok(LastChoices {
                is_open: true,
                mode: Some(state.permission_mode),
                model: state.chosen_model,
                effort: state.effort,
            });
        }
        let store = self.store();
        let read = blocking(move || {
            let session = store.session(SessionId(id), None, Depth::Whole);
            session.require_stored()?;
            let mode = session.last_mode().filter(|mode| mode != PermissionMode::Bypass.name());
            let choices = session.record.memory.choices;
            Ok(LastChoices { is_open: false, mode, model: choices.model, effort: choices.effort })
        });
        match read.await {
            // An offline daemon has a config folder of its own.
            Err(_) if self.engine.is_in_daemon() => {
                let newest = HistoryParams { session_id: Some(id), limit: Some(1), ..HistoryParams::default() };
                self.engine.call::<call::History>(newest).await?;
                Ok(LastChoices::default())
            }
            outcome => Ok(outcome?),
        }
    }

    /// The mode that a stored conversation was in, or else the user's default.
    fn first_mode(&self, session: &AcpSession, stored: Option<String>, default: Option<String>) -> String {
        match stored.filter(|mode| session.permits(mode)).or(default) {
            Some(mode) if session.permits(&mode) => return mode,
            Some(mode) => {
                let fix =
                    if self.flags.allow_bypass { "" } else { " Bypassing permissions needs the flag --allow-bypass." };
                let mode = crate::json::prefix(&mode, 100);
                session.tell(
                    Severity::Warning,
                    format!("The default mode `{mode}` can't be used, so Claude will ask.{fix}"),
                );
            }
            None => {}
        }
        PermissionMode::Default.name().into()
    }

    /// It wakes the session too, since only a CLI can tell the models and commands that the client is shown.
    async fn open_in_engine(&self, session: &AcpSession, fork_of: Option<Uuid>, mut options: Options) -> Result<()> {
        options.hooks.take_if(|_| !session.uses_buffers());
        let (id, engine) = (session.id, &self.engine);
        if let Some(session_id) = fork_of {
            let is_asleep = Some(options.persist != Some(false));
            let fork = Resume {
                session_id,
                fork: Some(true),
                new_session_id: Some(id),
                asleep: is_asleep,
                ..Resume::default()
            };
            engine.call::<call::Resume>(Box::new(fork.with_options(options.clone()))).await?;
        }
        let open = async |options| {
            let open =
                Open { session_id: Some(id), callbacks: session.callbacks(), ..Open::default() }.with_options(options);
            engine.call::<call::Open>(Box::new(open)).await?;
            engine.call::<call::Wake>(target(id)).await
        };
        match open(options.clone()).await {
            // With an older CLI, a command's output comes at its end.
            Err(refusal) if refusal.data.as_ref().is_some_and(|data| data["option"] == "live_output") => {
                session.lacks_live_output.set(true);
                open(Options { live_output: Some(false), ..options }).await?
            }
            outcome => outcome?,
        };
        self.read_offers(session).await
    }

    async fn read_offers(&self, session: &AcpSession) -> Result<()> {
        let account = self.refresh(session).await?;
        if self.flags.hide_claude_auth && login::is_subscription(&account) {
            let error = RpcError::auth_required("this editor does not take a Claude subscription; use an API key");
            return Err(error.with_data(serde_json::json!({ "reason": "claude_subscription_not_supported" })));
        }
        Ok(())
    }

    /// Reads the session's state and what it offers, and gives its account.
    pub async fn refresh(&self, session: &AcpSession) -> Result<serde_json::Map<String, serde_json::Value>> {
        let details = self.engine.call::<call::Read>(target(session.id)).await?;
        session.take_offers(&details.offers);
        Ok(details.offers.account)
    }

    pub async fn close(&self, params: SessionParams) -> Result<()> {
        let session = self.session(&params.session_id)?;
        session.cancel_prompts();
        let _control = session.control.lock().await;
        if session.phase.get() != SessionPhase::Closed {
            self.end(&session).await;
        }
        Ok(())
    }

    /// The daemon's sessions go on, and the client's open prompts get their responses.
    pub fn leave_daemon(&self) {
        for session in self.sessions.borrow().values().filter(|_| self.engine.is_in_daemon()) {
            session.cancel_prompts();
            session.abandon_prompts("the agent is ending");
        }
    }

    async fn end(&self, session: &AcpSession) {
        // A detach or a close is refused only if the session has ended already. An editor closes its threads as it quits, which must
        // not end a daemon's work.
        if self.engine.is_in_daemon() {
            self.engine.call::<call::Detach>(target(session.id)).await.ok();
            session.abandon_prompts("the thread was closed");
        } else {
            self.engine.call::<call::Close>(target(session.id)).await.ok();
        }
        self.engine.call::<call::Unfollow>(target(session.id)).await.ok();
        session.phase.set(SessionPhase::Closed);
        session.changed.notify_waiters();
        self.sessions.borrow_mut().remove(&session.id);
    }
}
