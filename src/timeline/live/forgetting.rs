//! Leaves finished items to the store, so that a long session does not grow.

use std::collections::HashSet;
use std::time::Duration;

use uuid::Uuid;

use super::{Live, LiveItem, UNSURE_ITEMS};
use crate::timeline::item::{id_of_end, is_open, is_prose};
use crate::wire::timeline::Item;

impl Live {
    pub fn has_items_to_forget(&self) -> bool {
        self.oldest_change.is_some()
    }

    pub fn note_reply_stored(&mut self, turn: Uuid) {
        self.stored_turns.push(turn.to_string());
    }

    /// Forgets the replies that are known to be stored, and all that has been finished for `lag`. It looks for the latter
    /// at most once in each such span.
    pub fn forget_stored(&mut self, now: u64, lag: Duration) {
        for turn in self.stored_turns.drain(..) {
            let is_reply = |item: &Item| is_prose(item) && item.parent_tool_id.is_none() && !is_open(item);
            self.entries
                .retain(|_, it| !(it.is_stored && is_reply(&it.item) && it.item.turn_id.as_ref() == Some(&turn)));
        }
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
        // A turn's end lists its changes, and a call that goes on in the background adds to those.
        let busy = self.entries.values().filter(|it| is_open(&it.item) || it.changed_at > time);
        let busy_ends: HashSet<_> = busy.filter_map(|it| it.item.turn_id.as_deref()).map(id_of_end).collect();
        self.entries.retain(|id, LiveItem { item, changed_at, .. }| {
            let is_of_subagent = item.parent_tool_id.as_ref().is_some_and(|parent| open_calls.contains(parent));
            is_open(item) || *changed_at > time || is_of_subagent || of_turn.contains(id) || busy_ends.contains(id)
        });
        self.calls.retain(|_, id| self.entries.contains_key(id) || self.running_turn.is_some());
        self.removed.retain(|_, at| *at > time);
        self.entries.shrink_to_fit();
        self.calls.shrink_to_fit();
    }

    /// For a session that no store has. Once it has `most` items, it keeps the newer half.
    pub fn keep_at_most(&mut self, most: usize) {
        self.stored_turns.clear();
        if self.entries.len() + self.removed.len() >= most {
            let entries = self.entries.values().map(|entry| entry.changed_at);
            let mut times: Vec<_> = entries.chain(self.removed.values().copied()).collect();
            self.forget_until(*times.select_nth_unstable(most / 2).1);
        }
    }
}
