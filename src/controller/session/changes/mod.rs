//! The option `track_changes`: has the files captured before and after each call that can write.

pub mod captures;
pub mod capturing;
