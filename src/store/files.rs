//! One transcript, and the files that the CLI keeps for it.

use std::io;
use std::path::{Path, PathBuf};

use super::id::TranscriptId;
use super::paths::{self, Projects};
use super::transcript::lines::LineReader;
use super::transcript::outline::Outline;
use crate::disk;

/// Only the transcript is sure to exist.
pub struct SessionFiles {
    pub id: TranscriptId,
    pub transcript: PathBuf,
    /// Subagents, spilled tool results and the archived mark.
    pub folder: PathBuf,
    pub tasks: PathBuf,
    /// The copies from which a rewind restores files.
    pub file_history: PathBuf,
    pub plan_name: Option<String>,
    plans: PathBuf,
}

impl SessionFiles {
    pub fn new(projects: &Projects, id: TranscriptId, transcript: PathBuf, plan_name: Option<String>) -> Self {
        let of_session = |kind: &str| projects.config_dir.join(kind).join(id.to_string());
        Self {
            id,
            folder: paths::session_folder(&transcript),
            transcript,
            tasks: of_session("tasks"),
            file_history: of_session("file-history"),
            plan_name: plan_name.filter(|name| paths::is_plain_name(name)),
            plans: projects.config_dir.join("plans"),
        }
    }

    pub fn read(projects: &Projects, id: TranscriptId, transcript: &Path) -> io::Result<Self> {
        let outline = Outline::read(&mut LineReader::open(transcript)?)?;
        Ok(Self::new(projects, id, transcript.into(), outline.plan_name))
    }

    pub fn plan(&self) -> Option<PathBuf> {
        Some(self.plans.join(format!("{}.md", self.plan_name.as_ref()?)))
    }
}

/// A plan's name for a session that must not share the file with the one it came from.
pub fn own_plan_name(name: &str, id: TranscriptId) -> String {
    let suffix = format!("-{:08x}", super::hash::stable_hash(id.0.into_bytes()) as u32);
    format!("{}{suffix}", crate::json::prefix(name.trim_end_matches(&suffix), 100))
}

/// Removes them all. The copies of the transcript go last, so that a delete that fails can be sent again.
pub fn delete(
    projects: &Projects,
    temp_roots: &[PathBuf],
    id: TranscriptId,
    transcripts: &[PathBuf],
) -> io::Result<()> {
    let (name, config) = (id.to_string(), &projects.config_dir);
    let mut doomed = vec![config.join("session-env").join(&name)];
    doomed.push(config.join("debug").join(format!("{id}.txt")));
    // A temp folder is shared and may be gone, so these are only tried.
    for project in temp_roots.iter().flat_map(|root| disk::entries(root).unwrap_or_default()) {
        _ = disk::remove(&project.path().join(&name));
    }
    for transcript in transcripts {
        let files = SessionFiles::read(projects, id, transcript)?;
        doomed.extend(files.plan());
        doomed.extend([files.tasks, files.file_history, files.folder]);
        let superseded = format!("{}.superseded-", paths::file_name(id));
        let siblings = disk::entries(transcript.parent().unwrap_or(transcript))?;
        let is_superseded = |entry: &&std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&superseded);
        doomed.extend(siblings.iter().filter(is_superseded).map(|entry| entry.path()));
    }
    doomed.iter().chain(transcripts).try_for_each(|path| disk::remove(path))
}
