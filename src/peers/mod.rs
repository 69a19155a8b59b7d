//! Other Claude Code sessions on this machine: their profiles, the registry that lists them, and messages to them.

mod liveness;
pub mod profiles;
pub mod registry;
