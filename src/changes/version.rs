//! One state of one file.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use gix_hash::ObjectId;
use serde::{Deserialize, Serialize};

use super::gap::Gap;
use super::stamp::{FILE, FOLDER, KIND, LINK, is_absence, stamp_of};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// The name that git would give the bytes, so that a file which git has needs no copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash(pub ObjectId);

impl Hash {
    /// It fails for bytes that were made to collide with others.
    pub fn of(bytes: &[u8]) -> Result<Self, Gap> {
        let hash = gix_object::compute_hash(gix_hash::Kind::Sha1, gix_object::Kind::Blob, bytes);
        hash.map(Self).map_err(|_| Gap::Unreadable)
    }
}

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        ObjectId::from_hex(hex.as_bytes()).map(Self).map_err(|_| "expected a hash")
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.0.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct FileVersion {
    pub hash: Hash,
    pub mode: u32,
}

impl FileVersion {
    /// A folder is nothing but its permissions, and on Windows it has none.
    pub fn folder(mode: u32) -> Self {
        Self { hash: Hash(gix_hash::Kind::Sha1.null()), mode: FOLDER | if cfg!(unix) { mode & 0o7777 } else { 0 } }
    }
}

/// A version with its bytes. Those of a link are its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileContent {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// All that matters of a mode. A link's own permissions can't be set, and Windows knows only whether a file is read-only.
pub fn plain_mode(mode: u32) -> u32 {
    match mode & KIND {
        LINK => LINK,
        _ if cfg!(unix) => FILE | mode & 0o777,
        _ => FILE | 0o444 | mode & 0o200,
    }
}

impl FileContent {
    /// What is at the path itself, never behind a link. A folder counts as no file.
    pub fn read(path: &Path) -> Result<Option<Self>, Gap> {
        let stamp = match stamp_of(path) {
            Ok(stamp) if stamp.is_folder() => return Ok(None),
            Ok(stamp) if stamp.size > MAX_FILE_BYTES => return Err(Gap::FileTooLarge),
            Ok(stamp) if stamp.has_content() => stamp,
            Err(error) if is_absence(&error) => return Ok(None),
            _ => return Err(Gap::Unreadable),
        };
        let mode = plain_mode(stamp.mode);
        let read = match mode {
            LINK => fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes()),
            _ => read_file(path, stamp.size),
        };
        match read {
            Ok(bytes) if bytes.len() as u64 > MAX_FILE_BYTES => Err(Gap::FileTooLarge),
            Ok(bytes) => Ok(Some(Self { bytes, mode })),
            Err(error) if is_absence(&error) => Ok(None),
            Err(_) => Err(Gap::Unreadable),
        }
    }

    pub fn version(&self) -> Result<FileVersion, Gap> {
        Ok(FileVersion { hash: Hash::of(&self.bytes)?, mode: self.mode })
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }
}

fn read_file(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let mut options = OpenOptions::new();
    // A link or a pipe may have taken the file's place meanwhile.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    options.read(true).open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
