//! The text of a permission rule: where one ends, where it can be given, and what its paths start at.

use std::path::Path;

/// The tool's name and what is in the parentheses, if the text has the form of one rule.
pub fn parts(rule: &str) -> Option<(&str, Option<&str>)> {
    let (name, content) = match rule.split_once('(') {
        Some((name, rest)) => (name, Some(rest.strip_suffix(')')?)),
        None => (rule, None),
    };
    (!name.is_empty() && !name.contains([')', ' ', ','])).then_some((name, content))
}

pub fn tool_name(rule: &str) -> &str {
    rule.split('(').next().unwrap_or_default()
}

/// The rules in one entry of a list, or `None` if it is malformed. Commas and spaces outside parentheses separate
/// rules, unless the entry only makes sense as one, as `Read(./a) b/**)` does.
pub fn split(entry: &str) -> Option<Vec<&str>> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    let separates = |character: char| {
        match character {
            _ if is_escaped => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    let pieces: Vec<_> = entry.split(separates).filter(|piece| !piece.is_empty()).collect();
    let rules = if pieces.iter().all(|piece| parts(piece).is_some()) { pieces } else { vec![entry.trim()] };
    // Empty parentheses mean the whole tool in an argument, and nothing in settings.
    let plain = |rule| parts(rule).map(|(name, content)| if content == Some("") { name } else { rule });
    rules.into_iter().map(plain).collect()
}

/// Whether the rule stays whole as an argument. There the CLI splits at each comma and space after a `)`.
pub fn fits_argument(rule: &str) -> bool {
    rule.split(')').skip(1).all(|after| !after.split('(').next().unwrap_or_default().contains([' ', ',']))
}

/// Settings drop a rule about an MCP tool's arguments.
pub fn fits_settings(rule: &str) -> bool {
    !(rule.starts_with("mcp__") && rule.contains('('))
}

/// A path with one leading `/` starts at the folder of the rule's source. The CLI gets our settings from no real
/// folder, so such a path is spelt out from the root of the file system.
pub fn anchored(rule: &str, folder: &Path) -> String {
    match parts(rule) {
        Some((name @ ("Read" | "Edit" | "Cd"), Some(path))) if path.starts_with('/') && !path.starts_with("//") => {
            format!("{name}(/{}{path})", as_pattern(folder).trim_end_matches('/'))
        }
        _ => rule.to_owned(),
    }
}

/// The same rule for the folder `to`, if it spells out a path in `from`.
pub fn moved(rule: &str, from: &Path, to: &Path) -> Option<String> {
    let (name, path) = parts(rule)?;
    let inside = path?.strip_prefix('/')?.strip_prefix(as_pattern(from).trim_end_matches('/'))?;
    inside.starts_with('/').then(|| anchored(&format!("{name}({inside})"), to))
}

/// The first folder of a path that has one leading `/`, and so looks absolute though it is not.
pub fn first_anchored_folder(rule: &str) -> Option<&str> {
    let (_, path) = parts(rule).filter(|(name, _)| ["Read", "Edit"].contains(name))?;
    path?.strip_prefix('/')?.split_once('/').map(|(first, _)| first).filter(|first| !first.is_empty())
}

/// The pattern that matches just this folder, escaped once as a pattern and once as a rule.
pub fn as_pattern(folder: &Path) -> String {
    let mut path = folder.to_string_lossy().into_owned();
    if cfg!(windows) {
        path = path.replace('\\', "/");
        if let Some((drive, rest)) = path.split_once(':') {
            path = format!("/{}{rest}", drive.to_lowercase());
        }
    }
    let escape = |character: char| match character {
        '\\' => r"\\\\".to_owned(),
        '[' | ']' | '*' => format!(r"\\{character}"),
        '(' | ')' => format!(r"\{character}"),
        _ => character.to_string(),
    };
    path.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_split_only_between_whole_rules() {
        for (entry, rules) in [
            (
                r"Bash(echo $(date) a, b) Bash(echo \) c), own",
                &["Bash(echo $(date) a, b)", r"Bash(echo \) c)", "own"][..],
            ),
            ("Read(./a) b/**)", &["Read(./a) b/**)"]),
            ("Bash(echo :( x)", &["Bash(echo :( x)"]),
            (" Read(),\nEdit", &["Read", "Edit"]),
        ] {
            assert_eq!(split(entry).unwrap(), rules);
        }
        for malformed in ["Bash(rm *", "Bash (rm *)", "Bash(rm *) Read(a", "(a)", "Bash)", "Bash(a)b"] {
            assert_eq!(split(malformed), None, "{malformed}");
        }
    }

    #[test]
    fn a_separator_after_a_closing_parenthesis_keeps_a_rule_out_of_the_arguments() {
        assert!(["Bash", "Bash(a, b)", "Bash(a $(b))", "Bash(a)(b c)"].into_iter().all(fits_argument));
        assert!(!["Read(./a (b)/c d)", r"Bash(a \),b)"].into_iter().any(fits_argument));
    }
}
