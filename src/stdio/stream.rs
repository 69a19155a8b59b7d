//! Readiness of a pipe or a socket that is in blocking mode.

use std::io;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct Stream(AsyncFd<BorrowedFd<'static>>);

impl Stream {
    /// `None` for a file or a terminal.
    pub fn watch(descriptor: BorrowedFd<'static>) -> Option<Self> {
        let kind = FileType::from_raw_mode(fstat(descriptor).ok()?.st_mode);
        let is_stream = matches!(kind, FileType::Fifo | FileType::Socket);
        // SAFETY: a descriptor that is borrowed for 'static stays open, and nothing here replaces stdin or stdout.
        is_stream.then(|| unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }.ok().map(Self))?
    }

    fn events_now(&self, wanted: PollFlags) -> PollFlags {
        events(*self.0.get_ref(), wanted, Some(&Timespec::default()))
    }

    /// Whether a write of up to `PIPE_BUF` bytes would go through at once.
    pub fn is_writable(&self) -> bool {
        self.events_now(PollFlags::OUT) == PollFlags::OUT
    }

    /// Cancel-safe.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.events_now(PollFlags::IN).is_empty() {
                self.0.readable().await?.clear_ready();
                continue;
            }
            match rustix::io::read(self.0.get_ref(), &mut *buffer) {
                Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Resolves when the other end can send no more.
    pub async fn writer_gone(&self) {
        while let Ok(mut ready) = self.0.ready(Interest::READABLE | Interest::ERROR).await
            && !ready.ready().is_read_closed()
            && !ready.ready().is_error()
        {
            ready.clear_ready();
        }
    }

    /// Resolves when the other end is closed. A socket that has only stopped sending shows that at our next write.
    pub async fn reader_gone(&self) {
        self.writer_gone().await;
        if !self.events_now(PollFlags::OUT).intersects(PollFlags::ERR | PollFlags::HUP) {
            std::future::pending::<()>().await;
        }
    }
}

/// Blocks until a descriptor that its owner made non-blocking is ready again.
pub fn wait_until_ready(descriptor: BorrowedFd, wanted: PollFlags) {
    events(descriptor, wanted, None);
}

fn events(descriptor: BorrowedFd, wanted: PollFlags, timeout: Option<&Timespec>) -> PollFlags {
    let mut watched = [PollFd::from_borrowed_fd(descriptor, wanted)];
    while poll(&mut watched, timeout) == Err(rustix::io::Errno::INTR) {}
    watched[0].revents()
}
