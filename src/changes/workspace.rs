//! The folders in which an agent works, and how the files in them are named.

use std::path::{Path, PathBuf};

use gix_validate::path::component::Options;

use super::gap::Gap;
use super::git::GIT;
use crate::process::paths::canonicalize;

/// All paths are real ones, with no link in them.
#[derive(Clone)]
pub struct Workspace {
    /// The journal's paths start here, so they hold when the session moves.
    home: PathBuf,
    /// The host's paths start here. It differs from `home` while the agent is in a worktree.
    folder: PathBuf,
    /// Where shell commands are followed. None lies in another.
    pub(super) roots: Vec<PathBuf>,
    /// The folder of the agent's own files, the store among them.
    pub(super) skipped: PathBuf,
}

impl Workspace {
    pub fn new(home: &Path, folder: &Path, further: &[PathBuf], skipped: &Path) -> Self {
        let (home, folder) = (resolved(home), resolved(folder));
        let mut roots: Vec<_> = further.iter().map(|path| resolved(path)).chain([folder.clone()]).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { home, folder, roots, skipped: resolved(skipped) }
    }

    /// The file that a write to this path reaches.
    pub(super) fn reached_by(&self, path: &Path) -> PathBuf {
        resolved(&self.folder.join(path))
    }

    /// The same, but a link at its end stands for itself.
    pub(super) fn entry_at(&self, path: &Path) -> PathBuf {
        let path = self.folder.join(path);
        path.parent()
            .zip(path.file_name())
            .map_or_else(|| resolved(&path), |(folder, name)| resolved(folder).join(name))
    }

    /// Whether a scan of the roots comes by this path.
    pub(super) fn scans(&self, path: &Path) -> bool {
        let mut within_roots = self.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
        within_roots.any(|inner| inner.iter().all(|name| name != GIT))
    }

    /// Whether it is one of the agent's own files, which are no part of its work.
    pub(super) fn skips(&self, path: &Path) -> bool {
        path.starts_with(&self.skipped) && !self.roots.iter().any(|root| root.starts_with(&self.skipped))
    }

    /// How the journal names a path.
    pub(super) fn key(&self, path: &Path) -> Result<String, Gap> {
        path.to_str().map(|_| self.lossy_key(path)).ok_or(Gap::OddName)
    }

    pub(super) fn lossy_key(&self, path: &Path) -> String {
        name_from(&self.home, path)
    }

    pub(super) fn path(&self, key: &str) -> PathBuf {
        self.home.join(key).components().collect()
    }

    /// How the host names the path of this key.
    pub(super) fn shown(&self, key: &str) -> String {
        let name = name_from(&self.folder, &self.path(key));
        if is_folder_key(key) { folder_key(&name) } else { name }
    }

    /// Whether the host's path is this file, or a folder that holds it.
    pub(super) fn is_within(&self, key: &str, named: &str) -> bool {
        self.path(key).starts_with(self.named_path(named))
    }

    pub(super) fn named_path(&self, named: &str) -> PathBuf {
        if Path::new(named).is_absolute() { self.entry_at(named.as_ref()) } else { self.folder.join(named) }
    }
}

/// A folder has a key of its own, since a file may take its place.
pub fn folder_key(key: &str) -> String {
    format!("{key}/")
}

pub fn is_folder_key(key: &str) -> bool {
    key.ends_with('/')
}

/// Whether the key names a file of the home's own, and nothing outside it or in a repository's data. Windows and macOS
/// take many spellings for `.git`, so git's own check is used.
pub fn is_own(key: &str) -> bool {
    let options = Options { protect_windows: cfg!(windows), protect_hfs: true, protect_ntfs: true };
    let is_plain = |name: &str| gix_validate::path::component(name.into(), None, options).is_ok();
    key.strip_suffix('/').unwrap_or(key).split('/').all(is_plain)
}

fn name_from(base: &Path, path: &Path) -> String {
    match path.strip_prefix(base) {
        Ok(inner) if inner.as_os_str().is_empty() => ".".into(),
        Ok(inner) => inner.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"),
        Err(_) => path.to_string_lossy().into_owned(),
    }
}

/// Resolves links as far as the path exists. A link that leads nowhere yet is followed too, as a write would.
fn resolved(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let (mut known, mut missing, mut links) = (path.to_owned(), Vec::new(), 0);
    loop {
        if let Ok(real) = canonicalize(&known) {
            return missing.iter().rfold(real, |path, name| path.join(name));
        }
        let Some((folder, name)) = known.parent().zip(known.file_name()) else { return path.into() };
        known = match known.read_link() {
            Ok(target) if links < MAX_LINKS => {
                links += 1;
                folder.join(target)
            }
            _ => {
                missing.push(name.to_owned());
                folder.into()
            }
        };
    }
}
