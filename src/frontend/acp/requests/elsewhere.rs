//! A thread that another process has open. Zed starts an agent for each view, so that is the usual case.
//!
//! Such a thread is shown without being opened. An agent whose CLI is idle says so with a lock, and closes the session
//! when another asks with a second lock. The engine's own lock still keeps out a second writer.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::engine::target;
use crate::frontend::acp::session::{Phase, Session};
use crate::store::{Claim, LockAttempt, SessionId, SessionLock, Store};
use crate::wire::ops::call;
use crate::wire::options::{Options, Start};

const HOLDER_POLL: Duration = Duration::from_millis(200);
const ASKER_POLL: Duration = Duration::from_millis(20);
/// Longer than a CLI takes to close.
const LETTING_GO_WAIT: Duration = Duration::from_secs(10);

fn take(store: &Store, id: Uuid, claim: Claim) -> Option<SessionLock> {
    if let Ok(LockAttempt::Taken(lock)) = store.try_lock(SessionId(id), claim) { Some(lock) } else { None }
}

fn is_held_by_another(store: &Store, id: Uuid, claim: Claim) -> bool {
    matches!(store.try_lock(SessionId(id), claim), Ok(LockAttempt::Held(pid)) if pid != Some(std::process::id()))
}

impl Session {
    fn has_idle_cli(&self) -> bool {
        let work = self.work.borrow();
        let has_work = work.is_busy || work.has_tasks || !self.prompts.borrow().is_empty();
        self.phase.get() == Phase::Open && work.is_awake && !has_work
    }
}

impl Agent {
    pub fn is_idle_elsewhere(&self, id: Uuid) -> bool {
        is_held_by_another(&self.store(), id, Claim::Idle)
    }

    /// Returns when no other agent holds the session idle. One that is at work keeps it.
    pub async fn ask_holder_to_let_go(&self, id: Uuid) {
        let (store, mut wanted) = (self.store(), None);
        let ask = async {
            while is_held_by_another(&store, id, Claim::Idle) {
                wanted = wanted.take().or_else(|| take(&store, id, Claim::Wanted));
                sleep(ASKER_POLL).await;
            }
        };
        timeout(LETTING_GO_WAIT, ask).await.ok();
    }

    /// Runs for as long as the session is open, and polls only while it has an idle CLI.
    pub async fn let_go_when_asked(self: Rc<Self>, session: Rc<Session>) {
        let store = self.store();
        loop {
            session.until(|| session.has_idle_cli() || session.phase.get() == Phase::Closed).await;
            if session.phase.get() == Phase::Closed {
                return;
            }
            let mut offer = take(&store, session.id, Claim::Idle);
            while timeout(HOLDER_POLL, session.until(|| !session.has_idle_cli())).await.is_err() {
                offer = offer.or_else(|| take(&store, session.id, Claim::Idle));
                if is_held_by_another(&store, session.id, Claim::Wanted) {
                    let _control = session.control.lock().await;
                    if session.has_idle_cli() {
                        self.engine.call::<call::Close>(target(session.id)).await.ok();
                    }
                }
            }
        }
    }

    /// Only a CLI can tell the models and commands that the client is shown, so one that stores nothing is asked.
    pub async fn borrow_offers(&self, session: &Session, options: Options) {
        let Options { cwd, model, effort, permission_mode, setting_sources, settings, plugin_dirs, env, .. } = options;
        session.choices.borrow_mut().mode = permission_mode.clone().unwrap_or_default();
        session.tools.borrow_mut().cwd = cwd.clone().unwrap_or_default();
        let persist = Some(false);
        let start = Start {
            cwd,
            model,
            effort,
            permission_mode,
            setting_sources,
            settings,
            plugin_dirs,
            env,
            persist,
            ..Start::default()
        };
        let Ok(state) = self.engine.call::<call::Start>(Box::new(start)).await else { return };
        if let Ok(details) = self.engine.call::<call::Read>(target(state.session_id)).await {
            session.choices.borrow_mut().follow(&state);
            session.take_offers(&details.offers);
        }
        drop(self.engine.call::<call::Close>(target(state.session_id)));
    }
}
