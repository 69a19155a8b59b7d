//! One stored session: which transcripts it has, and all that is read from the current one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::error::AtPath;
use super::id::{SessionId, TranscriptId};
use super::list::location::RunFolder;
use super::paging::{self, PageBudget};
use super::paths;
use super::record::index::{Index, IndexMark};
use super::record::layouts::Layouts;
use super::record::memory::is_restricting_mode;
use super::record::{Depth, Move, Note, RecordEntry, RecordFolder, SessionRecord};
use super::root::Store;
use super::transcript::attachments::{self, AttachedPart};
use super::transcript::branch::{Thread, TranscriptView};
use super::transcript::cut::{self, Cut};
use super::transcript::history::{self, HistoryCursor};
use super::transcript::last_turn::{self, LastTurn};
use super::transcript::lines::LineReader;
use super::transcript::outline::Outline;
use super::transcript::{cost, mend, mode, saved, subagents};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::PermissionMode;
use crate::wire::stored::{HistoryPage, HistoryParams};

/// Every call blocks on the disk.
pub struct SessionStore {
    pub(super) store: Store,
    pub id: SessionId,
    /// Where its transcripts are looked for first.
    pub(super) cwd: Option<PathBuf>,
    pub record: SessionRecord,
    /// Where each transcript was last found, since a search looks into the folder of every project.
    found: Mutex<HashMap<TranscriptId, PathBuf>>,
}

/// What a resume needs to know of a session.
#[derive(Debug, Default)]
pub struct Summary {
    /// Where to resume it.
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
}

impl Store {
    /// It need not be stored.
    pub fn session(&self, id: SessionId, cwd: Option<&Path>, depth: Depth) -> SessionStore {
        self.settle_import(id);
        self.session_in(&Index::read(&self.own_dir).unwrap_or_default(), id, cwd, depth)
    }

    pub(super) fn session_in(&self, index: &Index, id: SessionId, cwd: Option<&Path>, depth: Depth) -> SessionStore {
        let folder = self.record_folder(id);
        let mut record = folder.read(depth);
        // The index still names a transcript whose line the record has lost.
        let is_lost =
            |it: &TranscriptId| record.exists && !record.has(*it) && matches!(self.locate(*it, cwd), Ok(Some(_)));
        let mut lost: Vec<_> = index.transcripts_of(id).filter(is_lost).collect();
        let marked_at =
            |it: &TranscriptId| folder.mark_path(IndexMark::Transcript(*it)).metadata().ok()?.modified().ok();
        if !lost.is_empty() {
            lost.extend(record.parts.drain(1..).map(|part| part.id));
            lost.sort_by_cached_key(marked_at);
            lost.into_iter().for_each(|transcript| record.add_part(transcript, false));
        }
        SessionStore { store: self.clone(), id, cwd: cwd.map(PathBuf::from), record, found: Mutex::default() }
    }
}

impl SessionStore {
    /// For an open session, which knows of a transcript that no record names if it is not stored. The `unsaved_copy`
    /// of a fork that is not to be stored stands in for its first transcript.
    pub fn known_to_have(mut self, transcript: TranscriptId, unsaved_copy: Option<PathBuf>) -> Self {
        self.record.add_part(transcript, false);
        let found = HashMap::from_iter(unsaved_copy.map(|copy| (self.id.first_transcript(), copy)));
        Self { found: found.into(), ..self }
    }

    pub fn folder(&self) -> RecordFolder {
        self.store.record_folder(self.id)
    }

    pub(super) fn locate(&self, id: TranscriptId) -> Result<Option<PathBuf>, Refusal> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        // The CLI moves a transcript when its session enters a worktree.
        if let Some(path) = found.get(&id).filter(|path| path.is_file()) {
            return Ok(Some(path.clone()));
        }
        Ok(self.store.locate(id, self.cwd.as_deref())?.inspect(|path| _ = found.insert(id, path.clone())))
    }

    /// The current transcript. The CLI writes none before the first prompt.
    pub fn transcript(&self) -> Result<Option<PathBuf>, Refusal> {
        self.locate(self.record.current())
    }

    /// The transcripts that make up the conversation, newest first.
    pub(super) fn transcripts(&self) -> Result<Vec<TranscriptView>, Refusal> {
        let mut found = Vec::new();
        for part in self.record.parts.iter().rev().filter(|part| !part.is_replaced) {
            found.extend(self.locate(part.id)?.map(|path| TranscriptView { id: part.id, path, from: None }));
        }
        Ok(found)
    }

    /// A session is stored from its first prompt on.
    pub fn is_stored(&self) -> Result<bool, Refusal> {
        Ok(!self.transcripts()?.is_empty() || self.has_only_record())
    }

    pub(super) fn has_only_record(&self) -> bool {
        self.record.exists && self.folder().mark_path(IndexMark::New).exists()
    }

    pub fn require_stored(&self) -> Result<(), Refusal> {
        if self.is_stored()? { Ok(()) } else { Err(self.unknown()) }
    }

    pub fn unknown(&self) -> Refusal {
        let (id, root) = (self.id, self.store.projects.root.display());
        let problem = format!("no session {id} is stored under {root}; a session is stored from its first prompt on");
        Refusal::new(ErrorCode::UnknownSession, problem)
    }

    pub(super) fn view(&self) -> Result<Option<TranscriptView>, Refusal> {
        Ok(self.transcript()?.map(|path| TranscriptView { id: self.record.current(), path, from: None }))
    }

    /// The page is empty if there is no transcript yet.
    pub fn history(&self, params: &HistoryParams, cancel: &CancellationToken) -> Result<HistoryPage, Refusal> {
        let budget = PageBudget::new(params.limit)?;
        let scope = format!("history {} {}", self.id, params.tool_id.as_deref().unwrap_or_default());
        let cursor = params.cursor.as_deref().map(|cursor| paging::decode_cursor(&scope, cursor)).transpose()?;
        let (view, given) = match cursor {
            Some(HistoryCursor(id, from, given)) if self.record.has(id) => {
                let path = self.locate(id)?.ok_or_else(|| self.unknown())?;
                (Some(TranscriptView { id, path, from: Some(from) }), given)
            }
            Some(_) => return Err(paging::foreign_cursor()),
            None => (self.view()?, 0),
        };
        let layouts = Layouts::new(self.folder().layouts_file());
        let Some(tool_id) = &params.tool_id else {
            let page = |view: TranscriptView| {
                history::page(&view, Thread::Main, &scope, given, budget, &layouts, cancel).at(&view.path)
            };
            return view.map_or_else(|| Ok(HistoryPage::default()), page);
        };
        for mut view in view.into_iter().chain(self.transcripts()?.into_iter().skip(1)) {
            if let Some(path) = subagents::find(&view.path, tool_id, cancel).at(&view.path)? {
                view.path = path;
                return history::page(&view, Thread::Subagent, &scope, given, budget, &layouts, cancel).at(&view.path);
            }
        }
        let problem = format!("session {} has no stored subagent that the tool call {tool_id:?} launched", self.id);
        Err(Refusal::new(ErrorCode::UnknownSession, problem))
    }

    /// What the two ends of all its transcripts say.
    pub(super) fn outline(&self) -> Result<Outline, Refusal> {
        let read = |view: &TranscriptView| LineReader::open(&view.path).and_then(|mut it| Outline::read(&mut it));
        let outlines = self.transcripts()?.into_iter().map(|view| read(&view).at(&view.path));
        Ok(outlines.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(Outline::after).unwrap_or_default())
    }

    pub fn summary(&self) -> Result<Summary, Refusal> {
        let outline = self.outline()?;
        let places = [Some(RunFolder::new(&outline, self.record.moved.as_ref()).cwd()), self.record.cwd.as_deref()];
        let cwd = places.into_iter().flatten().find(|cwd| !cwd.as_os_str().is_empty());
        Ok(Summary { cwd: cwd.map(PathBuf::from), title: outline.title().map(String::from) })
    }

    /// Notes that a session whose directory is gone goes on in `cwd`.
    pub fn note_resumed_in(&self, cwd: &Path) -> Result<(), Refusal> {
        let outline = self.outline()?;
        let Some(from) = outline.cwd().filter(|_| !RunFolder::new(&outline, self.record.moved.as_ref()).cwd().is_dir())
        else {
            return Ok(());
        };
        let moved = RecordEntry::Moved(Move { from: from.into(), to: paths::resolve(cwd) });
        self.folder().write(cwd, vec![Note::Entry(moved)]).at(&self.folder().file())
    }

    /// What the conversation had cost when its CLI last exited. Nothing that can't be read stops a launch.
    pub fn saved_cost(&self) -> cost::SavedCost {
        let transcripts = self.replaced_transcripts().chain(self.transcript().ok().flatten());
        let totals = transcripts.filter_map(|path| cost::saved_total(&path).ok()?);
        totals.max_by(|one, other| one.usd.total_cmp(&other.usd)).unwrap_or_default()
    }

    /// Those that rewinds have replaced with the current one. A CLI wrote its total into one after the copy was made.
    fn replaced_transcripts(&self) -> impl Iterator<Item = PathBuf> {
        let replaced = self.record.parts.iter().rev().skip(1).take_while(|part| part.is_replaced);
        replaced.filter_map(|part| self.locate(part.id).ok()?)
    }

    /// The permission mode that it was last in. Call it on a whole record.
    pub fn last_mode(&self) -> Option<String> {
        let (record, memory) = (&self.record, &self.record.memory);
        // A record with no turn came from an import or an older release. Then only a restriction is believed.
        let noted = || self.read_transcript(mode::last)?.filter(|mode| !record.exists || is_restricting_mode(mode));
        let otherwise = || if record.turns.is_empty() { noted() } else { Some(PermissionMode::Default.name().into()) };
        let rights_mode = memory.rights.mode.clone().filter(|_| !record.may_lack_restrictions);
        memory.restrictions.mode.clone().or(rights_mode).or_else(otherwise)
    }

    /// A transcript that can't be read that far is left to the CLI.
    pub fn last_turn(&self) -> LastTurn {
        self.view().ok().flatten().and_then(|view| last_turn::read(&view).ok()).unwrap_or_default()
    }

    /// Appends what the next CLI needs to load the conversation as history shows it. Call it with the session locked.
    pub fn mend(&self) -> Result<(), Refusal> {
        let Some(view) = self.view()? else { return Ok(()) };
        mend::mend(&view).at(&view.path)?;
        self.replaced_transcripts().try_for_each(|replaced| cost::carry_over(&replaced, &view).at(&replaced))
    }

    pub fn cut_before(&self, turn: Uuid) -> Result<Cut, Refusal> {
        let cut = self.view()?.map(|view| cut::before(&view, turn).at(&view.path)).transpose()?;
        cut.flatten().ok_or_else(|| self.unknown_turn(turn))
    }

    pub(super) fn unknown_turn(&self, turn: Uuid) -> Refusal {
        let problem = format!("session {} has no turn {turn}; use a `turn_id` from `session.history`", self.id);
        Refusal::new(ErrorCode::UnknownTurn, problem)
    }

    /// The uuid of the conversation's last record.
    pub fn leaf(&self) -> Result<Option<String>, Refusal> {
        self.view()?.map_or(Ok(None), |view| Ok(cut::whole(&view).at(&view.path)?.leaf))
    }

    /// Only for a prompt that was sent a moment ago. `None` if the transcript can't be read.
    pub fn has_new_prompt(&self, turn: Uuid) -> Option<bool> {
        self.transcript().ok()?.map_or(Some(false), |path| saved::has_new_prompt(&path, turn).ok())
    }

    /// Looks for a record that the CLI has printed.
    pub fn look_for(&self, record: &str) -> saved::Saved {
        let folder = self.store.projects.folder_of(self.cwd.as_deref().unwrap_or(Path::new("")));
        // Not being able to look, as with no descriptor left, is no sign of a loss.
        let Ok(transcript) = self.transcript() else { return saved::Saved::Yes };
        saved::look_for(transcript.as_deref(), &folder.join(paths::file_name(self.record.current())), record)
    }

    /// The files behind this prompt, as far as they are written yet.
    pub fn attached_files(&self, prompt: Uuid) -> Vec<(PathBuf, AttachedPart)> {
        self.read_transcript(|path| attachments::behind(path, &prompt.to_string())).unwrap_or_default()
    }

    fn read_transcript<T>(&self, read: impl FnOnce(&Path) -> std::io::Result<T>) -> Option<T> {
        read(&self.transcript().ok()??).ok()
    }
}
