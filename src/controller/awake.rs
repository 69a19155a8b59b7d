//! Which sessions have a CLI. Under `--max-awake`, work waits in order, and the longest idle session gives way.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::context::Key;
use super::session::Session;

pub enum AwakeChange {
    Launch(Key),
    Sleep(Key),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It wants a CLI, and can never sleep, so the cap does not apply to it.
    Exempt,
    Waiting,
    Idle,
    Busy,
    Leaving,
}

#[derive(Default)]
pub struct Awake {
    standings: HashMap<Key, (Standing, Duration)>,
    /// The sessions of each standing, longest there first.
    groups: [BTreeSet<(Duration, Key)>; 5],
}

impl Awake {
    pub fn note(&mut self, key: Key, session: Option<&Session>, now: Duration) {
        let standing = session.and_then(|session| match session {
            _ if session.wants_cli() => {
                Some(if session.durable().config.may_sleep() { Standing::Waiting } else { Standing::Exempt })
            }
            _ if !session.holds_place() => None,
            _ if session.cli_is_stopping() => Some(Standing::Leaving),
            _ => Some(if session.can_sleep_now() { Standing::Idle } else { Standing::Busy }),
        });
        if standing == self.standings.get(&key).map(|(old, _)| *old) {
            return;
        }
        if let Some((old, since)) = self.standings.remove(&key) {
            self.groups[old as usize].remove(&(since, key));
        }
        if let Some(new) = standing {
            self.standings.insert(key, (new, now));
            self.groups[new as usize].insert((now, key));
        }
    }

    /// The caller makes the change, and then calls `note` for that session.
    pub fn next_change(&self, cap: Option<usize>) -> Option<AwakeChange> {
        let first = |standing: Standing| self.groups[standing as usize].first().map(|(_, key)| *key);
        let count = |standing: Standing| self.groups[standing as usize].len();
        let (cap, staying) = (cap.unwrap_or(usize::MAX), count(Standing::Idle) + count(Standing::Busy));
        let admitted = first(Standing::Waiting).filter(|_| staying + count(Standing::Leaving) < cap);
        let displaced = first(Standing::Idle).filter(|_| staying + count(Standing::Waiting) > cap);
        first(Standing::Exempt).or(admitted).map(AwakeChange::Launch).or(displaced.map(AwakeChange::Sleep))
    }
}
