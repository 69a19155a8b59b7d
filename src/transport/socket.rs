//! Bytes for one host of a daemon. Nobody ever waits for that host, and it is given up only if it stops reading.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::backlog::Backlog;

/// How long a host whose backlog has outgrown the memory may read nothing.
const MAX_SILENCE: Duration = Duration::from_secs(10);
const SILENCE_CHECK: Duration = Duration::from_secs(1);

pub struct SocketOutbox {
    socket: OwnedWriteHalf,
    /// What is left of the batch of whole lines that is being written.
    current: RefCell<Bytes>,
    backlog: RefCell<Backlog>,
    last_progress: Cell<Instant>,
    queued: Notify,
    /// Why the host was given up, as what it did.
    failure: OnceCell<String>,
}

impl SocketOutbox {
    pub fn new(socket: OwnedWriteHalf) -> Rc<Self> {
        Rc::new(Self {
            socket,
            current: RefCell::default(),
            backlog: RefCell::default(),
            last_progress: Cell::new(Instant::now()),
            queued: Notify::new(),
            failure: OnceCell::new(),
        })
    }

    pub fn send(&self, lines: Vec<u8>) {
        if !lines.is_empty() && self.failure.get().is_none() {
            self.push(lines);
            if !self.write_what_fits() {
                self.queued.notify_one();
            }
        }
    }

    /// Writes the backlog for as long as it is polled, and resolves once the host has been given up. Cancel-safe.
    pub async fn given_up(&self) -> &str {
        loop {
            let is_written = self.write_what_fits();
            match self.failure.get() {
                Some(why) => return why,
                None if is_written => self.queued.notified().await,
                None => self.await_room().await,
            }
        }
    }

    /// Writes what waits, and then these bytes, even to a host that was given up.
    pub async fn finish(&self, last_bytes: Vec<u8>) {
        self.write_all().await;
        self.push(last_bytes);
        self.write_all().await;
    }

    async fn write_all(&self) {
        while !self.write_what_fits() {
            self.await_room().await;
        }
    }

    async fn await_room(&self) {
        let has_room = timeout(SILENCE_CHECK, self.socket.writable()).await.is_ok();
        if !has_room && self.backlog.borrow().is_past_memory() && self.last_progress.get().elapsed() > MAX_SILENCE {
            self.give_up(format!("left 32 MiB unread, and read nothing for {} s", MAX_SILENCE.as_secs()));
        }
    }

    fn push(&self, bytes: Vec<u8>) {
        let pushed = self.backlog.borrow_mut().push(bytes);
        self.unless_lost(pushed);
    }

    fn unless_lost<T>(&self, outcome: io::Result<T>) -> Option<T> {
        outcome.map_err(|error| self.give_up(format!("lagged, and whose output can't be kept: {error}"))).ok()
    }

    /// The current batch stays, so that the host never gets half a line.
    fn give_up(&self, why: String) {
        self.backlog.take();
        self.failure.set(why).ok();
        self.queued.notify_one();
    }

    /// Returns whether nothing is left. What a dead host can't take is discarded; the reading side notices its death.
    fn write_what_fits(&self) -> bool {
        let mut current = self.current.borrow_mut();
        loop {
            if current.is_empty() {
                let next = self.backlog.borrow_mut().pop();
                let Some(next) = self.unless_lost(next).flatten() else {
                    *current = Bytes::new();
                    return true;
                };
                *current = next.into();
            }
            let count = match self.socket.try_write(&current) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
                written => written.unwrap_or(current.len()),
            };
            current.advance(count);
            self.last_progress.set(Instant::now());
        }
    }
}
