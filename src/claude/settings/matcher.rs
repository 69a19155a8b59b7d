//! A hook's matcher: a list of names, or a JavaScript pattern. The CLI takes one that can't match without a word.

use super::rules::cli_rule;
use crate::claude::tools::names::{self, BARE_TOOL_SERVER};
use crate::claude::tools::pattern;

const SEPARATORS: [char; 3] = ['|', ',', ' '];

/// Whether the matcher of a hook on this event is compared with a tool's name.
pub fn is_about_tools(event: &str) -> bool {
    event.contains("ToolUse") || event.starts_with("Permission")
}

/// The names that a matcher lists, or `None` if it is a pattern.
pub fn names(matcher: &str) -> Option<Vec<&str>> {
    let is_list =
        matcher.chars().all(|character| names::is_name_character(character) || SEPARATORS.contains(&character));
    is_list.then(|| matcher.split(SEPARATORS).filter(|name| !name.is_empty()).collect())
}

/// A tool hook's matcher as the CLI must get it, so that it sees the bare names of the host's tools.
pub fn for_cli(matcher: &str) -> String {
    match names(matcher) {
        Some(_) => matcher.split_inclusive(SEPARATORS).map(cli_rule).collect(),
        None => pattern::with_optional_prefix(matcher, &names::full_name(BARE_TOOL_SERVER, "")),
    }
}

/// Why a hook on this event would never fire.
pub fn flaw(event: &str, matcher: &str) -> Option<String> {
    if matcher == "*" || names(matcher).is_some() {
        return None;
    }
    if let Err(error) = regress::Regex::new(matcher) {
        return Some(format!("is no JavaScript regular expression ({error}); write `.*` for any text"));
    }
    let is_rule = matcher.strip_suffix(')').and_then(|rest| rest.split_once('(')).is_some_and(|(name, content)| {
        let is_one_name = names(name).is_some_and(|names| names.len() == 1);
        is_one_name && !content.starts_with('?') && !content.contains('|') && content.contains([' ', ':', '/'])
    });
    (is_about_tools(event) && is_rule).then(|| "is a permission rule, but a matcher sees only the tool's name".into())
}

/// Why the host's own hook on this event would never fire. The CLI takes callbacks only once it has started.
pub fn flaw_for_host(event: &str, matcher: &str) -> Option<String> {
    let reachable: &[&str] = match event {
        "SessionStart" => &["compact", "clear"],
        "SessionEnd" => &["clear"],
        "PreCompact" | "PostCompact" => &["manual", "auto"],
        _ => return flaw(event, matcher),
    };
    match names(matcher) {
        Some(names) if !names.is_empty() && !names.iter().any(|name| reachable.contains(name)) => {
            Some(format!("would never match; for a host, {event} fires only on `{}`", reachable.join("` and `")))
        }
        _ => flaw(event, matcher),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_matcher_that_cannot_match_has_a_flaw() {
        let valid =
            ["", "*", "Bash|Write", "mcp__.*", "^(?!Read$).+?", "Web(Fetch|Search)", r"[\w(]+\)", "(?<a>B)a{1,2}?"];
        for matcher in valid {
            assert_eq!(flaw("PreToolUse", matcher), None, "{matcher}");
        }
        let broken = [
            "(Bash|Write",
            "Bash)",
            "*Write",
            "a|*",
            "[a",
            "[z-a]",
            "a\\",
            "(?i)bash",
            "(?P<n>a)",
            ".**",
            "Bash(git *)",
        ];
        for matcher in broken {
            assert!(flaw("PreToolUse", matcher).is_some(), "{matcher}");
        }
    }
}
