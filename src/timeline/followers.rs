//! What the followers of a session have, so that a new reading of its files can be told as changes.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use uuid::Uuid;

use super::item::{QUEUED, is_open};
use super::page::Window;
use crate::json;
use crate::wire::events::Event;
use crate::wire::timeline::{Item, ItemRemoved, ItemUpdated, TimelinePage};

struct Shown {
    /// Its order. For a subagent's item, that of the outermost call.
    root: u64,
    /// `None` if the followers may differ, so that it has to be sent again.
    digest: Option<u64>,
}

pub struct FollowedItems {
    items: HashMap<String, Shown>,
    /// The root of each call, by its `tool_id`.
    calls: HashMap<String, u64>,
    /// No follower has read further back.
    lowest: u64,
    /// Nothing before this order can still change, unless a rewind removes it.
    settled: u64,
    /// Counts what the followers were told.
    version: u64,
}

impl Default for FollowedItems {
    fn default() -> Self {
        Self { items: HashMap::new(), calls: HashMap::new(), lowest: u64::MAX, settled: u64::MAX, version: 0 }
    }
}

fn digest(item: &Item) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    hasher.write(json::raw(item).get().as_bytes());
    Some(hasher.finish())
}

impl FollowedItems {
    /// From where the files have to be read again.
    pub fn settled(&self) -> u64 {
        self.settled
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    fn root_of(&mut self, item: &Item) -> u64 {
        let root = item.parent_tool_id.as_ref().map_or(item.order, |call| self.calls.get(call).copied().unwrap_or(0));
        self.calls.extend(item.tool_id.clone().map(|tool_id| (tool_id, root)));
        root
    }

    /// One host has read this page, which may be newer or older than what the others have.
    pub fn note_page(&mut self, page: &TimelinePage, is_newest: bool) {
        self.version += 1;
        let mut orders = page.items.iter().filter(|item| item.parent_tool_id.is_none()).map(|item| item.order);
        let floor = orders.next().filter(|_| page.next_cursor.is_some()).unwrap_or(0);
        if is_newest {
            let ids: HashSet<_> = page.items.iter().map(|item| &item.id).collect();
            let missed = self.items.iter_mut().filter(|(id, shown)| shown.root >= floor && !ids.contains(id));
            missed.for_each(|(_, shown)| shown.digest = None);
            self.settled = self.settled.min(floor);
        }
        for item in &page.items {
            let (root, new) = (self.root_of(item), digest(item));
            let agrees = self.items.get(&item.id).map_or(root < self.lowest, |shown| shown.digest == new);
            self.items.insert(item.id.clone(), Shown { root, digest: new.filter(|_| agrees) });
        }
        self.lowest = self.lowest.min(floor);
    }

    pub fn note_event(&mut self, event: &Event) {
        self.version += 1;
        match event {
            Event::ItemUpdated(ItemUpdated { item, .. }) => {
                let root = self.root_of(item);
                self.items.insert(item.id.clone(), Shown { root, digest: digest(item) });
            }
            Event::ItemRemoved(removed) => _ = self.items.remove(&removed.id),
            _ => {}
        }
    }

    /// The events that bring the followers up to this reading. Pass each to `note_event`.
    pub fn changes(&mut self, session_id: Uuid, mut window: Window) -> Vec<Event> {
        window.items.sort_by_key(|item| item.order);
        let ids: HashSet<_> = window.items.iter().map(|item| &item.id).collect();
        let gone = self.items.iter().filter(|(id, shown)| shown.root >= window.floor && !ids.contains(id));
        let mut events: Vec<_> =
            gone.map(|(id, _)| Event::ItemRemoved(ItemRemoved { session_id, id: id.clone() })).collect();
        self.settled = window.places.first().map_or(0, |(newest_turn, _)| *newest_turn).min(QUEUED);
        for item in window.items {
            let root = self.root_of(&item);
            if is_open(&item) {
                self.settled = self.settled.min(root);
            }
            let shown = self.items.get(&item.id);
            if shown.map_or(root >= self.lowest, |shown| shown.digest != digest(&item)) {
                events.push(Event::ItemUpdated(ItemUpdated { session_id, item: Box::new(item) }));
            }
        }
        events
    }
}
