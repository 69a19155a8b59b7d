//! Drives one peer's queue against its registry record, socket and transcript, for as long as a message is pending.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::{sleep, sleep_until};
use uuid::Uuid;

use super::confirmation::TranscriptTail;
use super::directory::LivePeer;
use super::liveness::{self, Liveness};
use super::queue::{Observation, PeerMessage, SendQueue};
use super::{registry, socket};
use crate::blocking::blocking;
use crate::process::environment::Environment;
use crate::wire::peers::PeerReceipt;

/// The pause between looks starts short, for a peer that answers at once, and doubles.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub type OnReceipts = Rc<dyn Fn(Vec<PeerReceipt>)>;

pub struct PeerDelivery {
    env: Arc<Environment>,
    report: OnReceipts,
    queue: RefCell<SendQueue>,
    /// As last seen.
    peer: RefCell<LivePeer>,
    awaited: RefCell<Option<AwaitedFrame>>,
    /// The queue's earliest, kept here so that a burst doesn't search it once per message.
    deadline: Cell<Option<Instant>>,
    running: Cell<bool>,
    last_active: Cell<Instant>,
    changed: Notify,
}

/// Where to look for the frame in flight.
#[derive(Clone)]
struct AwaitedFrame {
    msg_id: Uuid,
    /// As it was at the write, with that conversation's id.
    peer: LivePeer,
    tail: TranscriptTail,
}

impl PeerDelivery {
    pub fn new(env: Arc<Environment>, peer: LivePeer, report: OnReceipts) -> Self {
        Self {
            env,
            report,
            queue: RefCell::default(),
            peer: RefCell::new(peer),
            awaited: RefCell::default(),
            deadline: Cell::new(None),
            running: Cell::new(false),
            last_active: Cell::new(Instant::now()),
            changed: Notify::new(),
        }
    }

    /// Reports nothing itself, so the caller's response comes before any receipt.
    pub fn push(self: &Rc<Self>, message: PeerMessage, session_id: Uuid) {
        self.deadline.set(self.deadline.get().into_iter().chain([message.deadline]).min());
        self.queue.borrow_mut().push(message, session_id);
        self.changed.notify_one();
        if !self.running.replace(true) {
            tokio::task::spawn_local(self.clone().run());
        }
    }

    pub fn abandon(&self, reason: &str) {
        self.update(|queue| queue.abandon(reason));
    }

    pub fn has_been_idle_for(&self, time: Duration) -> bool {
        !self.running.get() && self.last_active.get().elapsed() > time
    }

    /// Deadlines run beside the rounds, so a slow disk or a stuck socket can't delay a receipt.
    async fn run(self: Rc<Self>) {
        let mut rounds = std::pin::pin!(self.rounds());
        while let Some(deadline) = self.deadline.get() {
            tokio::select! {
                () = &mut rounds => {}
                () = sleep_until(deadline.into()) => self.update(|queue| queue.expire(Instant::now())),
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
        self.queue.borrow_mut().begin_round();
        let (observation, arrived) = self.look().await;
        self.update(|queue| queue.observe(observation, arrived, Instant::now()));
        if !self.queue.borrow_mut().is_ready(observation, Instant::now()) {
            return false;
        }

        let (env, peer) = (self.env.clone(), self.peer.borrow().clone());
        let Ok((tail, peer)) = blocking(move || Ok((TranscriptTail::at_end(&env, &peer), peer))).await else {
            return false;
        };
        let Ok(connection) = socket::connect(peer.record.socket.as_deref().unwrap_or("".as_ref())).await else {
            self.queue.borrow_mut().socket_failed();
            return false;
        };
        let Some(frame) = self.queue.borrow_mut().take_frame(observation, Instant::now()) else { return false };
        self.awaited.replace(Some(AwaitedFrame { msg_id: frame.id, peer, tail }));
        // After a failed write the next looks tell what became of the frame.
        if socket::write(connection, &frame.line).await.is_ok() {
            self.update(SendQueue::written);
        }
        true
    }

    /// The peer's state, and whether the frame in flight has arrived.
    async fn look(&self) -> (Observation, bool) {
        let (env, mut peer) = (self.env.clone(), self.peer.borrow().clone());
        let mut awaited = self.awaited.borrow().clone().filter(|_| self.queue.borrow().has_frame_in_flight());
        let looked = blocking(move || {
            let observation = refresh(&mut peer);
            let arrived =
                awaited.as_mut().is_some_and(|awaited| awaited.tail.has_message(&env, &awaited.peer, awaited.msg_id));
            Ok((peer, awaited, observation, arrived))
        });
        let Ok((peer, awaited, observation, arrived)) = looked.await else { return (Observation::Unreadable, false) };
        self.peer.replace(peer);
        self.awaited.replace(awaited);
        (observation, arrived)
    }

    fn update(&self, change: impl FnOnce(&mut SendQueue)) {
        change(&mut self.queue.borrow_mut());
        let receipts = self.queue.borrow_mut().take_receipts();
        if !receipts.is_empty() {
            self.deadline.set(self.queue.borrow().next_deadline());
            self.changed.notify_one();
            (self.report)(receipts);
        }
    }
}

/// Reads the peer's record again. Blocks.
pub fn refresh(peer: &mut LivePeer) -> Observation {
    let (dir, identity) = (&peer.registry.dir, &peer.record.identity);
    match registry::read(dir, identity.pid) {
        Err(_) => Observation::Unreadable,
        Ok(Some(record)) if record.identity == *identity => {
            let observation = Observation::Live { session_id: record.session_id, status: record.status };
            peer.record = record;
            observation
        }
        Ok(None)
            if crate::claude::files::registry::file(dir, identity.pid).exists()
                && liveness::check(identity) != Liveness::Dead =>
        {
            Observation::Unreadable
        }
        _ => Observation::Exited,
    }
}
