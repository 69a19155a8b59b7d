//! Where the CLI keeps transcripts. A path is only ever built from a parsed UUID, a slug, or a name read off the disk.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use uuid::Uuid;

use super::id::TranscriptId;
use crate::claude::files::config::config_dir;
use crate::claude::files::spelling;
use crate::claude::launch::worktree;
use crate::disk::{entries, if_present};
use crate::process::environment::Environment;
use crate::process::paths::real_path;

const MAX_SLUG_CHARS: usize = 200;

/// The `projects` folder of one config directory.
#[derive(Clone)]
pub struct Projects {
    pub config_dir: PathBuf,
    pub root: PathBuf,
    /// Replaces every slug, if the user set one.
    folder_name: Option<String>,
}

impl Projects {
    pub fn new(env: &Environment) -> Self {
        let is_plain = |name: &&str| is_plain_name(name);
        let folder_name = env.get("CLAUDE_CODE_PROJECT_DIR_NAME").and_then(OsStr::to_str).filter(is_plain);
        let config_dir = std::path::absolute(config_dir(env)).unwrap_or_else(|_| config_dir(env));
        Self { root: config_dir.join("projects"), config_dir, folder_name: folder_name.map(String::from) }
    }

    /// The sidecar's own files. They lie beside the real `projects` folder, which profiles may share by symlink.
    pub fn own_dir(&self) -> PathBuf {
        let real = fs::canonicalize(&self.root).unwrap_or_else(|_| resolve(&self.config_dir).join("projects"));
        real.with_file_name("claude-sidecar")
    }

    pub fn folders(&self) -> io::Result<Vec<PathBuf>> {
        Ok(entries(&self.root)?.iter().map(fs::DirEntry::path).collect())
    }

    /// The folder in which the CLI stores a session that starts in `cwd`, which is resolved.
    pub fn folder_of(&self, cwd: &Path) -> PathBuf {
        self.root.join(self.folder_name.clone().unwrap_or_else(|| slug(cwd)))
    }

    /// The folders that may hold the sessions of `cwd`, those that went into a worktree included.
    pub fn folders_of(&self, cwd: &Path) -> io::Result<Vec<PathBuf>> {
        let mut names: Vec<_> = self.folder_name.iter().cloned().chain([slug(cwd)]).collect();
        names.extend(git_worktrees(cwd).iter().map(|worktree| slug(worktree)));
        // Older CLIs ended a long slug with another hash, so only its start is compared.
        let mut starts: Vec<_> = names.iter().filter(|name| name.len() > MAX_SLUG_CHARS).cloned().collect();
        starts.extend(cwd.ancestors().map(|repository| slug(&repository.join(worktree::FOLDER))));
        starts.iter_mut().for_each(|start| start.truncate(MAX_SLUG_CHARS));
        let is_wanted = |name: &str| names.iter().any(|it| it == name) || starts.iter().any(|it| name.starts_with(it));
        let mut folders = self.folders()?;
        folders.retain(|folder| folder.file_name().and_then(OsStr::to_str).is_some_and(is_wanted));
        // A file system that ignores case may have it under another spelling.
        if !folders.contains(&self.folder_of(cwd)) {
            folders.push(self.folder_of(cwd));
        }
        Ok(folders)
    }

    /// Looks in the folder of `cwd` first, then takes the newest in any other.
    pub fn locate(&self, id: TranscriptId, cwd: Option<&Path>) -> io::Result<Option<PathBuf>> {
        let nearest = cwd.map(|cwd| self.folder_of(&resolve(cwd)).join(file_name(id)));
        match nearest.filter(|path| path.is_file()) {
            Some(path) => Ok(Some(path)),
            None => Ok(self.copies(id)?.pop()),
        }
    }

    /// Every transcript with this id, oldest first. A user who copies a project's folder makes several.
    pub fn copies(&self, id: TranscriptId) -> io::Result<Vec<PathBuf>> {
        let (name, mut found) = (file_name(id), Vec::new());
        for path in self.folders()?.into_iter().map(|folder| folder.join(&name)) {
            match if_present(fs::metadata(&path)) {
                Ok(Some(metadata)) if metadata.is_file() => found.push((metadata.modified()?, path)),
                Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(error),
                _ => {}
            }
        }
        found.sort();
        Ok(found.into_iter().map(|(_, path)| path).collect())
    }
}

/// The other worktrees of the git repository that holds `cwd`, wherever they are.
pub fn git_worktrees(cwd: &Path) -> Vec<PathBuf> {
    let Some(git) = cwd.ancestors().map(|folder| folder.join(".git")).find(|git| git.exists()) else {
        return Vec::new();
    };
    let worktree = |entry: fs::DirEntry| {
        let pointer = fs::read_to_string(entry.path().join("gitdir")).ok()?;
        Some(resolve(entry.path().join(pointer.trim_end()).parent()?))
    };
    entries(&git.join("worktrees")).unwrap_or_default().into_iter().filter_map(worktree).collect()
}

/// A directory as the CLI sees it. It may be gone by now, while its sessions remain.
pub fn resolve(cwd: &Path) -> PathBuf {
    Path::new(&spelling::of_folder(&real_path(cwd))).components().collect()
}

/// The name of the folder that the CLI makes for a resolved directory.
pub fn slug(cwd: &Path) -> String {
    let units: Vec<u16> = spelling::of_folder(cwd).encode_utf16().collect();
    let plain = |&unit: &u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let slug: String = units.iter().take(MAX_SLUG_CHARS).map(plain).collect();
    if units.len() <= MAX_SLUG_CHARS {
        return slug;
    }
    let hash = units.iter().fold(0_i32, |hash, &unit| hash.wrapping_mul(31).wrapping_add(unit.into())).unsigned_abs();
    let places = std::iter::successors(Some(hash), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<char> = places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{slug}-{}", digits.iter().rev().collect::<String>())
}

/// Whether `name` has only the characters that the CLI uses in the names it makes up.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// Whether `name` is one ordinary part of a path on this system.
pub fn is_one_part(name: &str) -> bool {
    let is_special = |letter| matches!(letter, '/' | '\0') || cfg!(windows) && matches!(letter, '\\' | ':');
    !matches!(name, "" | "." | "..") && !name.contains(is_special)
}

pub fn file_name(id: TranscriptId) -> String {
    format!("{id}.jsonl")
}

/// The folder beside a transcript that holds its subagents and spilled results.
pub fn session_folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("")
}

pub fn transcript_of(file_name: &OsStr) -> Option<TranscriptId> {
    let stem = file_name.to_str()?.strip_suffix(".jsonl")?;
    stem.parse()
        .ok()
        .filter(|id: &Uuid| id.hyphenated().encode_lower(&mut Uuid::encode_buffer()) == stem)
        .map(TranscriptId)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_count_utf16_units_and_hash_long_paths() {
        assert_eq!(slug(Path::new("/home/u/a_b.c d/é日😀x")), "-home-u-a-b-c-d-----x");
        for (start, hash) in [("/w/", "-u83o13"), ("/w/😀", "-tdo9fa")] {
            assert_eq!(&slug(Path::new(&format!("{start}{}", "a".repeat(210))))[200..], hash);
        }
    }
}
