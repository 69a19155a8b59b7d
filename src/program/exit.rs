//! The exit codes besides 0.

pub const INTERNAL: u8 = 1;
/// Also clap's code for a usage error.
pub const PROTOCOL: u8 = 2;
pub const ENVIRONMENT: u8 = 3;
