//! The folders in which an agent works, and how the files in them are named.

use std::path::{Component, Path, PathBuf};

use super::gap::Gap;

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
        let (home, folder) = (real_path(home), real_path(folder));
        let mut roots: Vec<_> = further.iter().map(|path| real_path(path)).chain([folder.clone()]).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { home, folder, roots, skipped: real_path(skipped) }
    }

    /// The file that a write to this path reaches.
    pub(super) fn reached_by(&self, path: &Path) -> PathBuf {
        real_path(&self.folder.join(path))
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
        name_from(&self.folder, &self.path(key))
    }

    /// Whether the host's path is this file, or a folder that holds it.
    pub(super) fn is_within(&self, key: &str, named: &str) -> bool {
        self.path(key).starts_with(self.named_path(named))
    }

    pub(super) fn named_path(&self, named: &str) -> PathBuf {
        let path = self.folder.join(named);
        match path.parent().zip(path.file_name()).filter(|_| Path::new(named).is_absolute()) {
            Some((folder, name)) => real_path(folder).join(name),
            None => path,
        }
    }
}

/// Whether the key names a file of the home's own, and nothing outside it or in a repository's data.
pub fn is_own(key: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    Path::new(key).components().all(is_plain)
}

fn name_from(base: &Path, path: &Path) -> String {
    match path.strip_prefix(base) {
        Ok(inner) if inner.as_os_str().is_empty() => ".".into(),
        Ok(inner) => inner.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"),
        Err(_) => path.to_string_lossy().into_owned(),
    }
}

/// Resolves links as far as the path exists. A link that leads nowhere yet is followed too, as a write would.
pub fn real_path(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let (mut known, mut missing, mut links) = (path.to_owned(), Vec::new(), 0);
    loop {
        if let Ok(real) = dunce::canonicalize(&known) {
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
