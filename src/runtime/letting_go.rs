//! Passes a session with an idle CLI to another sidecar. Zed starts an agent for each view, so that is a usual need.
//!
//! The holder offers the session with one lock, and the other sidecar asks for it with a second. The lock on the
//! transcript still keeps out a second writer.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Runtime;
use crate::blocking::blocking;
use crate::controller::actions::Report;
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::store::{Claim, LockAttempt, SessionId, SessionLock, Store};

pub const HOLDER_POLL: Duration = Duration::from_millis(200);
const ASKER_POLL: Duration = Duration::from_millis(20);
/// A holder offers a session only a moment after its turn, once that is stored and has a title.
const OFFER_WAIT: Duration = Duration::from_secs(3);
/// Longer than a CLI takes to end.
const ASKER_WAIT: Duration = Duration::from_secs(10);

/// The two locks of one session, as one sidecar sees them.
pub struct IdleLocks {
    pub store: Store,
    pub id: SessionId,
    /// The process that runs this sidecar's sessions. Its locks count as our own.
    pub own_pid: u32,
}

impl IdleLocks {
    /// The offer stands until it is dropped. `None` while an asker is looking, so try again.
    pub fn offer(&self) -> Option<SessionLock> {
        self.take(Claim::Idle)
    }

    pub fn is_offered(&self) -> bool {
        self.is_held_by_another(Claim::Idle)
    }

    pub fn is_wanted(&self) -> bool {
        self.is_held_by_another(Claim::Wanted)
    }

    /// Returns when no other sidecar holds the session idle. One that is at work keeps it.
    pub async fn ask_holder_to_let_go(&self) {
        let (mut wanted, began) = (None, Instant::now());
        let ask = async {
            while self.is_offered() || began.elapsed() < OFFER_WAIT && self.is_held_by_another(Claim::Writing) {
                wanted = wanted.take().or_else(|| self.take(Claim::Wanted));
                sleep(ASKER_POLL).await;
            }
        };
        timeout(ASKER_WAIT, ask).await.ok();
    }

    fn take(&self, claim: Claim) -> Option<SessionLock> {
        if let Ok(LockAttempt::Taken(lock)) = self.store.try_lock(self.id, claim) { Some(lock) } else { None }
    }

    fn is_held_by_another(&self, claim: Claim) -> bool {
        let is_own = |pid| pid == self.own_pid || pid == std::process::id();
        matches!(self.store.try_lock(self.id, claim), Ok(LockAttempt::Held(pid)) if !pid.is_some_and(is_own))
    }
}

impl Runtime {
    /// Runs beside a CLI. A daemon's session may have other hosts, so it stays open, and only goes to sleep early.
    pub(super) async fn sleep_when_wanted(self: &Rc<Self>, key: Key, place: Place) -> Infallible {
        let (launcher, id) = (self.launcher.clone(), place.id);
        let may_let_go = self.hub.borrow().is_daemon() && place.config.may_sleep();
        let mut offer = None;
        if may_let_go && let Ok(store) = blocking(move || Ok(Store::new(&launcher.environment_of(&place)?))).await {
            let locks = IdleLocks { store, id, own_pid: std::process::id() };
            while offer.is_none() || !locks.is_wanted() {
                sleep(HOLDER_POLL).await;
                offer = if self.controller().can_sleep_now(key) { offer.or_else(|| locks.offer()) } else { None };
            }
            self.report(key, Report::WantedElsewhere);
        }
        // The asker waits for the offer's end, so the offer has to last until the CLI is gone.
        std::future::pending().await
    }
}
