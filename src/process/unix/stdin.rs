//! The program's stdin, which ends only when the sidecar means it to.
//!
//! A program may take the end of its input as leave to carry on alone. So the guard holds the pipe open too, and if the
//! sidecar is killed, the program sees SIGTERM and no end of input.

use std::io;
use std::pin::Pin;
use std::sync::Weak;
use std::task::{Context, Poll};

use tokio::io::AsyncWrite;
use tokio::net::unix::OwnedWriteHalf;
use tokio::process::ChildStdin;

use super::link::GuardRequest;

pub struct Stdin {
    pub(super) pipe: ChildStdin,
    /// Weak, since the link closes when the tree is dropped.
    pub(super) guard: Weak<OwnedWriteHalf>,
}

impl Drop for Stdin {
    fn drop(&mut self) {
        if let Some(guard) = self.guard.upgrade() {
            GuardRequest::CloseStdin.send(guard.as_ref().as_ref());
        }
    }
}

impl AsyncWrite for Stdin {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.pipe).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.pipe).poll_shutdown(context)
    }
}
