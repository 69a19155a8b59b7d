//! What an open session needs from its transcript: the steps of a rewind, and whether a prompt or a turn was saved.

use std::rc::Rc;
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::Runtime;
use crate::controller::context::{Key, Report};
use crate::controller::durable::Transcript;
use crate::runtime::blocking::blocking;
use crate::store::{ForkPoint, Purpose};
use crate::wire::error::{ErrorCode, Refusal};

const STORE_TIMEOUT: Duration = Duration::from_secs(10);
const STORE_POLL: Duration = Duration::from_millis(10);
/// The CLI writes a prompt about 0.1 s after its turn began. A slow hook or a command such as `/compact` takes longer.
const PROMPT_WAIT: Duration = Duration::from_secs(2);

impl Runtime {
    /// The prompt of the session's running turn, if that is so young that the transcript may lack it.
    pub(super) fn fresh_prompt(&self, key: Key) -> Option<Uuid> {
        let (prompt, began) = self.controller().running_prompt(key)?;
        (self.began.elapsed() < began + PROMPT_WAIT).then_some(prompt)
    }

    /// Waits until the fresh prompt is stored, or its turn has ended or grown old.
    pub(super) async fn await_prompt(&self, key: Key) {
        let Some(prompt) = self.fresh_prompt(key) else { return };
        while self.fresh_prompt(key) == Some(prompt) {
            let Some(transcript) = self.controller().transcript_of(key) else { return };
            let launcher = self.launcher.clone();
            let is_missing = blocking(move || {
                let found =
                    launcher.store_of(&transcript)?.has_new_record(transcript.id, transcript.cwd.as_deref(), prompt);
                Ok(matches!(found, Ok(false)))
            });
            // What can't be read is for the caller's own read to report.
            if !is_missing.await.unwrap_or(false) {
                return;
            }
            tokio::time::sleep(STORE_POLL).await;
        }
    }

    pub(super) async fn check_saved(self: Rc<Self>, key: Key, transcript: Transcript, record: String) {
        let launcher = self.launcher.clone();
        let problem = blocking(move || {
            let store = launcher.store_of(&transcript)?;
            Ok(store.why_not_saved(transcript.id, &transcript.cwd.unwrap_or_default(), &record))
        });
        self.report(key, Report::SaveChecked { problem: problem.await.unwrap_or_default() });
    }

    pub(super) async fn find_cut(self: Rc<Self>, key: Key, transcript: Transcript, before_turn: Uuid) {
        let launcher = self.launcher.clone();
        let cut = blocking(move || {
            let store = launcher.store_of(&transcript)?;
            store.cut_before(transcript.id, transcript.cwd.as_deref(), before_turn).map_err(|refusal| {
                match refusal.code {
                    ErrorCode::UnknownSession => {
                        Refusal::new(ErrorCode::UnknownTurn, "this session has had no turn yet")
                    }
                    _ => refusal,
                }
            })
        });
        self.report(key, Report::Cut(cut.await.map(Box::new)));
    }

    pub(super) async fn store_copy(self: Rc<Self>, key: Key, transcript: Transcript, point: ForkPoint, id: Uuid) {
        let launcher = self.launcher.clone();
        let stored = blocking(move || {
            launcher.store_of(&transcript)?.store_copy(&point, id, transcript.cwd.as_deref(), Purpose::Rewind)
        });
        self.report(key, Report::CutStored(stored.await));
    }

    /// The CLI answers a rewind before it writes it down, and says nothing when it has.
    pub(super) async fn await_cut(self: Rc<Self>, key: Key, transcript: Transcript, leaf: Option<String>) {
        let launcher = self.launcher.clone();
        let stored = blocking(move || {
            let (store, began) = (launcher.store_of(&transcript)?, Instant::now());
            while store.fork_point(transcript.id, transcript.cwd.as_deref())?.resume_at == leaf {
                if began.elapsed() > STORE_TIMEOUT {
                    let message = "the CLI rewound, but did not store that within 10 s; check that the disk has room";
                    return Err(Refusal::new(ErrorCode::Timeout, message));
                }
                std::thread::sleep(STORE_POLL);
            }
            Ok(())
        });
        self.report(key, Report::CutStored(stored.await));
    }
}
