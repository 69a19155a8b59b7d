//! The first entry of an export, and the names of the others.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use crate::store::id::{SessionId, TranscriptId};
use crate::wire::error::{ErrorCode, Refusal};

pub const FORMAT: &str = "claude-sidecar-session";
pub const VERSION: u64 = 2;
pub const MAX_BYTES: u64 = 16 << 30;
pub const MAX_FILES: usize = 20_000;
pub const MAX_MANIFEST_BYTES: u64 = 4 << 20;

// The names in the tar file. The last five are folders.
pub const MANIFEST: &str = "manifest.json";
pub const TRANSCRIPT: &str = "transcript.jsonl";
pub const PLAN: &str = "plan.md";
pub const SESSION_FOLDER: &str = "session";
pub const TASKS: &str = "tasks";
pub const FILE_HISTORY: &str = "file-history";
pub const RECORD: &str = "record";
/// It has a folder for each earlier transcript, with the same names in it as the current one has.
pub const EARLIER: &str = "earlier";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u64,
    pub session_id: SessionId,
    /// Where the session ran, and the path of its folder. They are only ever compared with text, never opened.
    pub cwd: String,
    pub session_folder: String,
    pub plan_name: Option<String>,
    /// Version 1 has neither of these two, and its one transcript has the session's id.
    pub transcript_id: Option<TranscriptId>,
    /// Oldest first.
    #[serde(default)]
    pub earlier: Vec<ManifestPart>,
    /// The CRC-32 of the members above. Damage to the others shows when the files are read.
    pub checksum: String,
    pub files: Vec<ManifestFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ManifestPart {
    pub transcript_id: TranscriptId,
    pub session_folder: String,
    pub plan_name: Option<String>,
    /// A rewind put the next transcript in its place.
    pub is_replaced: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ManifestFile {
    pub name: String,
    pub bytes: u64,
    /// Eight hex digits.
    pub crc32: String,
}

impl Manifest {
    pub fn own_checksum(&self) -> String {
        let plan_name = self.plan_name.as_deref().unwrap_or_default();
        let mut lines = format!("{}\n{}\n{}\n{plan_name}", self.session_id, self.cwd, self.session_folder);
        lines.extend(self.transcript_id.map(|id| format!("\n{id}")));
        for ManifestPart { transcript_id, session_folder, plan_name, is_replaced } in &self.earlier {
            let plan_name = plan_name.as_deref().unwrap_or_default();
            lines += &format!("\n{transcript_id}\n{session_folder}\n{plan_name}\n{is_replaced}");
        }
        format!("{:08x}", crc32fast::hash(lines.as_bytes()))
    }

    /// Every transcript, oldest first, each with the start of its entries' names.
    pub fn parts(&self) -> impl Iterator<Item = (String, ManifestPart)> {
        let current = ManifestPart {
            transcript_id: self.transcript_id.unwrap_or(self.session_id.first_transcript()),
            session_folder: self.session_folder.clone(),
            plan_name: self.plan_name.clone(),
            is_replaced: false,
        };
        let earlier = self.earlier.iter().map(|part| (earlier_prefix(part.transcript_id), part.clone()));
        earlier.chain([(String::new(), current)])
    }

    pub fn total_bytes(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.bytes))
    }

    pub fn check_size(&self) -> Result<(), Refusal> {
        if self.total_bytes() > MAX_BYTES || self.files.len() > MAX_FILES { Err(too_large()) } else { Ok(()) }
    }
}

pub fn earlier_prefix(id: TranscriptId) -> String {
    format!("{EARLIER}/{id}/")
}

/// An entry's name as the start that tells its transcript, and the rest.
pub fn split_name(name: &str) -> (&str, &str) {
    let rest = name.strip_prefix(EARLIER).and_then(|rest| Some(rest.strip_prefix('/')?.split_once('/')?.1));
    name.split_at(rest.map_or(0, |rest| name.len() - rest.len()))
}

pub fn too_large() -> Refusal {
    let message = "the session is too large to move: the limits are 16 GiB, 20,000 files and a manifest of 4 MiB";
    Refusal::new(ErrorCode::LimitReached, message)
}

/// Counts and sums what is read through it.
pub struct Checksummed<R> {
    reader: R,
    hasher: crc32fast::Hasher,
    pub bytes: u64,
}

impl<R> Checksummed<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, hasher: crc32fast::Hasher::new(), bytes: 0 }
    }

    pub fn crc32(&self) -> String {
        format!("{:08x}", self.hasher.clone().finalize())
    }
}

impl<R: Read> Read for Checksummed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.bytes += count as u64;
        Ok(count)
    }
}
