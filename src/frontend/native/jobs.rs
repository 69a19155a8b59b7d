//! Requests that need no session, and run beside the sessions.

use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::controller::pending::Pending;
use crate::json;
use crate::runtime::Driver;
use crate::runtime::blocking::blocking;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::RequestId;

const MAX_OPEN: usize = 4096;
/// Each may hold a page of 16 MiB.
const MAX_RUNNING: usize = 8;
const MAX_BACKLOG_BYTES: usize = 1 << 20;

pub trait Work<T>: FnOnce(&CancellationToken) -> Result<T, Refusal> + Send + 'static {}
impl<T, F: FnOnce(&CancellationToken) -> Result<T, Refusal> + Send + 'static> Work<T> for F {}

pub trait Task<T>: Future<Output = Result<T, Refusal>> + 'static {}
impl<T, F: Future<Output = Result<T, Refusal>> + 'static> Task<T> for F {}

struct Job {
    request: RequestId,
    /// None if it changes something, and so can't be taken back.
    cancel: Option<CancellationToken>,
}

pub struct Jobs {
    driver: Rc<Driver>,
    open: RefCell<Pending<Job>>,
    running: Semaphore,
    /// Changes are made one at a time, in order, and before any later read.
    last_change: RefCell<Option<CancellationToken>>,
    one_ended: Notify,
}

impl Jobs {
    pub fn new(driver: Rc<Driver>) -> Rc<Self> {
        let running = Semaphore::new(MAX_RUNNING);
        Rc::new(Self {
            driver,
            open: RefCell::default(),
            running,
            last_change: RefCell::default(),
            one_ended: Notify::new(),
        })
    }

    pub fn read<T: Serialize>(self: &Rc<Self>, request: RequestId, work: impl Work<T>) {
        self.spawn(Job { request, cancel: Some(CancellationToken::new()) }, work);
    }

    pub fn write<T: Serialize>(self: &Rc<Self>, request: RequestId, work: impl Work<T>) {
        self.spawn(Job { request, cancel: None }, work);
    }

    /// Runs work that waits on this thread. It takes effect in its last poll, so until then it can be cancelled.
    pub fn task<T: Serialize>(self: &Rc<Self>, request: RequestId, work: impl Task<T>) {
        self.spawn_task(Job { request, cancel: Some(CancellationToken::new()) }, work);
    }

    /// The same for work that takes effect along the way.
    pub fn committed_task<T: Serialize>(self: &Rc<Self>, request: RequestId, work: impl Task<T>) {
        self.spawn_task(Job { request, cancel: None }, work);
    }

    fn spawn_task<T: Serialize>(self: &Rc<Self>, job: Job, work: impl Task<T>) {
        if !self.has_room_for(&job) {
            return;
        }
        let (jobs, cancel) = (self.clone(), job.cancel.clone().unwrap_or_default());
        let id = self.open.borrow_mut().register(job);
        tokio::task::spawn_local(async move {
            tokio::select! {
                biased;
                () = cancel.cancelled() => {}
                outcome = work => jobs.finish(id, outcome.map(|result| json::raw(&result))),
            }
            jobs.driver.flush();
        });
    }

    /// Refuses the job if not.
    fn has_room_for(&self, job: &Job) -> bool {
        let has_room = self.open.borrow().len() < MAX_OPEN;
        if !has_room {
            let refusal = Refusal::new(ErrorCode::LimitReached, "4,096 such requests are open; wait for some answers");
            self.driver.write(|frames| frames.refuse(&job.request, refusal));
        }
        has_room
    }

    fn spawn<T: Serialize>(self: &Rc<Self>, job: Job, work: impl Work<T>) {
        if !self.has_room_for(&job) {
            return;
        }
        let (done, earlier_change) = (CancellationToken::new(), self.last_change.borrow().clone());
        if job.cancel.is_none() {
            self.last_change.replace(Some(done.clone()));
        }
        let (jobs, cancel) = (self.clone(), job.cancel.clone().unwrap_or_default());
        let id = self.open.borrow_mut().register(job);
        tokio::task::spawn_local(async move {
            let _done = done.drop_guard();
            if let Some(change) = earlier_change {
                change.cancelled().await;
            }
            let _place = jobs.running.acquire().await;
            if cancel.run_until_cancelled(jobs.driver.outbox().backlog_at_most(MAX_BACKLOG_BYTES)).await.is_some() {
                let outcome = blocking(move || work(&cancel).map(|result| json::raw(&result))).await;
                jobs.finish(id, outcome);
                jobs.driver.flush();
            }
        });
    }

    fn finish(&self, id: u64, outcome: Result<json::Raw, Refusal>) {
        let Some(job) = self.open.borrow_mut().complete(id) else { return };
        job.cancel.iter().for_each(CancellationToken::cancel);
        self.driver.write(|frames| frames.respond(&job.request, outcome));
        self.one_ended.notify_waiters();
    }

    pub fn cancel(&self, request: &RequestId) -> bool {
        let id = self
            .open
            .borrow()
            .iter()
            .find(|(_, job)| job.request == *request && job.cancel.is_some())
            .map(|(id, _)| id);
        id.map(|id| self.finish(id, Err(Refusal::new(ErrorCode::Cancelled, "the host cancelled this request"))))
            .is_some()
    }

    pub fn cancel_all(&self) {
        let ids: Vec<_> = self.open.borrow().iter().map(|(id, _)| id).collect();
        ids.into_iter()
            .for_each(|id| self.finish(id, Err(Refusal::new(ErrorCode::Cancelled, "the sidecar shut down first"))));
    }

    pub async fn all_done(&self) {
        while !self.open.borrow().is_empty() {
            self.one_ended.notified().await;
        }
    }
}
