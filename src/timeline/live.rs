//! The items of an open session, from its events. Each is kept until the store is sure to have it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use uuid::Uuid;

use super::item::{self, QUEUED, is_open, is_prose};
use super::mark::{JOINED_PEER, Mark, MarkLine};
use super::output::{self, MAX_OUTPUT_BYTES, end_of};
use crate::claude::tools::builtin_tools::{NETWORK_ACCESS, launches_subagent};
use crate::claude::tools::tool_output::MAX_FAILED_OUTPUT;
use crate::json;
use crate::wire::content::Block;
use crate::wire::events::{
    BlockText, Event, Notice, NoticeCode, Scope, ShellOutput, ToolCompleted, ToolRef, TurnStarted,
};
use crate::wire::requests::Request;
use crate::wire::state::{OpenRequest, Task, TaskKind, TaskStatus};
use crate::wire::stored::PromptOrigin;
use crate::wire::timeline::{Item, ItemDelta, ItemRemoved, ItemRole, ItemStatus, ItemSubtype, ItemUpdated};
use crate::wire::turn::{Origin, TurnCompleted, TurnStatus};

/// A CLI that is cut short may not store its last reply, so the marks of this many items then hold all of them.
const UNSURE_ITEMS: usize = 8;

/// What the items need to know, and no event says.
pub enum Fact {
    Accepted {
        turn_id: Uuid,
        text: String,
        content: Option<Vec<Block>>,
    },
    /// A prompt that had not run when the session last ended is accepted again.
    Requeued {
        turn_id: Uuid,
    },
    /// The next event about this call is its first, and history has it under this id.
    CallNamed {
        tool_id: String,
        id: String,
    },
    /// The call's result is only a sign that its turn is being stopped.
    CallCut {
        tool_id: String,
    },
    /// The block with this id is no reply of the model.
    CommandOutput {
        id: String,
    },
    /// Of the compaction that has just ended.
    Summary(String),
    /// The end of a command's output that was too long for its result.
    OutputEnd {
        tool_id: String,
        text: String,
    },
    RequestEnded {
        id: u64,
        tool_id: String,
    },
    Cleared,
    /// The stored items that are gone.
    Rewound(Vec<String>),
}

struct Entry {
    item: Item,
    changed_at: u64,
    /// The transcript has its body, or is about to.
    is_stored: bool,
    /// For a call: how its result and its task ended.
    result: Option<ItemStatus>,
    task_end: Option<ItemStatus>,
    /// How many bytes a command has been seen to print.
    printed: u64,
}

#[derive(Default)]
pub struct Live {
    session_id: Uuid,
    entries: HashMap<String, Entry>,
    /// The item of each call, by its `tool_id`.
    calls: HashMap<String, String>,
    /// The items that a page which is being read may still have.
    removed: HashMap<String, u64>,
    queued: BTreeSet<u64>,
    running_turn: Option<String>,
    /// The items of the running turn, its subagents' aside.
    of_turn: Vec<String>,
    compaction: Option<String>,
    command_output: Option<String>,
    /// When the first item changed that has not been looked at for forgetting.
    oldest_change: Option<u64>,
    life: u64,
    last_order: u64,
    now: u64,
    is_followed: bool,
    events: Vec<Event>,
    unmarked: Vec<String>,
    unwritten: MarkLine,
    overflows: Vec<(String, String)>,
}

impl Live {
    pub fn new(session_id: Uuid) -> Self {
        Self { session_id, ..Self::default() }
    }

    /// New items come behind the stored ones, even if those were made by a clock that was ahead.
    pub fn go_on_after(&mut self, order: u64) {
        self.last_order = self.last_order.max(order);
    }

    /// `now` is in microseconds since 1970. Only a timeline that `is_followed` has events.
    pub fn begin_step(&mut self, now: u64, is_followed: bool) {
        (self.now, self.is_followed) = (now, is_followed);
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.entries.values().map(|entry| &entry.item)
    }

    /// Whether the stored item with this id may be out of date.
    pub fn knows_better(&self, id: &str) -> bool {
        self.entries.contains_key(id) || self.removed.contains_key(id)
    }

    pub fn events(&mut self) -> std::vec::Drain<'_, Event> {
        self.events.drain(..)
    }

    /// The calls whose output has to be read from a file, each with that file.
    pub fn take_overflows(&mut self) -> Vec<(String, String)> {
        std::mem::take(&mut self.overflows)
    }

    pub fn take_marks(&mut self) -> Option<MarkLine> {
        if self.unmarked.is_empty() && self.unwritten.marks.is_empty() && self.unwritten.removed.is_empty() {
            return None;
        }
        let (mut line, mut seen) = (std::mem::take(&mut self.unwritten), HashSet::new());
        let changed = self.unmarked.drain(..).filter(|id| seen.insert(id.clone()));
        line.marks.extend(changed.filter_map(|id| self.entries.get(&id)).map(|it| Mark::of(&it.item, it.is_stored)));
        Some(MarkLine { life: self.life, queued_since: self.queued.first().map(|order| order - QUEUED), ..line })
    }

    pub fn has_items_to_forget(&self) -> bool {
        self.oldest_change.is_some()
    }

    /// Forgets what has been finished for `lag`. It looks at most once in each such span.
    pub fn forget_stored(&mut self, now: u64, lag: Duration) {
        let until = now.saturating_sub(lag.as_micros() as u64);
        if self.oldest_change.is_some_and(|oldest| oldest <= until) {
            self.forget_until(until);
            let mut times = self.entries.values().map(|entry| &entry.changed_at).chain(self.removed.values());
            self.oldest_change = times.any(|time| *time > until).then_some(now);
        }
    }

    /// Leaves the finished items that have not changed since then to the store. The CLI stores a reply only when all of
    /// it has come, so the running turn's newest reply stays, and so do the items of a subagent that runs.
    fn forget_until(&mut self, time: u64) {
        let reply_of = |id: &String| id.rsplit_once(':').map(|(reply, _)| reply.to_owned());
        let newest_reply = self.of_turn.last().and_then(reply_of);
        let in_newest = self.of_turn.iter().rev().take_while(|id| reply_of(id) == newest_reply).count();
        self.of_turn.drain(..self.of_turn.len().saturating_sub(in_newest.max(UNSURE_ITEMS)));
        let open_calls: HashSet<_> =
            self.items().filter(|it| is_open(it)).filter_map(|it| it.tool_id.clone()).collect();
        let of_turn: HashSet<_> = self.of_turn.iter().collect();
        self.entries.retain(|id, Entry { item, changed_at, .. }| {
            let is_of_subagent = item.parent_tool_id.as_ref().is_some_and(|parent| open_calls.contains(parent));
            is_open(item) || *changed_at > time || is_of_subagent || of_turn.contains(id)
        });
        self.calls.retain(|_, id| self.entries.contains_key(id) || self.running_turn.is_some());
        self.removed.retain(|_, at| *at > time);
        self.entries.shrink_to_fit();
        self.calls.shrink_to_fit();
    }

    /// For a session that no store has. Once it has `most` items, it keeps the newer half.
    pub fn keep_at_most(&mut self, most: usize) {
        if self.entries.len() + self.removed.len() >= most {
            let entries = self.entries.values().map(|entry| entry.changed_at);
            let mut times: Vec<_> = entries.chain(self.removed.values().copied()).collect();
            self.forget_until(*times.select_nth_unstable(most / 2).1);
        }
    }

    pub fn take_event(&mut self, event: &Event) {
        match event {
            Event::MessageDelta(block) => self.stream(ItemRole::Assistant, block),
            Event::ThinkingDelta(block) => self.stream(ItemRole::Thinking, block),
            Event::MessageCompleted(block) => self.complete_block(ItemRole::Assistant, block),
            Event::ThinkingCompleted(block) => self.complete_block(ItemRole::Thinking, block),
            Event::MessageDiscarded(block) | Event::MessageRetracted(block) => self.remove(&block.message_id),
            Event::ToolDelta(delta) if self.call_mut(&delta.tool.tool_id).is_none() => {
                let id = self.add_call(&delta.tool);
                self.show(&id);
            }
            Event::ToolDiscarded(tool) => _ = self.calls.remove(&tool.tool_id).map(|id| self.remove(&id)),
            Event::ToolStarted(started) => {
                // A deferred call starts again in a later turn.
                if self.call_mut(&started.tool.tool_id).is_none_or(|call| call.item.input.is_some()) {
                    self.add_call(&started.tool);
                }
                self.change_call(&started.tool.tool_id, |call| call.item.input = Some(started.input.clone()));
            }
            Event::ToolCompleted(done) => self.complete_call(done),
            Event::ShellOutput(piece) => self.add_output(piece),
            Event::TaskUpdated(update) => self.update_task(&update.task),
            Event::Notice(notice) if notice.scope.parent_tool_id.is_none() => self.take_notice(notice),
            Event::TurnStarted(turn) => self.start_turn(turn),
            Event::TurnCompleted(turn) => self.end_turn(turn),
            _ => {}
        }
    }

    pub fn take_request(&mut self, id: u64, request: &Request) {
        if let Request::Permission(asked) = request {
            let approval = OpenRequest { id, op: request.op().into(), params: json::raw(request) };
            self.change_call(&asked.tool.tool_id, |call| call.item.approval = Some(approval));
        }
    }

    pub fn take_fact(&mut self, fact: Fact) {
        match fact {
            Fact::Accepted { turn_id, text, content } => {
                let prompt = prompt(turn_id.to_string(), Some(turn_id), PromptOrigin::Host, text);
                let id = self.add(Item { content, status: ItemStatus::Queued, ..prompt }, true);
                self.changed(&id);
            }
            Fact::Requeued { turn_id } => self.remove(&item::id_of_end(&turn_id.to_string())),
            Fact::CallNamed { tool_id, id } => _ = self.calls.entry(tool_id).or_insert(id),
            Fact::CallCut { tool_id } => {
                _ = self.call_mut(&tool_id).map(|it| it.result = Some(ItemStatus::Interrupted))
            }
            Fact::CommandOutput { id } => self.command_output = Some(id),
            Fact::Summary(text) => {
                if let Some(id) =
                    self.compaction.take_if(|id| self.entries.get(id).is_some_and(|it| !is_open(&it.item)))
                {
                    self.change(&id, |entry| (entry.item.text, entry.is_stored) = (text, true));
                }
            }
            Fact::OutputEnd { tool_id, text } => self.change_call(&tool_id, |call| call.item.text = text),
            Fact::RequestEnded { id, tool_id } => {
                if self.call_mut(&tool_id).is_some_and(|call| call.item.approval.as_ref().is_some_and(|it| it.id == id))
                {
                    self.change_call(&tool_id, |call| call.item.approval = None);
                }
            }
            Fact::Cleared => {
                if let Some(marker) = self.running_turn.as_deref().map(item::clear_marker) {
                    let id = self.add(marker, false);
                    self.changed(&id);
                }
            }
            Fact::Rewound(ids) => self.rewind(ids),
        }
    }

    fn next_order(&mut self) -> u64 {
        self.last_order = self.now.max(self.last_order + 1);
        if self.life == 0 {
            self.life = self.last_order;
        }
        self.last_order
    }

    /// Puts an item behind all others, and gives its id.
    fn add(&mut self, mut item: Item, is_stored: bool) -> String {
        let (order, id) = (self.next_order(), item.id.clone());
        if item.status == ItemStatus::Queued {
            item::place(&mut item, order + QUEUED);
            self.queued.insert(item.order);
        } else {
            item::place(&mut item, order);
        }
        if item.parent_tool_id.is_none() && item.turn_id == self.running_turn && item.role != ItemRole::User {
            self.of_turn.push(id.clone());
        }
        self.entries.insert(
            id.clone(),
            Entry { item, changed_at: self.now, is_stored, result: None, task_end: None, printed: 0 },
        );
        id
    }

    fn show(&mut self, id: &str) {
        if let Some(entry) = self.entries.get(id).filter(|_| self.is_followed) {
            let item = Box::new(entry.item.clone());
            self.events.push(Event::ItemUpdated(ItemUpdated { session_id: self.session_id, item }));
        }
    }

    fn show_delta(&mut self, id: &str, text: &str) {
        if self.is_followed {
            let (id, text) = (id.into(), text.into());
            self.events.push(Event::ItemDelta(ItemDelta { session_id: self.session_id, id, text }));
        }
    }

    fn changed(&mut self, id: &str) {
        self.show(id);
        self.unmarked.push(id.into());
        self.oldest_change.get_or_insert(self.now);
    }

    fn change(&mut self, id: &str, edit: impl FnOnce(&mut Entry)) {
        if let Some(entry) = self.entries.get_mut(id) {
            edit(entry);
            entry.changed_at = self.now;
            self.changed(id);
        }
    }

    fn remove(&mut self, id: &str) {
        self.entries.remove(id);
        self.of_turn.retain(|other| other != id);
        self.removed.insert(id.into(), self.now);
        self.oldest_change.get_or_insert(self.now);
        self.unwritten.removed.push(id.into());
        if self.is_followed {
            self.events.push(Event::ItemRemoved(ItemRemoved { session_id: self.session_id, id: id.into() }));
        }
    }

    fn stream(&mut self, role: ItemRole, block: &BlockText) {
        match self.entries.get_mut(&block.message_id).filter(|entry| is_open(&entry.item)) {
            Some(entry) => entry.item.text.push_str(&block.text),
            None if self.command_output.as_ref() == Some(&block.message_id) => return,
            None => {
                let draft = Item { status: ItemStatus::Running, ..within(&block.scope, &block.message_id, role) };
                self.add(draft, true);
                self.show(&block.message_id);
                return self.stream(role, block);
            }
        }
        self.show_delta(&block.message_id, &block.text);
    }

    fn complete_block(&mut self, role: ItemRole, block: &BlockText) {
        let id = &block.message_id;
        if self.command_output.take_if(|output| output == id).is_some() {
            self.add(Item { subtype: Some(ItemSubtype::Command), ..within(&block.scope, id, ItemRole::System) }, false);
        } else if self.entries.get(id).is_none_or(|entry| !is_open(&entry.item)) {
            self.add(within(&block.scope, id, role), true);
        }
        self.change(id, |entry| (entry.item.text, entry.item.status) = (block.text.clone(), ItemStatus::Completed));
    }

    fn call_mut(&mut self, tool_id: &str) -> Option<&mut Entry> {
        self.entries.get_mut(self.calls.get(tool_id)?).filter(|call| call.item.tool_id.as_deref() == Some(tool_id))
    }

    fn add_call(&mut self, tool: &ToolRef) -> String {
        let ToolRef { scope, tool_id, tool_name } = tool;
        let is_taken = |id: &&String| self.entries.get(*id).is_some_and(|it| it.item.tool_id.as_ref() != Some(tool_id));
        let id = self.calls.get(tool_id).filter(|id| !is_taken(id)).unwrap_or(tool_id).clone();
        // No call leads to the transcript of a workflow's agent.
        let launcher =
            scope.parent_tool_id.as_ref().and_then(|parent| self.call_mut(parent)?.item.tool_name.as_deref());
        let is_stored = tool_name != NETWORK_ACCESS && launcher.is_none_or(launches_subagent);
        let (status, tool_name) = (ItemStatus::Running, Some(tool_name.clone()));
        self.calls.insert(tool_id.clone(), id.clone());
        self.add(
            Item { status, tool_id: Some(tool_id.clone()), tool_name, ..within(scope, &id, ItemRole::Tool) },
            is_stored,
        )
    }

    fn change_call(&mut self, tool_id: &str, edit: impl FnOnce(&mut Entry)) {
        let Some(id) = self.call_mut(tool_id).map(|call| call.item.id.clone()) else { return };
        self.change(&id, |call| {
            edit(call);
            call.item.status = match (call.result, call.task_end) {
                _ if call.item.approval.is_some() => ItemStatus::Waiting,
                _ if call.item.task.is_some() => ItemStatus::Running,
                (Some(ItemStatus::Completed), Some(task_end)) => task_end,
                (result, _) => result.unwrap_or(ItemStatus::Running),
            };
        });
    }

    fn complete_call(&mut self, done: &ToolCompleted) {
        let mut overflow = None;
        self.change_call(&done.tool.tool_id, |Entry { item, result, printed, .. }| {
            (item.content, item.is_error, item.denied) = (Some(done.content.clone()), Some(done.is_error), done.denied);
            (item.patch, item.result) = (done.patch.clone(), done.result.clone());
            (item.result_truncated, item.truncated) = (done.result_truncated, done.truncated);
            let was_cut = result.filter(|_| done.denied.is_none());
            *result = was_cut.or(Some(output::status(item)));
            // A command that was stopped, or that goes on in the background, keeps what it has printed.
            let text = output::text(item);
            let lacks_end = done.is_error && *printed > MAX_FAILED_OUTPUT as u64;
            if was_cut.is_none() && !text.is_empty() && !lacks_end {
                item.text = text;
            }
            overflow = output::overflow_file(item);
        });
        self.overflows.extend(overflow.map(|file| (done.tool.tool_id.clone(), file)));
    }

    fn add_output(&mut self, piece: &ShellOutput) {
        let Some(Entry { item, printed, .. }) = self.call_mut(&piece.tool_id) else { return };
        *printed = printed.saturating_add(piece.skipped_bytes.unwrap_or(0)).saturating_add(piece.text.len() as u64);
        let is_whole = piece.skipped_bytes.is_none();
        if !is_whole {
            item.text.clear();
        }
        item.text.push_str(&piece.text);
        let (id, fits) = (item.id.clone(), item.text.len() <= MAX_OUTPUT_BYTES);
        if !fits {
            // With room to spare, so that the next pieces are deltas again.
            item.text = end_of(&item.text, MAX_OUTPUT_BYTES / 2).into();
        }
        match is_open(item) {
            true if is_whole && fits => self.show_delta(&id, &piece.text),
            true => self.show(&id),
            false => self.change(&id, |_| {}),
        }
    }

    fn update_task(&mut self, task: &Task) {
        let Some(tool_id) = &task.tool_id else { return };
        let end = match task.status {
            TaskStatus::Running => None,
            TaskStatus::Failed => Some(ItemStatus::Failed),
            TaskStatus::Stopped => Some(ItemStatus::Interrupted),
            TaskStatus::Completed | TaskStatus::Unknown => Some(ItemStatus::Completed),
        };
        // Progress is not worth a mark.
        if let Some(call) = self.call_mut(tool_id).filter(|call| end.is_none() && call.item.task.is_some()) {
            call.item.task = Some(task.clone());
            let id = call.item.id.clone();
            return self.show(&id);
        }
        self.change_call(tool_id, |call| {
            (call.item.task, call.task_end) = (end.is_none().then(|| task.clone()), end);
            let is_report =
                task.kind != TaskKind::Shell && call.result.is_some() && end != Some(ItemStatus::Interrupted);
            if let Some(summary) = task.summary.as_deref().filter(|_| is_report && call.item.text.is_empty()) {
                call.item.text = end_of(summary, MAX_OUTPUT_BYTES).into();
            }
        });
    }

    fn take_notice(&mut self, notice: &Notice) {
        let peer_text = || notice.data.as_ref().filter(|data| data["origin"] == "peer")?["text"].as_str();
        match notice.code {
            NoticeCode::Compacting => self.compact(&notice.scope, ItemStatus::Running),
            NoticeCode::Compacted => self.compact(&notice.scope, ItemStatus::Completed),
            NoticeCode::CompactionFailed => self.compact(&notice.scope, ItemStatus::Failed),
            NoticeCode::Info if peer_text().is_some() => {
                let (id, text) = (format!("{JOINED_PEER}{}", self.next_order()), peer_text().unwrap_or_default());
                self.add(prompt(id.clone(), notice.scope.turn_id, PromptOrigin::Peer, text.into()), false);
                self.changed(&id);
            }
            _ => {}
        }
    }

    fn compact(&mut self, scope: &Scope, status: ItemStatus) {
        let running = self.compaction.take().filter(|id| self.entries.get(id).is_some_and(|it| is_open(&it.item)));
        let id = running.unwrap_or_else(|| {
            let id = format!("compaction:{}", self.next_order());
            self.add(Item { subtype: Some(ItemSubtype::Compaction), ..within(scope, &id, ItemRole::System) }, false)
        });
        self.change(&id, |entry| entry.item.status = status);
        self.compaction = Some(id).filter(|_| status != ItemStatus::Failed);
    }

    /// Moves a prompt from the queue to the end of the conversation.
    fn dequeue(&mut self, turn_id: &str, status: ItemStatus) {
        if self.entries.get(turn_id).is_some_and(|entry| self.queued.remove(&entry.item.order)) {
            let order = self.next_order();
            self.change(turn_id, |entry| {
                item::place(&mut entry.item, order);
                entry.item.status = status;
            });
        }
    }

    fn start_turn(&mut self, turn: &TurnStarted) {
        let turn_id = turn.turn_id.to_string();
        self.dequeue(&turn_id, ItemStatus::Completed);
        if let Some(text) = turn.text.clone() {
            self.add(prompt(turn_id.clone(), Some(turn.turn_id), PromptOrigin::Peer, text), false);
            self.changed(&turn_id);
        }
        // A turn that was cut may go on under its id, and has then not ended after all.
        if turn.origin == Origin::Resume {
            self.remove(&item::id_of_end(&turn_id));
        }
        // No screen shows this mark. It stands for the turn's end if the sidecar is killed first.
        let end = item::turn_end(&turn_id, TurnStatus::Interrupted);
        let mut end = Item { status: ItemStatus::Running, caused_by: turn.caused_by, ..end };
        item::place(&mut end, self.next_order());
        self.unwritten.marks.push(Mark::of(&end, false));
        self.running_turn = Some(turn_id);
    }

    fn end_turn(&mut self, turn: &TurnCompleted) {
        let turn_id = turn.turn_id.to_string();
        self.dequeue(&turn_id, item::status_of(turn.status));
        if turn.status == TurnStatus::Merged {
            return;
        }
        if self.running_turn.take_if(|running| *running == turn_id).is_some() {
            self.end_items_of(turn);
        }
        let end = Item {
            error: turn.error.clone(),
            cost_usd: Some(turn.cost_usd),
            cost_guessed: turn.cost_guessed,
            usage: Some(turn.usage),
            duration_ms: Some(turn.duration_ms),
            caused_by: turn.caused_by,
            changes: turn.changes.clone(),
            ..item::turn_end(&turn_id, turn.status)
        };
        let id = self.add(end, false);
        self.changed(&id);
    }

    fn end_items_of(&mut self, turn: &TurnCompleted) {
        let ids = std::mem::take(&mut self.of_turn);
        for id in &ids {
            self.entries.get_mut(id).into_iter().for_each(|entry| entry.changed_at = self.now);
        }
        if let Some(id) = self.compaction.take().filter(|id| self.entries.get(id).is_some_and(|it| is_open(&it.item))) {
            self.change(&id, |entry| entry.item.status = ItemStatus::Interrupted);
        }
        if item::status_of(turn.status) == ItemStatus::Completed {
            return;
        }
        let was_streaming = |id: &&String| self.entries.get(*id).is_some_and(|entry| is_prose(&entry.item));
        if let Some(id) = ids.last().filter(|_| turn.stop_reason.is_none()).filter(was_streaming) {
            self.change(id, |entry| entry.item.status = ItemStatus::Interrupted);
        }
        for id in ids.into_iter().rev().take(UNSURE_ITEMS) {
            self.entries.get_mut(&id).into_iter().for_each(|entry| entry.is_stored = false);
            self.unmarked.push(id);
        }
    }

    fn rewind(&mut self, mut ids: Vec<String>) {
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        ids.iter().for_each(|id| self.remove(id));
        self.calls.retain(|_, id| !seen.contains(id));
    }
}

fn within(scope: &Scope, id: &str, role: ItemRole) -> Item {
    let (turn_id, parent_tool_id) = (scope.turn_id.map(|id| id.to_string()), scope.parent_tool_id.clone());
    Item { id: id.into(), role, turn_id, parent_tool_id, ..Item::default() }
}

fn prompt(id: String, turn_id: Option<Uuid>, origin: PromptOrigin, text: String) -> Item {
    let turn_id = turn_id.map(|id| id.to_string());
    Item { id, role: ItemRole::User, turn_id, origin: Some(origin), text, ..Item::default() }
}
