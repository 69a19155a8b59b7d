//! Lets the sessions of all sidecars see where another may be writing at the same time.
//!
//! Each writer has a file of notes in a shared folder, and holds the lock of a second file for as long as it lives. One
//! that starts puts its own note into the files of those that it overlaps, and theirs into its own.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::store::ChangeStore;
use super::version::FileVersion;
use crate::disk::{create_folder, private_file};

const NOTES: &str = "jsonl";
const ALIVE: &str = "alive";

#[derive(Deserialize, Serialize)]
pub struct WriterNote {
    /// The same for all writers of one session.
    store: String,
    paths: Vec<PathBuf>,
    /// It names files, and writes those for sure. A command may write anywhere in its folders, or nowhere.
    pub is_exact: bool,
    /// What an exact writer made of its one file, once it is done.
    pub wrote: Option<(Option<FileVersion>, Option<FileVersion>)>,
}

impl WriterNote {
    pub fn reaches(&self, path: &Path) -> bool {
        self.paths.iter().any(|own| path.starts_with(own))
    }

    fn overlaps(&self, other: &Self) -> bool {
        let meets = |one: &Self, other: &Self| one.paths.iter().any(|path| other.reaches(path));
        self.store != other.store && (meets(self, other) || meets(other, self))
    }

    fn add_to(&self, file: &mut File) -> io::Result<()> {
        file.write_all(format!("{}\n", serde_json::to_string(self)?).as_bytes())
    }

    fn tell(&self, path: &Path) {
        // That writer may have just ended.
        _ = File::options().append(true).open(path).and_then(|mut file| self.add_to(&mut file));
    }
}

pub struct LiveWriter {
    note: WriterNote,
    path: PathBuf,
    _alive: File,
}

impl LiveWriter {
    pub fn start(store: &ChangeStore, paths: Vec<PathBuf>, is_exact: bool) -> io::Result<Self> {
        let paths = paths.iter().map(|path| path.to_string_lossy().as_ref().into()).collect();
        let note = WriterNote { store: store.local("").to_string_lossy().into(), paths, is_exact, wrote: None };
        create_folder(&store.writers)?;
        let alone = private_file().write(true).open(store.writers.join("lock"))?;
        alone.lock()?;
        let path = store.writers.join(format!("{}.{NOTES}", Uuid::new_v4()));
        let alive = private_file().write(true).open(path.with_extension(ALIVE))?;
        alive.lock()?;
        let writer = Self { note, path, _alive: alive };
        let mut own = private_file().append(true).open(&writer.path)?;
        writer.note.add_to(&mut own)?;
        for (path, other) in writer.others() {
            other.add_to(&mut own)?;
            writer.note.tell(&path);
        }
        Ok(writer)
    }

    /// The live writers that it overlaps. It removes the files of those that were killed.
    fn others(&self) -> Vec<(PathBuf, WriterNote)> {
        let entries = self.path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == NOTES));
        let live = paths.filter(|path| *path != self.path).filter(|path| {
            let is_alive = File::open(path.with_extension(ALIVE)).is_ok_and(|file| file.try_lock_shared().is_err());
            if !is_alive {
                remove(path);
            }
            is_alive
        });
        let noted = live.filter_map(|path| notes(&path).next().map(|note| (path, note)));
        noted.filter(|(_, note)| self.note.overlaps(note)).collect()
    }

    /// The notes of all that have overlapped it so far.
    pub fn rivals(&self) -> Vec<WriterNote> {
        notes(&self.path).skip(1).collect()
    }

    /// Tells those that it overlaps what it wrote, so that they don't take that for their own work.
    pub fn finish(mut self, before: Option<FileVersion>, after: Option<FileVersion>) {
        self.note.wrote = Some((before, after));
        self.others().iter().for_each(|(path, _)| self.note.tell(path));
    }
}

impl Drop for LiveWriter {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn notes(path: &Path) -> impl Iterator<Item = WriterNote> + use<> {
    let lines = File::open(path).ok().into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}

fn remove(path: &Path) {
    _ = fs::remove_file(path);
    _ = fs::remove_file(path.with_extension(ALIVE));
}
