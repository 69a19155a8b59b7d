//! The project's instructions, found as the CLI finds them in a terminal. Every call blocks on the disk.
//!
//! The CLI loads them only together with the folder's hooks and servers. Its `--project-config-root` parts the two,
//! but makes the user's own hooks run in another folder. As an added folder, the session's own gives just its
//! `CLAUDE.md` and the rules that always hold, so all the rest is read here.

mod markdown;
mod patterns;
pub mod touched_files;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::patterns::Patterns;
use super::files::config::{config_dir, is_on};
use super::settings::hooks;
use crate::process::environment::Environment;
use crate::process::paths::{canonicalize, real_path};
use crate::text;

const SHARED: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
const LOCAL: &str = "CLAUDE.local.md";
/// This file stands in for `CLAUDE.md` in a project that has none.
const AGENTS: &str = "AGENTS.md";
const RULES: &str = ".claude/rules";
const MAX_IMPORT_DEPTH: u8 = 4;
const MAX_RULES_DEPTH: u8 = 8;
/// The limit on all files of one search together.
const MAX_BYTES: u64 = 4 << 20;
const HEADING: &str = "The project and its user have written the following instructions. Follow them exactly, also \
    where they differ from your defaults. Those of a folder nearer to the working directory come first in rank.";

#[derive(Clone, Deserialize, Serialize)]
pub struct InstructionFile {
    pub path: String,
    pub text: String,
}

impl InstructionFile {
    pub fn for_model(&self) -> String {
        format!("Instructions in {}:\n\n{}\n\n", self.path, self.text)
    }
}

/// Whether a CLI with these further arguments and variables is meant to load no instructions.
pub fn are_off(arguments: &[String], env: &Environment) -> bool {
    hooks::why_off(arguments, env).is_some()
        || arguments.iter().any(|argument| argument == "--safe-mode")
        || is_on(env, "CLAUDE_CODE_DISABLE_CLAUDE_MDS")
}

pub struct Search {
    cwd: PathBuf,
    home: PathBuf,
    /// The `.claude` folders that are the user's, and no project's.
    user_folders: [PathBuf; 2],
    cli_loads_local: bool,
    uses_agents_file: bool,
    unwanted: Patterns,
}

#[derive(Default)]
struct FoundFiles {
    files: Vec<InstructionFile>,
    seen: HashSet<PathBuf>,
    bytes: u64,
}

impl Search {
    /// No file is read that one of the `excludes` of the settings, or one of the deny and ask `rules`, covers.
    pub fn new<'a>(
        cwd: &Path,
        env: &Environment,
        cli_loads_local: bool,
        excludes: impl Iterator<Item = &'a str>,
        rules: &[String],
    ) -> Self {
        let home = real_path(&env.home().unwrap_or_default());
        let mut unwanted = Patterns::default();
        excludes.for_each(|pattern| unwanted.add_glob(pattern));
        rules.iter().for_each(|rule| unwanted.add_read_rule(rule, cwd, &home));
        let user_folders = [home.join(".claude"), real_path(&config_dir(env))];
        let mut search =
            Self { cwd: cwd.into(), home, user_folders, cli_loads_local, uses_agents_file: false, unwanted };
        let has_own = cwd.ancestors().flat_map(|folder| search.shared_files(folder)).any(|file| file.is_file());
        search.uses_agents_file = !has_own;
        search
    }

    /// The text for the model's prompt. It is empty if there is nothing to add.
    pub fn at_start(&self) -> String {
        let mut found = FoundFiles::default();
        // The CLI loads these itself, with their imports.
        SHARED.iter().for_each(|name| self.read(&self.cwd.join(name), &self.cwd, 0, &mut found));
        self.read_rules(&self.cwd, |patterns| patterns.is_empty(), &mut found);
        found.files.clear();
        for folder in self.cwd.ancestors().collect::<Vec<_>>().into_iter().rev() {
            self.read_folder(folder, &mut found);
        }
        let files: String = found.files.iter().map(InstructionFile::for_model).collect();
        if files.is_empty() { files } else { format!("{HEADING}\n\n{}", files.trim_end()) }
    }

    /// What comes into force when the model works on these files: the instructions of the subfolders that they are in,
    /// and the rules whose `paths` cover them.
    pub fn for_files(&self, paths: &[PathBuf]) -> Vec<InstructionFile> {
        let mut found = FoundFiles::default();
        let real = paths.iter().filter_map(|path| canonicalize(path).ok());
        for file in real.filter(|path| path.starts_with(&self.cwd) && path.is_file()) {
            for folder in file.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
                if folder.starts_with(&self.cwd) && folder != self.cwd {
                    self.read_folder(folder, &mut found);
                }
                let covers = |listed: &[String]| Patterns::in_folder(listed, folder).cover(&file);
                self.read_rules(folder, covers, &mut found);
            }
        }
        found.files
    }

    fn is_project_folder(&self, folder: &Path) -> bool {
        // A worktree inside its repository has its own copy of what is checked in.
        !self.cwd.starts_with(folder.join(".claude/worktrees"))
    }

    fn shared_files(&self, folder: &Path) -> Vec<PathBuf> {
        let is_users = |file: &PathBuf| self.user_folders.iter().any(|own| file.parent() == Some(own));
        let lacks_own = || !SHARED.map(|name| folder.join(name)).iter().any(|file| file.is_file() && !is_users(file));
        let names = if self.uses_agents_file && lacks_own() { &[AGENTS][..] } else { &SHARED };
        names
            .iter()
            .map(|name| folder.join(name))
            .filter(|it| !is_users(it) && self.is_project_folder(folder))
            .collect()
    }

    fn read_folder(&self, folder: &Path, found: &mut FoundFiles) {
        self.shared_files(folder).iter().for_each(|file| self.read(file, folder, 0, found));
        self.read_rules(folder, |patterns| patterns.is_empty(), found);
        if !self.cli_loads_local {
            self.read(&folder.join(LOCAL), folder, 0, found);
        }
    }

    /// `is_wanted` gets the `paths` of each rule.
    fn read_rules(&self, folder: &Path, is_wanted: impl Fn(&[String]) -> bool, found: &mut FoundFiles) {
        if self.user_folders.contains(&folder.join(".claude")) || !self.is_project_folder(folder) {
            return;
        }
        let mut files = Vec::new();
        list_rules(&folder.join(RULES), MAX_RULES_DEPTH, &mut HashSet::new(), self.reach_of(folder), &mut files);
        for file in files {
            if self.text_of(&file, folder).is_some_and(|(_, text)| is_wanted(&markdown::split(&text).0)) {
                self.read(&file, folder, 0, found);
            }
        }
    }

    /// The folder that a link among this folder's instructions may not leave.
    fn reach_of<'a>(&'a self, folder: &'a Path) -> &'a Path {
        if self.cwd.starts_with(folder) { folder } else { &self.cwd }
    }

    /// Its real path and its text.
    fn text_of(&self, file: &Path, folder: &Path) -> Option<(PathBuf, String)> {
        let real = canonicalize(file).ok().filter(|real| real.starts_with(self.reach_of(folder)))?;
        let is_plain = real.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES);
        if !is_plain || self.unwanted.cover(file) || self.unwanted.cover(&real) {
            return None;
        }
        let bytes = fs::read(&real).ok()?;
        let text = text::of_file(&bytes).unwrap_or_else(|_| text::lossy(&bytes)).into_owned();
        (!text.contains('\0')).then_some((real, text))
    }

    fn read(&self, file: &Path, folder: &Path, depth: u8, found: &mut FoundFiles) {
        let Some((real, text)) = self.text_of(file, folder) else { return };
        if found.bytes + text.len() as u64 > MAX_BYTES || !found.seen.insert(real.clone()) {
            return;
        }
        found.bytes += text.len() as u64;
        let body = markdown::split(&text).1.trim();
        if !body.is_empty() {
            found.files.push(InstructionFile { path: file.to_string_lossy().into_owned(), text: body.to_owned() });
        }
        for import in markdown::imports(body).iter().filter(|_| depth < MAX_IMPORT_DEPTH) {
            let path = import.strip_prefix("~/").map_or_else(|| real.with_file_name(import), |it| self.home.join(it));
            // A terminal asks before it imports from outside the working folder.
            self.read(&real_path(&path), &self.cwd, depth + 1, found);
        }
    }
}

fn list_rules(folder: &Path, depth: u8, seen: &mut HashSet<PathBuf>, reach: &Path, files: &mut Vec<PathBuf>) {
    if !canonicalize(folder).is_ok_and(|real| real.starts_with(reach) && seen.insert(real)) {
        return;
    }
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    for path in entries {
        if path.is_dir() && depth > 0 {
            list_rules(&path, depth - 1, seen, reach, files);
        } else if path.extension().is_some_and(|extension| extension == "md") {
            files.push(path);
        }
    }
}
