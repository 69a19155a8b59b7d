//! Reads a repository's index and objects. Nothing here writes to it, or reads its configuration.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_hash::Kind::Sha1;
use gix_object::FindExt;

use super::gap::Gap;
use super::stamp::{SECOND, Stamp, stamp_of};
use super::version::Hash;

pub const GIT: &str = ".git";

pub struct Repository {
    pub work_tree: PathBuf,
    git_dir: PathBuf,
    /// What linked worktrees share with their main one.
    pub common_dir: PathBuf,
    pub objects: Arc<Path>,
    /// With the time at which it was written. `None` if it can't be read: then every file counts as untracked.
    index: OnceCell<Option<(gix_index::File, i64)>>,
}

/// What the index has for a file.
#[derive(Clone, Copy)]
pub struct Indexed {
    pub hash: Hash,
    /// The file has not been touched since.
    pub is_current: bool,
}

impl Repository {
    /// The repository, linked worktree or submodule whose top is this folder.
    pub fn at(folder: &Path) -> Option<Self> {
        let mut git_dir = folder.join(GIT);
        if git_dir.is_file() {
            git_dir = folder.join(fs::read_to_string(&git_dir).ok()?.strip_prefix("gitdir:")?.trim());
        }
        fs::symlink_metadata(git_dir.join("HEAD")).ok()?;
        let common =
            Some(git_dir.join("commondir")).filter(|it| it.is_file()).and_then(|it| fs::read_to_string(it).ok());
        let common_dir = common.map_or_else(|| git_dir.clone(), |path| git_dir.join(path.trim()));
        let objects = dunce::canonicalize(common_dir.join("objects")).ok()?.into();
        Some(Self { work_tree: folder.into(), git_dir, common_dir, objects, index: OnceCell::new() })
    }

    /// A number that changes with its refs, configuration and hooks, and with the size of its index. Even `git status`
    /// writes the index anew, so its times say nothing.
    pub fn state(&self) -> u64 {
        let (mut hasher, common) = (DefaultHasher::new(), &self.common_dir);
        let inner = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
        stamp_of(&self.git_dir.join("index")).ok().map(|stamp| stamp.size).hash(&mut hasher);
        let mut paths = Vec::from(["HEAD", "logs/HEAD", "MERGE_HEAD"].map(|name| self.git_dir.join(name)));
        paths.extend(["config", "packed-refs", "reftable", "info/exclude"].map(|name| common.join(name)));
        paths.extend(inner(&common.join("hooks")).map(|entry| entry.path()));
        // Git renames a ref into place, so its folder tells of that.
        let mut folders = vec![common.join("refs")];
        while let Some(folder) = folders.pop() {
            folders.extend(inner(&folder).filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
            paths.push(folder);
        }
        paths.iter().for_each(|path| stamp_of(path).ok().hash(&mut hasher));
        hasher.finish()
    }

    fn index(&self) -> Option<&(gix_index::File, i64)> {
        let read = || {
            let path = self.git_dir.join("index");
            let stamp = stamp_of(&path).ok().filter(|stamp| stamp.size > Sha1.len_in_bytes() as u64)?;
            // Git does not check the index's own hash either, which would take longer than the reading.
            Some((gix_index::File::at(path, Sha1, true, Default::default()).ok()?, stamp.modified))
        };
        self.index.get_or_init(read).as_ref()
    }

    fn name(&self, path: &Path) -> Option<Vec<u8>> {
        // Far faster than `strip_prefix`, and both are built from the same real path.
        let (path, top) = (path.as_os_str().as_encoded_bytes(), self.work_tree.as_os_str().as_encoded_bytes());
        let inner = path.strip_prefix(top)?.iter().skip_while(|byte| std::path::is_separator(**byte as char));
        Some(inner.map(|&byte| if std::path::is_separator(byte as char) { b'/' } else { byte }).collect())
    }

    pub fn indexed(&self, path: &Path, stamp: &Stamp) -> Option<Indexed> {
        let (index, written) = self.index()?;
        let entry = index.entry_by_path(self.name(path)?.as_slice().into())?;
        let time = |time: gix_index::entry::stat::Time| i64::from(time.secs) * SECOND + i64::from(time.nsecs);
        let is_current = time(entry.stat.mtime) == stamp.modified
            && (cfg!(not(unix)) || time(entry.stat.ctime) == stamp.changed)
            && u64::from(entry.stat.size) == stamp.size
            && stamp.modified < *written;
        Some(Indexed { hash: Hash(entry.id), is_current })
    }

    /// Whether the index has this file, or any in this folder.
    pub fn tracks(&self, path: &Path) -> bool {
        self.index().zip(self.name(path)).is_some_and(|((index, _), name)| {
            let name = name.as_slice().into();
            index.entry_by_path(name).is_some() || index.path_is_directory(name)
        })
    }
}

/// The object databases that have been opened.
#[derive(Default)]
pub struct Objects(HashMap<Arc<Path>, Option<gix_odb::Handle>>);

impl Objects {
    /// The bytes that a file of this size had when git stored it under this hash.
    pub fn file(&mut self, objects: &Arc<Path>, hash: Hash, size: u64) -> Result<Vec<u8>, Gap> {
        let database = self.0.entry(objects.clone()).or_insert_with(|| gix_odb::at(&**objects, Sha1).ok());
        let mut buffer = Vec::new();
        let blob = database.as_ref().and_then(|it| it.find_blob(&hash.0, &mut buffer).ok()).ok_or(Gap::NotInGit)?.data;
        if blob.len() as u64 == size {
            return Ok(blob.to_vec());
        }
        // Git may have dropped the CR of some line ends. The size fits only if every line had one.
        let with_returns = blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        if with_returns.len() as u64 == size { Ok(with_returns) } else { Err(Gap::NotInGit) }
    }
}
