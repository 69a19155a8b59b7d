//! Runs the pure hub and controller: gives them the time, hands their frames to the connections, and carries out
//! their actions.

mod account;
pub mod blocking;
mod conversation;
mod hosts;
mod jobs;
mod link;
mod locks;
mod look_up;
mod mentions;
mod ordering;
mod peers;
mod plugins;
mod prepare;
mod preview;
mod requests;
mod resolve;
mod side_files;
mod stdin;
pub mod stored;
mod transcript;

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, oneshot};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::jobs::Jobs;
use self::look_up::LookUps;
use self::ordering::OpenChanges;
use self::peers::Peers;
pub use self::prepare::Launcher;
pub use self::requests::Recipient;
use crate::controller::context::{Action, Caller, Key, Reconfiguration, Report};
use crate::controller::{Controller, Input, Policy};
use crate::hub::{ConnectionId, Delivery, Hub, LogLimits};
use crate::recording::Recorder;
use crate::store::TranscriptLock;
use crate::transport::Outbox;
use crate::wire::error::Refusal;
use crate::wire::ops::Response;

type OutcomeSender = oneshot::Sender<Result<Box<Response>, Refusal>>;

pub struct Runtime {
    hub: RefCell<Hub>,
    recipients: RefCell<Vec<(ConnectionId, Rc<dyn Recipient>)>>,
    internal_calls: RefCell<HashMap<Caller, OutcomeSender>>,
    /// A recipient may make requests while it is being given frames. Their frames wait for the flush that runs.
    is_flushing: Cell<bool>,
    /// The CLIs and the jobs wait while the host lags in reading this.
    outbox: Rc<Outbox>,
    recorder: Option<Recorder>,
    launcher: Arc<Launcher>,
    began: Instant,
    processes: RefCell<HashMap<Key, Processes>>,
    jobs: Jobs,
    look_ups: LookUps,
    changes: OpenChanges,
    peers: Peers,
    /// Sessions that flood take turns, so that a quiet one waits for one of them at most.
    bulk_turn: Mutex<()>,
    alarm_set_for: Cell<Option<Duration>>,
    earlier_deadline: Notify,
    /// Frames have gone out, or a session has closed.
    flushed: Notify,
}

/// A session's CLI, and those before it whose detached jobs still run.
#[derive(Default)]
struct Processes {
    current: Option<link::Handle>,
    tasks: JoinSet<()>,
    release: CancellationToken,
    /// Held until all of them are gone.
    open_mark: Option<TranscriptLock>,
}

impl Runtime {
    pub fn start(policy: Policy, launcher: Launcher, outbox: Rc<Outbox>, recorder: Option<Recorder>) -> Rc<Self> {
        Self::around(Hub::new(policy), launcher, outbox, recorder)
    }

    /// Nothing is written to a daemon's outbox, so no host that lags can stall a CLI.
    pub fn start_for_daemon(policy: Policy, launcher: Launcher) -> Rc<Self> {
        Self::around(Hub::for_daemon(policy, LogLimits::default()), launcher, Rc::default(), None)
    }

    fn around(hub: Hub, launcher: Launcher, outbox: Rc<Outbox>, recorder: Option<Recorder>) -> Rc<Self> {
        let runtime = Rc::new_cyclic(|runtime| Self {
            hub: RefCell::new(hub),
            recipients: RefCell::default(),
            internal_calls: RefCell::default(),
            is_flushing: Cell::new(false),
            outbox,
            recorder,
            peers: Peers::new(launcher.env.clone(), runtime.clone()),
            launcher: Arc::new(launcher),
            began: Instant::now(),
            processes: RefCell::default(),
            jobs: Jobs::default(),
            look_ups: LookUps::default(),
            changes: OpenChanges::default(),
            bulk_turn: Mutex::new(()),
            alarm_set_for: Cell::new(None),
            earlier_deadline: Notify::new(),
            flushed: Notify::new(),
        });
        spawn_local(runtime.clone().keep_time());
        runtime
    }

    pub fn controller(&self) -> Ref<'_, Controller> {
        Ref::map(self.hub.borrow(), |hub| &hub.controller)
    }

    pub fn outbox(&self) -> &Rc<Outbox> {
        &self.outbox
    }

    pub fn launcher(&self) -> &Arc<Launcher> {
        &self.launcher
    }

    /// Carries out all that was fed since the last flush, so that a batch of input becomes one write.
    pub fn flush(self: &Rc<Self>) {
        if self.is_flushing.replace(true) {
            return;
        }
        while self.carry_out_effects() {}
        self.is_flushing.set(false);
        self.forget_answered_changes();
        for (_, recipient) in self.recipients.borrow().iter() {
            recipient.flush();
        }
        let controller = self.controller();
        if controller.deadline().is_some_and(|deadline| self.alarm_set_for.get().is_none_or(|alarm| deadline < alarm)) {
            self.earlier_deadline.notify_one();
        }
        self.flushed.notify_waiters();
    }

    /// Returns whether anything was delivered, which may have caused more.
    fn carry_out_effects(self: &Rc<Self>) -> bool {
        let mut hub = self.hub.borrow_mut();
        let (deliveries, actions) = (hub.take_deliveries(), std::mem::take(&mut hub.controller.cx.actions));
        hub.controller.cx.drawn_ids.clear();
        drop(hub);
        for (key, action) in actions {
            self.perform(key, action);
        }
        let has_delivered = !deliveries.is_empty();
        for delivery in deliveries {
            self.deliver(delivery);
        }
        has_delivered
    }

    fn deliver(&self, delivery: Delivery) {
        let recipients = self.recipients.borrow();
        let find = |connection| recipients.iter().find(|(id, _)| *id == connection).map(|(_, recipient)| recipient);
        match delivery {
            Delivery::Frame(connection, frame) => _ = find(connection).map(|to| to.deliver(frame)),
            Delivery::Numbered(connection, event) => _ = find(connection).map(|to| to.deliver_numbered(&event)),
            Delivery::Internal(caller, outcome) => {
                if let Some(sender) = self.internal_calls.borrow_mut().remove(&caller) {
                    sender.send(outcome).ok();
                }
            }
        }
    }

    fn feed(&self, input: Input) {
        self.feed_at(input, self.began.elapsed());
    }

    fn feed_at(&self, input: Input, now: Duration) {
        let mut hub = self.hub.borrow_mut();
        match &self.recorder {
            Some(recorder) => recorder.handle(&mut hub, input, now),
            None => hub.handle(input, now),
        }
    }

    /// Adds frames in which no session has a part.
    fn aside(&self, add: impl FnOnce(&mut Hub)) {
        let mut hub = self.hub.borrow_mut();
        match &self.recorder {
            Some(recorder) => recorder.aside(&mut hub, add, self.began.elapsed()),
            None => add(&mut hub),
        }
    }

    fn respond(&self, caller: Caller, outcome: Result<Response, Refusal>) {
        self.aside(|hub| hub.respond(caller, outcome.map(Box::new)));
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
            Action::Signal(signal) => _ = current.map(|link| link.signal(signal)),
            Action::Launch(plan) => {
                let processes = processes.entry(key).or_default();
                while processes.tasks.try_join_next().is_some() {}
                let (handle, task) = link::new(self.clone(), key, *plan, processes.release.clone());
                // The set keeps an ended task until the next launch. Boxed, its state is freed when the session sleeps.
                processes.tasks.spawn_local(Box::pin(task));
                processes.current = Some(handle);
            }
            Action::LookUp(plan) => {
                processes.insert(key, Processes::default());
                self.start_look_up(key, plan);
            }
            Action::FindCut { transcript, before_turn } => {
                _ = spawn_local(self.clone().find_cut(key, transcript, before_turn))
            }
            Action::AwaitCut { transcript, leaf } => _ = spawn_local(self.clone().await_cut(key, transcript, leaf)),
            Action::StoreCopy { transcript, point, id } => {
                _ = spawn_local(self.clone().store_copy(key, transcript, point, id))
            }
            Action::CheckSaved { transcript, record } => {
                _ = spawn_local(self.clone().check_saved(key, transcript, record))
            }
            Action::Preview { cli_request_id, change } => {
                _ = spawn_local(self.clone().preview(key, cli_request_id, change))
            }
            Action::Review(request) => _ = spawn_local(self.clone().review(key, request)),
            Action::CheckMentions(mentions) => _ = spawn_local(self.clone().check_mentions(key, mentions)),
            Action::ReadTodos(transcript) => _ = spawn_local(self.clone().read_todos(key, transcript)),
            Action::ListShells(transcript) => _ = spawn_local(self.clone().list_shells(key, transcript)),
            Action::Release => _ = spawn_local(self.clone().release(key, processes.remove(&key).unwrap_or_default())),
        }
    }

    async fn review(self: Rc<Self>, key: Key, request: Box<Reconfiguration>) {
        let offline = self.launcher.offline;
        let reviewed = blocking::blocking(move || resolve::review_change(&request, offline)).await;
        self.report(key, Report::Reviewed(reviewed.map(Box::new)));
    }

    async fn release(self: Rc<Self>, key: Key, processes: Processes) {
        processes.release.cancel();
        processes.tasks.join_all().await;
        drop(processes.open_mark);
        self.report(key, Report::Released);
    }
}
