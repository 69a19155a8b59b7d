//! A session as one tar file, to move it to another machine. `docs/moving-sessions.md` has the format.

pub mod export;
#[cfg(any(test, fuzzing))]
#[path = "../../../tests/fuzz/records.rs"]
pub mod fuzz;
pub mod import;
mod install;
pub mod journal;
mod lost_turns;

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::wire::error::{ErrorCode, Refusal};

const FORMAT: &str = "claude-sidecar-session";
const VERSION: u64 = 1;
const MAX_BYTES: u64 = 16 << 30;
const MAX_FILES: usize = 20_000;
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

// The names in the tar file. The last three are folders.
const MANIFEST: &str = "manifest.json";
const TRANSCRIPT: &str = "transcript.jsonl";
const PLAN: &str = "plan.md";
const SESSION_FOLDER: &str = "session";
const TASKS: &str = "tasks";
const FILE_HISTORY: &str = "file-history";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    version: u64,
    session_id: Uuid,
    /// Where the session ran, and the path of its folder. They are only ever compared with text, never opened.
    cwd: String,
    session_folder: String,
    plan_name: Option<String>,
    /// The CRC-32 of the four members above. Damage to the others shows when the files are read.
    checksum: String,
    files: Vec<ManifestFile>,
}

#[derive(Serialize, Deserialize)]
struct ManifestFile {
    name: String,
    bytes: u64,
    /// Eight hex digits.
    crc32: String,
}

impl Manifest {
    fn own_checksum(&self) -> String {
        let plan_name = self.plan_name.as_deref().unwrap_or_default();
        let lines = format!("{}\n{}\n{}\n{plan_name}", self.session_id, self.cwd, self.session_folder);
        format!("{:08x}", crc32fast::hash(lines.as_bytes()))
    }

    fn total_bytes(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.bytes))
    }

    fn check_size(&self) -> Result<(), Refusal> {
        if self.total_bytes() > MAX_BYTES || self.files.len() > MAX_FILES { Err(too_large()) } else { Ok(()) }
    }
}

fn too_large() -> Refusal {
    let message = "the session is too large to move: the limits are 16 GiB, 20,000 files and a manifest of 4 MiB";
    Refusal::new(ErrorCode::LimitReached, message)
}

/// Counts and sums what is read through it.
struct Checksummed<R> {
    reader: R,
    hasher: crc32fast::Hasher,
    bytes: u64,
}

impl<R> Checksummed<R> {
    fn new(reader: R) -> Self {
        Self { reader, hasher: crc32fast::Hasher::new(), bytes: 0 }
    }

    fn crc32(&self) -> String {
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
