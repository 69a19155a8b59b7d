//! Requests that need no session, and run beside the sessions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::Runtime;
use super::blocking::blocking;
use crate::controller::context::Caller;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

const MAX_OPEN: usize = 4096;
/// How many jobs may read files at once. Each may hold a page of 16 MiB.
const MAX_RUNNING: usize = 8;
/// No job begins to read while the host has this much left to take.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

/// Work that blocks, and so runs on another thread.
pub trait FileWork<T>: FnOnce(&CancellationToken) -> Result<T, Refusal> + Send + 'static {}
impl<T, F: FnOnce(&CancellationToken) -> Result<T, Refusal> + Send + 'static> FileWork<T> for F {}

/// Work that waits on the runtime's own thread.
pub trait AsyncWork<T>: Future<Output = Result<T, Refusal>> + 'static {}
impl<T, F: Future<Output = Result<T, Refusal>> + 'static> AsyncWork<T> for F {}

/// The variant of `Response` that holds a job's result.
type Wrap<T> = fn(T) -> Response;

pub struct Jobs {
    /// The token is `None` for a job that changes something, and so can't be taken back.
    open: RefCell<BTreeMap<Caller, Option<CancellationToken>>>,
    running: Semaphore,
    /// Ends when the newest change is done. Changes are made one at a time, in order, and before any later read.
    last_change: RefCell<Option<CancellationToken>>,
    one_ended: Notify,
}

impl Default for Jobs {
    fn default() -> Self {
        Self {
            open: RefCell::default(),
            running: Semaphore::new(MAX_RUNNING),
            last_change: RefCell::default(),
            one_ended: Notify::new(),
        }
    }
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
    pub(super) fn read_files<T: Send + 'static>(
        self: &Rc<Self>,
        caller: Caller,
        work: impl FileWork<T>,
        wrap: Wrap<T>,
    ) -> Result<(), Refusal> {
        let cancel = self.jobs.register(caller, Some(CancellationToken::new()))?;
        let earlier_change = self.jobs.last_change.borrow().clone();
        self.spawn_job(caller, cancel.clone(), self.clone().on_files(earlier_change, cancel, work), wrap);
        Ok(())
    }

    pub(super) fn change_files<T: Send + 'static>(
        self: &Rc<Self>,
        caller: Caller,
        work: impl FileWork<T>,
        wrap: Wrap<T>,
    ) -> Result<(), Refusal> {
        let never = self.jobs.register(caller, None)?;
        let done = CancellationToken::new();
        let earlier_change = self.jobs.last_change.replace(Some(done.clone()));
        let change = self.clone().on_files(earlier_change, never.clone(), work);
        let work = async move {
            let _done = done.drop_guard();
            change.await
        };
        self.spawn_job(caller, never, work, wrap);
        Ok(())
    }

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

    async fn on_files<T: Send + 'static>(
        self: Rc<Self>,
        earlier_change: Option<CancellationToken>,
        cancel: CancellationToken,
        work: impl FileWork<T>,
    ) -> Result<T, Refusal> {
        if let Some(change) = earlier_change {
            change.cancelled().await;
        }
        let _place = self.jobs.running.acquire().await;
        self.outbox.backlog_at_most(MAX_BACKLOG_BYTES).await;
        blocking(move || work(&cancel)).await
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
