//! Reads a part of a timeline from a session's transcripts and its marks. `timeline::stored` has the rules.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::{FindHolder, TimelineReading};
use crate::claude::files::registry::RegistryRecord;
use crate::claude::tools::builtin_tools::launches_subagent;
use crate::json::Fields;
use crate::store::error::{AtPath, StoreError};
use crate::store::id::TranscriptId;
use crate::store::record::layouts::Layouts;
use crate::store::record::marks::{self, MarkReader};
use crate::store::session::SessionStore;
use crate::store::transcript::branch::{Branch, BranchPosition, ResultRecord, Thread, TranscriptView};
use crate::store::transcript::last_turn::{self, LastTurn};
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::turns::{self, StoredMessage};
use crate::store::transcript::{messages, prompt, subagents};
use crate::store::{output_file, paging, paths};
use crate::timeline::item::{self, QUEUED, is_open};
use crate::timeline::mark::Holds;
use crate::timeline::output;
use crate::timeline::page::{MAX_PAGE_BYTES, PageRequest, Window};
use crate::timeline::stored::{self, Marks, StoredItem, StoredTurn};
use crate::wire::error::Refusal;
use crate::wire::peers::PeerStatus;
use crate::wire::stored::{HistoryBody, HistoryMessage};
use crate::wire::timeline::{Item, ItemRole, ItemStatus};

/// An order that is made from a place in a file leaves this much room for a subagent's items.
const ORDERS_PER_BYTE: u64 = 1 << 12;
/// Such orders stay below this, which as a time is in the year 2005.
const END_OF_PLACES: u64 = 1 << 50;
const MAX_SUBAGENT_ITEMS: usize = 2000;

/// The live CLI that has the session.
struct Holder {
    cli: RegistryRecord,
    /// Then it is at work on that sidecar's turns alone, and those have marks.
    is_of_sidecar: bool,
}

type LazyHolder<'a> = LazyCell<Option<Holder>, Box<dyn FnOnce() -> Option<Holder> + 'a>>;

fn outsider<'a>(holder: &'a LazyHolder) -> Option<&'a RegistryRecord> {
    holder.as_ref().filter(|holder| !holder.is_of_sidecar).map(|holder| &holder.cli)
}

/// Where a call's result lies.
struct ResultPlace {
    transcript: Rc<Path>,
    file: Rc<Path>,
    results: Rc<[ResultRecord]>,
}

pub struct TimelineReader<'a> {
    session: &'a SessionStore,
    cancel: &'a CancellationToken,
    holder: LazyHolder<'a>,
    marks: Marks,
    mark_lines: MarkReader,
    marks_began_at: u64,
    calls: HashMap<String, ResultPlace>,
    layouts: Layouts,
    /// Each is read once, so that transcripts which name each other can't hold the reading up.
    read_subagents: HashSet<PathBuf>,
    /// The file that results were last read from.
    open_file: Option<(Rc<Path>, LineReader)>,
    files: Vec<PathBuf>,
    runs: bool,
}

fn microseconds(timestamp: &str) -> u64 {
    let time = timestamp.parse::<jiff::Timestamp>().unwrap_or_default();
    u64::try_from(time.as_microsecond()).unwrap_or(0).min(QUEUED / 2)
}

/// Orders by the messages' times. Those are not always in sequence, and the sequence wins.
fn by_time<'a>(messages: impl Iterator<Item = &'a StoredMessage>, mut last: u64) -> Vec<u64> {
    let next = |stored: &StoredMessage| {
        last = microseconds(&stored.message.timestamp).max(last + 2);
        last
    };
    messages.map(next).collect()
}

impl<'a> TimelineReader<'a> {
    pub fn new(
        session: &'a SessionStore,
        holder: FindHolder<'a>,
        cancel: &'a CancellationToken,
    ) -> Result<Self, StoreError> {
        let (mut mark_lines, mut marks) = (MarkReader::open(&session.folder().marks_file())?, Marks::default());
        let marks_began_at = mark_lines.began_at()?.unwrap_or(u64::MAX);
        if let Some(newest) = mark_lines.next_older()? {
            let is_writer = |pid: Option<u32>| pid.is_none_or(|pid| pid == newest.pid && pid != std::process::id());
            let runs = marks::is_own(&newest) || session.writer().is_some_and(is_writer);
            marks.running_life = runs.then_some(newest.life);
            marks.add_older(newest);
        }
        let holder =
            move || holder().map(|cli| Holder { is_of_sidecar: cli.is_embedded && session.writer().is_some(), cli });
        Ok(Self {
            session,
            cancel,
            holder: LazyCell::new(Box::new(holder)),
            marks,
            mark_lines,
            marks_began_at,
            calls: HashMap::new(),
            layouts: Layouts::new(session.folder().layouts_file()),
            read_subagents: HashSet::new(),
            open_file: None,
            files: Vec::new(),
            runs: false,
        })
    }

    pub fn read(mut self, wanted: &PageRequest, back_to: u64) -> Result<TimelineReading, Refusal> {
        let session = self.session;
        let (mut drafts, mut window) = self.read_turns(wanted, back_to)?;
        self.read_marks_to(window.floor).at(&session.folder().marks_file())?;
        let folder = session.folder();
        let unstored = |turn: &str| prompt::text_and_blocks(&folder.prompt(turn.parse().ok()?).ok()??);
        drafts.extend(self.marks.take_rest(window.floor..wanted.before, unstored));
        drafts.sort_by_key(|draft| draft.item.order);
        let (mut bytes, mut count) = (0, 0);
        while let Some(draft) = drafts.pop_if(|_| count < wanted.limit && bytes < MAX_PAGE_BYTES) {
            let (order, before) = (draft.item.order, window.items.len());
            self.complete(draft, &mut window.items).at(&session.store.projects.root)?;
            bytes += window.items[before..].iter().map(item::weight).sum::<usize>();
            count += 1;
            if !drafts.is_empty() && (count == wanted.limit || bytes >= MAX_PAGE_BYTES) {
                window.floor = order;
            }
        }
        let transcript = session.transcript()?.or_else(|| {
            let cwd = session.record.cwd.clone().or_else(|| Some(self.holder.as_ref()?.cli.cwd.as_str().into()))?;
            Some(session.store.projects.folder_of(&cwd).join(paths::file_name(session.record.current())))
        });
        let files = self.files.into_iter().chain(transcript).chain([folder.marks_file()]).collect();
        let runs = self.runs || self.marks.has_running_turn || window.items.iter().any(is_open);
        Ok(TimelineReading { runs, window, files })
    }

    fn read_marks_to(&mut self, time: u64) -> Result<(), StoreError> {
        while let Some(line) = self.mark_lines.next_back_to(time)? {
            StoreError::if_cancelled(self.cancel)?;
            self.marks.add_older(line);
        }
        Ok(())
    }

    /// The window has no items yet.
    fn read_turns(&mut self, wanted: &PageRequest, back_to: u64) -> Result<(Vec<StoredItem>, Window), Refusal> {
        let (session, scope) = (self.session, format!("timeline {}", self.session.id));
        let (start, mut from): (TranscriptId, Option<BranchPosition>) = match &*wanted.place {
            "" => (session.record.current(), None),
            place => paging::decode_cursor(&scope, place)?,
        };
        let parts = &session.record.parts;
        let older = &parts[..parts.iter().position(|part| part.id == start).ok_or_else(paging::foreign_cursor)?];
        let ids: Vec<_> = older.iter().filter(|part| !part.is_replaced).map(|part| part.id).chain([start]).collect();
        let (mut drafts, mut window) = (Vec::new(), Window { store: session.store_number(), ..Window::default() });
        let mut is_newest = wanted.place.is_empty();
        for (number, id) in ids.into_iter().enumerate().rev() {
            let (from, Some(path)) = (from.take(), session.locate(id)?) else { continue };
            let (mut lines, file): (_, Rc<Path>) = (LineReader::open(&path).at(&path)?, path.as_path().into());
            if from.as_ref().is_some_and(|position| position.end > lines.len()) {
                return Err(paging::foreign_cursor());
            }
            let mut branch = Branch::new(&mut lines, Thread::Main, from, self.cancel);
            loop {
                let view = TranscriptView { id, path: path.clone(), from: Some(branch.position().clone()) };
                let Some(messages) = turns::previous(&mut branch, Thread::Main).at(&path)? else { break };
                self.note_calls(&messages, &file, &file);
                let turn = self.place_turn(messages, number, &view, std::mem::take(&mut is_newest)).at(&path)?;
                let Some(begins) = turn.iter().map(|draft| draft.item.order).min() else { continue };
                // The newest turn may still grow, and a cursor into it has to see the results that came since.
                let end = view.from.filter(|_| !window.places.is_empty() || !wanted.place.is_empty());
                window.places.push((begins, paging::encode_cursor(&scope, &(id, end))));
                drafts.extend(turn.into_iter().filter(|draft| draft.item.order < wanted.before));
                if drafts.len() > wanted.limit || begins <= back_to {
                    window.places.push((0, paging::encode_cursor(&scope, &(id, Some(branch.position())))));
                    window.floor = drafts.iter().map(|draft| draft.item.order).min().unwrap_or(begins);
                    return Ok((drafts, window));
                }
            }
        }
        Ok((drafts, window))
    }

    fn note_calls(&mut self, messages: &[StoredMessage], transcript: &Rc<Path>, file: &Rc<Path>) {
        for StoredMessage { message, results, .. } in messages {
            if let HistoryBody::Tool { tool_id, .. } = &message.body {
                let call = ResultPlace { transcript: transcript.clone(), file: file.clone(), results: results.clone() };
                self.calls.entry(tool_id.clone()).or_insert(call);
            }
        }
    }

    /// `number` counts the session's transcripts, and `view` ends with the turn.
    fn place_turn(
        &mut self,
        messages: Vec<StoredMessage>,
        number: usize,
        view: &TranscriptView,
        is_newest: bool,
    ) -> Result<Vec<StoredItem>, StoreError> {
        let (Some(first), Some(last)) = (messages.first(), messages.last()) else { return Ok(Vec::new()) };
        let (began_at, last_at) = (microseconds(&first.message.timestamp), microseconds(&last.message.timestamp));
        self.read_marks_to(began_at)?;
        // Older CLIs did not store why a reply ended.
        let is_answered = !is_newest && matches!(last.message.body, HistoryBody::Assistant { .. })
            || !matches!(last_turn::read(view)?, LastTurn::Cut);
        // A place in the file is the surer order, but only times compare with those of marks. Places come before all times.
        let (orders, end_gap) = if began_at < self.marks_began_at {
            let order =
                |stored: &StoredMessage| (((number.min(63) as u64) << 32) + stored.offset + 1) * ORDERS_PER_BYTE;
            (messages.iter().map(order).collect(), ORDERS_PER_BYTE - 1)
        } else {
            (by_time(messages.iter(), 0), 1)
        };
        let messages = messages.into_iter().map(|stored| stored.message).zip(orders).collect();
        let Some(turn) = StoredTurn::of(messages, is_answered, end_gap) else { return Ok(Vec::new()) };
        let (holder, mut runs) = (&self.holder, false);
        let drafts = self.marks.place_turn(turn, || {
            runs = is_newest && outsider(holder).is_some_and(|cli| is_at_work(cli) || was_up_at(cli, last_at));
            runs
        });
        self.runs |= runs;
        // The CLI of a sidecar can store a turn that it began by itself before that sidecar has marked it.
        let is_unmarked = began_at >= self.marks_began_at && drafts.iter().all(|draft| draft.holds.is_none());
        let awaits_marks =
            is_unmarked && self.holder.as_ref().is_some_and(|it| it.is_of_sidecar && was_up_at(&it.cli, began_at));
        Ok(if awaits_marks { Vec::new() } else { drafts })
    }

    /// Adds an item, and those of its subagents.
    fn complete(&mut self, draft: StoredItem, items: &mut Vec<Item>) -> Result<(), StoreError> {
        let mut family = vec![draft];
        while let Some(mut draft) = family.pop() {
            StoreError::if_cancelled(self.cancel)?;
            if draft.item.role == ItemRole::Tool {
                family.extend(self.complete_call(&mut draft)?.into_iter().rev().take(MAX_SUBAGENT_ITEMS));
            }
            if draft.item.role == ItemRole::Turn && draft.was_cut && draft.item.changes.is_none() {
                let turn = draft.item.turn_id.as_ref().and_then(|id| id.parse().ok());
                draft.item.changes = turn.and_then(|turn| self.session.changes_of_cut_turn(turn));
            }
            items.push(draft.item);
        }
        Ok(())
    }

    /// Gives a call its result, and returns its subagent's items, oldest first.
    fn complete_call(&mut self, draft: &mut StoredItem) -> Result<Vec<StoredItem>, StoreError> {
        let call = draft.item.tool_id.as_ref().and_then(|tool_id| self.calls.remove(tool_id));
        if let Some(call) = call.as_ref().filter(|_| draft.needs_result()) {
            self.add_result(draft, call)?;
        }
        let is_agent = draft.item.tool_name.as_deref().is_some_and(launches_subagent);
        let bodies = match call.filter(|_| is_agent) {
            Some(call) => self.read_subagent(draft, &call.transcript)?,
            None => Vec::new(),
        };
        let is_unanswered = draft.holds.is_none() && is_open(&draft.item) && !is_agent;
        if is_unanswered && outsider(&self.holder).is_some_and(|cli| cli.status == PeerStatus::Waiting) {
            draft.item.status = ItemStatus::Waiting;
        }
        let mut children = self.marks.place_children(draft, bodies);
        children.sort_by_key(|child| child.item.order);
        Ok(children)
    }

    fn add_result(&mut self, draft: &mut StoredItem, call: &ResultPlace) -> Result<(), StoreError> {
        let open = match self.open_file.take().filter(|(file, _)| *file == call.file) {
            Some(open) => open,
            None => (call.file.clone(), LineReader::open(&call.file)?),
        };
        let tool_id = draft.item.tool_id.as_deref().unwrap_or_default();
        draft.add_result(messages::result_of(
            &mut self.open_file.insert(open).1,
            tool_id,
            &call.results,
            &self.layouts,
        )?);
        // Only the name is believed, since the transcript may be a stranger's or may have moved.
        let overflow = output::overflow_file(&draft.item).filter(|_| draft.holds != Some(Holds::Text));
        if let Some(name) = overflow.as_deref().and_then(|path| Path::new(path).file_name())
            && let Ok(end) =
                output_file::read_end(&paths::session_folder(&call.transcript).join("tool-results").join(name))
        {
            draft.item.text = end;
        }
        Ok(())
    }

    /// The subagent's prompt is left out, since the call's input has it.
    fn read_subagent(&mut self, draft: &mut StoredItem, transcript: &Rc<Path>) -> Result<Vec<Item>, StoreError> {
        let (call, folder) = (&mut draft.item, paths::session_folder(transcript).join("subagents"));
        let result = call.result.as_deref().map(Fields::of).unwrap_or_default();
        let agent = result.text("agentId").filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let named = agent.map(|id| folder.join(format!("agent-{id}.jsonl"))).filter(|path| path.is_file());
        let (is_async, tool_id) = (result.flag("isAsync"), call.tool_id.as_deref().unwrap_or_default());
        let found = named.map_or_else(|| subagents::find(transcript, tool_id, self.cancel), |path| Ok(Some(path)))?;
        let meta = found.as_ref().map(|path| path.with_extension(subagents::META_SUFFIX.trim_start_matches('.')));
        let is_finished = || {
            let text = meta.as_ref().and_then(|meta| fs::read_to_string(meta).ok()).unwrap_or_default();
            Fields::parse_start(&text).raw("finished").is_some_and(|value| value.get() != "false")
        };
        let launched_at = microseconds(&call.timestamp);
        if draft.holds.is_none()
            && is_async
            && !is_finished()
            && outsider(&self.holder).is_some_and(|cli| was_up_at(cli, launched_at))
        {
            call.status = ItemStatus::Running;
        }
        if is_open(call) {
            self.files.extend([folder].into_iter().chain(found.clone()).chain(meta));
        }
        let Some(path) = found.filter(|path| self.read_subagents.insert(path.clone())) else { return Ok(Vec::new()) };
        let (mut lines, mut turns) = (LineReader::open(&path)?, Vec::new());
        let mut branch = Branch::new(&mut lines, Thread::Subagent, None, self.cancel);
        while let Some(turn) = turns::previous(&mut branch, Thread::Subagent)? {
            turns.push(turn);
        }
        let messages: Vec<_> = turns.into_iter().rev().flatten().collect();
        self.note_calls(&messages, transcript, &path.as_path().into());
        let in_place = || (1..=messages.len() as u64).map(|nth| call.order + nth.min(ORDERS_PER_BYTE - 2)).collect();
        let orders: Vec<_> = if call.order < END_OF_PLACES { in_place() } else { by_time(messages.iter(), call.order) };
        let child = |(message, order): (HistoryMessage, u64)| {
            let item =
                stored::item_of(message).filter(|item| !matches!(item.role, ItemRole::User | ItemRole::System))?;
            Some(Item { order, turn_id: call.turn_id.clone(), parent_tool_id: call.tool_id.clone(), ..item })
        };
        Ok(messages.into_iter().map(|stored| stored.message).zip(orders).filter_map(child).collect())
    }
}

fn is_at_work(cli: &RegistryRecord) -> bool {
    matches!(cli.status, PeerStatus::Busy | PeerStatus::Waiting)
}

/// A CLI that came later has only taken up what another left unfinished.
fn was_up_at(cli: &RegistryRecord, time: u64) -> bool {
    cli.identity.registered_at_ms.is_none_or(|registered| registered <= time / 1000)
}
