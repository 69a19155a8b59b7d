//! The last few ids of some kind. A frame that repeats another comes soon after it, if ever.

use std::collections::VecDeque;

const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct RecentIds(VecDeque<String>);

impl RecentIds {
    pub fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|recent| recent == id)
    }

    pub fn forget(&mut self, id: &str) {
        self.0.retain(|recent| recent != id);
    }

    pub fn remember(&mut self, id: String) {
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(id);
    }
}
