//! What takes several parts of a session. These files hold no state, and each uses only those in earlier groups.

// Ends of things, and the simplest reactions.
pub mod call_ids;
pub mod fallback;
pub mod grants;
pub mod live_output;
pub mod mcp_watch;
pub mod mentions;
pub mod meters;
pub mod offers;
pub mod retraction;
pub mod sandbox;
pub mod settings;
pub mod spending;
pub mod stall;
pub mod warnings;

// Tool calls and tasks, which end with their owners.
pub mod work;

// A turn's end, its interruption, and its start.
pub mod storage;
pub mod turn_end;

pub mod interrupt;

pub mod turn_start;

// What the host and the CLI send.
pub mod input;
pub mod messages;
pub mod notices;
pub mod requests;
pub mod results;
pub mod resumption;

// The end of a CLI.
pub mod cli_end;

pub mod renewal;
