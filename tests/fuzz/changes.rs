//! The target for the store of changes, which an import brings from a stranger. It is a module of `changes`, whose
//! parsers are private.
//!
//! Tabs and newlines split an input. A part that begins with `!` goes behind the pack's sound versions, and any other is a
//! line of the journal, in which `@0` to `@4` stand for those versions' hashes and `#0` to `#4` for ids. The store is
//! then read, reverted and brought back in a real folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use uuid::Uuid;

use super::version::{FileContent, Hash};
use super::{ChangeStore, Revert, Selection, Workspace};
use crate::wire::changes::ReadChanges;

const VERSIONS: [&str; 5] = ["1\n2\n3\n4\n", "one\n2\n3\n4\n", "one\n2\n3\nfour", "\0", "../outside"];
const FILES: [(&str, usize); 5] =
    [("work/a", 1), ("work/b", 2), ("work/in/c", 1), ("work/.git/config", 1), ("outside/a", 1)];

pub fn read(input: &[u8]) {
    let temporary = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(temporary.path()).unwrap();
    let (work, config) = (root.join("work"), root.join("config"));
    lay_out(&root, input);
    let workspace = Workspace::new(&work, &work, &[], &config);
    let mut store = ChangeStore::new(config.join("store"), config.join("writers"));
    let _lock = store.lock(&workspace).unwrap();
    let (turn, before) = (Uuid::from_u128(1), files_in(&root));
    store.summary(&workspace, turn);
    for turn_id in [None, Some(turn)] {
        let page = ReadChanges { session_id: None, turn_id, path: None, limit: None, cursor: None, config_dir: None };
        store.read(&workspace, &page, &[]);
    }
    let finishes_earlier = store.journal.cut.is_some();
    let mut revert = |selection, is_dry_run| {
        store.revert(&workspace, &Revert { selection, paths: None, is_dry_run, tells_model: true }, &[]).unwrap().0
    };
    let foreseen = revert(Selection::Session, true);
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    // This comes before the real revert, so that a fault writes nowhere on the machine that fuzzes.
    for path in foreseen.restored.iter().filter(|_| !finishes_earlier) {
        assert!(Path::new(path).components().all(is_plain), "{path} is not the folder's own");
    }
    assert_eq!(files_in(&root), before, "a dry run writes nothing");
    if finishes_earlier || foreseen.restored.is_empty() {
        return;
    }
    let (undo_id, after) = (revert(Selection::Session, false).undo_id, files_in(&root));
    let is_foreign = |(path, _): &(&PathBuf, _)| !path.starts_with(&work) || path.starts_with(work.join(".git"));
    assert!(before.iter().filter(is_foreign).eq(after.iter().filter(is_foreign)), "a revert stays in its folder");
    let conflicts = undo_id.map(|id| revert(Selection::Undo(id), false).conflicts).unwrap_or_default();
    assert!(!conflicts.is_empty() || files_in(&root) == before, "a revert is taken back exactly, or says why not");
}

fn lay_out(root: &Path, input: &[u8]) {
    let write = |name: &str, bytes: &[u8]| {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    };
    FILES.iter().for_each(|(name, version)| write(name, VERSIONS[*version].as_bytes()));
    #[cfg(unix)]
    std::os::unix::fs::symlink(VERSIONS[4], root.join("work/link")).unwrap();
    let (mut pack, mut journal) = (Vec::new(), Vec::new());
    let hashes = VERSIONS.map(|text| Hash::of(text.as_bytes()).unwrap());
    for (hash, text) in hashes.iter().zip(VERSIONS) {
        pack.extend([hash.0.as_slice(), &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat());
    }
    for part in input.split(|byte| b"\t\n".contains(byte)) {
        if let Some(bytes) = part.strip_prefix(b"!") {
            pack.extend(bytes);
            continue;
        }
        for (at, byte) in part.iter().enumerate() {
            match (part[at.saturating_sub(1)], byte) {
                (sign @ (b'@' | b'#'), b'0'..=b'4') => {
                    let number = byte - b'0';
                    let id = Uuid::from_u128(number.into()).to_string();
                    journal.pop();
                    journal.extend(if sign == b'@' { hashes[usize::from(number)].into() } else { id }.bytes());
                }
                _ => journal.push(*byte),
            }
        }
        journal.push(b'\n');
    }
    write("config/store/versions.pack", &pack);
    write("config/store/journal.jsonl", &journal);
}

/// All files and links but the store's.
fn files_in(root: &Path) -> BTreeMap<PathBuf, FileContent> {
    let (mut files, mut due) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(path) = due.pop() {
        match FileContent::read(&path) {
            Ok(Some(content)) => _ = files.insert(path, content),
            _ if path == root.join("config") => {}
            _ => due.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())),
        }
    }
    files
}
