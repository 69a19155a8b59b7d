//! Copies of the files that git can't give back, in case the next command changes them. They go when the session rests.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::gap::Gap;
use super::version::Hash;
use crate::disk::{create_folder, private_file};

pub struct Baseline {
    folder: PathBuf,
    copies: HashSet<Hash>,
}

impl Baseline {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, copies: HashSet::new() }
    }

    fn path(&self, hash: Hash) -> PathBuf {
        self.folder.join(String::from(hash))
    }

    pub fn add(&mut self, hash: Hash, bytes: &[u8]) -> Result<(), Gap> {
        if self.copies.is_empty() {
            create_folder(&self.folder).map_err(|_| Gap::NotWritten)?;
        }
        if !self.copies.contains(&hash) {
            let file = private_file().write(true).truncate(true).open(self.path(hash));
            file.and_then(|mut file| file.write_all(bytes)).map_err(|_| Gap::NotWritten)?;
            self.copies.insert(hash);
        }
        Ok(())
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>, Gap> {
        fs::read(self.path(hash)).ok().filter(|bytes| Hash::of(bytes) == Ok(hash)).ok_or(Gap::Damaged)
    }

    pub fn retain(&mut self, is_needed: impl Fn(Hash) -> bool) {
        for hash in self.copies.extract_if(|hash| !is_needed(*hash)).collect::<Vec<_>>() {
            _ = fs::remove_file(self.path(hash));
        }
    }

    /// It also removes what a process that was killed left there.
    pub fn clear(&mut self) {
        self.copies.clear();
        _ = fs::remove_dir_all(&self.folder);
    }
}
