//! The versions that a session keeps, each once, in one file that only grows. Each is its hash, its length and its bytes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use gix_hash::ObjectId;

use super::gap::Gap;
use super::version::{Hash, MAX_FILE_BYTES};
use crate::disk::private_file;

pub const MAX_BYTES: u64 = 1 << 30;
const HASH_BYTES: usize = 20;
const HEADER_BYTES: u64 = HASH_BYTES as u64 + 4;

pub struct Pack {
    path: PathBuf,
    /// Where the bytes start, and how many they are.
    places: HashMap<Hash, (u64, u32)>,
    /// The end of the last version that is whole.
    end: u64,
}

impl Pack {
    pub fn new(path: PathBuf) -> Self {
        Self { path, places: HashMap::new(), end: 0 }
    }

    /// Learns of what has been added since the last call.
    pub fn catch_up(&mut self) -> io::Result<()> {
        let length = self.path.metadata().map_or(0, |metadata| metadata.len());
        if length <= self.end {
            return Ok(());
        }
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.end))?;
        let (mut hash, mut size) = ([0; HASH_BYTES], [0; 4]);
        while self.end + HEADER_BYTES <= length {
            file.read_exact(&mut hash).and_then(|()| file.read_exact(&mut size))?;
            let (start, size) = (self.end + HEADER_BYTES, u32::from_le_bytes(size));
            if start + u64::from(size) > length {
                break;
            }
            self.places.insert(Hash(ObjectId::from(hash)), (start, size));
            self.end = start + u64::from(size);
            file.seek_relative(size.into())?;
        }
        Ok(())
    }

    pub fn has(&self, hash: Hash) -> bool {
        self.places.contains_key(&hash)
    }

    /// The next `add` then stores the version anew.
    pub fn forget_if_damaged(&mut self, hash: Hash) {
        if self.get(hash).is_err() {
            self.places.remove(&hash);
        }
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    pub fn add(&mut self, hash: Hash, bytes: &[u8]) -> io::Result<()> {
        if self.has(hash) {
            return Ok(());
        }
        let (mut file, size) = (private_file().write(true).open(&self.path)?, bytes.len() as u32);
        // This drops what a kill left of a version.
        file.set_len(self.end)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(&[hash.0.as_slice(), &size.to_le_bytes()].concat())?;
        file.write_all(bytes)?;
        self.places.insert(hash, (self.end + HEADER_BYTES, size));
        self.end += HEADER_BYTES + u64::from(size);
        Ok(())
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>, Gap> {
        let place = self.places.get(&hash).filter(|(_, size)| u64::from(*size) <= MAX_FILE_BYTES);
        let &(start, size) = place.ok_or(Gap::Damaged)?;
        let mut bytes = vec![0; size as usize];
        let read = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)
        });
        if read.is_ok() && Hash::of(&bytes) == Ok(hash) { Ok(bytes) } else { Err(Gap::Damaged) }
    }

    pub fn sync(&self) -> io::Result<()> {
        private_file().write(true).open(&self.path)?.sync_data()
    }
}
