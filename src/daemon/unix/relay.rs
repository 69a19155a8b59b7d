//! The process that a host spawns with `--daemon`. It copies bytes and knows no frame, so it suits any release's daemon.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::address::DaemonFiles;
use super::handshake::{self, ClientOpening, DaemonFarewell, FAREWELL_MARK, HostOpening};
use super::start::start;
use crate::daemon::DaemonFlags;
use crate::frontend::exit_codes;
use crate::frontend::stdio::FLUSH_DEADLINE;
use crate::transport::lines::READ_BYTES;
use crate::transport::{read_stdin, write_stdout};

const RETRY_PAUSE: Duration = Duration::from_millis(5);

pub fn relay(name: &str, flags: DaemonFlags, keep_going: bool) -> io::Result<ExitCode> {
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        signal_hook::flag::register_conditional_shutdown(signal, 0, Arc::new(true.into()))?;
    }
    let address = DaemonFiles::of(name)?;
    let host = HostOpening {
        flags,
        keep_going,
        env: std::env::vars_os().collect(),
        folder: std::env::current_dir().ok().map(Into::into),
        umask: Some(own_umask()),
    };
    let daemon = connect_or_start(&address, &ClientOpening::Host(host))?;
    let to_daemon = daemon.get_ref().try_clone()?;
    std::thread::Builder::new().name("stdin".into()).spawn(move || copy_input(to_daemon))?;
    let farewell = copy_output(daemon, write_stdout).unwrap_or_else(|| DaemonFarewell {
        exit_code: exit_codes::DAEMON_LOST,
        message: Some(format!("the daemon `{name}` died; its log is {}", address.log().display())),
    });
    if let Some(message) = farewell.message {
        tracing::error!("{message}");
    }
    Ok(farewell.exit_code.into())
}

/// A umask can be read only by setting it, so call this before any thread starts.
fn own_umask() -> u32 {
    let mask = rustix::process::umask(rustix::fs::Mode::empty());
    rustix::process::umask(mask);
    mask.bits() as _
}

fn connect_or_start(address: &DaemonFiles, opening: &ClientOpening) -> io::Result<BufReader<UnixStream>> {
    let began = Instant::now();
    while began.elapsed() < handshake::WAIT {
        if let Some((_, daemon)) = handshake::open(address, opening)? {
            return Ok(daemon);
        }
        match address.try_lock()? {
            Some(lock) => start(address, lock)?,
            // Another daemon of this name is starting or exiting.
            None => std::thread::sleep(RETRY_PAUSE),
        }
    }
    Err(handshake::not_answering(address))
}

fn copy_input(mut daemon: UnixStream) {
    read_stdin(|bytes| {
        // If the daemon has ended the connection, the other thread learns why. The host must not block meanwhile.
        daemon.write_all(bytes).ok();
        true
    });
    daemon.shutdown(Shutdown::Write).ok();
    // Like a plain sidecar, the relay is gone within 5 s of the end of stdin, even if nobody reads its output.
    std::thread::sleep(FLUSH_DEADLINE);
    std::process::exit(0);
}

/// Gives `None` if the daemon ended with no farewell.
pub(super) fn copy_output(
    mut daemon: impl Read,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> Option<DaemonFarewell> {
    let mut chunk = vec![0; READ_BYTES];
    loop {
        let bytes = match daemon.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return None,
            Ok(count) => &chunk[..count],
        };
        let mark = memchr::memchr(FAREWELL_MARK, bytes);
        if write(&bytes[..mark.unwrap_or(bytes.len())]).is_err() {
            return Some(DaemonFarewell { exit_code: 0, message: None });
        }
        if let Some(mark) = mark {
            let mut rest = serde_json::Deserializer::from_reader(bytes[mark + 1..].chain(daemon));
            return serde::Deserialize::deserialize(&mut rest).ok();
        }
    }
}
