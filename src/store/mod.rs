//! Stored sessions, in the CLI's own files. They are the user's data: a transcript is never rewritten. It gains a
//! line for a title or a tag, and is replaced or removed only when the host asks for just that.

mod bundle;
mod changes;
mod copy;
mod disk;
mod error;
mod files;
mod forking;
mod list;
mod lock;
mod moves;
mod paging;
mod paths;
pub mod transcript;

use self::transcript::{cost, cut, history, last_turn, outline, subagents};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

#[cfg(any(test, fuzzing))]
pub use self::bundle::fuzz;
pub use self::copy::Purpose;
use self::error::{AtPath, StoreError};
use self::list::location::{Move, Whereabouts};
pub use self::lock::{Claim, LockAttempt, TranscriptLock};
use self::paging::PageBudget;
use self::paths::Projects;
pub use self::paths::slug;
pub use self::transcript::attachments::Attached;
use self::transcript::branch::{Thread, TranscriptView};
pub use self::transcript::cut::{Checkpoint, Cut, ForkPoint};
use self::transcript::history::HistoryCursor;
pub use self::transcript::last_turn::LastTurn;
use self::transcript::lines::LineReader;
use self::transcript::outline::Outline;
use crate::claude::files::temp_dir;
use crate::process::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::stored::{HistoryPage, HistoryParams, ListParams, SessionPage};

/// The transcripts of one config directory. Every call blocks on the disk.
#[derive(Clone)]
pub struct Store {
    projects: Projects,
    temp_root: PathBuf,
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
        Self { projects: Projects::new(env), temp_root: temp_dir::root(env), inherited: None }
    }

    /// The CLI writes a fork's transcript at its first prompt. Until then, what it inherits is read in its place.
    pub fn inheriting(self, inherited: Option<ForkPoint>) -> Self {
        Self { inherited, ..self }
    }

    /// What the fork inherits, unless its own transcript holds that by now.
    pub fn still_inherited(&self, id: Uuid, cwd: Option<&Path>) -> Result<Option<&ForkPoint>, Refusal> {
        let Some(point) = &self.inherited else { return Ok(None) };
        let is_written = match self.locate(id, cwd)? {
            Some(path) => outline::has_conversation(&path).at(&path)?,
            None => false,
        };
        Ok((!is_written).then_some(point))
    }

    /// Looks in the folder of `cwd` first, then in every other.
    pub fn locate(&self, id: Uuid, cwd: Option<&Path>) -> Result<Option<PathBuf>, Refusal> {
        if let Err(error) = bundle::journal::recover(&self.projects, id) {
            tracing::warn!("an import of session {id} was cut short, and can't be undone: {error}");
        }
        self.projects.locate(id, cwd).at(&self.projects.root)
    }

    pub fn history(
        &self,
        id: Uuid,
        params: &HistoryParams,
        cancel: &CancellationToken,
    ) -> Result<HistoryPage, Refusal> {
        let budget = PageBudget::new(params.limit)?;
        let scope = format!("history {id} {}", params.tool_id.as_deref().unwrap_or_default());
        let cwd = params.cwd.as_deref();
        let cursor = params.cursor.as_deref().map(|cursor| paging::decode_cursor(&scope, cursor)).transpose()?;
        let (mut view, given) = match cursor {
            Some(HistoryCursor(id, from, given)) => {
                (TranscriptView { id, path: self.find(id, cwd)?, from: Some(from) }, given)
            }
            None => (self.view(id, cwd)?, 0),
        };
        if let Some(tool_id) = &params.tool_id {
            let problem = format!("session {id} has no stored subagent that the tool call {tool_id:?} launched");
            let found = subagents::find(&view.path, tool_id, cancel).at(&view.path)?;
            view.path = found.ok_or(Refusal::new(ErrorCode::UnknownSession, problem))?;
            view.from = view.from.filter(|_| params.cursor.is_some());
        }
        let thread = if params.tool_id.is_some() { Thread::Subagent } else { Thread::Main };
        history::page(&view, thread, &scope, given, budget, cancel).at(&view.path)
    }

    pub fn list(&self, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, Refusal> {
        list::page(&self.projects, params, cancel).at(&self.projects.root)
    }

    pub fn summary(&self, id: Uuid, cwd: Option<&Path>) -> Result<Summary, Refusal> {
        let (outline, note) = self.outline(id, cwd)?;
        let cwd = Some(Whereabouts::new(&outline, note.as_ref()).cwd()).filter(|cwd| !cwd.as_os_str().is_empty());
        Ok(Summary { cwd: cwd.map(PathBuf::from), title: outline.title().map(String::from) })
    }

    /// What the conversation had cost when its CLI last exited. Nothing that can't be read stops a launch.
    pub fn saved_cost_usd(&self, id: Uuid, cwd: Option<&Path>) -> f64 {
        self.find(id, cwd).ok().and_then(|path| cost::saved_total(&path).ok()?).unwrap_or(0.0)
    }

    /// The whole conversation as it is now.
    pub fn fork_point(&self, id: Uuid, cwd: Option<&Path>) -> Result<ForkPoint, Refusal> {
        let view = self.view(id, cwd)?;
        cut::whole(&view).at(&view.path)
    }

    pub fn last_turn(&self, id: Uuid, cwd: Option<&Path>) -> Result<LastTurn, Refusal> {
        let view = self.view(id, cwd)?;
        last_turn::read(&view).at(&view.path)
    }

    pub fn cut_before(&self, id: Uuid, cwd: Option<&Path>, turn: Uuid) -> Result<Cut, Refusal> {
        let view = self.view(id, cwd)?;
        cut::before(&view, turn).at(&view.path)?.ok_or_else(|| {
            let problem = format!("session {id} has no turn {turn}; use a `turn_id` from `session.history`");
            Refusal::new(ErrorCode::UnknownTurn, problem)
        })
    }

    fn outline(&self, id: Uuid, cwd: Option<&Path>) -> Result<(Outline, Option<Move>), Refusal> {
        let path = self.find(id, cwd)?;
        let read = || -> Result<_, StoreError> {
            Ok((Outline::read(&mut LineReader::open(&path)?)?, Move::read(&self.projects, id)?))
        };
        read().at(&path)
    }

    fn view(&self, id: Uuid, cwd: Option<&Path>) -> Result<TranscriptView, Refusal> {
        match self.still_inherited(id, cwd)? {
            Some(ForkPoint { source, position, .. }) => {
                Ok(TranscriptView { id: *source, path: self.find(*source, cwd)?, from: Some(position.clone()) })
            }
            None => Ok(TranscriptView { id, path: self.find(id, cwd)?, from: None }),
        }
    }

    fn find(&self, id: Uuid, cwd: Option<&Path>) -> Result<PathBuf, Refusal> {
        self.locate(id, cwd)?.ok_or_else(|| self.unknown(id))
    }

    fn unknown(&self, id: Uuid) -> Refusal {
        let root = self.projects.root.display();
        let problem = format!("no session {id} is stored under {root}; a session is stored from its first prompt on");
        Refusal::new(ErrorCode::UnknownSession, problem)
    }
}
