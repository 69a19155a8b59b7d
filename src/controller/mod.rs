//! The open sessions. Everything here is pure: input and the time go in, and typed outputs and actions come
//! out. `runtime` carries the actions out.

mod awake;
pub mod config;
pub mod context;
mod definition;
mod dispatch;
pub mod durable;
pub mod grants;
pub mod host_request;
mod input;
mod lookup;
mod opening;
pub mod owner;
pub mod pending;
pub mod resolved;
mod session;
mod shared_lists;
#[cfg(any(test, fuzzing))]
pub mod simulation;
mod waiting_forks;

pub use self::config::check_name;
pub use self::definition::{Controller, Implied, Policy, Requester};
pub use self::input::Input;
pub use self::lookup::OwnCli;
