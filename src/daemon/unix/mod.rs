//! The daemon on a Unix socket.

mod address;
mod connection;
#[cfg(any(test, fuzzing))]
#[path = "../../../tests/fuzz/handshake.rs"]
pub mod fuzz;
mod handshake;
mod listening;
mod manage;
mod relay;
mod server;
mod start;

pub use self::listening::serve;
pub use self::manage::{list, stop};
pub use self::relay::relay;
pub use self::start::{leave_starter, report_failed_start};
