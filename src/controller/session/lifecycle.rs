//! Where a session is between its start and its end. Whether it has a CLI meanwhile is a matter of its own: see `Cli`.

use crate::controller::context::Caller;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::CloseReason;
use crate::wire::state::State;

pub struct Lifecycle(LifeStage);

/// A session only moves down this list. A `close` in the first two waits for the requests that came before it.
enum LifeStage {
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
    Stopping(SessionEnd),
    /// Waits for the runtime to end what the CLIs left running.
    Releasing(SessionEnd),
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
pub struct SessionEnd {
    pub close: Close,
    /// The start, if the session never became ready.
    pub unanswered_start: Option<Caller>,
    /// Why it did not, unless the reason is just the close.
    pub start_error: Option<Refusal>,
}

impl Lifecycle {
    pub fn new(start: Caller) -> Self {
        Self(LifeStage::Opening { start, close: None })
    }

    pub fn passing() -> Self {
        Self(LifeStage::Passing)
    }

    pub fn is_passing(&self) -> bool {
        matches!(self.0, LifeStage::Passing)
    }

    pub fn end_passing(&mut self) {
        self.0 = LifeStage::Closed;
    }

    /// The host has had `session.ready`, and not yet `session.closed`.
    pub fn is_ready(&self) -> bool {
        match &self.0 {
            LifeStage::Open { .. } => true,
            LifeStage::Stopping(farewell) | LifeStage::Releasing(farewell) => farewell.unanswered_start.is_none(),
            LifeStage::Opening { .. } | LifeStage::Passing | LifeStage::Closed => false,
        }
    }

    /// A close was asked for, so the session takes no more requests.
    pub fn is_closing(&self) -> bool {
        self.close_reason().is_some()
    }

    /// The close is under way, and waits for no request any more.
    pub fn is_ending(&self) -> bool {
        matches!(self.0, LifeStage::Stopping(_) | LifeStage::Releasing(_))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.0, LifeStage::Closed)
    }

    pub fn close_reason(&self) -> Option<CloseReason> {
        match &self.0 {
            LifeStage::Opening { close, .. } | LifeStage::Open { close, .. } => {
                close.as_ref().map(|close| close.reason)
            }
            LifeStage::Stopping(farewell) | LifeStage::Releasing(farewell) => Some(farewell.close.reason),
            LifeStage::Passing | LifeStage::Closed => None,
        }
    }

    /// The start or resume, for as long as it can still succeed.
    pub fn pending_start(&self) -> Option<Caller> {
        if let LifeStage::Opening { start, .. } = self.0 { Some(start) } else { None }
    }

    pub fn open(&mut self, state: State) {
        if let LifeStage::Opening { close, .. } = &mut self.0 {
            self.0 = LifeStage::Open { published: Box::new(state), close: close.take() };
        }
    }

    /// The state that the host last got, for as long as it gets updates.
    pub fn published(&self) -> Option<&State> {
        if let LifeStage::Open { published, .. } = &self.0 { Some(published) } else { None }
    }

    pub fn set_published(&mut self, state: State) {
        if let LifeStage::Open { published, .. } = &mut self.0 {
            **published = state;
        }
    }

    /// The first reason stands.
    pub fn request_close(&mut self, reason: CloseReason, caller: Option<Caller>) {
        let close = match &mut self.0 {
            LifeStage::Opening { close, .. } | LifeStage::Open { close, .. } => {
                close.get_or_insert(Close { reason, callers: Vec::new() })
            }
            LifeStage::Stopping(farewell) | LifeStage::Releasing(farewell) => &mut farewell.close,
            LifeStage::Passing | LifeStage::Closed => return,
        };
        close.callers.extend(caller);
    }

    /// Returns false if the session is ending already.
    pub fn begin_stopping(&mut self, reason: CloseReason) -> bool {
        let unanswered_start = self.pending_start();
        let (LifeStage::Opening { close, .. } | LifeStage::Open { close, .. }) = &mut self.0 else { return false };
        let close = close.take().unwrap_or(Close { reason, callers: Vec::new() });
        self.0 = LifeStage::Stopping(SessionEnd { close, unanswered_start, start_error: None });
        true
    }

    pub fn set_start_error(&mut self, refusal: Refusal) {
        if let LifeStage::Stopping(farewell) = &mut self.0 {
            farewell.start_error.get_or_insert(refusal);
        }
    }

    /// Returns whether the session was waiting for its CLI to exit.
    pub fn begin_releasing(&mut self) -> bool {
        let was_stopping = matches!(self.0, LifeStage::Stopping(_));
        self.0 = match std::mem::replace(&mut self.0, LifeStage::Closed) {
            LifeStage::Stopping(farewell) => LifeStage::Releasing(farewell),
            other => other,
        };
        was_stopping
    }

    /// Closes a session that is ending.
    pub fn finish(&mut self) -> Option<SessionEnd> {
        match std::mem::replace(&mut self.0, LifeStage::Closed) {
            LifeStage::Stopping(farewell) | LifeStage::Releasing(farewell) => Some(farewell),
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
