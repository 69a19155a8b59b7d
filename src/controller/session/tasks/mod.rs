//! Work that outlasts a call: subagents, shells, scheduled jobs and the list of things to do.

pub mod live_output;
pub mod running;
pub mod schedule;
pub mod shells;
pub mod todos;
pub mod works;
