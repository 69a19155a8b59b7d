//! The open sessions. Everything here is pure: input and the time go in, and typed outputs and actions come
//! out. `runtime` carries the actions out.

mod awake;
mod barrier;
pub mod chores;
pub mod config;
pub mod context;
mod dispatch;
pub mod durable;
mod following;
pub mod grants;
pub mod host_request;
mod hosting;
mod input;
mod lookup;
mod opening;
pub mod owner;
pub mod pending;
pub mod remembered;
pub mod resolved;
mod session;
mod sessions;
mod shared_lists;

pub use self::following::Rereading;
pub use self::input::{Input, Located};
pub use self::lookup::OwnCli;
pub use self::sessions::{Controller, Implied, Policy, Requester};
