//! Every input ends in one `turn.completed`, with its own answer.

mod commands;
mod errors;
mod interrupts;
mod outcomes;
mod queue;
mod steers;
mod streams;
mod tasks;
