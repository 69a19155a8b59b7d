//! `daemon list` and `daemon stop`.

use std::io;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::address::{DaemonFiles, SOCKET_SUFFIX, private_folder};
use super::handshake::{self, ClientOpening, DaemonStatus};
use crate::transport::write_stdout;

const LOCK_POLL: Duration = Duration::from_millis(10);

pub fn list() -> io::Result<ExitCode> {
    let files = private_folder()?.read_dir()?.flatten();
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(SOCKET_SUFFIX)?.into())).collect();
    names.sort();
    let width = names.iter().map(String::len).fold("NAME".len(), usize::max);
    let mut table = format!("{:width$}  PID      VERSION   HOSTS  SESSIONS  LOG\n", "NAME");
    for name in names {
        let address = DaemonFiles::of(&name)?;
        match handshake::open(&address, &ClientOpening::Status) {
            Ok(Some((DaemonStatus { pid, version, hosts, sessions }, _))) => {
                let log = address.log();
                table +=
                    &format!("{name:width$}  {pid:<7}  {version:8}  {hosts:<5}  {sessions:<8}  {}\n", log.display());
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("{error}"),
        }
    }
    // A reader that has seen enough, such as `head`, is no failure.
    write_stdout(table.as_bytes()).ok();
    Ok(ExitCode::SUCCESS)
}

/// Returns when the daemon is gone. It is no failure if none was running.
pub fn stop(name: &str) -> io::Result<ExitCode> {
    let (address, began) = (DaemonFiles::of(name)?, Instant::now());
    let mut told_pid = None;
    while address.try_lock()?.is_none() {
        if began.elapsed() > handshake::WAIT {
            return Err(handshake::not_answering(&address));
        }
        let opening = if told_pid.is_some() { ClientOpening::Status } else { ClientOpening::Stop };
        // If another answers, the lock is that of a daemon which a host has started since.
        if handshake::open(&address, &opening)?.is_some_and(|(it, _)| *told_pid.get_or_insert(it.pid) != it.pid) {
            break;
        }
        std::thread::sleep(LOCK_POLL);
    }
    if told_pid.is_none() {
        tracing::warn!("no daemon `{name}` was running");
    }
    Ok(ExitCode::SUCCESS)
}
