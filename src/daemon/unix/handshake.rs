//! What passes on the socket besides frames. Releases differ on the two ends, so members are only ever added.
//!
//! The client sends one `ClientOpening` line and the daemon one `DaemonStatus` line. For a host, frames follow in both directions,
//! and the daemon's last bytes are `FAREWELL_MARK` and a `DaemonFarewell`. Without those, the daemon has died.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::address::DaemonFiles;
use crate::daemon::DaemonFlags;
use crate::process::environment::{Environment, HostEnvironment};

/// No frame holds this byte, since JSON escapes it.
pub const FAREWELL_MARK: u8 = 0;
/// How long each end waits for the other's first line.
pub const WAIT: Duration = Duration::from_secs(20);
/// A relative path must fail for a host whose folder is gone, and not start at the daemon's own.
const REMOVED_FOLDER: &str = "/(the host's working directory, which was removed)";
const USUAL_UMASK: u32 = 0o022;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ClientOpening {
    Host(HostOpening),
    Status,
    Stop,
}

#[derive(Deserialize, Serialize)]
pub struct HostOpening {
    pub flags: DaemonFlags,
    pub keep_going: bool,
    pub env: Vec<(OsString, OsString)>,
    /// The host's working folder, unless that has been removed.
    pub folder: Option<OsString>,
    /// Absent from the relay of release 0.1.0.
    pub umask: Option<u32>,
}

impl HostOpening {
    /// What the host would have passed on to a sidecar of its own.
    pub fn environment(&self) -> HostEnvironment {
        let mut vars = Environment::default();
        for (name, value) in &self.env {
            vars.set(name, value);
        }
        vars.umask = Some(self.umask.unwrap_or(USUAL_UMASK));
        HostEnvironment { vars, folder: self.folder.as_ref().map_or(REMOVED_FOLDER.into(), Into::into) }
    }
}

#[derive(Deserialize, Serialize)]
pub struct DaemonStatus {
    pub pid: u32,
    pub version: String,
    pub hosts: usize,
    pub sessions: usize,
}

/// How the relay is to end.
#[derive(Deserialize, Serialize)]
pub struct DaemonFarewell {
    pub exit_code: u8,
    /// For the relay's stderr.
    pub message: Option<String>,
}

pub fn encode(line: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(line).unwrap_or_default();
    bytes.push(b'\n');
    bytes
}

pub fn read_opening(line: &[u8]) -> io::Result<ClientOpening> {
    // The parser's own message could quote the environment.
    serde_json::from_slice(line).map_err(|_| ErrorKind::InvalidData.into())
}

/// Gives `None` if no daemon listens, or if it exited before it answered.
pub fn open(
    address: &DaemonFiles,
    opening: &ClientOpening,
) -> io::Result<Option<(DaemonStatus, BufReader<UnixStream>)>> {
    let Some(stream) = address.connect()? else { return Ok(None) };
    let set_wait = |stream: &UnixStream, wait| stream.set_read_timeout(wait).and(stream.set_write_timeout(wait));
    // macOS refuses this once the other end has closed, which the next read shows anyway.
    set_wait(&stream, Some(WAIT)).ok();
    let (mut daemon, mut line) = (BufReader::new(stream), String::new());
    match daemon.get_mut().write_all(&encode(opening)).and_then(|()| daemon.read_line(&mut line)) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(not_answering(address)),
        Ok(0) | Err(_) => Ok(None),
        Ok(_) => {
            set_wait(daemon.get_ref(), None).ok();
            Ok(Some((serde_json::from_str(&line)?, daemon)))
        }
    }
}

pub fn not_answering(address: &DaemonFiles) -> io::Error {
    let (name, log) = (&address.name, address.log());
    io::Error::other(format!("the daemon `{name}` runs and does not answer; {} has its pid and its log", log.display()))
}
