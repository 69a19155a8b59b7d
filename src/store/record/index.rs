//! The sessions that a look at the transcripts alone would get wrong. Each mark is an empty file, so one listing of a
//! folder gives them all, and no other record has to be read to resolve an id or to list a project.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::store::id::{SessionId, TranscriptId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexMark {
    /// The session has this transcript beside its first.
    Transcript(TranscriptId),
    /// It has a prompt, and the CLI may not have stored one yet.
    New,
    /// Its record names another directory than its transcript.
    Moved,
}

#[derive(Default)]
pub struct Index {
    pub owners: HashMap<TranscriptId, SessionId>,
    pub new: HashSet<SessionId>,
    pub moved: HashSet<SessionId>,
}

impl Index {
    pub fn read(own_dir: &Path) -> io::Result<Self> {
        let mut index = Self::default();
        for entry in disk::entries(&folder(own_dir))? {
            let name = entry.file_name();
            let parts = name.to_str().and_then(|name| name.split_once('.'));
            let Some((Ok(id), mark)) = parts.map(|(id, mark)| (id.parse().map(SessionId), mark)) else { continue };
            match mark {
                "new" => _ = index.new.insert(id),
                "moved" => _ = index.moved.insert(id),
                _ => index.owners.extend(mark.parse().ok().map(|transcript| (TranscriptId(transcript), id))),
            }
        }
        Ok(index)
    }

    pub fn transcripts_of(&self, id: SessionId) -> impl Iterator<Item = TranscriptId> {
        self.owners.iter().filter(move |(_, owner)| **owner == id).map(|(transcript, _)| *transcript)
    }
}

fn folder(own_dir: &Path) -> PathBuf {
    own_dir.join("index")
}

pub fn path(own_dir: &Path, id: SessionId, mark: IndexMark) -> PathBuf {
    folder(own_dir).join(match mark {
        IndexMark::Transcript(transcript) => format!("{id}.{transcript}"),
        IndexMark::New => format!("{id}.new"),
        IndexMark::Moved => format!("{id}.moved"),
    })
}

pub fn set(own_dir: &Path, id: SessionId, mark: IndexMark) -> io::Result<()> {
    disk::create_folder(&folder(own_dir))?;
    File::options().create(true).append(true).open(path(own_dir, id, mark)).map(drop)
}
