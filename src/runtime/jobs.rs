//! Requests that need no session, and run beside the sessions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Runtime;
use crate::controller::context::Caller;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

const MAX_OPEN: usize = 4096;

/// Work that waits on the runtime's own thread.
pub trait AsyncWork<T>: Future<Output = Result<T, Refusal>> + 'static {}
impl<T, F: Future<Output = Result<T, Refusal>> + 'static> AsyncWork<T> for F {}

/// The variant of `Response` that holds a job's result.
type Wrap<T> = fn(T) -> Response;

#[derive(Default)]
pub struct Jobs {
    /// The token is `None` for a job that changes something, and so can't be taken back.
    open: RefCell<BTreeMap<Caller, Option<CancellationToken>>>,
    one_ended: Notify,
}

impl Jobs {
    pub async fn all_done(&self) {
        while !self.open.borrow().is_empty() {
            self.one_ended.notified().await;
        }
    }

    fn register(&self, caller: Caller, cancel: Option<CancellationToken>) -> Result<CancellationToken, Refusal> {
        let mut open = self.open.borrow_mut();
        if open.len() >= MAX_OPEN {
            return Err(Refusal::new(ErrorCode::LimitReached, "4,096 such requests are open; wait for some answers"));
        }
        open.insert(caller, cancel.clone());
        Ok(cancel.unwrap_or_default())
    }
}

impl Runtime {
    /// For work that takes effect in its last poll, so until then it can be cancelled.
    pub(super) fn run_task<T: 'static>(
        self: &Rc<Self>,
        caller: Caller,
        work: impl AsyncWork<T>,
        wrap: Wrap<T>,
    ) -> Result<(), Refusal> {
        self.spawn_job(caller, self.jobs.register(caller, Some(CancellationToken::new()))?, work, wrap);
        Ok(())
    }

    /// For work that takes effect along the way.
    pub(super) fn run_committed_task<T: 'static>(
        self: &Rc<Self>,
        caller: Caller,
        work: impl AsyncWork<T>,
        wrap: Wrap<T>,
    ) -> Result<(), Refusal> {
        self.spawn_job(caller, self.jobs.register(caller, None)?, work, wrap);
        Ok(())
    }

    /// Cancels the first of these requests that is a job and can still be taken back.
    pub(super) fn cancel_job(&self, targets: &[Caller]) -> bool {
        let target = targets.iter().find(|target| self.jobs.open.borrow().get(target).is_some_and(Option::is_some));
        let Some(target) = target else { return false };
        self.finish_job(*target, Err(Refusal::new(ErrorCode::Cancelled, "the host cancelled this request")));
        true
    }

    pub(super) fn cancel_all_jobs(&self) {
        let callers: Vec<_> = self.jobs.open.borrow().keys().copied().collect();
        for caller in callers {
            self.finish_job(caller, Err(Refusal::new(ErrorCode::Cancelled, "the sidecar shut down first")));
        }
    }

    fn spawn_job<T: 'static>(
        self: &Rc<Self>,
        caller: Caller,
        cancel: CancellationToken,
        work: impl AsyncWork<T>,
        wrap: Wrap<T>,
    ) {
        let runtime = self.clone();
        tokio::task::spawn_local(async move {
            tokio::select! {
                biased;
                () = cancel.cancelled() => {}
                outcome = work => runtime.finish_job(caller, outcome.map(wrap)),
            }
            runtime.flush();
        });
    }

    fn finish_job(&self, caller: Caller, outcome: Result<Response, Refusal>) {
        let Some(cancel) = self.jobs.open.borrow_mut().remove(&caller) else { return };
        if let Some(cancel) = cancel {
            cancel.cancel();
        }
        self.respond(caller, outcome);
        self.jobs.one_ended.notify_waiters();
    }
}
