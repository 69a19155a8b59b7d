//! Runs the pure controller: gives it the time, sends its frames, and carries out its actions.

pub mod blocking;
mod cut;
mod link;
mod prepare;
mod stdin;
mod stored;

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, oneshot};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::prepare::Launcher;
use crate::controller::context::{Action, Key, Report};
use crate::controller::pending::Pending;
use crate::controller::{Controller, Input, Policy};
use crate::recording::Recorder;
use crate::transport::Outbox;
use crate::transport::lines::Line;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::{Frames, RequestId};
use crate::wire::ops::SessionOp;

pub struct Driver {
    controller: RefCell<Controller>,
    outbox: Outbox,
    recorder: Option<Recorder>,
    launcher: Arc<Launcher>,
    began: Instant,
    processes: RefCell<HashMap<Key, Processes>>,
    /// Sessions that flood take turns, so that a quiet one waits for one of them at most.
    bulk_turn: Mutex<()>,
    alarm_set_for: Cell<Option<Duration>>,
    earlier_deadline: Notify,
    emptied: Notify,
    inner_requests: RefCell<Pending<oneshot::Sender<Result<(), Refusal>>>>,
}

/// A session's CLI, and those before it whose detached jobs still run.
#[derive(Default)]
struct Processes {
    current: Option<link::Handle>,
    tasks: JoinSet<()>,
    release: CancellationToken,
}

impl Driver {
    pub fn start(policy: Policy, launcher: Launcher, outbox: Outbox, recorder: Option<Recorder>) -> Rc<Self> {
        let driver = Rc::new(Self {
            controller: RefCell::new(Controller::new(policy)),
            outbox,
            recorder,
            launcher: Arc::new(launcher),
            began: Instant::now(),
            processes: RefCell::default(),
            bulk_turn: Mutex::new(()),
            alarm_set_for: Cell::new(None),
            earlier_deadline: Notify::new(),
            emptied: Notify::new(),
            inner_requests: RefCell::default(),
        });
        spawn_local(driver.clone().keep_time());
        driver
    }

    pub fn controller(&self) -> Ref<'_, Controller> {
        self.controller.borrow()
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    pub fn launcher(&self) -> &Arc<Launcher> {
        &self.launcher
    }

    /// Nothing leaves until `flush`, so a batch of input becomes one write.
    pub fn feed(&self, input: Input) {
        self.feed_at(input, self.began.elapsed());
    }

    fn feed_at(&self, input: Input, now: Duration) {
        let mut controller = self.controller.borrow_mut();
        match &self.recorder {
            Some(recorder) => recorder.handle(&mut controller, input, now),
            None => controller.handle(input, now),
        }
    }

    /// Call it before acting on the line.
    pub fn record_host_line(&self, line: &Line) {
        if let Some(recorder) = &self.recorder {
            recorder.host_line(line, self.began.elapsed());
        }
    }

    /// Adds frames of the caller's own, in order with the controller's.
    pub fn write(&self, write: impl FnOnce(&mut Frames)) {
        let frames = &mut self.controller.borrow_mut().cx.frames;
        match &self.recorder {
            Some(recorder) => recorder.write_aside(frames, write, self.began.elapsed()),
            None => write(frames),
        }
    }

    pub fn flush(self: &Rc<Self>) {
        let mut controller = self.controller.borrow_mut();
        let (frames, actions) = (controller.cx.frames.take(), std::mem::take(&mut controller.cx.actions));
        controller.cx.drawn_ids.clear();
        if controller.deadline().is_some_and(|deadline| self.alarm_set_for.get().is_none_or(|alarm| deadline < alarm)) {
            self.earlier_deadline.notify_one();
        }
        if controller.is_empty() {
            self.emptied.notify_waiters();
        }
        for (id, outcome) in controller.cx.frames.inner_outcomes.drain(..) {
            _ = self.inner_requests.borrow_mut().complete(id).map(|asker| asker.send(outcome));
        }
        drop(controller);
        actions.into_iter().for_each(|(key, action)| self.perform(key, action));
        self.outbox.send(frames);
    }

    /// Runs a request as if the host had sent it, but the outcome comes here.
    pub async fn request(self: &Rc<Self>, op: SessionOp) -> Result<(), Refusal> {
        let (asker, outcome) = oneshot::channel();
        let id = RequestId::inner(self.inner_requests.borrow_mut().register(asker));
        self.feed(Input::Request(id, op));
        self.flush();
        outcome.await.unwrap_or_else(|error| Err(Refusal::new(ErrorCode::Internal, error.to_string())))
    }

    pub async fn all_sessions_closed(&self) {
        while !self.controller().is_empty() {
            self.emptied.notified().await;
        }
    }

    fn report(self: &Rc<Self>, key: Key, report: Report) {
        self.feed(Input::Report(key, report));
        self.flush();
    }

    async fn keep_time(self: Rc<Self>) {
        loop {
            let deadline = self.controller().deadline();
            self.alarm_set_for.set(deadline);
            match deadline.and_then(|deadline| self.began.checked_add(deadline)) {
                Some(alarm) if tokio::time::timeout_at(alarm, self.earlier_deadline.notified()).await.is_err() => {
                    self.feed(Input::Tick);
                    self.flush();
                }
                Some(_) => {}
                None => self.earlier_deadline.notified().await,
            }
        }
    }

    fn perform(self: &Rc<Self>, key: Key, action: Action) {
        let mut processes = self.processes.borrow_mut();
        let current = processes.get(&key).and_then(|processes| processes.current.as_ref());
        match action {
            Action::Write(line) => _ = current.map(|link| link.write(line)),
            Action::Signal(signal) => current.into_iter().for_each(|link| link.signal(signal)),
            Action::Launch(plan) => {
                let processes = processes.entry(key).or_default();
                while processes.tasks.try_join_next().is_some() {}
                let (handle, task) = link::new(self.clone(), key, *plan, processes.release.clone());
                processes.tasks.spawn_local(task);
                processes.current = Some(handle);
            }
            Action::FindCut { transcript, before_turn } => {
                _ = spawn_local(self.clone().find_cut(key, transcript, before_turn))
            }
            Action::AwaitCut { transcript, leaf } => _ = spawn_local(self.clone().await_cut(key, transcript, leaf)),
            Action::Release => _ = spawn_local(self.clone().release(key, processes.remove(&key).unwrap_or_default())),
        }
    }

    async fn release(self: Rc<Self>, key: Key, processes: Processes) {
        processes.release.cancel();
        processes.tasks.join_all().await;
        self.report(key, Report::Released);
    }
}
