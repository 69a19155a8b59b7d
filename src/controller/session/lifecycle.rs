//! Where a session is between its start and its end. Whether it has a CLI meanwhile is a matter of its own: see `Cli`.

use crate::controller::context::Caller;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::CloseReason;
use crate::wire::state::State;

pub struct Lifecycle(Stage);

/// A session only moves down this list. A `close` in the first two waits for the requests that came before it.
enum Stage {
    /// The start or resume has no answer yet.
    Opening {
        start: Caller,
        close: Option<Close>,
    },
    /// `published` is the state that the host last got.
    Open {
        published: Box<State>,
        close: Option<Close>,
    },
    /// Waits for the CLI to exit.
    Stopping(Farewell),
    /// Waits for the runtime to end what the CLIs left running.
    Releasing(Farewell),
    /// It only works on the files of a session that is not open, and goes from here to `Closed`.
    Passing,
    Closed,
}

pub struct Close {
    pub reason: CloseReason,
    /// The `session.close` requests to answer.
    pub callers: Vec<Caller>,
}

/// What the host is told once the session has ended.
pub struct Farewell {
    pub close: Close,
    /// The start, if the session never became ready.
    pub unanswered_start: Option<Caller>,
    /// Why it did not, unless the reason is just the close.
    pub start_error: Option<Refusal>,
}

impl Lifecycle {
    pub fn new(start: Caller) -> Self {
        Self(Stage::Opening { start, close: None })
    }

    pub fn passing() -> Self {
        Self(Stage::Passing)
    }

    pub fn is_passing(&self) -> bool {
        matches!(self.0, Stage::Passing)
    }

    pub fn end_passing(&mut self) {
        self.0 = Stage::Closed;
    }

    /// The host has had `session.ready`, and not yet `session.closed`.
    pub fn is_ready(&self) -> bool {
        match &self.0 {
            Stage::Open { .. } => true,
            Stage::Stopping(farewell) | Stage::Releasing(farewell) => farewell.unanswered_start.is_none(),
            Stage::Opening { .. } | Stage::Passing | Stage::Closed => false,
        }
    }

    /// A close was asked for, so the session takes no more requests.
    pub fn is_closing(&self) -> bool {
        self.close_reason().is_some()
    }

    /// The close is under way, and waits for no request any more.
    pub fn is_ending(&self) -> bool {
        matches!(self.0, Stage::Stopping(_) | Stage::Releasing(_))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.0, Stage::Closed)
    }

    pub fn close_reason(&self) -> Option<CloseReason> {
        match &self.0 {
            Stage::Opening { close, .. } | Stage::Open { close, .. } => close.as_ref().map(|close| close.reason),
            Stage::Stopping(farewell) | Stage::Releasing(farewell) => Some(farewell.close.reason),
            Stage::Passing | Stage::Closed => None,
        }
    }

    /// The start or resume, for as long as it can still succeed.
    pub fn pending_start(&self) -> Option<Caller> {
        if let Stage::Opening { start, .. } = self.0 { Some(start) } else { None }
    }

    pub fn open(&mut self, state: State) {
        if let Stage::Opening { close, .. } = &mut self.0 {
            self.0 = Stage::Open { published: Box::new(state), close: close.take() };
        }
    }

    /// The state that the host last got, for as long as it gets updates.
    pub fn published(&self) -> Option<&State> {
        if let Stage::Open { published, .. } = &self.0 { Some(published) } else { None }
    }

    pub fn set_published(&mut self, state: State) {
        if let Stage::Open { published, .. } = &mut self.0 {
            **published = state;
        }
    }

    /// The first reason stands.
    pub fn request_close(&mut self, reason: CloseReason, caller: Option<Caller>) {
        let close = match &mut self.0 {
            Stage::Opening { close, .. } | Stage::Open { close, .. } => {
                close.get_or_insert(Close { reason, callers: Vec::new() })
            }
            Stage::Stopping(farewell) | Stage::Releasing(farewell) => &mut farewell.close,
            Stage::Passing | Stage::Closed => return,
        };
        close.callers.extend(caller);
    }

    /// Returns false if the session is ending already.
    pub fn begin_stopping(&mut self, reason: CloseReason) -> bool {
        let unanswered_start = self.pending_start();
        let (Stage::Opening { close, .. } | Stage::Open { close, .. }) = &mut self.0 else { return false };
        let close = close.take().unwrap_or(Close { reason, callers: Vec::new() });
        self.0 = Stage::Stopping(Farewell { close, unanswered_start, start_error: None });
        true
    }

    pub fn set_start_error(&mut self, refusal: Refusal) {
        if let Stage::Stopping(farewell) = &mut self.0 {
            farewell.start_error.get_or_insert(refusal);
        }
    }

    /// Returns whether the session was waiting for its CLI to exit.
    pub fn begin_releasing(&mut self) -> bool {
        let was_stopping = matches!(self.0, Stage::Stopping(_));
        self.0 = match std::mem::replace(&mut self.0, Stage::Closed) {
            Stage::Stopping(farewell) => Stage::Releasing(farewell),
            other => other,
        };
        was_stopping
    }

    /// Closes a session that is ending.
    pub fn finish(&mut self) -> Option<Farewell> {
        match std::mem::replace(&mut self.0, Stage::Closed) {
            Stage::Stopping(farewell) | Stage::Releasing(farewell) => Some(farewell),
            other => {
                self.0 = other;
                None
            }
        }
    }

    /// The refusal of a request whose CLI went away for the reason in `message`.
    pub fn refusal_for_lost_cli(&self, message: &str) -> Refusal {
        if self.is_ending() { closed_first() } else { Refusal::new(ErrorCode::CliFailed, message) }
    }
}

pub fn closed_first() -> Refusal {
    Refusal::new(
        ErrorCode::Cancelled,
        "the session closed before this request was done; wait for the answer, or use --drain",
    )
}
