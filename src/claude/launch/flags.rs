//! Which flags and control requests of the CLI a host may not use directly.

use crate::json::Fields;

/// The flags that the stream depends on, or that would replace it.
const STREAM_FLAGS: &[&str] = &[
    "output-format",
    "input-format",
    "verbose",
    "include-partial-messages",
    "replay-user-messages",
    "permission-prompt-tool",
    "permission-prompts",
    "forward-subagent-text",
    "print",
    "help",
    "version",
    "sdk-url",
    "bg",
    "background",
    "cloud",
    "remote",
    "remote-control",
    "rc",
    "teleport",
    "desktop",
    "environment",
    "tmux",
    "init-only",
    "debug-to-stderr",
    "await-initialize",
    "session-mirror",
    "await-claim",
    "attach-serve",
    "args-from-env",
    "initialize-fields",
];

/// Flags that an option, an op or a flag of the sidecar owns, with their owner.
const OWNED_FLAGS: &[(&str, &[&str])] = &[
    ("--allow-bypass and `permission_mode`", &["dangerously-skip-permissions", "allow-dangerously-skip-permissions"]),
    ("`permission_mode`", &["permission-mode", "inherit-permission-mode", "enable-auto-mode"]),
    ("session.resume", &["resume", "continue", "fork-session", "resume-session-at", "resume-drops-turn", "from-pr"]),
    ("session.rewind", &["rewind-files"]),
    ("`session_id`", &["session-id"]),
    ("`add_dirs`", &["add-dir"]),
    ("`worktree`", &["worktree"]),
    ("`model`", &["model"]),
    ("`fallback_model`", &["fallback-model"]),
    ("`effort`", &["effort"]),
    ("`max_turns`", &["max-turns"]),
    ("`max_budget_usd`", &["max-budget-usd"]),
    ("`allowed_tools`", &["allowedTools", "allowed-tools"]),
    ("`disallowed_tools`", &["disallowedTools", "disallowed-tools"]),
    ("`builtin_tools`", &["tools"]),
    ("`system_prompt`", &["system-prompt", "system-prompt-file", "system-prompt-snapshot"]),
    ("`append_system_prompt`", &["append-system-prompt", "append-system-prompt-file"]),
    ("`setting_sources`", &["setting-sources"]),
    ("`settings`", &["settings", "managed-settings", "managed-settings-in-initialize"]),
    ("`mcp_servers`", &["mcp-config"]),
    ("`agents`", &["agents"]),
    ("`plugin_dirs`", &["plugin-dir"]),
    ("`output_schema`", &["json-schema"]),
    ("`title`", &["name"]),
    ("`persist`", &["no-session-persistence"]),
];

/// Control requests that an op or an option owns, with their owner.
const OWNED_REQUESTS: &[(&str, &[&str])] = &[
    ("the options of session.start", &["initialize", "claim_session"]),
    ("session.configure", &["mcp_set_servers", "apply_flag_settings", "set_max_thinking_tokens", "add_directory"]),
    ("session.close, and session.resume with a `cwd`", &["set_cwd"]),
    ("turn.interrupt", &["interrupt", "cancel_async_message"]),
    ("input.submit", &["update_queued_message"]),
    ("session.close", &["end_session"]),
    ("model.set", &["set_model"]),
    ("permission.set", &["set_permission_mode"]),
    ("tools.set", &["mcp_message"]),
    ("task.stop", &["stop_task"]),
    ("side.ask", &["side_question"]),
    ("session.context", &["get_context_usage"]),
    ("session.rename", &["rename_session"]),
    ("session.rewind", &["rewind_files", "rewind_conversation"]),
];

/// Besides every `set_*` request, these change only the running CLI.
const UNSAVED_REQUESTS: &[&str] = &[
    "register_repo_root",
    "seed_read_state",
    "remote_control",
    "ask_remote_control",
    "channel_enable",
    "select_chrome_browser",
];

/// The CLI drops any other beta, and says so only on stderr.
pub const BETAS: &[&str] = &["context-1m-2025-08-07"];

fn owner(table: &[(&'static str, &[&str])], name: &str) -> Option<&'static str> {
    table.iter().find(|(_, names)| names.contains(&name)).map(|(owner, _)| *owner)
}

/// Why `argument` may not be passed on. `previous` is the host's argument before it.
pub fn argument_objection(argument: &str, previous: Option<&str>) -> Option<String> {
    let Some(flag) = argument.strip_prefix("--").filter(|flag| !flag.is_empty()) else {
        if argument.starts_with('-') {
            return Some("short flags can hide others; use the long form, and `--flag=value` for such a value".into());
        }
        let is_value = previous.is_some_and(|flag| flag.starts_with("--") && !flag.contains('='));
        return (!is_value).then(|| "follows no flag, so the CLI would take it for a prompt or a command".into());
    };
    let name = flag.split('=').next().unwrap_or(flag);
    if STREAM_FLAGS.contains(&name) {
        return Some(format!("--{name} would break the sidecar's link to the CLI; leave it out"));
    }
    owner(OWNED_FLAGS, name).map(|owner| format!("--{name} is not passed on; use {owner}"))
}

/// Makes one argument of each flag and its value. Behind a flag that takes none, the value would be a prompt or a command.
pub fn joined(arguments: &[String]) -> impl Iterator<Item = String> {
    arguments.chunk_by(|_, next| !next.starts_with("--")).map(|flag_and_value| flag_and_value.join("="))
}

/// Why a control request may not be passed on.
pub fn request_objection(subtype: &str, request: &Fields) -> Option<String> {
    if request.has("add_plugins") {
        return Some("`add_plugins` would be lost when the session wakes; use `plugin_dirs`".into());
    }
    if let Some(owner) = owner(OWNED_REQUESTS, subtype) {
        return Some(format!("{subtype} is not passed on; use {owner}"));
    }
    (subtype.starts_with("set_") || UNSAVED_REQUESTS.contains(&subtype))
        .then(|| format!("the effect of {subtype} would be lost when the session wakes, so it is not passed on"))
}
