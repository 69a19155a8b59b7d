//! The items of a stored conversation. The transcript gives their bodies. Where a sidecar ran the turn, its marks say
//! which items there are, in which order and with which status, so that they come out as they were shown live.

use std::collections::{HashMap, HashSet};

use super::item::{self, QUEUED, is_open, is_prose};
use super::mark::{self, Holds, ItemMark, MarkLine};
use super::output;
use crate::claude::tools::tool_outcome::StoredResult;
use crate::wire::content::Block;
use crate::wire::stored::{HistoryBody, HistoryMessage, PromptOrigin, SystemSubtype};
use crate::wire::timeline::{Item, ItemRole, ItemStatus, ItemSubtype};
use crate::wire::turn::{TurnError, TurnErrorCode, TurnStatus};

/// An item whose call, if it is one, still lacks its result. Results are large, so only a page's own are read.
pub struct StoredItem {
    pub item: Item,
    /// `None` for an item that has no mark.
    pub holds: Option<Holds>,
    /// Its sidecar ended while it was open.
    pub was_cut: bool,
}

/// `None` for a message that a screen does not show, or shows as part of the turn's end.
pub fn item_of(message: HistoryMessage) -> Option<Item> {
    let base = Item { id: message.id, timestamp: message.timestamp, ..Item::default() };
    let system = |subtype, text| Item { role: ItemRole::System, subtype: Some(subtype), text, ..base.clone() };
    Some(match message.body {
        HistoryBody::User { origin: PromptOrigin::Background, .. } => return None,
        HistoryBody::User { turn_id, text, content, origin } => {
            Item { role: ItemRole::User, turn_id: Some(turn_id), text, content, origin: Some(origin), ..base }
        }
        HistoryBody::Assistant { text } => Item { role: ItemRole::Assistant, text, ..base },
        HistoryBody::Thinking { text } => Item { role: ItemRole::Thinking, text, ..base },
        HistoryBody::Tool { tool_id, tool_name, input, .. } => {
            let (tool_id, tool_name, input) = (Some(tool_id), Some(tool_name), Some(input));
            Item { role: ItemRole::Tool, status: ItemStatus::Running, tool_id, tool_name, input, ..base }
        }
        HistoryBody::System { subtype: SystemSubtype::Compaction, text } => system(ItemSubtype::Compaction, text),
        HistoryBody::System { subtype: SystemSubtype::Command, text } => system(ItemSubtype::Command, text),
        HistoryBody::System { .. } | HistoryBody::Unknown => return None,
    })
}

/// One turn as the transcript alone has it.
pub struct StoredTurn {
    pub items: Vec<Item>,
    /// It is `running` if the transcript does not say that the turn has ended.
    pub end: Item,
}

impl StoredTurn {
    /// `messages` come oldest first, each with its order. `end_gap` is the room in the order before the turn's end.
    pub fn of(messages: Vec<(HistoryMessage, u64)>, is_answered: bool, end_gap: u64) -> Option<Self> {
        let turn_id = match &messages.first()?.0 {
            HistoryMessage { body: HistoryBody::User { turn_id, .. }, .. } => turn_id.clone(),
            other => other.id.clone(),
        };
        let (last, last_order) = messages.last()?;
        let mut end = match &last.body {
            HistoryBody::System { subtype: SystemSubtype::Error, text } => {
                let error = Some(TurnError::new(TurnErrorCode::ApiError, text));
                Item { error, ..item::turn_end(&turn_id, TurnStatus::Failed) }
            }
            HistoryBody::System { subtype: SystemSubtype::Interrupted, .. } => {
                item::turn_end(&turn_id, TurnStatus::Interrupted)
            }
            _ if is_answered => item::turn_end(&turn_id, TurnStatus::Completed),
            _ => Item { status: ItemStatus::Running, ..item::turn_end(&turn_id, TurnStatus::Interrupted) },
        };
        (end.order, end.timestamp) = (last_order + end_gap, last.timestamp.clone());
        let mut items: Vec<Item> = Vec::new();
        for (message, order) in messages {
            let Some(mut item) = item_of(message) else { continue };
            (item.order, item.turn_id) = (order, item.turn_id.or_else(|| Some(turn_id.clone())));
            let is_clear =
                item.role == ItemRole::User && items.is_empty() && item.text.split(' ').next() == Some("/clear");
            let marker = Item { order: order + 1, timestamp: item.timestamp.clone(), ..item::clear_marker(&turn_id) };
            items.push(item);
            items.extend(is_clear.then_some(marker));
        }
        if let Some(last) = items.last_mut().filter(|last| is_prose(last) && end.status == ItemStatus::Interrupted) {
            last.status = ItemStatus::Interrupted;
        }
        end.order = end.order.max(items.last().map_or(0, |last| last.order + 1));
        Some(Self { items, end })
    }
}

/// The newest mark of each item, from the lines that have been read so far.
#[derive(Default)]
pub struct Marks {
    by_key: HashMap<String, (Box<ItemMark>, u64)>,
    /// Every key that a line has had, so that no older mark takes the place of one that was used.
    seen: HashSet<String>,
    removed: HashSet<String>,
    /// The keys of each call's subagent's items.
    children: HashMap<String, Vec<String>>,
    last_order_of_life: HashMap<u64, u64>,
    /// The life whose open items go on.
    pub running_life: Option<u64>,
    /// `take_rest` has met a turn that runs, which has no item yet.
    pub has_running_turn: bool,
    /// The turns of which the transcript has something.
    found_turns: HashSet<Option<String>>,
}

impl Marks {
    /// Give it the lines from the newest to the oldest.
    pub fn add_older(&mut self, line: MarkLine) {
        let last_order = self.last_order_of_life.entry(line.life).or_default();
        for mut mark in line.marks.into_iter().rev() {
            // An imported file may be a stranger's, and no stored item may pass for an open request.
            (mark.item.order, mark.item.approval, mark.item.task) = (mark.item.order % (2 * QUEUED), None, None);
            *last_order = (mark.item.order % QUEUED).max(*last_order);
            let key = mark::key(&mark.item).to_owned();
            if !self.removed.contains(&mark.item.id) && self.seen.insert(key.clone()) {
                if let Some(parent) = &mark.item.parent_tool_id {
                    self.children.entry(parent.clone()).or_default().push(key.clone());
                }
                self.by_key.insert(key, (Box::new(mark), line.life));
            }
        }
        self.removed.extend(line.removed);
    }

    fn take(&mut self, key: &str, body: Option<Item>) -> Option<StoredItem> {
        let (mark, life) = self.by_key.remove(key)?;
        let ItemMark { holds, mut item } = *mark;
        if let Some(body) = body.filter(|_| holds != Holds::All) {
            (item.input, item.content) = (body.input, body.content);
            item.text = if holds == Holds::Text { item.text } else { body.text };
        }
        let was_cut = is_open(&item) && self.running_life != Some(life);
        if was_cut {
            item.status = ItemStatus::Interrupted;
        }
        Some(StoredItem { item, holds: Some(holds), was_cut })
    }

    /// The mark of a message that was shown under another id than it is stored under.
    fn key_in_place_of(&self, body: &Item, turns: &HashSet<Option<String>>) -> Option<String> {
        let fits = |ItemMark { holds, item }: &ItemMark| {
            let is_alike = (item.role, item.subtype) == (body.role, body.subtype) && item.role != ItemRole::User;
            *holds != Holds::All
                && is_alike
                && item.parent_tool_id == body.parent_tool_id
                && turns.contains(&item.turn_id)
        };
        let candidates = self.by_key.iter().filter(|(_, (mark, _))| fits(mark));
        candidates.min_by_key(|(_, (mark, _))| mark.item.order).map(|(key, _)| key.clone())
    }

    /// Gives the bodies that have a mark their place. If none has, they come back as they are.
    fn join(&mut self, bodies: Vec<Item>, is_whole: impl Fn(&Self, &Item) -> bool) -> Vec<StoredItem> {
        let has_mark = |body: &Item| self.by_key.get(mark::key(body)).map(|(mark, _)| mark.item.turn_id.clone());
        let turns: HashSet<_> = bodies.iter().filter_map(has_mark).collect();
        let (mut drafts, mut unmarked) = (Vec::new(), Vec::new());
        for body in bodies {
            let key = mark::key(&body).to_owned();
            if self.by_key.contains_key(&key) {
                drafts.extend(self.take(&key, Some(body)));
            } else if !self.removed.contains(&body.id) {
                unmarked.push((drafts.len().saturating_sub(1), body));
            }
        }
        let mut last_order = 0;
        for (neighbour, mut body) in unmarked {
            if turns.is_empty() {
                drafts.push(StoredItem { item: body, holds: None, was_cut: false });
            } else if let Some(key) = self.key_in_place_of(&body, &turns) {
                drafts.extend(self.take(&key, Some(body)));
            } else if let Some(StoredItem { item: before, .. }) =
                drafts.get(neighbour).filter(|it| !is_whole(self, &it.item))
            {
                // The CLI of a killed sidecar wrote on for a moment.
                last_order = (before.order % QUEUED).max(last_order) + 1;
                (body.order, body.turn_id) = (last_order, before.turn_id.clone());
                drafts.push(StoredItem { item: body, holds: None, was_cut: false });
            }
        }
        self.found_turns.extend(turns);
        drafts
    }

    /// `runs` tells whether a process outside any sidecar is at work on the turn.
    pub fn place_turn(
        &mut self,
        StoredTurn { items, mut end }: StoredTurn,
        runs: impl FnOnce() -> bool,
    ) -> Vec<StoredItem> {
        let was_cut = |marks: &Self, item: &Item| {
            let end = marks.by_key.get(&item::id_of_end(item.turn_id.as_deref()?))?;
            Some(is_open(&end.0.item) && marks.running_life != Some(end.1))
        };
        let mut drafts = self.join(items, |marks, item| was_cut(marks, item) != Some(true));
        let is_marked = drafts.iter().any(|draft| draft.holds.is_some());
        // A turn of the CLI's own in which nothing was said is no turn that anybody saw.
        let is_shown = !is_marked && !drafts.is_empty();
        if is_shown && is_open(&end) && runs() {
            return drafts;
        }
        if is_shown {
            end.status = end.outcome.map_or(end.status, item::status_of);
            drafts.push(StoredItem { item: end, holds: None, was_cut: false });
        }
        drafts.iter_mut().filter(|draft| draft.holds.is_none()).for_each(|draft| draft.was_cut = true);
        drafts
    }

    /// The items of the subagent or the workflow that this call launched. `bodies` are those of its transcript.
    pub fn place_children(&mut self, call: &StoredItem, bodies: Vec<Item>) -> Vec<StoredItem> {
        let is_whole = call.holds.is_some() && !call.was_cut;
        let mut drafts = self.join(bodies, |_, _| is_whole);
        drafts.retain(|draft| draft.holds.is_some() || !is_whole);
        for key in call.item.tool_id.as_ref().and_then(|id| self.children.remove(id)).unwrap_or_default() {
            drafts.extend(self.take(&key, None).filter(|draft| draft.holds == Some(Holds::All)));
        }
        drafts.iter_mut().filter(|draft| draft.holds.is_none()).for_each(|draft| draft.was_cut = !is_open(&call.item));
        drafts
    }

    /// The items in this range of orders that the transcript lacks. Call it once the range's turns are placed.
    /// `prompt` gives the text and the blocks of a prompt that the CLI never stored.
    pub fn take_rest(
        &mut self,
        orders: std::ops::Range<u64>,
        prompt: impl Fn(&str) -> Option<(String, Option<Vec<Block>>)>,
    ) -> Vec<StoredItem> {
        let is_main = |(mark, _): &(Box<ItemMark>, u64)| mark.item.parent_tool_id.is_none();
        let main = self.by_key.iter().filter(|(_, noted)| is_main(noted));
        let mut keys: Vec<_> = main.map(|(key, (mark, life))| (mark.item.order, *life, key.clone())).collect();
        keys.sort_unstable();
        let (mut drafts, mut gone_turns, mut left_queued) = (Vec::new(), HashSet::new(), 0);
        for (order, life, key) in keys {
            let Some(mut draft) = self.take(&key, None) else { continue };
            // What a killed sidecar left open goes behind all else that it showed, and behind what its CLI still wrote.
            let behind = self.last_order_of_life.get(&life).copied().unwrap_or(0) + ROOM_AFTER_KILL;
            if draft.was_cut && draft.item.role == ItemRole::Turn {
                item::place(&mut draft.item, behind);
            } else if draft.was_cut && order >= QUEUED {
                left_queued += 1;
                item::place(&mut draft.item, behind + left_queued);
            }
            let StoredItem { item, holds, .. } = &mut draft;
            let is_running_turn = item.role == ItemRole::Turn && is_open(item);
            self.has_running_turn |= is_running_turn;
            if !orders.contains(&item.order) || is_running_turn {
                continue;
            }
            if *holds != Some(Holds::All) {
                let Some(body) = Some(&key).filter(|_| item.role == ItemRole::User).and_then(|turn| prompt(turn))
                else {
                    gone_turns.insert(item.turn_id.clone());
                    continue;
                };
                (item.text, item.content) = body;
                self.found_turns.insert(item.turn_id.clone());
            }
            drafts.push(draft);
        }
        // Such a turn lies behind a fork's cut, or behind a rewind that another program made.
        gone_turns.retain(|turn| !self.found_turns.contains(turn));
        drafts.retain(|draft| !gone_turns.contains(&draft.item.turn_id));
        drafts
    }
}

/// How many microseconds of order stay free behind a killed sidecar's last item, for what its CLI still wrote. The next
/// opening of the session begins twice as far on, which leaves room for a full queue too.
pub const ROOM_AFTER_KILL: u64 = 2000;

impl StoredItem {
    pub fn needs_result(&self) -> bool {
        let is_marked_open = self.holds.is_some() && self.item.is_error.is_none() && !self.was_cut;
        self.item.role == ItemRole::Tool && self.holds != Some(Holds::All) && !is_marked_open
    }

    pub fn add_result(&mut self, stored: Option<StoredResult>) {
        let (mark_has_outcome, item) = (self.item.is_error.is_some(), &mut self.item);
        // The failure of a call that a kill cut is only the CLI's note of that, which it may write as late as the next resume.
        let stored = stored.filter(|stored| self.holds.is_none() || mark_has_outcome || !stored.is_error);
        let Some(StoredResult { outcome, is_error, denied }) = stored else {
            item.status = if self.was_cut { ItemStatus::Interrupted } else { item.status };
            return;
        };
        item.content = Some(outcome.content);
        if !mark_has_outcome || item.parent_tool_id.is_none() {
            (item.patch, item.result) = (outcome.patch, outcome.result);
        }
        if !mark_has_outcome {
            (item.is_error, item.denied) = (Some(is_error), denied);
            (item.result_truncated, item.truncated) = (outcome.result_truncated, outcome.truncated);
            item.status = output::status(item);
        }
        if self.holds != Some(Holds::Text) {
            item.text = output::text(item);
        }
    }
}
