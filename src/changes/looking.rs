//! What a revert finds at a path. It never looks through a link.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::gap::Gap;
use super::stamp::{Stamp, is_absence, stamp_of};
use super::version::{FileContent, FileVersion};
use super::workspace::is_folder_key;

/// Why a file stays as it is.
pub enum Obstacle {
    Uncertain,
    ChangedSince,
    Blocked(String),
    NotCovered(Gap),
}

impl From<Gap> for Obstacle {
    fn from(gap: Gap) -> Self {
        Self::NotCovered(gap)
    }
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        Self::Blocked(format!("It can't be written: {error}."))
    }
}

/// The disk as it will be once some files and folders are removed.
#[derive(Default)]
pub struct Outlook {
    /// By their loosest spelling.
    removed: HashMap<String, Vec<PathBuf>>,
}

fn loosely_spelled(path: &Path) -> String {
    let whole: PathBuf = path.components().collect();
    whole.to_string_lossy().to_lowercase().nfc().collect()
}

impl Outlook {
    pub fn remove(&mut self, path: &Path) {
        self.removed.entry(loosely_spelled(path)).or_default().push(path.into());
    }

    /// On macOS and Windows a file answers to other spellings too, so after `mv a A` there seems to be an `a` still.
    pub fn is_removed(&self, path: &Path) -> bool {
        let is_same = |other: &PathBuf| other == path || stamp_of(other).ok() == stamp_of(path).ok();
        !self.removed.is_empty() && self.removed.get(&loosely_spelled(path)).is_some_and(|all| all.iter().any(is_same))
    }

    fn stamp(&self, path: &Path) -> Result<Option<Stamp>, Obstacle> {
        let mut last: Option<Stamp> = None;
        for part in Vec::from_iter(path.ancestors()).into_iter().rev() {
            if last.is_some_and(|outer| !outer.is_folder()) {
                return Err(Obstacle::Blocked("A link or a file is where its folder was.".into()));
            }
            last = match stamp_of(part) {
                _ if self.is_removed(part) => return Ok(None),
                Err(error) if is_absence(&error) => return Ok(None),
                stamp => Some(stamp?),
            };
        }
        Ok(last)
    }

    pub fn file(&self, path: &Path) -> Result<Option<FileContent>, Obstacle> {
        match self.stamp(path)? {
            None => Ok(None),
            Some(stamp) if stamp.is_folder() => Err(Obstacle::Blocked("A folder is in its place.".into())),
            Some(_) => FileContent::read(path).map_err(|gap| Obstacle::Blocked(gap.at("").message)),
        }
    }

    pub fn folder(&self, path: &Path) -> Result<Option<FileVersion>, Obstacle> {
        match self.stamp(path)? {
            Some(stamp) if !stamp.is_folder() => Err(Obstacle::Blocked("A link or a file is in its place.".into())),
            stamp => Ok(stamp.map(|stamp| FileVersion::folder(stamp.mode))),
        }
    }
}

/// Whether only folders lead to the path.
pub fn is_reachable(path: &Path) -> bool {
    Outlook::default().stamp(path).is_ok()
}

/// What the key of a file or of a folder stands for now. One of the other kind counts as none.
pub fn version_at(key: &str, path: &Path) -> Result<Option<FileVersion>, Gap> {
    match is_folder_key(key) {
        true => Ok(stamp_of(path).ok().filter(Stamp::is_folder).map(|stamp| FileVersion::folder(stamp.mode))),
        false => FileContent::read(path)?.map(|content| content.version()).transpose(),
    }
}
