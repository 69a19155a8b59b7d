//! Turns the notes that release 0.1.0 kept in two folders into session records.

use std::path::Path;
use std::{fs, io};

use super::entry::RecordEntry;
use super::folder::{Note, RecordFolder};
use crate::disk::{self, if_present};
use crate::store::id::{SessionId, TranscriptId};

/// An entry that is written twice counts once, so two sidecars may do this at the same time.
pub fn migrate(own_dir: &Path, is_stored: impl Fn(TranscriptId) -> bool) -> io::Result<()> {
    migrate_folder(own_dir, "moved", |note| serde_json::from_slice(note).ok().map(RecordEntry::Moved))?;
    migrate_folder(own_dir, "moved-sessions", |note| {
        let id = TranscriptId(uuid::Uuid::try_parse_ascii(note.trim_ascii()).ok()?);
        is_stored(id).then_some(RecordEntry::Transcript { id, replaces: false })
    })
}

fn migrate_folder(own_dir: &Path, name: &str, read: impl Fn(&[u8]) -> Option<RecordEntry>) -> io::Result<()> {
    let folder = own_dir.join(name);
    if !folder.is_dir() {
        return Ok(());
    }
    for note in disk::entries(&folder)? {
        let Ok(id) = note.file_name().to_string_lossy().parse().map(SessionId) else { continue };
        if let Some(entry) = if_present(fs::read(note.path()))?.as_deref().and_then(&read) {
            RecordFolder::new(own_dir.into(), id).write(Path::new(""), vec![Note::Entry(entry)])?;
        }
        disk::remove(&note.path())?;
    }
    // It stays if an older sidecar has just put a note there.
    _ = fs::remove_dir(folder);
    Ok(())
}
