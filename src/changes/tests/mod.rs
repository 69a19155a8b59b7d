//! Trackers on real folders and repositories, with the test in the place of the agent's calls.

mod covering;
mod interleaving;
mod reverting;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use uuid::Uuid;

use super::version::FileContent;
use super::*;
use crate::wire::changes::{ChangedFiles, NotCoveredReason, ReadChanges, Reverted};

/// A command that says it writes these files, or those that fit these patterns. It removes those behind a `-`.
fn naming(names: &[&str]) -> Reach {
    let target = |name: &&str| WriteTarget {
        path: name.trim_start_matches('-').into(),
        is_pattern: name.contains('*'),
        is_removed: name.starts_with('-'),
    };
    Reach::Anywhere {
        detaches: false,
        expected: super::ExpectedWrites { targets: names.iter().map(target).collect(), has_unnamed: false },
    }
}

fn naming_all() -> Reach {
    naming(&["*", ".gitignore", "*/*", "*/*/*"])
}

struct Site {
    root: TempDir,
    work: PathBuf,
}

struct TestAgent {
    tracker: Tracker,
    workspace: Workspace,
}

impl Site {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let work = dunce::canonicalize(root.path()).unwrap().join("work");
        fs::create_dir(&work).unwrap();
        Self { root, work }
    }

    /// A second one of the same name is that session after a kill.
    fn agent(&self, name: &str) -> TestAgent {
        self.agent_in(name, &self.work)
    }

    fn agent_in(&self, name: &str, folder: &Path) -> TestAgent {
        let config = self.root.path().join("config");
        let tracker = Tracker::new(ChangeStore::new(config.join(name), config.join("writers")));
        TestAgent { tracker, workspace: Workspace::new(folder, folder, &[], &config) }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    #[cfg(unix)]
    fn run(&self, script: &str) {
        let script = format!("git() {{ command git -c user.name=a -c user.email=a@example.com \"$@\"; }}; {script}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", &script]).current_dir(&self.work).env_clear().env("HOME", self.root.path());
        let output = shell.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Every file, link and folder, those of git too.
    fn tree(&self) -> BTreeMap<PathBuf, FileContent> {
        let files =
            ignore::WalkBuilder::new(&self.work).standard_filters(false).build().map(|it| it.unwrap().into_path());
        let folder = |path: &Path| FileContent { bytes: Vec::new(), mode: stamp::stamp_of(path).unwrap().mode };
        files
            .filter_map(|path| Some((path.clone(), FileContent::read(&path).ok()?.unwrap_or_else(|| folder(&path)))))
            .collect()
    }
}

impl TestAgent {
    fn begin(&mut self, call: &str, turn: Uuid, reach: &Reach) {
        let _lock = self.tracker.store.lock(&self.workspace).unwrap();
        self.tracker.begin(&self.workspace, call, Some(turn), reach).unwrap();
    }

    fn end(&mut self, call: &str, ending: CallEnding) {
        let _lock = self.tracker.store.lock(&self.workspace).unwrap();
        self.tracker.end(&self.workspace, call, ending).unwrap();
    }

    fn call(&mut self, turn: Uuid, reach: &Reach, work: impl FnOnce()) {
        self.begin("call", turn, reach);
        work();
        self.end("call", CallEnding::Ran(None));
    }

    /// A turn of one command.
    fn command(&mut self, work: impl FnOnce()) -> Uuid {
        self.command_with(&naming_all(), work)
    }

    fn command_with(&mut self, reach: &Reach, work: impl FnOnce()) -> Uuid {
        let turn = Uuid::new_v4();
        self.call(turn, reach, work);
        turn
    }

    fn read(&mut self, turn_id: Option<Uuid>) -> ChangedFiles {
        self.read_page(&ReadChanges {
            session_id: None,
            turn_id,
            path: None,
            limit: None,
            cursor: None,
            config_dir: None,
        })
    }

    fn read_page(&mut self, params: &ReadChanges) -> ChangedFiles {
        let _lock = self.tracker.store.lock(&self.workspace).unwrap();
        self.tracker.store.read(&self.workspace, params, &self.tracker.live_calls())
    }

    /// Each path, with a `?` if its change is uncertain.
    #[cfg(unix)]
    fn changed(&mut self, turn: Uuid) -> Vec<String> {
        let mark = |uncertain: Option<bool>| if uncertain.is_some() { "?" } else { "" };
        self.read(Some(turn)).files.iter().map(|file| format!("{}{}", file.path, mark(file.uncertain))).collect()
    }

    #[cfg(unix)]
    fn gaps(&mut self, turn: Uuid) -> Vec<(String, NotCoveredReason)> {
        self.read(Some(turn)).not_covered.into_iter().map(|gap| (gap.path, gap.reason)).collect()
    }

    fn revert(&mut self, revert: Revert) -> Reverted {
        let _lock = self.tracker.store.lock(&self.workspace).unwrap();
        self.tracker.revert(&self.workspace, &revert).unwrap()
    }

    /// Leaves what a kill would, after so many files.
    fn revert_partly(mut self, revert: Revert, files: usize) {
        let (store, workspace) = (&mut self.tracker.store, &self.workspace);
        let _lock = store.lock(workspace).unwrap();
        let mut plan = store.plan(workspace, &revert);
        store.begin(&plan).unwrap();
        store.write_files(workspace, &mut plan, files);
        if let Some(next) = plan.entry.steps.get(files) {
            _ = fs::write(writing::draft_path(&workspace.path(&next.path), plan.entry.id), "half");
        }
    }
}

fn of(selection: Selection) -> Revert {
    Revert { selection, paths: None, is_dry_run: false, tells_model: true }
}

fn of_turn(turn: Uuid) -> Revert {
    of(Selection::Turns([turn].into()))
}

fn undoing(undo_id: Option<Uuid>) -> Revert {
    of(Selection::Undo(undo_id.unwrap()))
}
