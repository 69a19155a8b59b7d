//! The rules for an item that live events and stored records share.

use crate::wire::timeline::{Item, ItemRole, ItemStatus, ItemSubtype};
use crate::wire::turn::TurnStatus;

/// An item's `order` is the microsecond at which it first showed. A queued prompt has this much more, which keeps it
/// behind all that runs. It is a time in the year 2112.
pub const QUEUED: u64 = 1 << 52;

pub fn place(item: &mut Item, order: u64) {
    let time = jiff::Timestamp::from_microsecond((order % QUEUED) as i64).unwrap_or_default();
    (item.order, item.timestamp) = (order, format!("{time:.3}"));
}

pub fn is_open(item: &Item) -> bool {
    matches!(item.status, ItemStatus::Queued | ItemStatus::Running | ItemStatus::Waiting)
}

pub fn is_prose(item: &Item) -> bool {
    matches!(item.role, ItemRole::Assistant | ItemRole::Thinking)
}

pub fn status_of(outcome: TurnStatus) -> ItemStatus {
    match outcome {
        TurnStatus::Completed | TurnStatus::Merged | TurnStatus::Deferred => ItemStatus::Completed,
        TurnStatus::Interrupted => ItemStatus::Interrupted,
        TurnStatus::Failed => ItemStatus::Failed,
    }
}

pub fn id_of_end(turn_id: &str) -> String {
    format!("turn:{turn_id}")
}

pub fn turn_end(turn_id: &str, outcome: TurnStatus) -> Item {
    Item {
        id: id_of_end(turn_id),
        role: ItemRole::Turn,
        status: status_of(outcome),
        turn_id: Some(turn_id.into()),
        outcome: Some(outcome),
        ..Item::default()
    }
}

pub fn clear_marker(turn_id: &str) -> Item {
    let (id, turn_id) = (format!("clear:{turn_id}"), Some(turn_id.into()));
    Item { id, role: ItemRole::System, subtype: Some(ItemSubtype::Clear), turn_id, ..Item::default() }
}

/// About how many bytes it has as JSON.
pub fn weight(item: &Item) -> usize {
    const SMALL_MEMBERS: usize = 300;
    let blocks = item.content.iter().flatten().map(|block| &block.0);
    let raw: usize = blocks.chain(&item.input).chain(&item.result).map(|raw| raw.get().len()).sum();
    SMALL_MEMBERS + raw + item.text.len() + item.patch.as_ref().map_or(0, String::len)
}
