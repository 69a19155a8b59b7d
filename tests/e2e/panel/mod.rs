//! What a chat panel shows beside the conversation.

mod input;
mod live_output;
mod meters;
mod stalls;
mod todos;
