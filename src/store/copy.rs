//! Stores a conversation up to a fork point as a session of its own. The CLI would do so only at the next prompt.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use serde_json::json;
use tempfile::NamedTempFile;
use uuid::Uuid;

use super::disk::{self, if_present};
use super::files::SessionFiles;
use super::transcript::cut::ForkPoint;
use super::transcript::lines::LineReader;
use super::transcript::outline::Outline;
use super::transcript::rewrite::Rewriter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The same session goes on in the copy.
    Rewind,
    /// As in a fork that the CLI makes, the task list and the plan start empty.
    Fork,
}

pub struct SessionCopy<'a> {
    pub source: &'a SessionFiles,
    pub point: &'a ForkPoint,
    pub target: &'a SessionFiles,
    pub id: Uuid,
    pub purpose: Purpose,
    /// Where the copy runs, if that may be another place than its source.
    pub moved_to: Option<&'a Path>,
}

impl SessionCopy<'_> {
    /// The copy appears whole or not at all.
    pub fn store(&self) -> io::Result<()> {
        let target = self.target;
        let mut transcript = NamedTempFile::new_in(disk::create_parent(&target.transcript)?)?;
        self.write_transcript(&mut transcript)?;
        let stored = self.copy_side_files().and_then(|()| Ok(transcript.persist_noclobber(&target.transcript)?));
        if stored.is_err() && !target.transcript.exists() {
            for path in target.plan().iter().chain([&target.folder, &target.tasks, &target.file_history]) {
                _ = disk::remove(path);
            }
        }
        stored.map(drop)
    }

    pub fn write_transcript(&self, file: impl Write) -> io::Result<()> {
        let Self { source, point, target, id, .. } = *self;
        let mut rewriter = Rewriter::default();
        (rewriter.plan_name, rewriter.old_plan_name) = (target.plan_name.clone(), source.plan_name.clone());
        rewriter.replace_raw(&format!(r#""sessionId":"{}""#, point.source), &format!(r#""sessionId":"{id}""#));
        rewriter.replace_folder(&source.folder.to_string_lossy(), &target.folder);
        let mut file = BufWriter::new(file);
        rewriter.copy(File::open(&source.transcript)?.take(point.position.end), &mut file)?;

        // The labels are those of now, not those of the fork point.
        let outline = Outline::read(&mut LineReader::open(&source.transcript)?)?;
        let leaf = json!({ "type": "last-prompt", "leafUuid": point.resume_at, "explicit": true, "sessionId": id });
        // The fork point may lie at the end of a line, before its newline.
        if !ends_a_line(&source.transcript, point.position.end)? {
            writeln!(file)?;
        }
        writeln!(file, "{leaf}")?;
        let cwd = self.moved_to.and_then(Path::to_str).or(outline.cwd());
        let relocated = cwd.filter(|cwd| Some(*cwd) != outline.first_cwd.as_deref() || Some(*cwd) != outline.cwd());
        for (kind, member, value) in [
            ("custom-title", "customTitle", outline.title()),
            ("tag", "tag", outline.tag()),
            ("relocated", "relocatedCwd", relocated),
        ] {
            if let Some(value) = value {
                writeln!(file, "{}", json!({ "type": kind, member: value, "sessionId": id }))?;
            }
        }
        file.flush()
    }

    fn copy_side_files(&self) -> io::Result<()> {
        let Self { source, target, .. } = *self;
        for inner in ["subagents", "tool-results"] {
            copy_folder(&source.folder.join(inner), &target.folder.join(inner))?;
        }
        copy_folder(&source.file_history, &target.file_history)?;
        if self.purpose == Purpose::Rewind {
            copy_folder(&source.tasks, &target.tasks)?;
            if let Some((from, to)) = source.plan().zip(target.plan()) {
                if_present(fs::copy(from, to))?;
            }
        }
        Ok(())
    }
}

/// The times are kept, because the CLI takes a file that is older than its saved copy for unchanged.
fn copy_folder(source: &Path, target: &Path) -> io::Result<()> {
    for name in disk::files_under(source)? {
        let Some(mut from) = if_present(File::open(source.join(&name)))? else { continue };
        let (mut to, metadata) = (disk::create_file(&target.join(&name))?, from.metadata()?);
        io::copy(&mut from, &mut to)?;
        to.set_modified(metadata.modified()?)?;
        to.set_permissions(metadata.permissions())?;
    }
    Ok(())
}

fn ends_a_line(transcript: &Path, end: u64) -> io::Result<bool> {
    Ok(end == 0 || LineReader::open(transcript)?.read(&(end - 1..end))? == b"\n")
}
