//! Drives one peer's outbox against its registry record, socket and transcript, for as long as a message is pending.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::{sleep, sleep_until};
use uuid::Uuid;

use super::directory::Located;
use super::evidence::Bookmark;
use super::liveness::{self, Liveness};
use super::outbox::{Message, Outbox, Sighting};
use super::{registry, socket};
use crate::process::environment::Environment;
use crate::runtime::blocking::blocking;
use crate::wire::peers::PeerReceipt;

/// The pause between looks starts short, for a peer that answers at once, and doubles.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub type Report = Rc<dyn Fn(Vec<PeerReceipt>)>;

pub struct Delivery {
    env: Arc<Environment>,
    report: Report,
    outbox: RefCell<Outbox>,
    /// As last seen.
    peer: RefCell<Located>,
    watch: RefCell<Option<Watch>>,
    /// The outbox's earliest, kept here so that a burst doesn't search it once per message.
    deadline: Cell<Option<Instant>>,
    running: Cell<bool>,
    last_active: Cell<Instant>,
    changed: Notify,
}

/// Where to look for the frame in flight.
#[derive(Clone)]
struct Watch {
    msg_id: Uuid,
    /// As it was at the write, with that conversation's id.
    peer: Located,
    bookmark: Bookmark,
}

impl Delivery {
    pub fn new(env: Arc<Environment>, peer: Located, report: Report) -> Self {
        Self {
            env,
            report,
            outbox: RefCell::default(),
            peer: RefCell::new(peer),
            watch: RefCell::default(),
            deadline: Cell::new(None),
            running: Cell::new(false),
            last_active: Cell::new(Instant::now()),
            changed: Notify::new(),
        }
    }

    /// Reports nothing itself, so the caller's response comes before any receipt.
    pub fn push(self: &Rc<Self>, message: Message, session_id: Uuid) {
        self.deadline.set(self.deadline.get().into_iter().chain([message.deadline]).min());
        self.outbox.borrow_mut().push(message, session_id);
        self.changed.notify_one();
        if !self.running.replace(true) {
            tokio::task::spawn_local(self.clone().run());
        }
    }

    pub fn abandon(&self, reason: &str) {
        self.update(|outbox| outbox.abandon(reason));
    }

    pub fn has_rested(&self, time: Duration) -> bool {
        !self.running.get() && self.last_active.get().elapsed() > time
    }

    /// Deadlines run beside the rounds, so a slow disk or a stuck socket can't delay a receipt.
    async fn run(self: Rc<Self>) {
        let mut rounds = std::pin::pin!(self.rounds());
        while let Some(deadline) = self.deadline.get() {
            tokio::select! {
                () = &mut rounds => {}
                () = sleep_until(deadline.into()) => self.update(|outbox| outbox.expire(Instant::now())),
                () = self.changed.notified() => {}
            }
        }
        self.running.set(false);
        self.last_active.set(Instant::now());
    }

    async fn rounds(&self) {
        let mut pause = SHORTEST_PAUSE;
        loop {
            let wrote = self.round().await;
            pause = if wrote { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            sleep(pause).await;
        }
    }

    /// Says whether it wrote a frame.
    async fn round(&self) -> bool {
        self.outbox.borrow_mut().begin_round();
        let (sighting, arrived) = self.look().await;
        self.update(|outbox| outbox.observe(sighting, arrived, Instant::now()));
        if !self.outbox.borrow_mut().is_ready(sighting, Instant::now()) {
            return false;
        }

        let (env, peer) = (self.env.clone(), self.peer.borrow().clone());
        let Ok((bookmark, peer)) = blocking(move || Ok((Bookmark::at_end(&env, &peer), peer))).await else {
            return false;
        };
        let Ok(connection) = socket::connect(peer.record.socket.as_deref().unwrap_or("".as_ref())).await else {
            self.outbox.borrow_mut().socket_failed();
            return false;
        };
        let Some(frame) = self.outbox.borrow_mut().launch(sighting, Instant::now()) else { return false };
        self.watch.replace(Some(Watch { msg_id: frame.id, peer, bookmark }));
        // After a failed write the next looks tell what became of the frame.
        if socket::write(connection, &frame.line).await.is_ok() {
            self.update(Outbox::written);
        }
        true
    }

    /// The peer's state, and whether the frame in flight has arrived.
    async fn look(&self) -> (Sighting, bool) {
        let (env, mut peer) = (self.env.clone(), self.peer.borrow().clone());
        let mut watch = self.watch.borrow().clone().filter(|_| self.outbox.borrow().has_flight());
        let looked = blocking(move || {
            let sighting = refresh(&mut peer);
            let arrived = watch.as_mut().is_some_and(|watch| watch.bookmark.finds(&env, &watch.peer, watch.msg_id));
            Ok((peer, watch, sighting, arrived))
        });
        let Ok((peer, watch, sighting, arrived)) = looked.await else { return (Sighting::Unreadable, false) };
        self.peer.replace(peer);
        self.watch.replace(watch);
        (sighting, arrived)
    }

    fn update(&self, change: impl FnOnce(&mut Outbox)) {
        change(&mut self.outbox.borrow_mut());
        let receipts = self.outbox.borrow_mut().take_receipts();
        if !receipts.is_empty() {
            self.deadline.set(self.outbox.borrow().next_deadline());
            self.changed.notify_one();
            (self.report)(receipts);
        }
    }
}

/// Reads the peer's record again. Blocks.
pub fn refresh(peer: &mut Located) -> Sighting {
    let (dir, identity) = (&peer.registry.dir, &peer.record.identity);
    match registry::read(dir, identity.pid) {
        Some(record) if record.identity == *identity => {
            let sighting = Sighting::Live { session_id: record.session_id, status: record.status };
            peer.record = record;
            sighting
        }
        None if registry::file(dir, identity.pid).exists() && liveness::check(identity) != Liveness::Dead => {
            Sighting::Unreadable
        }
        _ => Sighting::Exited,
    }
}
