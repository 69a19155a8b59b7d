//! Stored sessions, read from the CLI's transcripts. They are the user's data: at most a title is appended to one.

mod branch;
mod cut;
mod failure;
mod history;
mod lines;
mod list;
mod messages;
mod outline;
mod paging;
mod paths;
mod record;
mod search;
mod sieve;
#[cfg(test)]
mod tests;

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::branch::{Source, Thread};
pub use self::cut::{Checkpoint, Cut, ForkPoint};
use self::failure::Failure;
use self::history::Bookmark;
use self::lines::Lines;
use self::outline::Outline;
use self::paging::Room;
use self::paths::Projects;
pub use self::paths::slug;
use crate::process::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::stored::{HistoryPage, HistoryParams, ListParams, SessionPage};

/// The transcripts of one config directory. Every call blocks on the disk.
#[derive(Clone)]
pub struct Store {
    projects: Projects,
    inherited: Option<ForkPoint>,
}

/// What a resume needs to know of a session.
#[derive(Debug)]
pub struct Summary {
    /// Where to resume it.
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
}

impl Store {
    pub fn new(env: &Environment) -> Self {
        Self { projects: Projects::new(env), inherited: None }
    }

    /// The CLI writes a fork's transcript at its first prompt. Until then, what it inherits is read in its place.
    pub fn inheriting(self, inherited: Option<ForkPoint>) -> Self {
        Self { inherited, ..self }
    }

    /// Looks in the folder of `cwd` first, then in every other.
    pub fn locate(&self, id: Uuid, cwd: Option<&Path>) -> Option<PathBuf> {
        self.projects.locate(id, cwd)
    }

    pub fn history(
        &self,
        id: Uuid,
        params: &HistoryParams,
        cancel: &CancellationToken,
    ) -> Result<HistoryPage, Refusal> {
        let room = Room::new(params.limit)?;
        let scope = format!("history {id} {}", params.tool_id.as_deref().unwrap_or_default());
        let cwd = params.cwd.as_deref();
        let bookmark = params.cursor.as_deref().map(|cursor| paging::unseal(&scope, cursor)).transpose()?;
        let (mut source, given) = match bookmark {
            Some(Bookmark(id, from, given)) => (Source { id, path: self.find(id, cwd)?, from: Some(from) }, given),
            None => (self.source(id, cwd)?, 0),
        };
        if let Some(tool_id) = &params.tool_id {
            let problem = format!("session {id} has no stored subagent that the tool call {tool_id:?} launched");
            source.path =
                paths::subagent(&source.path, tool_id).ok_or(Refusal::new(ErrorCode::UnknownSession, problem))?;
            source.from = source.from.filter(|_| params.cursor.is_some());
        }
        let thread = if params.tool_id.is_some() { Thread::Subagent } else { Thread::Main };
        history::page(&source, thread, &scope, given, room, cancel).map_err(|failure| failure.at(&source.path))
    }

    pub fn list(&self, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, Refusal> {
        list::page(&self.projects, params, cancel).map_err(|failure| failure.at(&self.projects.root))
    }

    pub fn rename(&self, id: Uuid, title: &str) -> Result<(), Refusal> {
        let path = self.find(id, None)?;
        let record = json!({ "type": "custom-title", "customTitle": title, "sessionId": id });
        append_line(&path, &record.to_string()).map_err(|error| Failure::Io(error).at(&path))
    }

    pub fn summary(&self, id: Uuid, cwd: Option<&Path>) -> Result<Summary, Refusal> {
        let path = self.find(id, cwd)?;
        let outline = Lines::open(&path).and_then(|mut lines| Outline::read(&mut lines));
        let outline = outline.map_err(|error| Failure::Io(error).at(&path))?;
        let title = outline.title().map(String::from);
        Ok(Summary { cwd: outline.cwd.filter(|cwd| !cwd.is_empty()).map(PathBuf::from), title })
    }

    /// The whole conversation as it is now.
    pub fn fork_point(&self, id: Uuid, cwd: Option<&Path>) -> Result<ForkPoint, Refusal> {
        let source = self.source(id, cwd)?;
        cut::whole(&source).map_err(|failure| failure.at(&source.path))
    }

    pub fn cut_before(&self, id: Uuid, cwd: Option<&Path>, turn: Uuid) -> Result<Cut, Refusal> {
        let source = self.source(id, cwd)?;
        cut::before(&source, turn).map_err(|failure| failure.at(&source.path))?.ok_or_else(|| {
            let problem = format!("session {id} has no turn {turn}; use a `turn_id` from `session.history`");
            Refusal::new(ErrorCode::UnknownTurn, problem)
        })
    }

    fn source(&self, id: Uuid, cwd: Option<&Path>) -> Result<Source, Refusal> {
        match (self.find(id, cwd), &self.inherited) {
            (Err(_), Some(ForkPoint { source, position, .. })) => {
                Ok(Source { id: *source, path: self.find(*source, cwd)?, from: Some(position.clone()) })
            }
            (own, _) => Ok(Source { id, path: own?, from: None }),
        }
    }

    fn find(&self, id: Uuid, cwd: Option<&Path>) -> Result<PathBuf, Refusal> {
        self.locate(id, cwd).ok_or_else(|| {
            let root = self.projects.root.display();
            let problem =
                format!("no session {id} is stored under {root}; a session is stored from its first prompt on");
            Refusal::new(ErrorCode::UnknownSession, problem)
        })
    }
}

/// One write, so that it can't mix with a CLI's. A torn last line is ended first.
fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().read(true).append(true).open(path)?;
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())
}
