//! What git makes of the files in one folder: which it ignores, and which it stores with other bytes than they have.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{GIT, Repository};
use super::version::FileContent;

/// With these, the bytes in git are not the file's, and only a program of the repository could give those back.
const CONVERSIONS: [&str; 3] = ["filter=", "ident", "working-tree-encoding="];

#[derive(Clone, Default)]
pub struct GitRules {
    pub repository: Option<Rc<Repository>>,
    /// The one that counts most is last.
    ignored: Vec<Rc<Gitignore>>,
    converted: Vec<Rc<Gitignore>>,
}

impl GitRules {
    /// The rules in `folder`, from those in its parent.
    fn entered(mut self, folder: &Path) -> Self {
        if let Some(repository) = Repository::at(folder) {
            let info = repository.common_dir.join("info");
            let global = Rc::new(GitignoreBuilder::new(folder).build_global().0);
            self = Self { repository: Some(Rc::new(repository)), ignored: vec![global], converted: Vec::new() };
            self.read(folder, &info.join("exclude"), &info.join("attributes"));
        }
        self.read(folder, &folder.join(".gitignore"), &folder.join(".gitattributes"));
        self
    }

    fn read(&mut self, folder: &Path, ignore_file: &Path, attributes_file: &Path) {
        self.ignored.extend(patterns(folder, ignore_file, |line| Some(line)));
        self.converted.extend(patterns(folder, attributes_file, |line| {
            let mut words = line.split_whitespace();
            let pattern = words.next()?;
            // A macro or a quoted pattern is not read, so it stands for every file.
            let pattern = if pattern.starts_with("[attr]") || pattern.starts_with('"') { "*" } else { pattern };
            words.any(|word| CONVERSIONS.iter().any(|name| word.starts_with(name))).then_some(pattern)
        }));
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.ignored.iter().rev().map(|patterns| patterns.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.tracks(path))
    }

    pub fn converts(&self, path: &Path) -> bool {
        self.converted.iter().any(|patterns| patterns.matched(path, false).is_ignore())
    }
}

fn patterns(folder: &Path, file: &Path, pattern_of: fn(&str) -> Option<&str>) -> Option<Rc<Gitignore>> {
    let content = FileContent::read(file).ok()?.filter(|content| !content.is_link())?;
    let (text, mut builder) = (String::from_utf8_lossy(&content.bytes), GitignoreBuilder::new(folder));
    for pattern in text.trim_start_matches('\u{feff}').lines().filter_map(pattern_of) {
        // Git passes over a pattern that it can't read, too.
        _ = builder.add_line(None, pattern);
    }
    builder.build().ok().filter(|patterns| !patterns.is_empty()).map(Rc::new)
}

/// Finds the rules of each folder under one root.
pub struct RuleBook {
    root: PathBuf,
    known: HashMap<PathBuf, GitRules>,
}

impl RuleBook {
    pub fn new(root: &Path) -> Self {
        let mut rules = GitRules::default();
        for folder in root.ancestors().collect::<Vec<_>>().into_iter().rev() {
            // A repository that ignores the root, as one of dotfiles does, says nothing about the files in it.
            if rules.repository.is_none() || rules.ignores(folder, true) && !rules.tracks(folder) {
                rules = GitRules::default();
            }
            rules = rules.entered(folder);
        }
        Self { root: root.into(), known: HashMap::from([(root.into(), rules)]) }
    }

    /// The same as `of`, but a folder with none of git's files in its listing is not searched for them.
    pub fn of_listed<'a>(&mut self, folder: &Path, mut names: impl Iterator<Item = &'a OsString>) -> GitRules {
        let is_of_git = |name: &OsString| {
            name.as_encoded_bytes().get(..GIT.len()).is_some_and(|start| start.eq_ignore_ascii_case(GIT.as_bytes()))
        };
        if let Some(parent) = folder.parent().filter(|_| folder != self.root && !names.any(is_of_git)) {
            let outer = self.of(parent);
            self.known.insert(folder.into(), outer);
        }
        self.of(folder)
    }

    pub fn of(&mut self, folder: &Path) -> GitRules {
        let unknown: Vec<_> =
            folder.ancestors().take_while(|it| it.starts_with(&self.root) && !self.known.contains_key(*it)).collect();
        for folder in unknown.into_iter().rev() {
            let outer = folder.parent().and_then(|parent| self.known.get(parent)).cloned().unwrap_or_default();
            self.known.insert(folder.into(), outer.entered(folder));
        }
        self.known.get(folder).cloned().unwrap_or_default()
    }
}
