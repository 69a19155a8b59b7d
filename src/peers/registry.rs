//! Reads the CLI's registry, and leaves out the sessions whose process is gone. All of it blocks.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use uuid::Uuid;

use super::liveness::{self, Liveness};
use crate::claude::files::config::config_dir;
use crate::claude::files::registry::{ProcessIdentity, RegistryRecord, dir, file, pid_in};
use crate::json::{self, Fields};
use crate::process::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};

const MAX_RECORD_BYTES: u64 = 1 << 20;
/// The CLI rewrites a record in place, so a reader can catch it half-written.
const REREAD_AFTER: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(25)];
/// On a busy machine it can stay so for longer. Only a record that changed this recently is waited for further.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// A live CLI that runs this session.
pub fn holder(env: &Environment, session_id: Uuid) -> Result<Option<RegistryRecord>, Refusal> {
    Ok(live(&dir(&config_dir(env)))?.into_iter().find(|record| record.session_id == session_id))
}

/// The live sessions, by pid. Records of dead ones are the CLI's to remove.
pub fn live(dir: &Path) -> Result<Vec<RegistryRecord>, Refusal> {
    let read_all = || -> io::Result<Vec<_>> {
        let mut pids = Vec::new();
        for entry in if_ours(fs::read_dir(dir))?.into_iter().flatten() {
            pids.extend(entry?.file_name().to_str().and_then(pid_in));
        }
        pids.sort_unstable();
        pids.into_iter().filter_map(|pid| read(dir, pid).transpose()).collect()
    };
    read_all()
        .map_err(|error: io::Error| Refusal::new(ErrorCode::Internal, format!("can't read {}: {error}", dir.display())))
}

/// The record of `pid`, if it is whole and its writer still runs.
pub fn read(dir: &Path, pid: u32) -> io::Result<Option<RegistryRecord>> {
    let (path, mut pauses) = (file(dir, pid), REREAD_AFTER.into_iter());
    while fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= MAX_RECORD_BYTES)
        && let Some(mut bytes) = if_ours(fs::read(&path))?
    {
        json::repair_surrogates(&mut bytes);
        if let Ok(fields) = Fields::parse(&crate::text::lossy(&bytes)) {
            let is_live = |process: &ProcessIdentity| process.pid == pid && liveness::check(process) != Liveness::Dead;
            return Ok(RegistryRecord::read(&fields).filter(|record| is_live(&record.identity)));
        }
        let age = fs::metadata(&path).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        match pauses.next().or(age.filter(|age| *age < FRESH_FOR).map(|_| REREAD_AFTER[1])) {
            Some(pause) if liveness::check(&ProcessIdentity { pid, ..Default::default() }) != Liveness::Dead => {
                std::thread::sleep(pause)
            }
            _ => break,
        }
    }
    Ok(None)
}

/// What is gone or another user's holds no session of ours. Any other failure would make a list short.
fn if_ours<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match outcome {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_that_was_just_emptied_is_waited_for() {
        let (dir, pid) = (tempfile::tempdir().unwrap(), std::process::id());
        let path = file(dir.path(), pid);
        fs::write(&path, "").unwrap();
        assert!(read(dir.path(), pid).unwrap().is_none());
        assert!(path.metadata().unwrap().modified().unwrap().elapsed().unwrap() >= FRESH_FOR);
    }

    #[test]
    fn a_session_is_held_only_by_a_whole_record_of_a_live_process() {
        let config = tempfile::tempdir().unwrap();
        let mut env = Environment::default();
        env.set(crate::claude::files::config::CONFIG_DIR_VAR, config.path());
        let (pid, id) = (std::process::id(), Uuid::new_v4());
        assert!(holder(&env, id).unwrap().is_none());
        fs::create_dir(dir(config.path())).unwrap();
        let held = |record: &str| {
            let path = file(&dir(config.path()), pid);
            fs::write(&path, record).unwrap();
            fs::File::options().write(true).open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            holder(&env, id).unwrap().is_some_and(|record| record.identity.pid == pid)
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
