//! Where the CLI keeps transcripts. A path is only ever built from a parsed UUID, a slug, or a name read off the disk.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use uuid::Uuid;

use crate::claude::locate::config_dir;
use crate::process::environment::Environment;

const MAX_SLUG_CHARS: usize = 200;
/// Workflows keep their subagents in deeper folders.
const MAX_SUBAGENT_DEPTH: u8 = 4;

/// The `projects` folder of one config directory.
#[derive(Clone)]
pub struct Projects {
    pub root: PathBuf,
    /// Replaces every slug, if the user set one.
    folder_name: Option<String>,
}

impl Projects {
    pub fn new(env: &Environment) -> Self {
        let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let folder_name = env.get("CLAUDE_CODE_PROJECT_DIR_NAME").and_then(OsStr::to_str).filter(is_plain);
        Self { root: config_dir(env).join("projects"), folder_name: folder_name.map(String::from) }
    }

    pub fn folders(&self) -> io::Result<Vec<PathBuf>> {
        match fs::read_dir(&self.root) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => Ok(entries?.flatten().map(|entry| entry.path()).collect()),
        }
    }

    /// The folders that may hold the sessions of `cwd`, which is resolved.
    pub fn folders_of(&self, cwd: &Path) -> Vec<PathBuf> {
        let slug = slug(cwd);
        let mut folders: Vec<_> = self.folder_name.iter().chain([&slug]).map(|name| self.root.join(name)).collect();
        if let Some(start) = slug.get(..=MAX_SLUG_CHARS) {
            // Older CLIs ended a long slug with another hash.
            let is_alike = |name: &OsStr| name != &*slug && name.to_string_lossy().starts_with(start);
            let all = self.folders().unwrap_or_default();
            folders.extend(all.into_iter().filter(|folder| folder.file_name().is_some_and(is_alike)));
        }
        folders
    }

    pub fn locate(&self, id: Uuid, cwd: Option<&Path>) -> Option<PathBuf> {
        let name = format!("{id}.jsonl");
        let newest_in = |folders: Vec<PathBuf>| {
            let found = folders.into_iter().map(|folder| folder.join(&name)).filter_map(|path| {
                let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
                Some((metadata.modified().ok(), path))
            });
            found.max().map(|(_, path)| path)
        };
        cwd.and_then(|cwd| newest_in(self.folders_of(&resolve(cwd)))).or_else(|| newest_in(self.folders().ok()?))
    }
}

/// A directory as the CLI sees it. It may be gone by now, while its sessions remain.
pub fn resolve(cwd: &Path) -> PathBuf {
    let real = fs::canonicalize(cwd).or_else(|_| std::path::absolute(cwd)).unwrap_or_else(|_| cwd.into());
    let plain = real.to_str().filter(|_| cfg!(windows)).and_then(|real| {
        let local = real.strip_prefix(r"\\?\")?;
        Some(local.strip_prefix("UNC").map_or(local.into(), |share| format!(r"\{share}")))
    });
    plain.map_or(real, PathBuf::from).components().collect()
}

/// The name of the folder that the CLI makes for a resolved directory.
pub fn slug(cwd: &Path) -> String {
    let units: Vec<u16> = cwd.to_string_lossy().encode_utf16().collect();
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

/// Whether a transcript in one of `wanted`'s folders is its own, since directories can share a folder. One that
/// was moved there, along with its project, is.
pub fn belongs_to(transcript: &Path, recorded_cwd: &str, wanted: &Path) -> bool {
    let is_in_folder_of = |cwd| transcript.parent().is_some_and(|folder| folder.ends_with(slug(cwd)));
    let recorded = Path::new(recorded_cwd);
    recorded == wanted || (is_in_folder_of(wanted) && !is_in_folder_of(recorded))
}

pub fn session_of(file_name: &OsStr) -> Option<Uuid> {
    let stem = file_name.to_str()?.strip_suffix(".jsonl")?;
    stem.parse().ok().filter(|id: &Uuid| id.hyphenated().encode_lower(&mut Uuid::encode_buffer()) == stem)
}

/// The transcript of the subagent that a tool call launched.
pub fn subagent(transcript: &Path, tool_id: &str) -> Option<PathBuf> {
    find_subagent(&transcript.with_extension("").join("subagents"), tool_id, MAX_SUBAGENT_DEPTH)
}

fn find_subagent(folder: &Path, tool_id: &str, depth: u8) -> Option<PathBuf> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Meta {
        tool_use_id: String,
    }

    fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).find_map(|path| {
        let Some(agent) = path.file_name()?.to_str()?.strip_suffix(".meta.json").filter(|_| path.is_file()) else {
            return find_subagent(&path, tool_id, depth.checked_sub(1)?);
        };
        let meta: Meta = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some(folder.join(format!("{agent}.jsonl"))).filter(|path| meta.tool_use_id == tool_id && path.is_file())
    })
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
