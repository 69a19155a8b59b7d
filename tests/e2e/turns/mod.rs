//! Every input ends in one `turn.completed`, with its own answer.

mod call_ids;
mod commands;
mod continuing;
mod deferring;
mod errors;
mod interrupts;
mod outcomes;
mod owners;
mod queue;
mod quota;
mod steers;
mod streams;
mod tasks;
mod work;
