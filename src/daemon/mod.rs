//! `--daemon`: a sidecar in the background, whose work outlives its hosts. `docs/daemon.md` is the manual.
//!
//! The process that a host spawns is only a relay between its stdio and the daemon's socket. The daemon is the usual
//! runtime with one connection per relay, and the hub decides what each of them gets.

mod flags;
#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod unsupported;

use std::time::Duration;

pub use self::flags::DaemonFlags;
#[cfg(all(unix, any(test, fuzzing)))]
pub use self::unix::fuzz;
#[cfg(unix)]
pub use self::unix::{leave_starter, list, relay, report_failed_start, serve, stop};
#[cfg(not(unix))]
pub use self::unsupported::{leave_starter, list, relay, report_failed_start, serve, stop};

/// What the daemon's process was started with.
#[cfg_attr(not(unix), expect(dead_code, reason = "there is no daemon there"))]
pub struct DaemonSettings {
    pub name: String,
    pub flags: DaemonFlags,
    pub linger: Option<Duration>,
    /// Each host's login shell adds to that host's variables.
    pub shell_env: bool,
}

/// Unless `--sleep-after` says otherwise. A daemon's sessions stay open for days.
pub const SLEEP_AFTER: Duration = Duration::from_secs(300);

const MAX_NAME_BYTES: usize = 32;

/// A name becomes part of file names, so it can't be a path.
pub fn parse_name(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && name.len() <= MAX_NAME_BYTES && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(name.into());
    }
    Err(format!("expected 1 to {MAX_NAME_BYTES} letters, digits, `-`, `_` or `.`, the first a letter or a digit"))
}
