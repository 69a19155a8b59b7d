//! One page of a timeline: what the store had, with the live items laid over it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::item;
use super::live::Live;
use crate::wire::error::Refusal;
use crate::wire::timeline::{Item, TimelinePage, TimelineParams};

pub const MAX_PAGE_BYTES: usize = 16 << 20;
const DEFAULT_LIMIT: u32 = 100;
pub const MAX_LIMIT: u32 = 10_000;

/// History and the list of sessions have the same limits.
pub fn checked_limit(limit: Option<u32>) -> Result<u32, Refusal> {
    match limit.unwrap_or(DEFAULT_LIMIT) {
        limit @ 1..=MAX_LIMIT => Ok(limit),
        other => Err(Refusal::bad_param("limit", format!("must be from 1 to {MAX_LIMIT}, not {other}"))),
    }
}

pub fn foreign_cursor() -> Refusal {
    Refusal::bad_param("cursor", "is not from this request; pass the `next_cursor` of its previous page, unchanged")
}

/// The part of a timeline that is asked for.
#[derive(Clone, Debug)]
pub struct PageRequest {
    /// The most items, their subagents' aside.
    pub limit: usize,
    /// Only items with a lower order.
    pub before: u64,
    /// Where the store goes on reading. It is empty for the newest end.
    pub place: String,
}

impl PageRequest {
    pub fn newest(limit: u32) -> Self {
        Self { limit: limit as usize, before: u64::MAX, place: String::new() }
    }

    pub fn of(params: &TimelineParams) -> Result<Self, Refusal> {
        let limit = checked_limit(params.limit)?;
        let Some(cursor) = &params.cursor else { return Ok(Self::newest(limit)) };
        let parts = cursor.split_once('-').and_then(|(before, place)| Some((before.parse().ok()?, place)));
        let (before, place) = parts.ok_or_else(foreign_cursor)?;
        Ok(Self { before, place: place.into(), ..Self::newest(limit) })
    }
}

/// What the store has from some order on.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Window {
    /// Tells apart the stores in which one id may stand for different sessions.
    pub store: u64,
    /// It is that of the open session with this id.
    pub is_of_open_session: bool,
    pub items: Vec<Item>,
    /// The lowest order that it covers. It is 0 if nothing older is stored.
    pub floor: u64,
    /// Newest first: the order at which a turn begins, and the place from which that turn is read. The last is the place
    /// behind the window.
    pub places: Vec<(u64, String)>,
}

impl Window {
    /// From where the items before this order are read.
    pub fn place_before(&self, order: u64) -> &str {
        self.places.iter().find(|(start, _)| *start < order).or(self.places.last()).map_or("", |(_, place)| place)
    }
}

pub fn cut(session_id: Uuid, window: Window, live: &Live, wanted: &PageRequest) -> TimelinePage {
    let floor = window.floor;
    let stored = window.items.iter().filter(|item| !live.knows_better(&item.id));
    let (mut main, mut children) = (Vec::new(), HashMap::<&str, Vec<&Item>>::new());
    for item in stored.chain(live.items()) {
        match &item.parent_tool_id {
            Some(parent) => children.entry(parent).or_default().push(item),
            None if (floor..wanted.before).contains(&item.order) => main.push(item),
            None => {}
        }
    }
    main.sort_by_key(|item| item.order);
    let (mut items, mut bytes, mut lowest) = (Vec::new(), 0, floor);
    for _ in 0..wanted.limit {
        let Some(newest) = main.pop_if(|_| bytes < MAX_PAGE_BYTES) else { break };
        let mut family = vec![newest];
        while let Some(item) = family.pop() {
            family.extend(item.tool_id.as_deref().and_then(|id| children.remove(id)).unwrap_or_default());
            bytes += item::weight(item);
            items.push(item.clone());
        }
        lowest = if main.is_empty() { floor } else { newest.order };
    }
    items.sort_by(|one, other| (one.order, &one.id).cmp(&(other.order, &other.id)));
    let next_cursor = (lowest > 0).then(|| format!("{lowest}-{}", window.place_before(lowest)));
    TimelinePage { session_id, items, next_cursor }
}
