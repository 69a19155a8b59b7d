//! The engine's messages name the params of our own protocol. A client knows them by ACP's names, or the Agent SDK's.

use crate::wire::ops;

const REWIND_BY_OP: &str = "`session.rewind`, with the first turn that failed as `before_turn`";
const REWIND_BY_COMMAND: &str = "/rewind, once for each prompt back to the first that failed";

const NAMES: &[(&str, &str)] = &[
    ("add_dirs", "additionalDirectories"),
    ("allowed_tools", "allowedTools"),
    ("append_system_prompt", "systemPrompt"),
    ("builtin_tools", "tools"),
    ("disallowed_tools", "disallowedTools"),
    ("extra_args", "extraArgs"),
    ("fallback_model", "fallbackModel"),
    ("max_budget_usd", "maxBudgetUsd"),
    ("max_turns", "maxTurns"),
    ("mcp_servers", "mcpServers"),
    ("next_cursor", "nextCursor"),
    ("permission_mode", "permissionMode"),
    ("persist", "persistSession"),
    ("plan_mode_instructions", "planModeInstructions"),
    ("plugin_dirs", "plugins"),
    ("session_id", "sessionId"),
    ("setting_sources", "settingSources"),
    ("system_prompt", "systemPrompt"),
    // An editor has no such option.
    ("project_restrictions", "The folder's deny and ask rules can't be applied until its settings are mended"),
];

/// Renames the param that a message begins with, and those that it has in backticks. Advice to send one of our ops is
/// left out, since an editor's user can't.
pub fn for_client(message: &str) -> String {
    let message = message.replace(REWIND_BY_OP, REWIND_BY_COMMAND);
    let names_op = |clause: &str| ops::NAMES.iter().any(|op| op.contains('.') && clause.contains(op));
    let clauses = message.split("; ").enumerate().filter(|(at, clause)| *at == 0 || !names_op(clause));
    let message = &clauses.map(|(_, clause)| clause).collect::<Vec<_>>().join("; ");
    // A prompt's blocks are sorted and split on their way, so the place of one would mislead.
    if let Some((_, problem)) = message.strip_prefix("content[").and_then(|rest| rest.split_once(": ")) {
        return format!("prompt: {problem}");
    }
    NAMES.iter().fold(message.into(), |message: String, (ours, theirs)| {
        match message.strip_prefix(ours).filter(|rest| rest.starts_with([':', '.', '['])) {
            Some(rest) => format!("{theirs}{rest}"),
            None => message,
        }
        .replace(&format!("`{ours}`"), &format!("`{theirs}`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_its_cause_and_loses_the_advice_to_send_an_op() {
        assert_eq!(for_client("max_turns: a turn runs; wait, or send turn.interrupt"), "maxTurns: a turn runs");
        assert_eq!(for_client("no CLI; run `claude update`"), "no CLI; run `claude update`");
    }
}
