//! Keeps a file's bytes while an editor is asked to write it.
//!
//! To show an edit for review, the edit is taken off the disk and made again by the editor. A note holds it meanwhile,
//! so that the next agent can finish what a kill has cut short.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Claim, LockAttempt, SessionId, SessionLock, Store};
use crate::disk;

const NOTES: &str = "hand-overs";

#[derive(Deserialize, Serialize)]
struct HeldEdit {
    session: Uuid,
    path: PathBuf,
    /// `None` for a new file.
    old: Option<String>,
    new: String,
}

/// While it lives, the file has its old bytes. When it is dropped, the edit is on disk, if need be without the editor.
pub struct HandOver {
    note: HeldEdit,
    note_file: PathBuf,
    _is_alive: SessionLock,
}

impl Store {
    /// Puts the old bytes back, with their time, so that the editor sees no change on disk.
    pub fn hand_over(
        &self,
        session: SessionId,
        path: &Path,
        old: Option<(String, SystemTime)>,
        new: String,
    ) -> io::Result<HandOver> {
        if old.is_none() && path.is_symlink() {
            return Err(ErrorKind::InvalidInput.into());
        }
        let (id, (old, modified)) = (Uuid::new_v4(), old.unzip());
        let LockAttempt::Taken(lock) = self.try_lock(SessionId(id), Claim::Writing)? else {
            return Err(ErrorKind::ResourceBusy.into());
        };
        let note = HeldEdit { session: session.0, path: path.into(), old, new };
        let note_file = self.own_dir.join(NOTES).join(id.to_string());
        disk::replace_file(&note_file, &serde_json::to_string(&note)?)?;
        let hand_over = HandOver { note, note_file, _is_alive: lock };
        match hand_over.note.old.as_ref().zip(modified) {
            Some((old, modified)) => {
                fs::write(path, old)?;
                File::options().write(true).open(path)?.set_modified(modified)?;
            }
            None => fs::remove_file(path)?,
        }
        Ok(hand_over)
    }

    /// Keeps a version of a file in the session's folder, and gives the copy's path.
    pub fn keep_version(&self, session: SessionId, path: &Path, text: &str) -> io::Result<PathBuf> {
        // An export takes the copy along, so its name must be one that every system allows.
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let name = path.file_name().unwrap_or_default().to_string_lossy().replace(|it| !is_plain(it), "_");
        let name = format!(
            "{:08x}-{}",
            crc32fast::hash(text.as_bytes()),
            crate::json::prefix(&name, 100).trim_end_matches('.')
        );
        let copy = self.record_folder(session).path.join("kept-versions").join(name);
        disk::replace_file(&copy, text).map(|()| copy)
    }

    /// Finishes the hand-overs of killed agents. Gives each file that has changed since, with a copy of its edit.
    pub fn finish_hand_overs(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let mut left = Vec::new();
        for entry in disk::entries(&self.own_dir.join(NOTES))? {
            let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
            let LockAttempt::Taken(_lock) = self.try_lock(SessionId(id), Claim::Writing)? else { continue };
            // Another agent may have just finished it, and one that is damaged must not hold up the others.
            let bytes = disk::if_present(fs::read(entry.path()))?.unwrap_or_default();
            let Ok(note) = serde_json::from_slice::<HeldEdit>(&bytes) else { continue };
            if !note.finish().unwrap_or(false) {
                left.push((note.path.clone(), self.keep_version(SessionId(note.session), &note.path, &note.new)?));
            }
            fs::remove_file(entry.path())?;
        }
        Ok(left)
    }
}

impl HeldEdit {
    /// Writes the edit, unless that would replace something else. Gives whether the file has it.
    fn finish(&self) -> io::Result<bool> {
        let now = disk::if_present(fs::read_to_string(&self.path))?;
        let plain = |text: &str| text.replace("\r\n", "\n");
        // A write that was cut leaves an empty file, and an editor may choose other line ends.
        let is_ours =
            now == self.old || now.as_deref().is_some_and(|now| now.is_empty() || plain(now) == plain(&self.new));
        if is_ours && now.as_ref() != Some(&self.new) {
            fs::write(&self.path, &self.new)?;
        }
        Ok(is_ours)
    }
}

impl Drop for HandOver {
    /// Any other text is the edit as the editor has formatted it.
    fn drop(&mut self) {
        if let Err(error) = self.note.finish().and_then(|_| fs::remove_file(&self.note_file)) {
            tracing::warn!("the edit of {} waits in {}: {error}", self.note.path.display(), self.note_file.display());
        }
    }
}
