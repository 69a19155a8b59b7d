//! The exit codes besides 0.

pub const INTERNAL: u8 = 1;
/// Also clap's code for a usage error.
pub const PROTOCOL: u8 = 2;
pub const ENVIRONMENT: u8 = 3;
/// The daemon was stopped, or another connection took this one's place. The host should not connect again.
#[cfg(unix)]
pub const DISMISSED: u8 = 4;
/// The daemon died, or dropped this host.
#[cfg(unix)]
pub const DAEMON_LOST: u8 = 5;
