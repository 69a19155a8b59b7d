//! Keeps a transcript to one writer. Sidecars take a lock. Any other CLI is found in the CLI's registry.

use std::time::{Duration, Instant};

use serde_json::json;
use uuid::Uuid;

use super::Runtime;
use super::blocking::blocking;
use crate::controller::context::Key;
use crate::controller::durable::Transcript;
use crate::peers::registry;
use crate::process::environment::Environment;
use crate::store::{Claim, LockAttempt, Store, TranscriptLock};
use crate::wire::error::{ErrorCode, Refusal};

/// A sidecar that was just killed or told to close the session has its lock for a moment longer.
const LOCK_WAIT: Duration = Duration::from_secs(1);
/// The CLI of a killed sidecar writes on until its guard has ended it, which takes less than this.
const DYING_CLI_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

/// `None` where no lock can be had, as in a read-only config directory. The registry is then the only check.
pub type Lock = Option<TranscriptLock>;

impl Runtime {
    /// The lock is for one CLI's life, so another sidecar may take over a sleeping session. The mark that the session is
    /// open stays until it closes, and keeps its files from being deleted or replaced.
    pub(super) async fn lock_transcript(&self, key: Key, transcript: Transcript) -> Result<Lock, Refusal> {
        if !transcript.config.persists() {
            return Ok(None);
        }
        let launcher = self.launcher.clone();
        let (lock, mark) = blocking(move || {
            let env = launcher.environment_of(&transcript)?;
            Ok((lock(&env, transcript.id, Claim::Writing)?, Store::new(&env).try_lock(transcript.id, Claim::Open)))
        })
        .await?;
        if let (Some(processes), Ok(LockAttempt::Taken(mark))) = (self.processes.borrow_mut().get_mut(&key), mark) {
            processes.open_mark = Some(mark);
        }
        Ok(lock)
    }
}

/// For a change to a session that nothing may have open. It blocks.
pub fn lock_unused(env: &Environment, id: Uuid) -> Result<[Lock; 2], Refusal> {
    let locks = [lock(env, id, Claim::Writing)?, lock(env, id, Claim::Open)?];
    check_not_live(env, id).map(|()| locks)
}

/// Call it with the lock held. Then no live sidecar has the session, so an embedded CLI that has it may be dying.
pub fn check_not_live(env: &Environment, id: Uuid) -> Result<(), Refusal> {
    let began = Instant::now();
    while let Some(cli) = registry::holder(env, id)? {
        if !cli.is_embedded || began.elapsed() > DYING_CLI_WAIT {
            return Err(in_use(id, Some(cli.identity.pid)));
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

fn lock(env: &Environment, id: Uuid, claim: Claim) -> Result<Lock, Refusal> {
    let (store, began) = (Store::new(env), Instant::now());
    loop {
        match store.try_lock(id, claim) {
            Ok(LockAttempt::Taken(lock)) => return Ok(Some(lock)),
            Ok(LockAttempt::Held(_)) if began.elapsed() < LOCK_WAIT => std::thread::sleep(POLL),
            Ok(LockAttempt::Held(sidecar)) => {
                return Err(in_use(id, registry::holder(env, id)?.map(|cli| cli.identity.pid).or(sidecar)));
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
