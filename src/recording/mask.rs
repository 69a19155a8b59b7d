//! Keeps secrets out of a recording. All keeps its shape, so a replay takes the same path as the run did.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::value::RawValue;

use super::format::kind;
use crate::json::{self, Fields, Raw};
use crate::wire::ops;

const HIDDEN: &str = "***";
const MAX_DEPTH: usize = 128;
/// A shorter value is likelier a word of the message than a secret.
const REMEMBERED_BYTES: std::ops::RangeInclusive<usize> = 6..=8192;
const MAX_REMEMBERED: usize = 4096;
const MAX_MALFORMED_BYTES: usize = 1000;

/// How the texts in a value are treated.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Plain,
    /// Its members have names that the user chose, so none of them is conversation.
    Config,
    Conversation,
    Secret,
    Url,
    Arguments,
    /// It may quote a secret.
    Diagnostic,
    StrayOutput,
}

impl Rule {
    fn of_member(self, name: &str, object: &Fields) -> Self {
        match name {
            _ if self == Self::Secret => self,
            "env" | "variables" | "settings" | "effective" | "invalidValue" => Self::Secret,
            "headers" | "headersHelper" | "args" | "oauth" | "authorizationToken" => Self::Secret,
            "url" | "authUrl" | "callbackUrl" => Self::Url,
            "extra_args" => Self::Arguments,
            "mcp_servers" | "mcpServers" | "servers" | "agents" => Self::Config,
            "message" if object.is("code", "cliOutput") => Self::StrayOutput,
            "message" | "error" | "errors" | "stderr" => Self::Diagnostic,
            _ if self == Self::Config => self,
            "content" | "input" | "arguments" | "updated_input" | "updatedInput" | "tool_use_result" => {
                Self::Conversation
            }
            "input_schema" | "inputSchema" | "output_schema" | "schema" | "requested_schema" => Self::Conversation,
            "event" | "structured_output" => Self::Conversation,
            _ => Self::Plain,
        }
    }
}

#[derive(Default)]
pub struct Mask {
    /// What was masked so far, longest first.
    secrets: BTreeSet<(std::cmp::Reverse<usize>, String)>,
}

/// The line as JSON, if it is an object.
pub fn object(line: &str) -> Option<&RawValue> {
    let line = line.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
    serde_json::from_str(line).ok().filter(|_| line.starts_with('{'))
}

impl Mask {
    /// A line of a link as a record's data: an object, or else a string.
    pub fn line<'a>(&mut self, kind: &str, line: &'a str) -> Cow<'a, RawValue> {
        let Some(frame) = object(line) else {
            // A line of pretty-printed JSON can be a secret and nothing else.
            let text = if kind == kind::FROM_CLI { self.stray_output(line) } else { outline(line) };
            return Cow::Owned(json::raw(&json::prefix(&text, MAX_MALFORMED_BYTES)));
        };
        if kind == kind::FROM_HOST_ASIDE
            && let Some(masked) = self.refused_options(frame)
        {
            return Cow::Owned(masked);
        }
        self.json(frame)
    }

    pub fn json<'a>(&mut self, value: &'a RawValue) -> Cow<'a, RawValue> {
        let known = self.secrets.len();
        let masked = self.value(value, Rule::Plain, 0);
        // A diagnostic may come before the secret that it quotes.
        let masked = if self.secrets.len() > known { self.value(value, Rule::Plain, 0) } else { masked };
        masked.map_or(Cow::Borrowed(value), Cow::Owned)
    }

    /// In a frame that no session could read, a secret may be under any name.
    fn refused_options(&mut self, frame: &RawValue) -> Option<Raw> {
        let fields = Fields::of(frame);
        let op = fields.string("op");
        let may_hold_options = ["session.start", "session.resume", "cli.control"].contains(&&*op);
        if fields.is("kind", "request") && ops::NAMES.contains(&&*op) && !may_hold_options {
            return None;
        }
        self.members(&fields, 0, |name| if ["kind", "id", "op"].contains(&name) { Rule::Plain } else { Rule::Secret })
    }

    /// `None` if nothing in it is masked.
    fn value(&mut self, value: &RawValue, rule: Rule, depth: usize) -> Option<Raw> {
        match value.get().as_bytes().first()? {
            _ if rule == Rule::Conversation => None,
            b'{' | b'[' if depth > MAX_DEPTH => Some(json::raw(&HIDDEN)),
            b'{' => {
                let fields = Fields::of(value);
                self.members(&fields, depth, |name| rule.of_member(name, &fields))
            }
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
                let masked = self.each(items.iter().map(|item| (*item, rule)), depth)?;
                Some(json::raw(&masked))
            }
            _ if matches!(rule, Rule::Plain | Rule::Config) => None,
            b'"' => {
                let text: String = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().into());
                Some(self.text(&text, rule)).filter(|masked| *masked != text).map(|masked| json::raw(&masked))
            }
            b'-' | b'0'..=b'9' if rule == Rule::Secret => {
                self.remember(value.get());
                Some(json::raw(&0))
            }
            _ => None,
        }
    }

    fn members(&mut self, fields: &Fields, depth: usize, rule_of: impl Fn(&str) -> Rule) -> Option<Raw> {
        let masked = self.each(fields.iter().map(|(name, value)| (value, rule_of(name))), depth)?;
        let members = fields.iter().zip(&masked).map(|((name, _), value)| format!("{}:{value}", json::raw(&name)));
        RawValue::from_string(format!("{{{}}}", members.collect::<Vec<_>>().join(","))).ok()
    }

    fn each<'a>(
        &mut self,
        values: impl Iterator<Item = (&'a RawValue, Rule)>,
        depth: usize,
    ) -> Option<Vec<Cow<'a, RawValue>>> {
        let mask = |(value, rule)| self.value(value, rule, depth + 1).map_or(Cow::Borrowed(value), Cow::Owned);
        let masked: Vec<_> = values.map(mask).collect();
        masked.iter().any(|value| matches!(value, Cow::Owned(_))).then_some(masked)
    }

    fn text(&mut self, text: &str, rule: Rule) -> String {
        match rule {
            Rule::Url => self.url(text),
            Rule::Arguments if text.starts_with('-') => match text.split_once('=') {
                Some((flag, value)) => format!("{flag}={}", self.hide(value)),
                None => text.into(),
            },
            Rule::Diagnostic => self.diagnostic(text),
            Rule::StrayOutput => self.stray_output(text),
            _ => self.hide(text),
        }
    }

    /// A value that was refused for being blank or for its NUL has to be refused again.
    fn hide(&mut self, secret: &str) -> String {
        self.remember(secret);
        // The token of `Bearer TOKEN` or `--key=TOKEN` may be quoted alone.
        secret.split([' ', '=', '&', ':']).skip(1).for_each(|part| self.remember(part));
        match secret {
            _ if secret.trim().is_empty() => secret.into(),
            _ if secret.contains('\0') => format!("{HIDDEN}\0"),
            _ => HIDDEN.into(),
        }
    }

    fn remember(&mut self, secret: &str) {
        if REMEMBERED_BYTES.contains(&secret.len()) && self.secrets.len() < MAX_REMEMBERED {
            self.secrets.insert((std::cmp::Reverse(secret.len()), secret.into()));
        }
    }

    fn url(&mut self, url: &str) -> String {
        let (address, query) = url.split_at(url.find(['?', '#']).map_or(url.len(), |mark| mark + 1));
        let login = address.split_once("://").and_then(|(_, rest)| Some(rest.split('/').next()?.rsplit_once('@')?.0));
        let address = login.map_or(address.into(), |login| {
            address.replacen(&format!("://{login}"), &format!("://{}", self.hide(login)), 1)
        });
        address + &self.hide(query)
    }

    fn diagnostic(&mut self, text: &str) -> String {
        let words = text.split_inclusive(char::is_whitespace).map(|word| match word.trim_end() {
            url if url.contains("://") => self.url(url) + &word[url.len()..],
            _ => word.into(),
        });
        let text: String = words.collect();
        self.secrets
            .iter()
            .fold(text, |text, (_, secret)| if text.contains(secret) { text.replace(secret, HIDDEN) } else { text })
    }

    /// A torn frame or a debug dump is told from prose by its punctuation.
    fn stray_output(&mut self, line: &str) -> String {
        let line = self.diagnostic(json::prefix(line, MAX_MALFORMED_BYTES + REMEMBERED_BYTES.end()));
        let (prose, rest) = line.split_at(line.find(['{', '[', '"', '\'', '=']).unwrap_or(line.len()));
        prose.to_owned() + &outline(rest)
    }
}

fn outline(text: &str) -> String {
    let blank_out = |character: char| if character.is_alphanumeric() { '*' } else { character };
    text.chars().take(MAX_MALFORMED_BYTES).map(blank_out).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One recording, so each line may quote an earlier one.
    #[test]
    fn secrets_are_masked_wherever_they_appear_and_the_conversation_is_not() {
        let mut mask = Mask::default();
        let conversation = r#"{"message":{"content":[{"input":{"env":"sesame-1","n":1.50}}]},"text":"sesame-1"}"#;
        for (kind, line, recorded) in [
            ("from_host", r#"{"env":{"A":"sesame-1","B":null,"C":7}}"#, r#"{"env":{"A":"***","B":null,"C":0}}"#),
            ("from_host", r#"{"\u0065nv":{"A":"x"},"env":{"B":"y"}}"#, r#"{"env":{"A":"***"},"env":{"B":"***"}}"#),
            ("from_cli", conversation, conversation),
            ("to_host", r#"{"error":{"message":"bad key sesame-1"}}"#, r#"{"error":{"message":"bad key ***"}}"#),
            (
                "from_host",
                r#"{"mcp_servers":{"input":{"command":"run","args":["k"],"url":"https://u:p@h/a?k=v"}}}"#,
                r#"{"mcp_servers":{"input":{"command":"run","args":["***"],"url":"https://***@h/a?***"}}}"#,
            ),
            (
                "from_cli",
                r#"{"error":"sesame-2 at http://h?q failed","config":{"headers":{"A":"Bearer sesame-2"}}}"#,
                r#"{"error":"*** at http://h?*** failed","config":{"headers":{"A":"***"}}}"#,
            ),
            (
                "from_cli",
                r#"{"effective":{"a":"b"},"sources":[{"settings":{"a":"b"}}],"applied":{"model":"m"}}"#,
                r#"{"effective":{"a":"***"},"sources":[{"settings":{"a":"***"}}],"applied":{"model":"m"}}"#,
            ),
            ("from_host", r#"{"extra_args":["--a=b","--c","d"]}"#, r#"{"extra_args":["--a=***","--c","***"]}"#),
            (
                "from_host_aside",
                r#"{"id":1,"op":"session.start","params":{"envs":"k"}}"#,
                r#"{"id":1,"op":"session.start","params":{"envs":"***"}}"#,
            ),
            ("from_host_aside", "  key-1", r#""  ***-*""#),
            ("from_cli", r#"Warning: {"env":"k"#, r#""Warning: {\"***\":\"*""#),
            ("to_host", r#"{"code":"cliOutput","message":"A=k"}"#, r#"{"code":"cliOutput","message":"A=*"}"#),
        ] {
            assert_eq!(mask.line(kind, line).get(), recorded);
        }
    }
}
