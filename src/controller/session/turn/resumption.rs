//! What a starting CLI finds of the last turn.

use crate::store::LastTurn;

/// A CLI waits for the answer to each, so it has only a few.
const MAX_EARLY_REQUESTS: usize = 64;

#[derive(Default)]
pub struct Resumption {
    last_turn: LastTurn,
    deferred: Option<Deferred>,
    resumes_deferred_call: bool,
    /// The lines of the requests about that call which came before the CLI was up.
    early_requests: Vec<String>,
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

    pub fn has_deferred_call(&self) -> bool {
        self.deferred.is_some()
    }

    pub fn deferred_call(&mut self) -> Option<&mut Deferred> {
        self.deferred.as_mut()
    }

    /// An older CLI does not declare that it goes on with a deferred call, and only says that it is busy.
    pub fn note_initialized(&mut self, declares_deferred_call: bool, says_busy: bool) {
        self.resumes_deferred_call =
            declares_deferred_call || says_busy && matches!(self.last_turn, LastTurn::Deferred(_));
    }

    pub fn resumes_deferred_call(&self) -> bool {
        self.resumes_deferred_call
    }

    pub fn was_cut(&self) -> bool {
        matches!(self.last_turn, LastTurn::Cut)
    }

    pub fn take_last_turn(&mut self) -> LastTurn {
        std::mem::take(&mut self.last_turn)
    }

    /// Returns whether the request is kept for later.
    pub fn hold_request(&mut self, line: &str) -> bool {
        let holds = self.resumes_deferred_call && self.early_requests.len() < MAX_EARLY_REQUESTS;
        self.early_requests.extend(holds.then(|| line.to_owned()));
        holds
    }

    pub fn take_early_requests(&mut self) -> Vec<String> {
        std::mem::take(&mut self.early_requests)
    }
}
