//! What a screen shows of a session, as items. All of it is pure.
//!
//! `live` makes items from a session's events, and leaves a `mark` of each. `stored` makes the same items again from the
//! transcript and those marks. `page` lays the live items over the stored ones, and `followers` finds what changed in a
//! session that another process runs.

pub mod fact;
pub mod followers;
pub mod item;
pub mod live;
pub mod mark;
pub mod output;
pub mod page;
pub mod stored;
