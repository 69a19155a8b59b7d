//! The sidecar's stdin and stdout, whether they are pipes, socket pairs, files or a terminal, and a daemon's sockets.
//!
//! Plain threads work for all of those. For Unix pipes and sockets the runtime's thread also does what is sure not
//! to block, which saves two hand-overs per round trip. The descriptors stay blocking, since others may share them.

#[cfg(unix)]
mod backlog;
mod batch;
mod inbox;
pub mod lines;
mod outbox;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod stream;

pub use self::batch::Batch;
pub use self::inbox::Inbox;
pub use self::outbox::Outbox;
#[cfg(unix)]
pub use self::{inbox::read_stdin, outbox::write_stdout, socket::SocketOutbox};
