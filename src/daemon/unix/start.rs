//! Starts a daemon, seen from both sides.
//!
//! The starter takes the lock and hands it over as the daemon's stdin, so of several starters only one gets this far.
//! The daemon's stdout is a pipe on which it says `READY` or why it failed, and its stderr is the log.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::address::{DaemonFiles, FOLDER_VAR};

const READY: &str = "ready";
/// All that a daemon gets of its starter's variables: what finds the CLI and the config that `--offline` must stay out
/// of. Each host brings its own for all else, so the first one's keys reach no other.
const PASSED_ON: [&str; 7] =
    ["HOME", "PATH", "SHELL", "RUST_LOG", "CLAUDE_SIDECAR_CLI", "CLAUDE_CODE_EXECUTABLE", "CLAUDE_CONFIG_DIR"];

/// Returns once the daemon listens. It gets this process's own flags.
pub fn start(address: &DaemonFiles, lock: File) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg("--be-daemon").env_clear();
    command.envs(PASSED_ON.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env(FOLDER_VAR, &address.folder).env("TMPDIR", address.new_temp_folder()?);
    if std::env::var_os("RUST_LOG").is_none() {
        command.env("RUST_LOG", "info");
    }
    command.stdin(lock).stdout(Stdio::piped()).stderr(address.open_log()?);
    // SAFETY: `detach` calls only functions that are safe between a fork and an exec.
    let mut go_between = unsafe { command.pre_exec(detach) }.spawn()?;
    let mut report = String::new();
    if let Some(mut pipe) = go_between.stdout.take() {
        pipe.read_to_string(&mut report)?;
    }
    go_between.wait()?;
    match report.as_str() {
        READY => Ok(()),
        "" => Err(io::Error::other(format!("the daemon ended as it started; see {}", address.log().display()))),
        _ => Err(io::Error::other(report)),
    }
}

/// As no child of the relay and in a session of its own, the daemon is missed by a kill of the host's tree or group.
fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    // SAFETY: this process has one thread, and the parent does nothing but exit.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(()),
        // SAFETY: `_exit` runs no handlers and touches no memory.
        _ => unsafe { libc::_exit(0) },
    }
}

/// Call before anything is opened. A pipe or a folder that the starter's host leaked would stay in use for days.
pub fn leave_starter() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: nothing in this process owns a descriptor yet. The listing's own is closed already, which is harmless.
        unsafe { libc::close(descriptor) };
    }
    std::env::set_current_dir("/").ok();
    rustix::process::umask(rustix::fs::Mode::from_bits_truncate(0o077));
}

pub fn report_ready() {
    report(READY);
}

pub fn report_failed_start(problem: &dyn std::error::Error) {
    report(&problem.to_string());
}

/// The starter may be dead by now, which is no reason to stop.
fn report(text: &str) {
    let mut starter = io::stdout();
    starter.write_all(text.as_bytes()).and_then(|()| starter.flush()).ok();
    if let Ok(nowhere) = File::options().write(true).open("/dev/null") {
        rustix::stdio::dup2_stdout(nowhere).ok();
    }
}
