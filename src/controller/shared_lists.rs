//! The lists that CLIs offer. They run to tens of kilobytes and are the same for most sessions, so those share one copy.

use std::collections::VecDeque;
use std::rc::Rc;

use serde_json::value::RawValue;

use crate::json::Raw;

/// Enough for the commands, models and agents of several projects.
const REMEMBERED: usize = 16;

/// The most recently used comes first.
#[derive(Default)]
pub struct SharedLists(VecDeque<Rc<RawValue>>);

impl SharedLists {
    pub fn share(&mut self, list: Raw) -> Rc<RawValue> {
        let known = self.0.iter().position(|known| known.get() == list.get());
        let shared = known.and_then(|position| self.0.remove(position)).unwrap_or_else(|| list.into());
        self.0.push_front(shared.clone());
        self.0.truncate(REMEMBERED);
        shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::raw;

    #[test]
    fn a_list_in_use_stays_shared_and_the_others_are_forgotten() {
        let mut lists = SharedLists::default();
        let (common, rare) = (lists.share(raw(&["common"])), lists.share(raw(&["rare"])));
        for other in 0..REMEMBERED {
            assert_eq!(lists.share(raw(&[other])).get(), format!("[{other}]"));
            assert!(Rc::ptr_eq(&common, &lists.share(raw(&["common"]))));
        }
        assert_eq!(Rc::strong_count(&rare), 1);
    }
}
