//! A thread that another process has open. It is shown without being opened, and an idle holder lets go when asked.

use std::rc::Rc;

use tokio::time::timeout;
use uuid::Uuid;

use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::engine::target;
use crate::frontend::acp::session::{AcpSession, SessionPhase};
use crate::runtime::letting_go::{HOLDER_POLL, IdleLocks};
use crate::store::SessionId;
use crate::wire::ops::call;
use crate::wire::options::{Options, Start};

impl AcpSession {
    fn has_idle_cli(&self) -> bool {
        let work = self.work.borrow();
        let has_work = work.is_busy || work.has_tasks || !self.prompts.borrow().is_empty();
        self.phase.get() == SessionPhase::Open && work.is_awake && !has_work
    }
}

impl Agent {
    pub fn idle_locks(&self, id: Uuid) -> IdleLocks {
        IdleLocks { store: self.store(), id: SessionId(id), own_pid: self.engine.pid() }
    }

    /// Runs for as long as the session is open, and polls only while it has an idle CLI. It closes the session, where a
    /// daemon only puts it to sleep, so that the other agent can also delete it.
    pub async fn let_go_when_asked(self: Rc<Self>, session: Rc<AcpSession>) {
        let locks = self.idle_locks(session.id);
        loop {
            session.until(|| session.has_idle_cli() || session.phase.get() == SessionPhase::Closed).await;
            if session.phase.get() == SessionPhase::Closed {
                return;
            }
            let mut offer = locks.offer();
            while timeout(HOLDER_POLL, session.until(|| !session.has_idle_cli())).await.is_err() {
                offer = offer.or_else(|| locks.offer());
                if locks.is_wanted() {
                    let _control = session.control.lock().await;
                    if session.has_idle_cli() {
                        self.engine.call::<call::Close>(target(session.id)).await.ok();
                    }
                }
            }
        }
    }

    /// Only a CLI can tell the models and commands that the client is shown, so one that stores nothing is asked.
    pub async fn borrow_offers(&self, session: &AcpSession, options: Options) {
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
