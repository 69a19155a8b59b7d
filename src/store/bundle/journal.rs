//! The renames of an import, written down before the first. If the import is killed, the next reader sets them right.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::disk::{self, if_present};
use crate::store::id::SessionId;
use crate::store::paths::Projects;

const PREFIX: &str = ".sidecar-renames-";

#[derive(Serialize, Deserialize)]
pub struct RenameJournal {
    /// Each goes from a name that exists to one that doesn't, so the disk tells which are done.
    pub renames: Vec<(PathBuf, PathBuf)>,
    /// The last rename. With it the import has happened.
    pub transcript: (PathBuf, PathBuf),
    /// What goes once it has happened.
    pub outdated: Vec<PathBuf>,
    /// What goes either way.
    pub staging: Vec<PathBuf>,
}

impl RenameJournal {
    pub fn carry_out(&self, projects: &Projects, id: SessionId) -> io::Result<()> {
        let path = file(projects, id);
        let _locked = self.write(&path).inspect_err(|_| self.remove_staging())?;
        let outcome = self.renames.iter().chain([&self.transcript]).try_for_each(|(from, to)| rename(from, to));
        outcome.and(self.settle(&path))
    }

    /// The file is locked for as long as its writer lives and keeps it open.
    fn write(&self, path: &Path) -> io::Result<File> {
        let mut file = NamedTempFile::new_in(disk::create_parent(path)?)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        // Where the file system has no locks, a reader can't lock it either, and leaves it alone.
        _ = file.as_file().lock();
        Ok(file.persist(path)?)
    }

    /// Finishes the import or undoes it. If this is killed too, it can run again.
    fn settle(&self, path: &Path) -> io::Result<()> {
        if exists(&self.transcript.0)? {
            for (from, to) in self.renames.iter().rev() {
                if !exists(from)? && exists(to)? {
                    rename(to, from)?;
                }
            }
        } else {
            self.outdated.iter().for_each(|outdated| _ = disk::remove(outdated));
        }
        // First, since without the staged transcript the journal would read as done.
        disk::remove(path)?;
        self.remove_staging();
        Ok(())
    }

    fn remove_staging(&self) {
        self.staging.iter().for_each(|folder| _ = disk::remove(folder));
    }
}

/// Waits for an import of this session that is among its renames, and settles one that was killed there.
pub fn recover(projects: &Projects, id: SessionId) -> io::Result<()> {
    let path = file(projects, id);
    let Some(opened) = if_present(File::open(&path))? else { return Ok(()) };
    opened.lock()?;
    let written = io::read_to_string(&opened)?;
    // It may have been settled during the wait. Another import's journal names other staging folders.
    if if_present(fs::read_to_string(&path))?.as_ref() != Some(&written) {
        return Ok(());
    }
    serde_json::from_str::<RenameJournal>(&written)?.settle(&path)
}

/// Gives false if one is left, which still needs its staging folders.
pub fn recover_all(projects: &Projects) -> io::Result<bool> {
    let id_of = |entry: &fs::DirEntry| entry.file_name().to_str()?.strip_prefix(PREFIX)?.parse().ok().map(SessionId);
    let entries = disk::entries(&projects.root)?;
    Ok(entries.iter().filter_map(id_of).filter(|&id| recover(projects, id).is_err()).count() == 0)
}

/// Beside the transcripts, which profiles may share by symlink.
fn file(projects: &Projects, id: SessionId) -> PathBuf {
    projects.root.join(format!("{PREFIX}{id}"))
}

pub fn exists(path: &Path) -> io::Result<bool> {
    Ok(if_present(path.symlink_metadata())?.is_some())
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    disk::create_parent(to)?;
    fs::rename(from, to)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::environment::Environment;
    use crate::store::Store;

    #[test]
    fn an_import_that_stops_after_any_rename_is_all_or_nothing_at_the_next_look() {
        for done in 0..=4 {
            let (config, mut env, id) = (tempfile::tempdir().unwrap(), Environment::default(), SessionId::default());
            env.set(crate::claude::files::config::CONFIG_DIR_VAR, config.path());
            let at = |name: &str| config.path().join(name);
            let (transcript, copy) = (format!("projects/new/{id}.jsonl"), format!("projects/old/{id}.jsonl"));
            for (name, content) in [(&*copy, "old"), ("tasks/1", "old")] {
                disk::replace_file(&at(name), content).unwrap();
            }
            for name in ["staged/transcript", "staged/tasks/1", "staged/plan"] {
                disk::replace_file(&at(name), "new").unwrap();
            }
            let renames = [("tasks", "staged/replaced"), ("staged/tasks", "tasks"), ("staged/plan", "plan")];
            let journal = RenameJournal {
                renames: renames.map(|(from, to)| (at(from), at(to))).into(),
                transcript: (at("staged/transcript"), at(&transcript)),
                outdated: vec![at(&copy)],
                staging: vec![at("staged")],
            };
            let store = Store::new(&env);
            journal.write(&file(&store.projects, id)).unwrap();
            for (from, to) in journal.renames.iter().chain([&journal.transcript]).take(done) {
                rename(from, to).unwrap();
            }

            store.settle_import(id);

            let (names, content) =
                if done < 4 { (vec![&*copy, "tasks/1"], "old") } else { (vec!["plan", &transcript, "tasks/1"], "new") };
            assert_eq!(disk::files_under(config.path()).unwrap(), names.iter().map(Path::new).collect::<Vec<_>>());
            assert!(names.iter().all(|name| fs::read_to_string(at(name)).unwrap() == content), "after {done}");
        }
    }
}
