//! What goes over the CLI's stream-json link, in both directions.

pub mod answers;
pub mod control;
pub mod conversation;
pub mod frames;
pub mod mcp;
pub mod mcp_status;
pub mod mentions;
pub mod model_choice;
pub mod one_request;
pub mod peer_message;
pub mod prompt;
pub mod settings_report;
pub mod slash_commands;
