//! Requests that wait for an answer. Completing one removes it, so a second answer finds nothing.

use std::collections::BTreeMap;

pub struct Pending<T> {
    last_id: u64,
    open: BTreeMap<u64, T>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { last_id: 0, open: BTreeMap::new() }
    }
}

impl<T> Pending<T> {
    /// Ids count from 1 and are never used again.
    pub fn register(&mut self, entry: T) -> u64 {
        let id = self.skip_id();
        self.open.insert(id, entry);
        id
    }

    /// An id for a request whose answer nobody waits for.
    pub fn skip_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn complete(&mut self, id: u64) -> Option<T> {
        self.open.remove(&id)
    }

    pub fn get_mut(&mut self, id: u64) -> Option<&mut T> {
        self.open.get_mut(&id)
    }

    pub fn get(&self, id: u64) -> Option<&T> {
        self.open.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.open.iter().map(|(id, entry)| (*id, entry))
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }
}
