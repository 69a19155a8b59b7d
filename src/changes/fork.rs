//! Gives a fork the store of its source, with nothing of the turns that the fork does not have.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use uuid::Uuid;

use super::journal::{Author, JournalLine};
use super::pack::Pack;
use super::stamp::is_absence;
use super::store::{JOURNAL, LOCAL_FOLDER, OUTSIDE, PACK};
use super::version::Hash;
use crate::disk::{create_folder, private_file};

pub fn copy_store(source: &Path, target: &Path, without: HashSet<Uuid>) -> io::Result<()> {
    let Some(journal) = open(&source.join(JOURNAL))? else { return Ok(()) };
    create_folder(&target.join(LOCAL_FOLDER))?;
    let copy_whole = |name: &Path| match open(&source.join(name))? {
        Some(mut from) => io::copy(&mut from, &mut private_file().write(true).open(target.join(name))?).map(drop),
        None => Ok(()),
    };
    // The journal comes first, so that the pack has all that it names.
    let is_whole = without.is_empty();
    let needed = copy_journal(journal, private_file().write(true).open(target.join(JOURNAL))?, without)?;
    copy_whole(&Path::new(LOCAL_FOLDER).join(OUTSIDE))?;
    if is_whole {
        return copy_whole(PACK.as_ref());
    }
    let (mut from, mut to) = (Pack::new(source.join(PACK)), Pack::new(target.join(PACK)));
    from.catch_up()?;
    // A version that is damaged is missing from the copy, where it is named as damaged too.
    needed.into_iter().try_for_each(|hash| from.get(hash).map_or(Ok(()), |bytes| to.add(hash, &bytes)))
}

fn open(path: &Path) -> io::Result<Option<File>> {
    File::open(path).map(Some).or_else(|error| if is_absence(&error) { Ok(None) } else { Err(error) })
}

/// Gives the versions that the copy names. `dropped` are the ids of turns, and gains those of their entries.
fn copy_journal(source: File, target: File, mut dropped: HashSet<Uuid>) -> io::Result<HashSet<Hash>> {
    let (mut source, mut target) = (BufReader::new(source), BufWriter::new(target));
    let (mut needed, mut text) = (HashSet::new(), Vec::new());
    while source.read_until(b'\n', &mut text)? > 0 && text.ends_with(b"\n") {
        match serde_json::from_slice(&text) {
            Ok(JournalLine::Began { turn: Some(turn), .. }) if dropped.contains(&turn) => {}
            Ok(JournalLine::Changed(mut entry)) => {
                // What a revert of dropped changes overwrote is those changes.
                let had_steps = !entry.steps.is_empty();
                entry.steps.retain(|step| step.undoes.is_empty() || !step.undoes.iter().all(|id| dropped.contains(id)));
                let is_of_turn = matches!(entry.author, Author::Agent { turn: Some(turn) } if dropped.contains(&turn));
                if is_of_turn || had_steps && entry.steps.is_empty() {
                    dropped.insert(entry.id);
                } else {
                    needed.extend(entry.steps.iter().flat_map(|it| [it.before, it.after]).flatten().map(|it| it.hash));
                    writeln!(target, "{}", serde_json::to_string(&JournalLine::Changed(entry))?)?;
                }
            }
            _ => target.write_all(&text)?,
        }
        text.clear();
    }
    target.flush().map(|()| needed)
}
