//! The one wait for a transcript. The CLI writes it about 0.1 s late, and says nothing when it has, or when it can't.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Runtime;
use crate::blocking::blocking;
use crate::controller::chores::AwaitedWrite;
use crate::controller::durable::Place;
use crate::store::SessionStore;
use crate::store::record::Depth;
use crate::store::transcript::saved::Saved;
use crate::wire::error::{ErrorCode, Refusal};

/// A slow hook, or a command such as `/compact`, keeps a prompt from the transcript for longer.
const PROMPT_WAIT: Duration = Duration::from_secs(2);
const REPLY_WAIT: Duration = Duration::from_secs(5);
const REWIND_WAIT: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(15);

impl Runtime {
    pub(super) async fn await_stored(&self, place: Place, awaited: AwaitedWrite) -> Result<(), Refusal> {
        let missing = |message: &str| Err(Refusal::new(ErrorCode::Timeout, message));
        let patience = match awaited {
            AwaitedWrite::Prompt(_) => PROMPT_WAIT,
            AwaitedWrite::Reply(_) => REPLY_WAIT,
            AwaitedWrite::RewindFrom(_) => REWIND_WAIT,
        };
        let look = move |session: &SessionStore| match &awaited {
            AwaitedWrite::Prompt(turn) => match session.has_new_prompt(*turn) {
                Some(true) => Break(Ok(())),
                Some(false) => Continue(missing("the CLI has not stored the prompt")),
                None => Break(missing("the transcript can't be read")),
            },
            AwaitedWrite::Reply(record) => match session.look_for(record) {
                Saved::Yes => Break(Ok(())),
                Saved::NotYet(problem) => Continue(missing(&problem)),
                Saved::No(problem) => Break(missing(&problem)),
            },
            AwaitedWrite::RewindFrom(leaf) => match session.leaf() {
                Ok(now) if now == *leaf => Continue(missing(
                    "the CLI rewound, but did not store that within 10 s; check that the disk has room",
                )),
                outcome => Break(outcome.map(drop)),
            },
        };
        self.watch_transcript(place, patience, look).await?
    }

    /// Looks until `look` breaks or the time is up, and gives what it saw last. The pauses grow with the wait.
    pub(super) async fn watch_transcript<T: Send + 'static>(
        &self,
        place: Place,
        patience: Duration,
        look: impl Fn(&SessionStore) -> ControlFlow<T, T> + Send + Sync + 'static,
    ) -> Result<T, Refusal> {
        let (launcher, began) = (self.launcher.clone(), Instant::now());
        let watch = Arc::new((blocking(move || launcher.store_of(&place, Depth::Places)).await?, look));
        loop {
            let watch = watch.clone();
            match blocking(move || Ok(watch.1(&watch.0))).await? {
                Continue(_) if began.elapsed() < patience => {}
                Continue(seen) | Break(seen) => return Ok(seen),
            }
            let left = patience.saturating_sub(began.elapsed());
            tokio::time::sleep(SHORTEST_PAUSE.max(began.elapsed() / 4).min(left)).await;
        }
    }
}
