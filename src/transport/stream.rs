//! Reads and writes a pipe or a socket that is in blocking mode, and never blocks.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};
use tokio::io::Interest;
use tokio::net::unix::pipe::Receiver;

/// tokio's pipe type only watches the descriptor here. Its own reads would need non-blocking mode.
pub struct WatchedPipe(Receiver);

impl WatchedPipe {
    /// `None` for a file or a terminal.
    pub fn watch(descriptor: BorrowedFd) -> Option<Self> {
        let kind = FileType::from_raw_mode(fstat(descriptor).ok()?.st_mode);
        let copy =
            descriptor.try_clone_to_owned().ok().filter(|_| matches!(kind, FileType::Fifo | FileType::Socket))?;
        Receiver::from_owned_fd_unchecked(copy).ok().map(Self)
    }

    fn events_now(&self, wanted: PollFlags) -> PollFlags {
        events(self.0.as_fd(), wanted, Some(&Timespec::default()))
    }

    fn forget_readiness(&self) {
        self.0.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into())).ok();
    }

    /// Returns how many of the bytes went through at once.
    pub fn write_without_blocking(&self, bytes: &[u8]) -> usize {
        #[cfg(target_os = "linux")]
        {
            use rustix::io::{Errno, ReadWriteFlags, pwritev2};
            match pwritev2(&self.0, &[io::IoSlice::new(bytes)], u64::MAX, ReadWriteFlags::NOWAIT) {
                // A named pipe, or any pipe before Linux 6.4.
                Err(Errno::OPNOTSUPP | Errno::NOSYS) => {}
                written => return written.unwrap_or(0),
            }
        }
        let fits = bytes.len() <= rustix::pipe::PIPE_BUF && self.events_now(PollFlags::OUT) == PollFlags::OUT;
        if fits { rustix::io::write(&self.0, bytes).unwrap_or(0) } else { 0 }
    }

    /// Cancel-safe.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.events_now(PollFlags::IN).is_empty() {
                self.forget_readiness();
                self.0.readable().await?;
                continue;
            }
            match rustix::io::read(&self.0, &mut *buffer) {
                Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Resolves when the other end can send no more.
    pub async fn writer_gone(&self) {
        while let Ok(ready) = self.0.ready(Interest::READABLE | Interest::ERROR).await
            && !ready.is_read_closed()
            && !ready.is_error()
        {
            self.forget_readiness();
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
