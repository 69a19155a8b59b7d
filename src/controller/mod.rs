//! The open sessions. Everything here is pure: input and the time go in, and typed outputs and actions come
//! out. `runtime` carries the actions out.

pub mod actions;
mod awake;
mod barrier;
pub mod chores;
pub mod config;
pub mod context;
mod dispatch;
pub mod durable;
mod finding;
mod following;
mod for_hub;
mod granted;
pub mod host_request;
mod input;
mod opening;
pub mod owner;
pub mod pending;
pub mod queued_bytes;
pub mod remembered;
pub mod resolved;
mod session;
mod sessions;
mod shared_lists;

pub use self::finding::OwnCli;
pub use self::input::{Input, Located, Rereading};
pub use self::sessions::{Controller, Implied, Policy, Requester};
