//! The items of an open session, from its events. Each is kept until the store is sure to have it.
//!
//! This file adds, changes and removes an item, and makes the event and the mark of each such step.

mod calls;
mod forgetting;
mod intake;
mod turns;

use std::collections::{BTreeSet, HashMap, HashSet};

use uuid::Uuid;

use super::item::{self, QUEUED};
use super::mark::{ItemMark, MarkLine};
use crate::wire::events::{Event, Scope};
use crate::wire::stored::PromptOrigin;
use crate::wire::timeline::{Item, ItemDelta, ItemRemoved, ItemRole, ItemStatus, ItemUpdated};

/// A CLI that is cut short may not store its last reply, so the marks of this many items then hold all of them.
const UNSURE_ITEMS: usize = 8;

struct LiveItem {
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
    entries: HashMap<String, LiveItem>,
    /// The item of each call, by its `tool_id`.
    calls: HashMap<String, String>,
    /// The items that a page which is being read may still have.
    removed: HashMap<String, u64>,
    /// The orders of the prompts that wait.
    queued: BTreeSet<u64>,
    running_turn: Option<String>,
    /// The items of the running turn, its subagents' aside.
    of_turn: Vec<String>,
    compaction: Option<String>,
    command_output: Option<String>,
    /// When the first item changed that has not been looked at for forgetting.
    oldest_change: Option<u64>,
    /// The order of the first item since the session opened. It names this span in the marks.
    life: u64,
    last_order: u64,
    now: u64,
    is_followed: bool,
    events: Vec<Event>,
    /// The items that have changed since the marks were last taken.
    unmarked: Vec<String>,
    unwritten: MarkLine,
    /// The turns whose last reply has been seen in the transcript, and whose text is still here.
    stored_turns: Vec<String>,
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
        line.marks
            .extend(changed.filter_map(|id| self.entries.get(&id)).map(|it| ItemMark::of(&it.item, it.is_stored)));
        Some(MarkLine { life: self.life, queued_since: self.queued.first().map(|order| order - QUEUED), ..line })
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
            LiveItem { item, changed_at: self.now, is_stored, result: None, task_end: None, printed: 0 },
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

    fn change(&mut self, id: &str, edit: impl FnOnce(&mut LiveItem)) {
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
}

fn within(scope: &Scope, id: &str, role: ItemRole) -> Item {
    let (turn_id, parent_tool_id) = (scope.turn_id.map(|id| id.to_string()), scope.parent_tool_id.clone());
    Item { id: id.into(), role, turn_id, parent_tool_id, ..Item::default() }
}

fn prompt(id: String, turn_id: Option<Uuid>, origin: PromptOrigin, text: String) -> Item {
    let turn_id = turn_id.map(|id| id.to_string());
    Item { id, role: ItemRole::User, turn_id, origin: Some(origin), text, ..Item::default() }
}
