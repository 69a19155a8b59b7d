//! The limit on what waits in all sessions together.

use std::cell::Cell;
use std::rc::Rc;

use crate::wire::error::{ErrorCode, Refusal};

/// The bytes of input and requests that wait in all sessions together.
#[derive(Default)]
pub struct QueuedBytes(Rc<Cell<usize>>);

/// Its bytes count until it is dropped. The default has none.
#[derive(Default)]
pub struct Reservation(Rc<Cell<usize>>, usize);

impl QueuedBytes {
    pub const LIMIT: usize = 256 << 20;

    pub fn reserve(&self, bytes: usize) -> Result<Reservation, Refusal> {
        if self.0.get() + bytes > Self::LIMIT {
            let message = "256 MiB of input and requests is queued; wait for some turns to start, or for some answers";
            return Err(Refusal::new(ErrorCode::LimitReached, message));
        }
        self.0.set(self.0.get() + bytes);
        Ok(Reservation(self.0.clone(), bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.set(self.0.get() - self.1);
    }
}
