//! The CLI's slash commands, as an editor can offer them.

pub const CLEAR: &str = "/clear";
const MCP_SUFFIX: &str = " (MCP)";
const MCP_PREFIX: &str = "mcp:";

/// They concern the terminal, or are the CLI's own plumbing, or only say that they don't work here. An editor has its
/// own way to start a new thread.
const HIDDEN: &[&str] = &[
    "agents",
    "auto-mode-setup",
    "clear",
    "color",
    "fast",
    "focus",
    "heapdump",
    "keybindings-help",
    "login",
    "logout",
    "release-notes",
    "workflow-launch-exec",
];

/// The name under which an editor lists a command, which must be one word. `None` hides it.
pub fn name_in_editor(name: &str) -> Option<String> {
    let name = name.strip_suffix(MCP_SUFFIX).map_or_else(|| name.into(), |prompt| format!("{MCP_PREFIX}{prompt}"));
    let is_hidden = HIDDEN.contains(&name.as_str()) || name.starts_with("__") || name.contains(char::is_whitespace);
    (!is_hidden && !name.is_empty()).then_some(name)
}

/// Undoes that renaming at the start of a prompt.
pub fn as_typed(prompt: String) -> String {
    let Some(rest) = prompt.strip_prefix('/').and_then(|command| command.strip_prefix(MCP_PREFIX)) else {
        return prompt;
    };
    let (name, arguments) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
    format!("/{name}{MCP_SUFFIX}{arguments}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mcp_prompt_gets_a_name_of_one_word_and_gets_its_own_back() {
        assert_eq!(name_in_editor("docs:find (MCP)").unwrap(), "mcp:docs:find");
        assert_eq!(as_typed("/mcp:docs:find a b".into()), "/docs:find (MCP) a b");
        assert_eq!(as_typed("/mcp".into()), "/mcp");
    }
}
