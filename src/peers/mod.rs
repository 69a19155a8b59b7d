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
pub use socket::check_platform;
