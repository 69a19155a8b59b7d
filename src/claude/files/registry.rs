//! The format of the CLI's registry of running sessions, `<config dir>/sessions/<pid>.json`.
//!
//! The key files beside the records hold secrets, and are never opened.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::json::Fields;
use crate::wire::peers::PeerStatus;

/// What a running session declares about itself.
#[derive(Clone, Debug)]
pub struct RegistryRecord {
    pub identity: ProcessIdentity,
    pub session_id: Uuid,
    pub name: String,
    pub cwd: String,
    pub version: Option<String>,
    pub status: PeerStatus,
    /// A program drives it over stream-json, and not a person at a terminal.
    pub is_embedded: bool,
    pub protocol: Option<u64>,
    pub socket: Option<PathBuf>,
}

/// A process as its record describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ProcessIdentity {
    pub pid: u32,
    /// Its start time, in the platform's own form.
    pub started: Option<String>,
    /// When it wrote its record, in milliseconds since 1970.
    pub registered_at_ms: Option<u64>,
    /// The machine and namespace in which `pid` has a meaning.
    pub domain: Option<String>,
}

pub fn dir(config_dir: &Path) -> PathBuf {
    config_dir.join("sessions")
}

pub fn file(dir: &Path, pid: u32) -> PathBuf {
    dir.join(format!("{pid}.json"))
}

pub fn pid_in(file_name: &str) -> Option<u32> {
    let digits = file_name.strip_suffix(".json")?;
    digits.parse().ok().filter(|pid: &u32| pid.to_string() == digits)
}

impl RegistryRecord {
    /// A member of an unexpected type counts as absent.
    pub fn read(fields: &Fields) -> Option<Self> {
        let text = |name: &str| fields.get::<String>(name).filter(|text| !text.is_empty());
        Some(Self {
            identity: ProcessIdentity {
                pid: fields.get("pid")?,
                started: text(if cfg!(windows) { "procStartFt" } else { "procStart" }),
                registered_at_ms: fields.get("startedAt"),
                domain: text("pidDomain"),
            },
            session_id: fields.get("sessionId")?,
            name: fields.string("name"),
            cwd: fields.string("cwd"),
            version: text("version"),
            status: match fields.text("status").as_deref() {
                Some("idle") => PeerStatus::Idle,
                Some("busy") => PeerStatus::Busy,
                Some("waiting") => PeerStatus::Waiting,
                Some("shell") => PeerStatus::Shell,
                _ => PeerStatus::Unknown,
            },
            is_embedded: fields.string("entrypoint").starts_with("sdk"),
            protocol: fields.get("peerProtocol"),
            socket: text("messagingSocketPath").map(PathBuf::from),
        })
    }
}

/// Whether a `pidDomain` is another machine's or container's. It is `linux:<machine id>:<pid namespace>`, `darwin` or
/// `win32:<host name>`. `own` has the parts of this process's, and one that either side can't tell is not compared.
pub fn is_foreign_domain(domain: &str, system: &str, own: &[Option<&str>]) -> bool {
    let mut parts = domain.splitn(own.len().max(1) + 1, ':');
    // Some builds for macOS write a bare `linux`.
    let is_same_system = parts.next() == Some(system) || domain == "linux" && system == "darwin";
    // Windows keeps only the first 15 letters of a host's name in COMPUTERNAME.
    let short = |name: &str| name.split('.').next().unwrap_or_default().chars().take(15).collect::<String>();
    let differs = |theirs: &str, own: &str| match system {
        "win32" => short(theirs).to_lowercase() != short(own).to_lowercase(),
        _ => theirs != own,
    };
    !is_same_system || parts.zip(own).any(|(theirs, own)| own.is_some_and(|own| differs(theirs, own)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_compared_on_each_system() {
        let domains = ["linux:m:pid:[1]", "linux:m:pid:[2]", "linux", "darwin", "win32:desk.lan", "win32:other"];
        let foreign = |system, own: &[Option<&str>]| domains.map(|domain| is_foreign_domain(domain, system, own));
        assert_eq!(foreign("linux", &[Some("m"), Some("pid:[1]")]), [false, true, false, true, true, true]);
        assert_eq!(foreign("darwin", &[]), [true, true, false, false, true, true]);
        assert_eq!(foreign("win32", &[Some("DESK")]), [true, true, true, true, false, true]);
    }

    #[test]
    fn only_canonical_file_names_are_records() {
        let names = ["12.json", "012.json", "+12.json", "12.ab.key", "12.json.tmp", "99999999999.json"];
        assert_eq!(names.map(pid_in), [Some(12), None, None, None, None, None]);
    }
}
