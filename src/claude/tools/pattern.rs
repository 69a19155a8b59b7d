//! Regular expressions as other languages write them, respelt for JavaScript.

/// The characters that JavaScript's Unicode mode lets a backslash escape.
const SYNTAX: &str = r"^$\.*+?()[]{}|/";

/// An escape or a single character, and whether it is in a character class.
fn tokens(pattern: &str) -> Vec<(&str, bool)> {
    let (mut tokens, mut rest, mut in_class) = (Vec::new(), pattern, false);
    while !rest.is_empty() {
        let length = rest.chars().take(if rest.starts_with('\\') { 2 } else { 1 }).map(char::len_utf8).sum();
        let token;
        (token, rest) = rest.split_at(length);
        in_class = token == "[" || in_class && token != "]";
        tokens.push((token, in_class));
    }
    tokens
}

/// The CLI checks a schema's `pattern` in Unicode mode, which refuses spellings that Python, Rust and plain
/// JavaScript take. Only those change, so a pattern that it accepts keeps its meaning.
pub fn for_unicode_mode(pattern: &str) -> String {
    let tokens = tokens(pattern);
    let at = |index: usize| tokens.get(index).map_or("", |(token, _)| token);
    let is_set = |index| [r"\d", r"\D", r"\w", r"\W", r"\s", r"\S"].contains(&at(index));
    let respell = |(index, &(token, in_class)): (usize, &(&str, bool))| match (token, token.as_bytes()) {
        (r"\A", _) if !in_class => "^".into(),
        (r"\Z" | r"\z", _) if !in_class => "$".into(),
        ("P", _) if !in_class && index >= 2 && [at(index - 2), at(index - 1), at(index + 1)] == ["(", "?", "<"] => {
            String::new()
        }
        ("-", _) if in_class && (is_set(index - 1) || is_set(index + 1)) => r"\x2d".into(),
        (_, &[b'\\', sign]) if !sign.is_ascii_alphanumeric() && !SYNTAX.contains(char::from(sign)) => {
            format!(r"\x{sign:02x}")
        }
        _ => token.to_owned(),
    };
    tokens.iter().enumerate().map(respell).collect()
}

/// Lets each `^` anchor match after `prefix` too.
pub fn with_optional_prefix(pattern: &str, prefix: &str) -> String {
    let anchor = format!("^(?:{prefix})?");
    tokens(pattern)
        .into_iter()
        .map(|(token, in_class)| if token == "^" && !in_class { &anchor } else { token })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_unicode_mode_refuses_is_respelt() {
        for (written, respelt) in [
            (r"\A(?P<n>a)\-\_\z", r"^(?<n>a)\x2d\x5f$"),
            (r"[\w-.][a-z]\d-", r"[\w\x2d.][a-z]\d-"),
            (r"\(?P<\\A[(?P<]\.é\", r"\(?P<\\A[(?P<]\.é\"),
        ] {
            assert_eq!(for_unicode_mode(written), respelt);
        }
    }
}
