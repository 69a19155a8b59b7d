//! Bytes from the host.

use std::io::{ErrorKind, Read};

use bytes::BytesMut;
use tokio::sync::mpsc::{Receiver, channel};

use crate::transport::lines::READ_BYTES;

pub enum Inbox {
    #[cfg(unix)]
    Stream(super::stream::WatchedPipe, Vec<u8>),
    #[cfg(unix)]
    Socket(tokio::net::unix::OwnedReadHalf),
    /// tokio's own stdin can't be cancelled, and would hold up the exit.
    Thread(Receiver<Vec<u8>>),
}

impl Inbox {
    pub fn open() -> std::io::Result<Self> {
        #[cfg(unix)]
        if let Some(stream) = super::stream::WatchedPipe::watch(rustix::stdio::stdin()) {
            return Ok(Self::Stream(stream, vec![0; READ_BYTES]));
        }
        let (sender, receiver) = channel(1);
        let read = move || read_stdin(|bytes| sender.blocking_send(bytes.to_vec()).is_ok());
        std::thread::Builder::new().name("stdin".into()).spawn(read)?;
        Ok(Self::Thread(receiver))
    }

    /// Appends what comes next, and returns how much: 0 at the end. Cancel-safe.
    pub async fn read(&mut self, buffer: &mut BytesMut) -> usize {
        let mut append = |bytes: &[u8]| {
            buffer.extend_from_slice(bytes);
            bytes.len()
        };
        match self {
            #[cfg(unix)]
            Self::Stream(stream, chunk) => {
                let count = stream.read(chunk).await.unwrap_or(0);
                append(&chunk[..count])
            }
            #[cfg(unix)]
            Self::Socket(socket) => {
                buffer.reserve(READ_BYTES / 8);
                tokio::io::AsyncReadExt::read_buf(socket, buffer).await.unwrap_or(0)
            }
            Self::Thread(chunks) => append(&chunks.recv().await.unwrap_or_default()),
        }
    }

    /// Resolves if the host is seen to close its end while we are not reading.
    pub async fn hung_up(&self) {
        match self {
            #[cfg(unix)]
            Self::Stream(stream, _) => stream.writer_gone().await,
            _ => std::future::pending().await,
        }
    }
}

/// Blocks until stdin ends, or `take` returns false.
pub fn read_stdin(mut take: impl FnMut(&[u8]) -> bool) {
    let mut chunk = vec![0; READ_BYTES];
    loop {
        match std::io::stdin().read(&mut chunk) {
            Ok(count) if count > 0 && take(&chunk[..count]) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            #[cfg(unix)]
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                super::stream::wait_until_ready(rustix::stdio::stdin(), rustix::event::PollFlags::IN);
            }
            _ => return,
        }
    }
}
