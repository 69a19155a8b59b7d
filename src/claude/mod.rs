//! The link to the CLI. It knows nothing of the host protocol.

pub mod answers;
pub mod builtin_tools;
pub mod control;
pub mod conversation;
pub mod flags;
pub mod frames;
pub mod hooks;
pub mod launch;
pub mod locate;
pub mod mcp;
pub mod patch;
pub mod pattern;
pub mod peer_message;
pub mod registry;
pub mod rules;
pub mod schema;
pub mod startup_failure;
pub mod temp_dir;
pub mod tool_content;
pub mod tool_id;
pub mod tool_outcome;
pub mod version;
