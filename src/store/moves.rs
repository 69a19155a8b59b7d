//! Sessions whose conversation went on in another transcript, as after `/clear`.
//!
//! ACP can't tell a client of a new id, so a small file for each such session names the transcript that its id means.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fs, io};

use uuid::Uuid;

use super::{Store, disk};

impl Store {
    fn moves_folder(&self) -> PathBuf {
        self.projects.own_dir().join("moved-sessions")
    }

    pub fn note_move(&self, id: Uuid, transcript: Uuid) -> io::Result<()> {
        disk::create_folder(&self.moves_folder())?;
        fs::write(self.moves_folder().join(id.to_string()), transcript.to_string())
    }

    pub fn forget_move(&self, id: Uuid) {
        fs::remove_file(self.moves_folder().join(id.to_string())).ok();
    }

    /// A move to a transcript that was never written, or is deleted, does not count.
    pub fn moved_to(&self, id: Uuid) -> Option<Uuid> {
        let target = fs::read_to_string(self.moves_folder().join(id.to_string())).ok()?.trim().parse().ok()?;
        self.locate(target, None).ok()?.map(|_| target)
    }

    /// By the client's id.
    pub fn moves(&self) -> HashMap<Uuid, Uuid> {
        let entries = fs::read_dir(self.moves_folder()).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter_map(|id| Some((id, self.moved_to(id)?))).collect()
    }
}
