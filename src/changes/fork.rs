//! Gives a fork the store of its source, with nothing of the turns that the fork does not have.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::gap::Gap;
use super::journal::{Author, ChangeSet, JournalLine};
use super::pack::Pack;
use super::stamp::is_absence;
use super::store::{ChangeStore, JOURNAL, LOCAL_FOLDER, PACK};
use super::version::Hash;
use super::workspace::is_folder_key;
use crate::disk::{create_folder, private_file};

pub fn copy_store(source: &Path, target: &Path, without: HashSet<Uuid>) -> io::Result<()> {
    let Some(journal) = open(&source.join(JOURNAL))? else { return Ok(()) };
    create_folder(&target.join(LOCAL_FOLDER))?;
    let is_whole = without.is_empty();
    let mut sieve = Sieve { dropped: without, ..Sieve::default() };
    // The journal comes first, so that the packs have all that it names.
    copy_journal(journal, private_file().write(true).open(target.join(JOURNAL))?, &mut sieve)?;
    let [from, to] = [source, target].map(|folder| ChangeStore::new(folder.into(), PathBuf::new()));
    to.allow_outside(from.outside().intersection(&sieve.kept_paths))?;
    for name in [PACK.into(), Path::new(LOCAL_FOLDER).join(PACK)] {
        let (from, to) = (source.join(&name), target.join(&name));
        match open(&from)? {
            Some(mut pack) if is_whole => _ = io::copy(&mut pack, &mut private_file().write(true).open(to)?)?,
            Some(_) => copy_versions(Pack::new(from), Pack::new(to), &sieve.kept_versions)?,
            None => {}
        }
    }
    Ok(())
}

fn copy_versions(mut from: Pack, mut to: Pack, versions: &HashSet<Hash>) -> io::Result<()> {
    from.catch_up()?;
    // A version that is damaged is missing from the copy, where it is named as damaged too.
    versions.iter().try_for_each(|hash| from.get(*hash).map_or(Ok(()), |bytes| to.add(*hash, &bytes)))
}

fn open(path: &Path) -> io::Result<Option<File>> {
    File::open(path).map(Some).or_else(|error| if is_absence(&error) { Ok(None) } else { Err(error) })
}

fn copy_journal(source: File, target: File, sieve: &mut Sieve) -> io::Result<()> {
    let (mut source, mut target, mut text) = (BufReader::new(source), BufWriter::new(target), Vec::new());
    while source.read_until(b'\n', &mut text)? > 0 && text.ends_with(b"\n") {
        match serde_json::from_slice(&text).map(|line| sieve.pass(line)) {
            Ok(Some(line)) => writeln!(target, "{}", serde_json::to_string(&line)?)?,
            Ok(None) => {}
            // The fork is to know of the damage, but the line may be of any turn.
            Err(_) => writeln!(target, "damaged")?,
        }
        text.clear();
    }
    target.flush()
}

/// Takes a journal's lines in their order.
#[derive(Default)]
struct Sieve {
    /// The ids of turns, and of the entries that went with them.
    dropped: HashSet<Uuid>,
    /// A dropped turn has changed these, so any later version of them may hold its text.
    tainted: HashSet<String>,
    kept_paths: HashSet<String>,
    kept_versions: HashSet<Hash>,
}

impl Sieve {
    fn pass(&mut self, line: JournalLine) -> Option<JournalLine> {
        match line {
            JournalLine::Began { turn: Some(id), .. } | JournalLine::Reverted { entry: id, .. }
                if self.dropped.contains(&id) =>
            {
                None
            }
            JournalLine::Reverted { entry, mut left, mut doubt, was_cut } => {
                left.retain(|path| !self.tainted.contains(path));
                doubt.retain(|path| !self.tainted.contains(path));
                Some(JournalLine::Reverted { entry, left, doubt, was_cut })
            }
            JournalLine::Changed(entry) => self.pass_entry(entry).map(JournalLine::Changed),
            line => Some(line),
        }
    }

    fn pass_entry(&mut self, mut entry: ChangeSet) -> Option<ChangeSet> {
        if matches!(entry.author, Author::Agent { turn: Some(turn) } if self.dropped.contains(&turn)) {
            self.tainted.extend(entry.steps.into_iter().map(|step| step.path));
            self.tainted.extend(entry.gaps.into_iter().map(|gap| gap.path));
            return None;
        }
        let lost: Vec<_> = entry.steps.extract_if(.., |step| self.tainted.contains(&step.path)).collect();
        if entry.author.undo_id().is_none() {
            let files = lost.into_iter().filter(|step| !is_folder_key(&step.path));
            entry.gaps.extend(files.map(|step| Gap::NotForked.at(step.path)));
        } else if !lost.is_empty() && entry.steps.is_empty() {
            self.dropped.insert(entry.id);
            return None;
        }
        self.kept_paths.extend(entry.steps.iter().map(|step| step.path.clone()));
        self.kept_versions.extend(entry.steps.iter().flat_map(|it| [it.before, it.after]).flatten().map(|it| it.hash));
        Some(entry)
    }
}
