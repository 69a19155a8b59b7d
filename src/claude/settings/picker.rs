//! The settings that an editor offers beside its model picker: fast mode, ultracode and the agent.

use crate::wire::cli_types::ModelInfo;
use crate::wire::options::Effort;

pub const FAST: &str = "fastMode";
pub const ULTRACODE: &str = "ultracode";
pub const AGENT: &str = "agent";
pub const KEYS: [&str; 3] = [FAST, ULTRACODE, AGENT];

/// These are made to be subagents, and none is meant to lead a conversation.
pub fn is_builtin_agent(name: &str) -> bool {
    ["claude", "general-purpose", "Explore", "Plan", "statusline-setup", "claude-code-guide"].contains(&name)
}

pub fn supports_ultracode(model: &ModelInfo) -> bool {
    model.supported_effort_levels.iter().flatten().any(|level| level == Effort::ExtraHigh.name())
}
