//! Which directory a stored session runs in, and which project lists it.
//!
//! When a project has moved and its session goes on in the new place, the CLI keeps the transcript in the old folder
//! and records nothing of the move. The sidecar notes it in a small file of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::store::disk::{self, if_present};
use crate::store::paths::{self, Projects};
use crate::store::transcript::outline::Outline;

#[derive(Serialize, Deserialize)]
pub struct Move {
    /// What the transcript said then. Once it says something else, the note is out of date.
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    pub fn file(projects: &Projects, id: Uuid) -> PathBuf {
        projects.own_dir().join("moved").join(id.to_string())
    }

    pub fn read(projects: &Projects, id: Uuid) -> io::Result<Option<Self>> {
        Self::read_file(&Self::file(projects, id))
    }

    pub fn read_all(projects: &Projects) -> io::Result<HashMap<Uuid, Self>> {
        let mut all = HashMap::new();
        for entry in disk::entries(&projects.own_dir().join("moved"))? {
            if let Ok(id) = entry.file_name().to_string_lossy().parse() {
                all.extend(Self::read_file(&entry.path())?.map(|note| (id, note)));
            }
        }
        Ok(all)
    }

    pub fn write(&self, projects: &Projects, id: Uuid) -> io::Result<()> {
        disk::replace_file(&Self::file(projects, id), &serde_json::to_string(self)?)
    }

    fn read_file(path: &Path) -> io::Result<Option<Self>> {
        Ok(if_present(fs::read(path))?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }
}

pub struct Whereabouts<'a> {
    first: &'a Path,
    recorded: &'a Path,
    moved_to: Option<&'a Path>,
}

impl<'a> Whereabouts<'a> {
    pub fn new(outline: &'a Outline, note: Option<&'a Move>) -> Self {
        let recorded = Path::new(outline.cwd().unwrap_or_default());
        let moved_to = note.filter(|note| note.from == recorded).map(|note| note.to.as_path());
        Self { first: Path::new(outline.first_cwd.as_deref().unwrap_or_default()), recorded, moved_to }
    }

    /// Where a resume runs: the newest place that still exists.
    pub fn cwd(&self) -> &'a Path {
        let project = self.project_of_worktree();
        if self.moved_to.is_none() && project.is_none() {
            return self.recorded;
        }
        let places = [self.moved_to, Some(self.recorded), project];
        places.into_iter().flatten().find(|place| place.is_dir()).or(self.moved_to).unwrap_or(self.recorded)
    }

    /// Whether the list of `project` shows it. Directories can share a folder, so being in that folder is not enough.
    pub fn belongs_to(&self, project: &Path, transcript: &Path) -> bool {
        let is_in_folder_of = |cwd| transcript.parent().is_some_and(|folder| folder.ends_with(paths::slug(cwd)));
        let places = [Some(self.first), Some(self.recorded), self.moved_to, self.project_of_worktree()];
        // A user who moves a project may rename its folder of transcripts too.
        places.contains(&Some(project)) || is_in_folder_of(project) && !is_in_folder_of(self.recorded)
    }

    fn project_of_worktree(&self) -> Option<&'a Path> {
        let repository = paths::repository_of_worktree(self.recorded)?;
        let began_in_it = self.first.starts_with(repository) && paths::repository_of_worktree(self.first).is_none();
        Some(if began_in_it { self.first } else { repository })
    }
}
