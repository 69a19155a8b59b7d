//! Turns: the queue of prompts, the turn that runs, what it shows, and how it ends.

mod answer_text;
mod blocks;
pub mod continuing;
pub mod current;
pub mod input;
pub mod interrupting;
mod interrupts;
pub mod mentions;
pub mod messages;
pub mod notices;
pub mod outcome;
mod pause;
pub mod pausing;
pub mod queue;
pub mod results;
mod resumption;
mod retraction;
mod shown_blocks;
mod silence;
pub mod stall;
pub mod state;
pub mod turn_end;
pub mod turn_start;
