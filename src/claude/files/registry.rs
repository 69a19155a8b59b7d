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

/// Whether a Linux `pidDomain`, which is `linux:<machine id>:<pid namespace>`, is another machine's or container's.
/// A part that this machine can't tell is not compared.
#[cfg(target_os = "linux")]
pub fn is_foreign_domain(domain: &str, own_machine: Option<&str>, own_namespace: Option<&str>) -> bool {
    let Some((machine, namespace)) = domain.strip_prefix("linux:").and_then(|rest| rest.split_once(':')) else {
        return domain != "linux";
    };
    own_machine.is_some_and(|own| own != machine) || own_namespace.is_some_and(|own| own != namespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_canonical_file_names_are_records() {
        let names = ["12.json", "012.json", "+12.json", "12.ab.key", "12.json.tmp", "99999999999.json"];
        assert_eq!(names.map(pid_in), [Some(12), None, None, None, None, None]);
    }
}
