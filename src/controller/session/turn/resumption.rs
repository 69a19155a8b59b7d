//! What a starting CLI finds of the last turn.

use crate::store::LastTurn;

/// A CLI waits for the answer to each, so it has only a few.
const MAX_EARLY_REQUESTS: usize = 64;

#[derive(Default)]
pub struct Resumption {
    pub(super) last_turn: LastTurn,
    pub deferred: Option<Deferred>,
    pub(super) resumes_deferred_call: bool,
    /// The lines of the requests about that call which came before the CLI was up.
    pub early_requests: Vec<String>,
}

/// The call that an earlier CLI deferred.
pub struct Deferred {
    pub id: String,
    /// That CLI had begun to run it.
    pub had_started: bool,
    /// One of the host's hooks has said what is to happen with it.
    pub is_decided: bool,
    /// The CLI's request to the sidecar's own hook, while that waits for the host's hooks.
    pub guard: Option<String>,
}

impl Resumption {
    pub fn new(last_turn: LastTurn) -> Self {
        let deferred = match &last_turn {
            LastTurn::Deferred(call) => {
                Some(Deferred { id: call.id.clone(), had_started: call.had_started, is_decided: false, guard: None })
            }
            _ => None,
        };
        Self { last_turn, deferred, ..Self::default() }
    }

    /// An older CLI does not declare that it goes on with a deferred call, and only says that it is busy.
    pub fn note_initialized(&mut self, declares_deferred_call: bool, says_busy: bool) {
        self.resumes_deferred_call =
            declares_deferred_call || says_busy && matches!(self.last_turn, LastTurn::Deferred(_));
    }

    /// Returns whether the request is kept for later.
    pub fn hold_request(&mut self, line: &str) -> bool {
        let holds = self.resumes_deferred_call && self.early_requests.len() < MAX_EARLY_REQUESTS;
        self.early_requests.extend(holds.then(|| line.to_owned()));
        holds
    }
}
