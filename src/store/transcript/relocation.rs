//! Points a moved session's saved files at its new directory, so that a rewind writes there and nowhere else.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{self, Fields};
use crate::store::paths::is_one_part;

/// The session's directory before and after a move.
pub struct Relocation {
    /// As the other system writes paths.
    pub old_cwd: String,
    pub new_cwd: PathBuf,
}

impl Relocation {
    /// The members to change in a record of saved files. `None` for a record that has no meaning in the new place.
    pub fn checkpoint(&self, record: &Fields) -> Option<Vec<(&'static str, Box<RawValue>)>> {
        match &*record.text("type")? {
            "file-history-delta" => {
                let (path, backup) = self.backup(&record.text("trackingPath")?, record.raw("backup")?)?;
                Some(vec![("trackingPath", json::raw(&path)), ("backup", backup)])
            }
            "file-history-snapshot" => {
                let mut snapshot = record.object("snapshot");
                let saved = snapshot.object("trackedFileBackups");
                let kept: BTreeMap<_, _> =
                    saved.iter().filter_map(|(path, backup)| self.backup(path, backup)).collect();
                let kept = json::raw(&kept);
                snapshot.set("trackedFileBackups", &kept);
                Some(vec![("snapshot", json::raw(&snapshot))])
            }
            _ => None,
        }
    }

    /// One saved file, by its path in the new directory. `None` if it lay outside the old one.
    fn backup(&self, path: &str, backup: &RawValue) -> Option<(String, Box<RawValue>)> {
        let separators = ['/', '\\'];
        let inside =
            path.strip_prefix(self.old_cwd.trim_end_matches(separators)).and_then(|rest| rest.strip_prefix(separators));
        let is_from_windows = !self.old_cwd.starts_with('/');
        let is_separator = |letter| letter == '/' || letter == '\\' && is_from_windows;
        let parts: Vec<_> = inside.unwrap_or(path).split(is_separator).collect();
        let is_drive = is_from_windows && parts[0].contains(':');
        if is_drive || !parts.iter().all(|part| is_one_part(part)) {
            return None;
        }
        let relative: PathBuf = parts.iter().collect();
        let mut backup: serde_json::Map<_, _> = serde_json::from_str(backup.get()).ok()?;
        match backup.get("backupFileName")? {
            Value::Null => {}
            name => _ = name.as_str().filter(|name| is_one_part(name))?,
        }
        // The CLI restores a file only if its folder's real path is this one, so a link in the new place leads nowhere.
        backup.insert("realParentDir".into(), self.new_cwd.join(&relative).parent()?.to_str()?.into());
        Some((relative.to_str()?.into(), json::raw(&backup)))
    }
}
