//! Turns: the queue of prompts, the turn that runs, what it shows, and how it ends.

pub mod answer;
pub mod blocks;
pub mod continuing;
pub mod current;
pub mod input;
pub mod interrupt;
pub mod interrupts;
pub mod mentions;
pub mod messages;
pub mod notices;
pub mod outcome;
pub mod pause;
pub mod pausing;
pub mod queue;
pub mod results;
pub mod resumption;
pub mod retraction;
pub mod shown_blocks;
pub mod silence;
pub mod stall;
pub mod turn_end;
pub mod turn_start;
