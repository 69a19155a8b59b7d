//! The CLI's errors tell the user to type `/login`, which exists only in its own terminal.

const COMMAND: &str = "`claude-sidecar cli auth login`";

/// Names the command that does the same here. A path or URL that ends in `/login` stays.
pub fn rewritten(message: String) -> String {
    let mut pieces = message.split("/login");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        let is_in_word = |character: char| character.is_alphanumeric() || "/_-".contains(character);
        let starts_word = text.is_empty() || text.ends_with([' ', '\n', '(', '`', '\'', '"']);
        if !starts_word || after.starts_with(is_in_word) {
            text.extend(["/login", after]);
        } else if text.ends_with('`') && after.starts_with('`') {
            text.extend([COMMAND.trim_matches('`'), after]);
        } else {
            text.extend([COMMAND, after]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_command_is_replaced() {
        for message in ["Not logged in · Please run /login", "/login to go on", "Run `/login`.", "(/login)"] {
            let expected = message.replace('`', "").replace("/login", COMMAND);
            assert_eq!(rewritten(message.into()), expected);
        }
        for message in ["see https://host/login", "no file /login/a", "/logins"] {
            assert_eq!(rewritten(message.into()), message);
        }
    }
}
