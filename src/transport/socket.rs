//! Bytes for one host of a daemon. Nobody ever waits for that host: past a bound it is given up.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub struct SocketOutbox {
    socket: OwnedWriteHalf,
    max_backlog: usize,
    /// Batches of whole lines, of which the first may be partly written.
    queue: RefCell<VecDeque<Vec<u8>>>,
    written_of_first: Cell<usize>,
    backlog: Cell<usize>,
    queued: Notify,
    overflow: CancellationToken,
}

impl SocketOutbox {
    pub fn new(socket: OwnedWriteHalf, max_backlog: usize) -> Rc<Self> {
        Rc::new(Self {
            socket,
            max_backlog,
            queue: RefCell::default(),
            written_of_first: Cell::new(0),
            backlog: Cell::new(0),
            queued: Notify::new(),
            overflow: CancellationToken::new(),
        })
    }

    /// The bound is on what waits already, so one large batch passes.
    pub fn send(&self, lines: Vec<u8>) {
        if lines.is_empty() || self.overflow.is_cancelled() {
            return;
        }
        if self.backlog.get() > self.max_backlog {
            // The first stays, so that the host never gets half a line.
            self.queue.borrow_mut().truncate(1);
            return self.overflow.cancel();
        }
        self.push(lines);
        if !self.write_what_fits() {
            self.queued.notify_one();
        }
    }

    /// Writes the backlog for as long as it is polled, and resolves once the host has been given up. Cancel-safe.
    pub async fn overflowed(&self) {
        let write = async {
            loop {
                self.write_all().await;
                self.queued.notified().await;
            }
        };
        self.overflow.run_until_cancelled(write).await;
    }

    /// Writes what waits, and then these bytes, even to a host that was given up.
    pub async fn finish(&self, last_bytes: Vec<u8>) {
        self.push(last_bytes);
        self.write_all().await;
    }

    fn push(&self, mut bytes: Vec<u8>) {
        // A batch has room to spare, which the bound would not see.
        if self.backlog.get() > 0 {
            bytes.shrink_to_fit();
        }
        self.backlog.set(self.backlog.get() + bytes.len());
        self.queue.borrow_mut().push_back(bytes);
    }

    async fn write_all(&self) {
        while !self.write_what_fits() && self.socket.writable().await.is_ok() {}
    }

    /// Returns whether nothing is left. What a dead host can't take is discarded; the reading side notices its death.
    fn write_what_fits(&self) -> bool {
        let mut queue = self.queue.borrow_mut();
        while let Some(first) = queue.front() {
            let rest = &first[self.written_of_first.get()..];
            let count = match self.socket.try_write(rest) {
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return false,
                written => written.unwrap_or(rest.len()),
            };
            self.backlog.set(self.backlog.get() - count);
            self.written_of_first.set(self.written_of_first.get() + count);
            if count == rest.len() {
                queue.pop_front();
                self.written_of_first.set(0);
            }
        }
        true
    }
}
