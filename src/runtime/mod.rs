//! Runs the pure hub and controller: gives them the time, hands their frames to the connections, and carries out
//! their actions.

mod account;
pub mod address;
mod changes;
mod chores;
mod clock;
mod credentials;
mod environment;
mod hosts;
mod jobs;
mod launcher;
pub mod letting_go;
mod link;
mod locks;
mod mentions;
mod opening;
mod peers;
mod plugins;
mod prepare;
pub mod preview;
mod requests;
mod resolve;
mod side_files;
mod stdin;
pub mod stored;
mod surroundings;
mod timeline;
mod transcript;
mod worktrees;

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::{Mutex, Notify, oneshot};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::chores::Chores;
use self::jobs::Jobs;
pub use self::launcher::Launcher;
use self::peers::Peers;
use self::prepare::RecordTarget;
pub use self::requests::Recipient;
use crate::controller::actions::{Action, Report};
use crate::controller::chores::Chore;
use crate::controller::context::{Caller, Key};
use crate::controller::durable::Place;
use crate::controller::{Controller, Input, Policy};
use crate::hub::{ConnectionId, Delivery, Hub, LogLimits};
use crate::process::PassingFolder;
use crate::recording::Recorder;
use crate::store::SessionLock;
use crate::store::record::Note;
use crate::transport::Outbox;
use crate::wire::error::Refusal;
use crate::wire::ops::Response;

const MAX_CLOCK_DRIFT: Duration = Duration::from_millis(250);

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
    holdings: RefCell<HashMap<Key, Holdings>>,
    jobs: Jobs,
    chores: Chores,
    watches: timeline::Watches,
    peers: Peers,
    /// Sessions that flood take turns, so that a quiet one waits for one of them at most.
    bulk_turn: Mutex<()>,
    alarm_set_for: Cell<Option<Duration>>,
    earlier_deadline: Notify,
    /// Frames have gone out, or a session has closed.
    flushed: Notify,
}

/// What a session holds until it is released: its CLI, those before it whose detached jobs still run, and its files.
#[derive(Default)]
struct Holdings {
    current: Option<link::Handle>,
    tasks: JoinSet<()>,
    release: CancellationToken,
    /// Held until all of them are gone.
    open_mark: Option<SessionLock>,
    record: Option<RecordTarget>,
    unsaved_copy: Option<PassingFolder>,
}

impl Runtime {
    pub fn start(policy: Policy, launcher: Launcher, outbox: Rc<Outbox>, recorder: Option<Recorder>) -> Rc<Self> {
        Self::around(Hub::new(policy), launcher, outbox, recorder)
    }

    /// Nothing is written to a daemon's outbox, so no host that lags can stall a CLI.
    pub fn start_for_daemon(policy: Policy, launcher: Launcher) -> Rc<Self> {
        let born = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self::around(Hub::for_daemon(policy, LogLimits::default(), born), launcher, Rc::default(), None)
    }

    fn around(hub: Hub, launcher: Launcher, outbox: Rc<Outbox>, recorder: Option<Recorder>) -> Rc<Self> {
        let runtime = Rc::new_cyclic(|runtime| Self {
            hub: RefCell::new(hub),
            recipients: RefCell::default(),
            internal_calls: RefCell::default(),
            is_flushing: Cell::new(false),
            outbox,
            recorder,
            peers: Peers::new(runtime.clone()),
            launcher: Arc::new(launcher),
            began: Instant::now(),
            holdings: RefCell::default(),
            jobs: Jobs::default(),
            chores: Chores::default(),
            watches: Default::default(),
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
        for (_, recipient) in self.recipients.borrow().iter() {
            recipient.flush();
        }
        let controller = self.controller();
        if controller.deadline().is_some_and(|deadline| self.alarm_set_for.get().is_none_or(|alarm| deadline < alarm)) {
            self.earlier_deadline.notify_one();
        }
        self.flushed.notify_waiters();
    }

    /// Returns whether there were any, which may have caused more.
    fn carry_out_effects(self: &Rc<Self>) -> bool {
        if self.hub.borrow().has_news_for_controller() {
            self.feed(Input::Tick);
        }
        let mut hub = self.hub.borrow_mut();
        let (deliveries, actions) = (hub.take_deliveries(), std::mem::take(&mut hub.controller.cx.actions));
        hub.controller.cx.drawn_ids.clear();
        drop(hub);
        let has_effects = !deliveries.is_empty() || !actions.is_empty();
        for (key, action) in actions {
            self.perform(key, action);
        }
        for delivery in deliveries {
            self.deliver(delivery);
        }
        has_effects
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
        self.feed_at(input, self.now());
    }

    /// The time since the start. That stands still while the machine sleeps, so the time of day is set again then.
    fn now(&self) -> Duration {
        let now = self.began.elapsed();
        let began_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(now).as_micros() as u64;
        if self.controller().cx.began_at.abs_diff(began_at) > MAX_CLOCK_DRIFT.as_micros() as u64 {
            self.feed_at(Input::Clock(began_at), now);
        }
        now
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
        let mut holdings = self.holdings.borrow_mut();
        let current = holdings.get(&key).and_then(|holdings| holdings.current.as_ref());
        match action {
            Action::Write(line) => _ = current.map(|link| link.write(line)),
            Action::Signal(signal) => _ = current.map(|link| link.signal(signal)),
            Action::Launch(plan) => {
                let holdings = holdings.entry(key).or_default();
                while holdings.tasks.try_join_next().is_some() {}
                let (handle, task) = link::new(self.clone(), key, *plan, holdings.release.clone());
                // The set keeps an ended task until the next launch. Boxed, its state is freed when the session sleeps.
                holdings.tasks.spawn_local(Box::pin(task));
                holdings.current = Some(handle);
            }
            Action::LookUp(plan) => _ = spawn_local(self.clone().look_up(key, plan)),
            Action::Do(id, chore) => {
                match &chore {
                    Chore::Recall { .. } => _ = holdings.entry(key).or_default(),
                    Chore::Fork(fork) => _ = holdings.entry(fork.fork_key).or_default(),
                    _ => {}
                }
                self.start_chore(key, id, chore);
            }
            Action::GiveUp(id) => self.chores.give_up(id),
            Action::Note(notes) => self.write_record(key, holdings.get(&key).and_then(|it| it.record.as_ref()), notes),
            Action::Preview { cli_request_id, change } => {
                _ = spawn_local(self.clone().preview(key, cli_request_id, change))
            }
            Action::CheckMentions(mentions) => _ = spawn_local(self.clone().check_mentions(key, mentions)),
            Action::ReadTodos(place) => _ = spawn_local(self.clone().read_todos(key, place)),
            Action::ListShells(place) => _ = spawn_local(self.clone().list_shells(key, place)),
            Action::Release { discards } => {
                _ = spawn_local(self.clone().release(key, holdings.remove(&key).unwrap_or_default(), discards));
            }
        }
    }

    /// A session that was released meanwhile holds nothing more.
    fn with_holdings(&self, key: Key, change: impl FnOnce(&mut Holdings)) {
        self.holdings.borrow_mut().get_mut(&key).map(change);
    }

    /// The one write on this thread. The host must not hear that a prompt is accepted before a kill can no longer lose it.
    fn write_record(&self, key: Key, target: Option<&RecordTarget>, notes: Vec<Note>) {
        if let Some((folder, cwd)) = target
            && let Err(error) = folder.write(cwd, notes)
        {
            let problem = format!("can't write in {}: {error}", folder.path.display());
            self.feed(Input::Report(key, Report::NotRecorded(problem)));
        }
    }

    async fn release(self: Rc<Self>, key: Key, holdings: Holdings, discards: Option<Place>) {
        holdings.release.cancel();
        holdings.tasks.join_all().await;
        drop(holdings.open_mark);
        if let Some(folder) = holdings.unsaved_copy {
            folder.remove().await;
        }
        if let Some(place) = discards.filter(|place| place.config.persists()) {
            let launcher = self.launcher.clone();
            // A fork with no conversation has nothing stored.
            _ = crate::blocking::blocking(move || stored::delete(&launcher.environment_of(&place)?, place.id)).await;
        }
        self.report(key, Report::Released);
    }
}
