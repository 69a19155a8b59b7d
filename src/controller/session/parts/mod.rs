//! The state of a session. Each part guards its own fields, and says by return value what the others need to know.

mod all;
pub mod answer;
pub mod blocks;
pub mod call_ids;
pub mod cli;
pub mod cli_info;
pub mod host_requests;
pub mod interrupts;
pub mod lifecycle;
pub mod mcp_servers;
pub mod meters;
pub mod observed;
pub mod outcome;
pub mod queue;
mod recent;
pub mod resumption;
pub mod schedule;
pub mod shells;
pub mod shown_blocks;
pub mod silence;
pub mod spending;
pub mod storage;
pub mod tasks;
pub mod timers;
pub mod todos;
pub mod tool_calls;
pub mod tool_servers;
pub mod turn;

pub use self::all::Parts;
