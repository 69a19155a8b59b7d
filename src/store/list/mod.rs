//! The list of stored sessions, and its search.

pub mod archived;
pub mod location;
mod order;
mod page;
mod parallel;
mod prefilter;
mod rows;
mod search;
