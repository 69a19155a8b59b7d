//! Which of a session's side files a part of its conversation leads to. A copy that ends at a cut takes no others,
//! since they hold the work of the turns behind the cut.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;

use super::transcript::subagents::{META_SUFFIX, call_named_in};
use crate::disk::{self, if_present};

/// The files in `folders` that `transcript` names, or the transcript of a subagent that it leads to.
pub fn reached_from(transcript: &Path, folders: &[&Path]) -> io::Result<HashSet<PathBuf>> {
    // Each file with each text that stands for it in a transcript.
    let mut named: Vec<(String, PathBuf)> = Vec::new();
    for folder in folders {
        for file in disk::files_under(folder)? {
            let path = folder.join(&file);
            named.extend(
                [id_of(&file), launching_call(&path)?]
                    .into_iter()
                    .flatten()
                    .filter(|name| !name.is_empty())
                    .map(|name| (name, path.clone())),
            );
        }
    }
    named.sort();
    let groups: Vec<_> = named.chunk_by(|one, other| one.0 == other.0).collect();
    let finder = AhoCorasick::new(groups.iter().map(|group| &group[0].0)).map_err(io::Error::other)?;
    let (mut reached, mut unread) = (HashSet::new(), vec![transcript.to_owned()]);
    let mut is_found = vec![false; groups.len()];
    while let Some(transcript) = unread.pop().filter(|_| !groups.is_empty()) {
        let Some(file) = if_present(File::open(transcript))? else { continue };
        let mut lines = BufReader::new(file);
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line)? > 0 {
            let new = finder.find_overlapping_iter(&line).map(|found| found.pattern().as_usize());
            for group in new.filter(|group| !std::mem::replace(&mut is_found[*group], true)) {
                let files = groups[group].iter().map(|(_, path)| path).filter(|path| reached.insert((*path).clone()));
                unread.extend(files.filter(|path| path.extension().is_some_and(|it| it == "jsonl")).cloned());
            }
            line.clear();
        }
    }
    Ok(reached)
}

/// A result and a checkpoint go by their names, a subagent by its id, and all of a workflow by the id of its run.
fn id_of(file: &Path) -> Option<String> {
    let name = file.strip_prefix("workflows").unwrap_or(file).iter().next()?.to_str()?;
    let stem = name.split('.').next()?;
    Some(stem.strip_prefix("agent-").unwrap_or(stem).to_owned())
}

/// A subagent that has yet to end is known only by the call that launched it.
fn launching_call(file: &Path) -> io::Result<Option<String>> {
    let name = file.to_str().unwrap_or_default();
    let Some(agent) = name.strip_suffix(".jsonl").or(name.strip_suffix(META_SUFFIX)) else { return Ok(None) };
    call_named_in(Path::new(&format!("{agent}{META_SUFFIX}")))
}
