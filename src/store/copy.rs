//! Stores a conversation up to a point as a new transcript, with the files that it names.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::NamedTempFile;

use super::error::StoreError;
use super::files::SessionFiles;
use super::named_files;
use super::transcript::branch::TranscriptView;
use super::transcript::cut::CutPoint;
use super::transcript::lines::LineReader;
use super::transcript::outline::Outline;
use super::transcript::rewrite::Rewriter;
use crate::disk::{self, if_present};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The same session goes on in the copy.
    Rewind,
    /// As in a fork that the CLI makes, the task list and the plan start empty.
    Fork,
    /// It gets no checkpoints either, since those lie in the config directory.
    UnsavedFork,
}

pub struct SessionCopy<'a> {
    pub source: &'a SessionFiles,
    pub point: &'a CutPoint,
    pub target: &'a SessionFiles,
    pub purpose: Purpose,
    /// A fork before a turn. It may go to someone who is not to read what came later.
    pub hides_later_turns: bool,
    /// The session's title and tag as they are now, and not as they were at the point.
    pub labels: &'a Outline,
}

impl SessionCopy<'_> {
    /// The copy appears whole or not at all, after `finish` has seen it. `cwd` is where it runs, if that may be another
    /// place than its source.
    pub fn store(
        &self,
        cwd: Option<&Path>,
        finish: impl FnOnce(&TranscriptView) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let (target, rewriter) = (self.target, self.rewriter());
        let mut transcript = NamedTempFile::new_in(disk::create_parent(&target.transcript)?)?;
        self.write_transcript(&rewriter, cwd, transcript.as_file_mut())?;
        finish(&TranscriptView { id: target.id, path: transcript.path().into(), from: None })?;
        let stored = self
            .copy_side_files(&rewriter, transcript.path())
            .and_then(|()| Ok(transcript.persist_noclobber(&target.transcript)?));
        if stored.is_err() && !target.transcript.exists() {
            self.remove();
        }
        Ok(stored.map(drop)?)
    }

    pub fn remove(&self) {
        let target = self.target;
        for path in
            target.plan().iter().chain([&target.transcript, &target.folder, &target.tasks, &target.file_history])
        {
            _ = disk::remove(path);
        }
    }

    fn rewriter(&self) -> Rewriter {
        let Self { source, target, .. } = *self;
        let mut rewriter = Rewriter::default();
        (rewriter.plan_name, rewriter.old_plan_name) = (target.plan_name.clone(), source.plan_name.clone());
        rewriter.drops_logs = self.hides_later_turns;
        rewriter.replace_member("sessionId", &source.id.to_string(), &target.id.to_string());
        if let Some((old, new)) = source.plan_name.as_ref().zip(target.plan_name.as_ref()) {
            rewriter.replace_member("slug", old, new);
        }
        rewriter.replace_folder(&source.folder.to_string_lossy(), &target.folder);
        rewriter
    }

    fn write_transcript(&self, rewriter: &Rewriter, cwd: Option<&Path>, file: impl Write) -> io::Result<()> {
        let Self { source, point, labels, .. } = *self;
        let (id, mut file) = (self.target.id, BufWriter::new(file));
        rewriter.copy(File::open(&source.transcript)?.take(point.position.end), &mut file)?;
        // The point may lie at the end of a line, before its newline.
        if !ends_a_line(&source.transcript, point.position.end)? {
            writeln!(file)?;
        }
        let leaf = json!({ "type": "last-prompt", "leafUuid": point.leaf, "explicit": true, "sessionId": id });
        writeln!(file, "{leaf}")?;
        let cwd = cwd.and_then(Path::to_str).or(labels.cwd());
        let relocated = cwd.filter(|cwd| Some(*cwd) != labels.first_cwd.as_deref() || Some(*cwd) != labels.cwd());
        for (kind, member, value) in [
            ("custom-title", "customTitle", labels.title()),
            ("tag", "tag", labels.tag()),
            ("relocated", "relocatedCwd", relocated),
        ] {
            if let Some(value) = value {
                writeln!(file, "{}", json!({ "type": kind, member: value, "sessionId": id }))?;
            }
        }
        file.flush()
    }

    /// `copied` is the new transcript.
    fn copy_side_files(&self, rewriter: &Rewriter, copied: &Path) -> io::Result<()> {
        let Self { source, target, .. } = *self;
        let [subagents, results] = ["subagents", "tool-results"].map(|name| source.folder.join(name));
        let reached = || named_files::reached_from(copied, &[&subagents, &results, &source.file_history]);
        let only = self.hides_later_turns.then(reached).transpose()?;
        copy_folder(&subagents, &target.folder.join("subagents"), only.as_ref(), Some(rewriter))?;
        copy_folder(&results, &target.folder.join("tool-results"), only.as_ref(), None)?;
        if self.purpose != Purpose::UnsavedFork {
            copy_folder(&source.file_history, &target.file_history, only.as_ref(), None)?;
        }
        if self.purpose == Purpose::Rewind {
            copy_folder(&source.tasks, &target.tasks, None, None)?;
            if let Some((from, to)) = source.plan().zip(target.plan()) {
                if_present(fs::copy(from, to))?;
            }
        }
        Ok(())
    }
}

/// Transcripts go through the `rewriter`. The times are kept, because the CLI takes a file that is older than its saved
/// copy for unchanged.
fn copy_folder(
    source: &Path,
    target: &Path,
    only: Option<&HashSet<PathBuf>>,
    rewriter: Option<&Rewriter>,
) -> io::Result<()> {
    let is_wanted = |name: &PathBuf| only.is_none_or(|only| only.contains(&source.join(name)));
    for name in disk::files_under(source)?.into_iter().filter(is_wanted) {
        let Some(mut from) = if_present(File::open(source.join(&name)))? else { continue };
        let (mut to, metadata) = (disk::create_file(&target.join(&name))?, from.metadata()?);
        match rewriter.filter(|_| name.extension().is_some_and(|ending| ending == "jsonl")) {
            Some(rewriter) => rewriter.copy(from, &mut to)?,
            None => _ = io::copy(&mut from, &mut to)?,
        }
        to.set_modified(metadata.modified()?)?;
        to.set_permissions(metadata.permissions())?;
    }
    Ok(())
}

fn ends_a_line(transcript: &Path, end: u64) -> io::Result<bool> {
    Ok(end == 0 || LineReader::open(transcript)?.read(&(end - 1..end))? == b"\n")
}
