//! Other Claude Code sessions on this machine: their profiles, the registry that lists them, and messages to them.
//!
//! The CLI's channel takes a message in silence and may drop it in silence, so a receipt rests on the peer's transcript.

mod courier;
mod delivery;
pub mod directory;
mod envelope;
mod evidence;
mod liveness;
mod outbox;
mod pace;
pub mod profiles;
pub mod registry;
pub mod rename;
mod route;
mod socket;

pub use courier::Courier;
pub use outbox::Message;
pub use socket::check_platform;

use crate::wire::error::{ErrorCode, Refusal};

/// Runs file work away from the runtime's one thread.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Refusal::new(ErrorCode::Internal, error.to_string()))?
}
