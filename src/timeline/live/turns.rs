//! The items of a turn that are no calls: its prompt, its blocks of text, a compaction and its end.

use super::{Live, UNSURE_ITEMS, prompt, within};
use crate::timeline::item::{self, is_open, is_prose};
use crate::timeline::mark::{ItemMark, JOINED_PEER};
use crate::wire::events::{BlockText, Notice, NoticeCode, Scope, TurnStarted};
use crate::wire::stored::PromptOrigin;
use crate::wire::timeline::{Item, ItemRole, ItemStatus, ItemSubtype};
use crate::wire::turn::{Origin, TurnCompleted, TurnStatus};

impl Live {
    pub(super) fn stream(&mut self, role: ItemRole, block: &BlockText) {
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

    pub(super) fn complete_block(&mut self, role: ItemRole, block: &BlockText) {
        let id = &block.message_id;
        if self.command_output.take_if(|output| output == id).is_some() {
            self.add(Item { subtype: Some(ItemSubtype::Command), ..within(&block.scope, id, ItemRole::System) }, false);
        } else if self.entries.get(id).is_none_or(|entry| !is_open(&entry.item)) {
            self.add(within(&block.scope, id, role), true);
        }
        self.change(id, |entry| (entry.item.text, entry.item.status) = (block.text.clone(), ItemStatus::Completed));
    }

    pub(super) fn take_notice(&mut self, notice: &Notice) {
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

    pub(super) fn start_turn(&mut self, turn: &TurnStarted) {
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
        self.unwritten.marks.push(ItemMark::of(&end, false));
        self.running_turn = Some(turn_id);
    }

    pub(super) fn end_turn(&mut self, turn: &TurnCompleted) {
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
}
