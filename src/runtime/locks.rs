//! Keeps a session to one writer. Sidecars take a lock. Any other CLI is found in the CLI's registry.

use std::time::{Duration, Instant};

use serde_json::json;
use uuid::Uuid;

use super::Runtime;
use crate::blocking::blocking;
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::peers::registry;
use crate::process::environment::Environment;
use crate::store::record::Depth;
use crate::store::{Claim, LockAttempt, SessionId, SessionLock, Store, TranscriptId};
use crate::wire::error::{ErrorCode, Refusal};

/// A sidecar that was just killed or told to close the session has its lock for a moment longer.
const LOCK_WAIT: Duration = Duration::from_secs(1);
/// The CLI of a killed sidecar writes on until its guard has ended it, which takes less than this.
const DYING_CLI_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

/// `None` where no lock can be had, as in a read-only config directory. The registry is then the only check.
pub type Lock = Option<SessionLock>;

impl Runtime {
    /// The lock is for one CLI's life, so another sidecar may take over a sleeping session. The mark that the session is
    /// open stays until it closes, and keeps its files from being deleted or replaced.
    pub(super) async fn lock_session(&self, key: Key, place: Place) -> Result<Lock, Refusal> {
        if !place.config.persists() {
            return Ok(None);
        }
        let launcher = self.launcher.clone();
        let (lock, mark) = blocking(move || {
            let env = launcher.environment_of(&place)?;
            let store = Store::new(&env);
            Ok((lock(&env, &store, place.id, Claim::Writing)?, store.try_lock(place.id, Claim::Open)))
        })
        .await?;
        if let Ok(LockAttempt::Taken(mark)) = mark {
            self.with_holdings(key, |holdings| holdings.open_mark = Some(mark));
        }
        Ok(lock)
    }
}

/// For a change to a session that nothing may have open. It blocks.
pub fn lock_unused(env: &Environment, id: SessionId) -> Result<[Lock; 2], Refusal> {
    let store = Store::new(env);
    let locks = [lock(env, &store, id, Claim::Writing)?, lock(env, &store, id, Claim::Unused)?];
    let parts = store.session(id, None, Depth::Places).record.parts;
    check_not_live(env, &parts.iter().map(|part| part.id).collect::<Vec<_>>()).map(|()| locks)
}

/// Call it with the lock held. Then no live sidecar has the session, so an embedded CLI that has it may be dying.
pub fn check_not_live(env: &Environment, transcripts: &[TranscriptId]) -> Result<(), Refusal> {
    let began = Instant::now();
    for id in transcripts {
        while let Some(cli) = registry::holder(env, id.0)? {
            if !cli.is_embedded || began.elapsed() > DYING_CLI_WAIT {
                return Err(in_use(id.0, Some(cli.identity.pid)));
            }
            std::thread::sleep(POLL);
        }
    }
    Ok(())
}

fn lock(env: &Environment, store: &Store, id: SessionId, claim: Claim) -> Result<Lock, Refusal> {
    let began = Instant::now();
    loop {
        match store.try_lock(id, claim) {
            Ok(LockAttempt::Taken(lock)) => return Ok(Some(lock)),
            Ok(LockAttempt::Held(_)) if began.elapsed() < LOCK_WAIT => std::thread::sleep(POLL),
            Ok(LockAttempt::Held(sidecar)) => {
                return Err(in_use(id.0, registry::holder(env, id.0)?.map(|cli| cli.identity.pid).or(sidecar)));
            }
            Err(error) => {
                tracing::warn!("session {id} goes without a lock: {error}");
                return Ok(None);
            }
        }
    }
}

fn in_use(id: Uuid, pid: Option<u32>) -> Refusal {
    let holder = pid.map_or("another sidecar".into(), |pid| format!("process {pid}"));
    let refusal =
        Refusal::new(ErrorCode::SessionInUse, format!("session {id} is open in {holder}; end it there, or fork it"));
    match pid {
        Some(pid) => refusal.with_data(json!({ "pid": pid })),
        None => refusal,
    }
}
