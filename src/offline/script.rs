//! The script format, in a file or inline in a prompt. `docs/offline.md` describes it.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};

use crate::json::{self, Raw};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"rules": [{"match": "hi", "replies": ["Hello."]}]}"#)]
struct File {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a rule such as {"match": "hi", "replies": ["Hello."]}"#)]
pub struct Rule {
    #[serde(rename = "match", default)]
    pub phrase: String,
    pub replies: Vec<Reply>,
}

/// What the model does for one call.
#[derive(Clone)]
pub struct Reply(pub Vec<Step>);

#[derive(Clone, Deserialize)]
#[serde(try_from = "StepFields")]
pub enum Step {
    Text(Deltas),
    Thinking(Deltas),
    /// Goes on with the text or the thinking that is open.
    More(Deltas),
    Tool {
        name: String,
        input: Raw,
    },
    Wait(Wait),
    /// With no `times`, on every attempt.
    Fail {
        fault: Fault,
        times: Option<NonZeroU32>,
    },
}

#[derive(Clone)]
pub struct Deltas {
    pub text: String,
    pub repeat: u32,
    /// Before each delta.
    pub delay: Duration,
}

#[derive(Clone)]
pub enum Wait {
    Delay(Duration),
    File(PathBuf),
    Forever,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// The connection drops.
    Cut,
    /// The stream ends in an `error` event.
    Error,
    #[serde(skip)]
    Status { status: u16, message: String },
}

impl Deltas {
    pub fn once(text: impl Into<String>) -> Self {
        Self { text: text.into(), repeat: 1, delay: Duration::ZERO }
    }
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self(vec![Step::Text(Deltas::once(text))])
    }

    fn checked(steps: Vec<Step>) -> Result<Self, &'static str> {
        let mut open = None;
        for step in &steps {
            match (step, open) {
                (Step::More(_), None | Some(&Step::Tool { .. })) => {
                    return Err("`more` needs a `text` or `thinking` step before it");
                }
                (Step::Fail { fault: Fault::Status { .. }, .. }, Some(_)) => {
                    return Err("`status` must come before any output; use `break` to fail in the middle");
                }
                (Step::Text(_) | Step::Thinking(_) | Step::Tool { .. }, _) => open = Some(step),
                _ => {}
            }
        }
        Ok(Self(steps))
    }
}

pub fn parse_file(text: &str) -> Result<Vec<Rule>, String> {
    parse::<File>(text.trim_start_matches('\u{feff}')).map(|file| file.rules)
}

/// The script between `@@[` and `]@@`, if the prompt has one. Scripts nest, so the outermost marks count.
pub fn parse_inline(prompt: &str) -> Option<Result<Vec<Reply>, String>> {
    prompt.get(prompt.find("@@[")? + 2..prompt.rfind("]@@")? + 1).map(parse)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let parsed = serde_path_to_error::deserialize(&mut reader).map_err(|error| error.to_string())?;
    reader.end().map_err(|error| error.to_string())?;
    Ok(parsed)
}

impl<'de> Deserialize<'de> for Reply {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ReplyVisitor)
    }
}

/// Unlike an untagged enum, it keeps the place and the cause of a mistake.
struct ReplyVisitor;

impl<'de> de::Visitor<'de> for ReplyVisitor {
    type Value = Reply;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a reply: a text, a step or a list of steps")
    }

    fn visit_str<E>(self, text: &str) -> Result<Reply, E> {
        Ok(Reply::text(text))
    }

    fn visit_map<A: MapAccess<'de>>(self, step: A) -> Result<Reply, A::Error> {
        Reply::checked(vec![Step::deserialize(MapAccessDeserializer::new(step))?]).map_err(de::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, steps: A) -> Result<Reply, A::Error> {
        Reply::checked(Vec::deserialize(SeqAccessDeserializer::new(steps))?).map_err(de::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a step such as {"text": "Hello."}"#)]
struct StepFields {
    text: Option<String>,
    thinking: Option<String>,
    more: Option<String>,
    tool: Option<String>,
    wait_for: Option<PathBuf>,
    hang: Option<bool>,
    status: Option<u16>,
    #[serde(rename = "break")]
    fault: Option<Fault>,
    delay_ms: Option<u32>,
    repeat: Option<NonZeroU32>,
    input: Option<Raw>,
    message: Option<String>,
    times: Option<NonZeroU32>,
}

impl StepFields {
    fn delay(&mut self) -> Option<Duration> {
        self.delay_ms.take().map(|ms| Duration::from_millis(ms.into()))
    }

    fn deltas(&mut self, text: String) -> Deltas {
        Deltas { text, repeat: self.repeat.take().map_or(1, NonZeroU32::get), delay: self.delay().unwrap_or_default() }
    }

    /// Takes the key that names the step, and those that go with it.
    fn take_step(&mut self) -> Result<Step, &'static str> {
        Ok(if let Some(text) = self.text.take() {
            Step::Text(self.deltas(text))
        } else if let Some(text) = self.thinking.take() {
            Step::Thinking(self.deltas(text))
        } else if let Some(text) = self.more.take() {
            Step::More(self.deltas(text))
        } else if let Some(name) = self.tool.take() {
            let input = self.input.take().unwrap_or_else(|| json::raw(&serde_json::Map::new()));
            if !input.get().starts_with('{') {
                return Err("`input` must be an object");
            }
            Step::Tool { name, input }
        } else if let Some(path) = self.wait_for.take() {
            Step::Wait(Wait::File(path))
        } else if self.hang.take() == Some(true) {
            Step::Wait(Wait::Forever)
        } else if let Some(status) = self.status.take() {
            if !(400..600).contains(&status) {
                return Err("`status` must be from 400 to 599");
            }
            let message = self.message.take().unwrap_or_else(|| "scripted failure".into());
            Step::Fail { fault: Fault::Status { status, message }, times: self.times.take() }
        } else if let Some(fault) = self.fault.take() {
            Step::Fail { fault, times: self.times.take() }
        } else {
            let needs = "a step needs `text`, `thinking`, `more`, `tool`, `delay_ms`, `wait_for`, `status`, `break` or \
                         `\"hang\": true`";
            Step::Wait(Wait::Delay(self.delay().ok_or(needs)?))
        })
    }

    fn left_over(&self) -> Option<&'static str> {
        let present = [
            ("thinking", self.thinking.is_some()),
            ("more", self.more.is_some()),
            ("tool", self.tool.is_some()),
            ("wait_for", self.wait_for.is_some()),
            ("hang", self.hang.is_some()),
            ("status", self.status.is_some()),
            ("break", self.fault.is_some()),
            ("delay_ms", self.delay_ms.is_some()),
            ("repeat", self.repeat.is_some()),
            ("input", self.input.is_some()),
            ("message", self.message.is_some()),
            ("times", self.times.is_some()),
        ];
        present.into_iter().find_map(|(key, present)| present.then_some(key))
    }
}

impl TryFrom<StepFields> for Step {
    type Error = String;

    fn try_from(mut fields: StepFields) -> Result<Self, String> {
        let step = fields.take_step()?;
        match fields.left_over() {
            Some(key) => {
                Err(format!("`{key}` doesn't go with the rest of this step; remove it or give it its own step"))
            }
            None => Ok(step),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (reply, named) in [
            (r#"[{"txt": "a"}]"#, "rules[0].replies[0][0].txt: unknown field `txt`, expected one of `text`"),
            (r#"{"text": "a", "tool": "Bash"}"#, "`tool` doesn't go with"),
            (r#"{"text": "a", "times": 1}"#, "`times` doesn't go with"),
            (r#"{"more": "a"}"#, "`more` needs"),
            (r#"[{"text": "a"}, {"status": 500}]"#, "`status` must come before"),
            (r#"{"status": 200}"#, "from 400 to 599"),
            (r#"{"tool": "Bash", "input": "ls"}"#, "must be an object"),
            (r#"{"break": "snap"}"#, "expected `cut` or `error`"),
            ("{}", "a step needs"),
            ("7", "expected a reply"),
        ] {
            let problem =
                parse_file(&format!("\u{feff}{{\"rules\": [\r\n{{\"replies\": [{reply}]}}]}}")).err().unwrap();
            assert!(problem.contains(named) && problem.contains("line 2"), "{problem}");
        }
    }

    #[test]
    fn inline_scripts_nest_and_need_both_marks() {
        let nested = r#"go @@[{"tool": "Agent", "input": {"prompt": "@@[\"inner\"]@@"}}, "outer"]@@ now"#;
        assert_eq!(parse_inline(nested).unwrap().unwrap().len(), 2);
        assert!(["plain", "@@[ open", "]@@ and @@["].iter().all(|prompt| parse_inline(prompt).is_none()));
        assert!(parse_inline("@@[oops]@@").unwrap().is_err());
    }
}
