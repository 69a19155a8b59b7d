//! Watching a peer's transcript for a message: the only sign that its CLI took it in. All of it blocks.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;
use uuid::Uuid;

use super::directory::Located;
use crate::json;
use crate::process::environment::Environment;
use crate::transcripts::Store;

/// More than a record of the longest message takes. A longer line is passed over in pieces.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// How far a transcript has been read.
#[derive(Clone, Default)]
pub struct Bookmark {
    /// None until the peer's first prompt makes the file.
    path: Option<PathBuf>,
    offset: u64,
}

impl Bookmark {
    pub fn at_end(env: &Environment, peer: &Located) -> Self {
        let path = locate(env, peer);
        let offset = path.as_ref().and_then(|path| fs::metadata(path).ok()).map_or(0, |file| file.len());
        Self { path, offset }
    }

    /// Reads on, and says whether the message has come.
    pub fn finds(&mut self, env: &Environment, peer: &Located, msg_id: Uuid) -> bool {
        // The file moves when its session changes directory.
        if !self.path.as_deref().is_some_and(Path::exists) {
            *self = Self { path: locate(env, peer), offset: 0 };
        }
        self.path.as_ref().is_some_and(|path| scan(path, &mut self.offset, &msg_id.to_string()).unwrap_or(false))
    }
}

fn locate(env: &Environment, peer: &Located) -> Option<PathBuf> {
    let (id, cwd) = (peer.record.session_id, Path::new(&peer.record.cwd));
    peer.registry.profiles.iter().find_map(|profile| Store::new(&profile.environment(env)).locate(id, Some(cwd)))
}

fn scan(path: &Path, offset: &mut u64, msg_id: &str) -> io::Result<bool> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() < *offset {
        *offset = 0;
    }
    file.seek(SeekFrom::Start(*offset))?;
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    loop {
        line.clear();
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if length < MAX_LINE_BYTES && !line.ends_with(b"\n") {
            return Ok(false);
        }
        if is_arrival(&mut line, msg_id) {
            return Ok(true);
        }
        *offset += length;
    }
}

/// A message is a `user` record if it starts a turn, and an attachment if it joins one.
fn is_arrival(line: &mut [u8], msg_id: &str) -> bool {
    if memchr::memmem::find(line, msg_id.as_bytes()).is_none() {
        return false;
    }
    json::repair_surrogates(line);
    let record: Value = serde_json::from_slice(line).unwrap_or_default();
    match record["type"].as_str() {
        Some("user") => record["origin"]["msg_id"] == msg_id,
        Some("attachment") => record["attachment"]["origin"]["msg_id"] == msg_id,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_a_whole_record_with_the_id_as_its_origin_counts() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut offset = 0;
        let mut append = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            scan(file.path(), &mut offset, "m-1").unwrap()
        };
        assert!(!append("{\"type\":\"user\",\"message\":{\"content\":\"is m-1 there?\"}}\n{\"torn m-1\n"));
        assert!(!append("{\"type\":\"api-request-blob\",\"origin\":{\"msg_id\":\"m-1\"}}\n"));
        assert!(!append("{\"type\":\"attachment\",\"attachment\":{\"origin\":{\"msg_id\":\"m-1\""));
        assert!(append("}}}\n"));
    }
}
