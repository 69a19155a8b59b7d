//! The files that a command is expected to write. No file system tells who wrote, so only its text can tell.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::workspace::Workspace;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExpectedWrites {
    pub targets: Vec<WriteTarget>,
    /// It runs a program that may write other files too, as a build or a script does.
    pub has_unnamed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteTarget {
    /// Absolute, or from the agent's folder, or from `~`.
    pub path: PathBuf,
    /// Its names may have a shell's wildcards.
    pub is_pattern: bool,
    pub is_removed: bool,
}

impl WriteTarget {
    /// The same by its real path, and by that of the file behind it if it is a link.
    pub(super) fn resolved(&self, workspace: &Workspace) -> impl Iterator<Item = Self> {
        let from_home = self.path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = from_home.as_ref().unwrap_or(&self.path);
        let (own, behind) = (workspace.entry_at(path), workspace.reached_by(path));
        let behind = Some(behind).filter(|behind| *behind != own && !(self.is_removed && own.is_symlink()));
        [own].into_iter().chain(behind).map(|path| Self { path, ..*self })
    }

    pub(super) fn is(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let fits = |(wanted, name): (Component, Component)| {
            let [wanted, name] = [wanted, name].map(|part| part.as_os_str().to_string_lossy());
            wanted == name || Pattern::new(&wanted).is_ok_and(|pattern| pattern.matches_with(&name, options))
        };
        if !self.is_pattern {
            return self.path == path;
        }
        self.path.components().count() == path.components().count()
            && self.path.components().zip(path.components()).all(fits)
    }

    /// The part before the first wildcard.
    pub(super) fn fixed_part(&self) -> PathBuf {
        let is_fixed =
            |part: &Component| !self.is_pattern || !part.as_os_str().to_string_lossy().contains(['*', '?', '[']);
        self.path.components().take_while(is_fixed).collect()
    }
}
