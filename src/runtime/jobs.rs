//! Requests that need no session, and run beside the sessions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use super::Runtime;
use super::blocking::blocking;
use super::ordering::Subject;
use crate::controller::context::Caller;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

const MAX_OPEN: usize = 4096;
/// How many jobs of each lane may run at once. One that reads may hold a page of 16 MiB.
const MAX_QUICK: usize = 8;
const MAX_SEARCHES: usize = 4;
const MAX_MOVES: usize = 2;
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

/// Slow kinds of work have places of their own, so that a page of history never waits for one.
#[derive(Clone, Copy)]
pub enum Lane {
    Read,
    Search,
    Change,
    /// An export or an import.
    Move,
}

pub struct FileJob {
    pub caller: Caller,
    pub lane: Lane,
    pub subject: Subject,
}

pub struct Jobs {
    /// The token is `None` for a job that changes something, and so can't be taken back.
    open: RefCell<BTreeMap<Caller, Option<CancellationToken>>>,
    quick: Semaphore,
    searches: Semaphore,
    moves: Semaphore,
    one_ended: Notify,
}

impl Default for Jobs {
    fn default() -> Self {
        Self {
            open: RefCell::default(),
            quick: Semaphore::new(MAX_QUICK),
            searches: Semaphore::new(MAX_SEARCHES),
            moves: Semaphore::new(MAX_MOVES),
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

    fn places(&self, lane: Lane) -> &Semaphore {
        match lane {
            Lane::Read | Lane::Change => &self.quick,
            Lane::Search => &self.searches,
            Lane::Move => &self.moves,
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
    /// Waits for the earlier changes that concern the job. Then `prepare` gives the work, which runs on another thread.
    pub(super) fn run_on_files<T: Send + 'static, W: FileWork<T>>(
        self: &Rc<Self>,
        FileJob { caller, lane, subject }: FileJob,
        prepare: impl AsyncWork<W>,
        wrap: Wrap<T>,
    ) -> Result<(), Refusal> {
        let only_reads = matches!(lane, Lane::Read | Lane::Search);
        let cancel = self.jobs.register(caller, only_reads.then(CancellationToken::new))?;
        let earlier = self.changes_before(subject);
        if !only_reads {
            self.note_change(caller, subject, earlier.kind_of_follower());
        }
        let (runtime, cancel_work) = (self.clone(), cancel.clone());
        let work = async move {
            earlier.done().await;
            let work = prepare.await?;
            let _place = runtime.jobs.places(lane).acquire().await;
            runtime.outbox.backlog_at_most(MAX_BACKLOG_BYTES).await;
            blocking(move || work(&cancel_work)).await
        };
        self.spawn_job(caller, cancel, work, wrap);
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
