//! Other Claude Code sessions on this machine: their profiles, the registry that lists them, and messages to them.
//!
//! The CLI's channel takes a message in silence and may drop it in silence, so a receipt rests on the peer's transcript.

mod confirmation;
mod decision;
mod delivery;
pub mod directory;
pub mod liveness;
mod messenger;
pub mod profiles;
mod queue;
mod rate_limit;
pub mod registry;
pub mod rename;
mod socket;

pub use messenger::Messenger;
pub use socket::check_platform;
