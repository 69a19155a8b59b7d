//! Reads one of the CLI's transcripts, and copies its lines for another session or place.

pub mod attachments;
mod boundary;
pub mod branch;
pub mod context;
pub mod cost;
pub mod cut;
pub mod edits;
pub mod history;
pub mod last_turn;
pub mod lines;
pub mod mend;
pub mod messages;
pub mod mode;
pub mod outline;
pub mod peer_arrival;
pub mod prompt;
pub mod record;
pub mod relocation;
pub mod rewrite;
pub mod saved;
pub mod subagents;
#[cfg(test)]
mod tests;
pub mod turns;
