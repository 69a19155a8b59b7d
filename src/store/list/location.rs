//! Which directory a stored session runs in, and which project lists it.

use std::path::Path;

use crate::claude::launch::worktree;
use crate::store::paths;
use crate::store::record::Move;
use crate::store::transcript::outline::Outline;

pub struct RunFolder<'a> {
    first: &'a Path,
    recorded: &'a Path,
    moved_to: Option<&'a Path>,
}

impl<'a> RunFolder<'a> {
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
        let repository = worktree::repository_of(self.recorded)?;
        let began_in_it = self.first.starts_with(repository) && worktree::repository_of(self.first).is_none();
        Some(if began_in_it { self.first } else { repository })
    }
}
