//! A stored session's title, tag and archived mark, and its removal.

use serde_json::{Value, json};

use super::error::AtPath;
use super::files;
use super::list::archived;
use super::record::Depth;
use super::session::SessionStore;
use super::transcript::branch::TranscriptView;
use crate::claude::files::temp_dir;
use crate::disk;
use crate::wire::error::Refusal;

impl SessionStore {
    pub fn rename(&self, title: &str) -> Result<(), Refusal> {
        self.append_label(json!({ "type": "custom-title", "customTitle": title }))
    }

    /// An empty tag clears it.
    pub fn tag(&self, tag: &str) -> Result<(), Refusal> {
        self.append_label(json!({ "type": "tag", "tag": tag }))
    }

    fn append_label(&self, mut label: Value) -> Result<(), Refusal> {
        let TranscriptView { id, path, .. } = self.newest_transcript()?;
        label["sessionId"] = json!(id);
        disk::append_line(&path, &label.to_string()).at(&path)
    }

    pub fn set_archived(&self, is_archived: bool) -> Result<(), Refusal> {
        let projects = &self.store.projects;
        let copies = projects.copies(self.newest_transcript()?.id).at(&projects.root)?;
        copies.iter().try_for_each(|path| archived::write(path, is_archived).at(path))
    }

    fn newest_transcript(&self) -> Result<TranscriptView, Refusal> {
        self.transcripts()?.into_iter().next().ok_or_else(|| self.unknown())
    }

    /// Call it with the session locked. The record goes last, so that a delete that fails can be sent again.
    pub fn delete(&self) -> Result<(), Refusal> {
        let (projects, mut was_stored) = (&self.store.projects, self.record.exists);
        let recorded = self.folder().read(Depth::Whole).memory.temp_bases;
        let temp_roots = recorded.iter().map(|base| temp_dir::root_in(base));
        let temp_roots: Vec<_> = temp_roots.chain([self.store.temp_root.clone()]).collect();
        for part in &self.record.parts {
            let copies = projects.copies(part.id).at(&projects.root)?;
            was_stored |= !copies.is_empty();
            if was_stored {
                files::delete(projects, &temp_roots, part.id, &copies).at(&projects.root)?;
            }
        }
        if was_stored { self.folder().remove().at(&self.folder().path) } else { Err(self.unknown()) }
    }
}
