//! The events on which the CLI calls hooks.

/// The events that reach only a command hook. `Setup` is over before a callback can be registered, `CwdChanged` and
/// `FileChanged` raise none, and nothing that a session can do raises the other two.
pub const COMMAND_HOOK_EVENTS: &[&str] = &["Setup", "CwdChanged", "FileChanged", "DirectoryAdded", "TeammateIdle"];
/// The events that reach a callback.
pub const HOOK_EVENTS: &[&str] = &[
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Notification",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "SessionStart",
    "SessionEnd",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PreModelSwitch",
    "PostModelSwitch",
    "PermissionRequest",
    "PermissionDenied",
    "TaskCreated",
    "TaskCompleted",
    "Elicitation",
    "ElicitationResult",
    "ConfigChange",
    "WorktreeCreate",
    "WorktreeRemove",
    "InstructionsLoaded",
    "MessageDisplay",
    "PreSkillShellCommand",
];
