//! The CLI's registry of running sessions, `<config dir>/sessions/<pid>.json`. Reading it blocks.
//!
//! The key files beside the records hold secrets, and are never opened.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use super::liveness::{self, Identity, Liveness};
use crate::claude::locate::config_dir;
use crate::json;
use crate::process::environment::Environment;
use crate::wire::peers::PeerStatus;

const MAX_RECORD_BYTES: u64 = 1 << 20;
/// The CLI rewrites a record in place, so a reader can catch it half-written.
const REREAD_AFTER: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(25)];

/// What a live session declares about itself.
#[derive(Clone, Debug)]
pub struct Record {
    pub identity: Identity,
    /// False if only the pid could be checked.
    pub verified: bool,
    pub session_id: Uuid,
    pub name: String,
    pub cwd: String,
    pub version: Option<String>,
    pub status: PeerStatus,
    pub protocol: Option<u64>,
    pub socket: Option<PathBuf>,
}

pub fn dir(config_dir: &Path) -> PathBuf {
    config_dir.join("sessions")
}

/// The pids of the live CLIs that hold this session.
pub fn holders(env: &Environment, session_id: Uuid) -> Vec<u32> {
    let records = live(&dir(&config_dir(env)));
    records.iter().filter(|record| record.session_id == session_id).map(|record| record.identity.pid).collect()
}

/// The live sessions, by pid. Records of dead ones are the CLI's to remove.
pub fn live(dir: &Path) -> Vec<Record> {
    let files = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut pids: Vec<u32> = files.filter_map(|file| pid_in(file.file_name().to_str()?)).collect();
    pids.sort_unstable();
    pids.into_iter().filter_map(|pid| read(dir, pid)).collect()
}

/// The record of `pid`, if it is whole and its writer still runs.
pub fn read(dir: &Path, pid: u32) -> Option<Record> {
    let path = file(dir, pid);
    let mut pauses = REREAD_AFTER.into_iter();
    let fields = loop {
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_RECORD_BYTES)?;
        let mut bytes = fs::read(&path).ok()?;
        json::repair_surrogates(&mut bytes);
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(fields) => break fields,
            Err(_) if liveness::check(&Identity::bare(pid)) == Liveness::Dead => return None,
            Err(_) => std::thread::sleep(pauses.next()?),
        }
    };
    interpret(pid, &fields)
}

pub fn file(dir: &Path, pid: u32) -> PathBuf {
    dir.join(format!("{pid}.json"))
}

fn pid_in(file_name: &str) -> Option<u32> {
    let digits = file_name.strip_suffix(".json")?;
    digits.parse().ok().filter(|pid: &u32| pid.to_string() == digits)
}

/// A member of an unexpected type counts as absent.
fn interpret(pid: u32, fields: &Value) -> Option<Record> {
    let text = |name: &str| fields[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let started = text(if cfg!(windows) { "procStartFt" } else { "procStart" });
    let identity = Identity { pid, started, domain: text("pidDomain") };
    let liveness = liveness::check(&identity);
    if fields["pid"] != pid || liveness == Liveness::Dead {
        return None;
    }
    Some(Record {
        identity,
        verified: liveness == Liveness::Verified,
        session_id: text("sessionId")?.parse().ok()?,
        name: text("name").unwrap_or_default(),
        cwd: text("cwd").unwrap_or_default(),
        version: text("version"),
        status: match fields["status"].as_str() {
            Some("idle") => PeerStatus::Idle,
            Some("busy") => PeerStatus::Busy,
            Some("waiting") => PeerStatus::Waiting,
            Some("shell") => PeerStatus::Shell,
            _ => PeerStatus::Unknown,
        },
        protocol: fields["peerProtocol"].as_u64(),
        socket: text("messagingSocketPath").map(PathBuf::from),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_canonical_file_names_are_records() {
        let names = ["12.json", "012.json", "+12.json", "12.ab.key", "12.json.tmp", "99999999999.json"];
        assert_eq!(names.map(pid_in), [Some(12), None, None, None, None, None]);
    }

    #[test]
    fn a_session_is_held_only_by_a_whole_record_of_a_live_process() {
        let config = tempfile::tempdir().unwrap();
        let mut env = Environment::default();
        env.set(crate::claude::locate::CONFIG_DIR_VAR, config.path());
        let (pid, id) = (std::process::id(), Uuid::new_v4());
        assert_eq!(holders(&env, id), [0; 0]);
        fs::create_dir(dir(config.path())).unwrap();
        let held = |record: &str| {
            fs::write(file(&dir(config.path()), pid), record).unwrap();
            holders(&env, id) == [pid]
        };
        let record = json!({ "pid": pid, "sessionId": id, "status": 7, "name": null }).to_string();
        assert!(held(&record));
        assert!(!held(&record[..20]));
        assert!(!held("[]"));
        assert!(!held(&json!({ "pid": pid + 1, "sessionId": id }).to_string()));
        assert!(!held(&json!({ "pid": pid, "sessionId": Uuid::new_v4() }).to_string()));
        if cfg!(target_os = "linux") {
            assert!(!held(&json!({ "pid": pid, "sessionId": id, "procStart": "1" }).to_string()));
            assert!(!held(&json!({ "pid": pid, "sessionId": id, "pidDomain": "linux:other:pid:[1]" }).to_string()));
        }
    }
}
