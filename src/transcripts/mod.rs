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
#[cfg(test)]
mod tests;

use std::fs::OpenOptions;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::branch::{Branch, Step, Thread};
pub use self::cut::Cut;
use self::failure::Failure;
use self::lines::Lines;
use self::outline::Outline;
use self::paging::Room;
use self::paths::Projects;
pub use self::paths::slug;
use self::record::Record;
use crate::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::stored::{HistoryPage, HistoryParams, ListParams, SessionPage};

/// The transcripts of one config directory. Every call blocks on the disk.
#[derive(Clone)]
pub struct Store {
    projects: Projects,
}

/// What a resume needs to know of a session.
#[derive(Debug)]
pub struct Summary {
    pub path: PathBuf,
    /// Where to resume it.
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
    /// The model of the last real reply.
    pub model: Option<String>,
}

impl Store {
    pub fn new(env: &Environment) -> Self {
        Self { projects: Projects::new(env) }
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
        let from = params.cursor.as_deref().map(|cursor| paging::unseal(&scope, cursor)).transpose()?;
        let main = self.find(id, params.cwd.as_deref())?;
        let (path, thread) = match &params.tool_id {
            None => (main, Thread::Main),
            Some(tool_id) => {
                let problem = format!("session {id} has no stored subagent that the tool call {tool_id:?} launched");
                let path = paths::subagent(&main, tool_id).ok_or(Refusal::new(ErrorCode::UnknownSession, problem))?;
                (path, Thread::Subagent)
            }
        };
        history::page(&path, thread, &scope, from, room, cancel).map_err(|failure| failure.at(&path))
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
        summarize(&path).map_err(|failure| failure.at(&path))
    }

    pub fn cut_before(&self, id: Uuid, cwd: Option<&Path>, turn: Uuid) -> Result<Cut, Refusal> {
        let path = self.find(id, cwd)?;
        cut::before(&path, turn).map_err(|failure| failure.at(&path))?.ok_or_else(|| {
            let problem = format!("session {id} has no turn {turn}; use a `turn_id` from `session.history`");
            Refusal::new(ErrorCode::UnknownTurn, problem)
        })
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

fn summarize(path: &Path) -> Result<Summary, Failure> {
    let mut lines = Lines::open(path)?;
    let outline = Outline::read(&mut lines)?;
    let never = CancellationToken::new();
    let (mut branch, mut model) = (Branch::new(lines, Thread::Main, None, &never), None);
    while model.is_none()
        && let Some(step) = branch.next_step()?
    {
        if let Step::Reply { blocks, .. } = step {
            model = Record::parse(branch.lines.read(&blocks[0])?).and_then(|record| record.model().map(String::from));
        }
    }
    let title = outline.title().map(String::from);
    Ok(Summary { path: path.into(), cwd: outline.cwd.filter(|cwd| !cwd.is_empty()).map(PathBuf::from), title, model })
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
