//! A scripted reply and its steps, and how they are written in a script.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::envelope::{Envelope, parse_headers};
use crate::json::{self, Fields, Raw};

#[derive(Clone, Deserialize)]
#[serde(try_from = "StepFields")]
pub enum ReplyStep {
    Text(Deltas),
    /// With `on_request`, the text is sent only if the request asks for summaries, as current models do.
    Thinking {
        deltas: Deltas,
        on_request: bool,
    },
    /// Goes on with the text or the thinking that is open.
    More(Deltas),
    Tool {
        id: Option<String>,
        name: String,
        input: Raw,
    },
    /// Any content block of the Messages API, sent as it is written.
    Block {
        start: Map<String, Value>,
        deltas: Vec<Value>,
    },
    Envelope(Box<Envelope>),
    /// One reply for each attempt at the same request. The last one repeats.
    Attempts(Vec<ScriptedReply>),
    Wait(ReplyWait),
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
pub enum ReplyWait {
    Delay(Duration),
    File(PathBuf),
    Forever,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// The connection drops.
    Cut,
    /// The stream ends in an `error` event.
    Error,
    #[serde(skip)]
    Status { status: u16, error_type: Option<String>, message: String },
}

impl Deltas {
    pub fn once(text: impl Into<String>) -> Self {
        Self { text: text.into(), repeat: 1, delay: Duration::ZERO }
    }
}

/// The keys that describe a reply as a whole.
const ENVELOPE_KEYS: [&str; 6] = ["message_id", "stop", "stop_details", "usage", "start_usage", "headers"];

#[derive(Deserialize, Serialize)]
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
    id: Option<String>,
    on_request: Option<bool>,
    #[serde(rename = "type")]
    error_type: Option<String>,
    block: Option<Map<String, Value>>,
    deltas: Option<Vec<Value>>,
    #[serde(skip_serializing)]
    attempts: Option<Vec<ScriptedReply>>,
    message_id: Option<String>,
    stop: Option<String>,
    stop_details: Option<Value>,
    usage: Option<Map<String, Value>>,
    start_usage: Option<Map<String, Value>>,
    headers: Option<BTreeMap<String, Value>>,
}

impl StepFields {
    fn take_envelope(&mut self) -> Result<Envelope, String> {
        Ok(Envelope {
            message_id: self.message_id.take(),
            stop: self.stop.take(),
            stop_details: self.stop_details.take(),
            usage: self.usage.take(),
            start_usage: self.start_usage.take(),
            headers: parse_headers(self.headers.take().unwrap_or_default())?,
        })
    }

    fn delay(&mut self) -> Option<Duration> {
        self.delay_ms.take().map(|ms| Duration::from_millis(ms.into()))
    }

    fn deltas(&mut self, text: String) -> Deltas {
        Deltas { text, repeat: self.repeat.take().map_or(1, NonZeroU32::get), delay: self.delay().unwrap_or_default() }
    }

    /// Takes the key that names the step, and those that go with it.
    fn take_step(&mut self) -> Result<ReplyStep, String> {
        Ok(if let Some(text) = self.text.take() {
            ReplyStep::Text(self.deltas(text))
        } else if let Some(text) = self.thinking.take() {
            ReplyStep::Thinking { deltas: self.deltas(text), on_request: self.on_request.take().unwrap_or(false) }
        } else if let Some(text) = self.more.take() {
            ReplyStep::More(self.deltas(text))
        } else if let Some(name) = self.tool.take() {
            let input = self.input.take().unwrap_or_else(|| json::raw(&serde_json::Map::new()));
            if !input.get().starts_with('{') {
                return Err("`input` must be an object".into());
            }
            ReplyStep::Tool { id: self.id.take(), name, input }
        } else if let Some(start) = self.block.take() {
            ReplyStep::Block { start, deltas: self.deltas.take().unwrap_or_default() }
        } else if let Some(replies) = self.attempts.take() {
            if replies.is_empty() {
                return Err("`attempts` needs at least one reply".into());
            }
            ReplyStep::Attempts(replies)
        } else if let Some(path) = self.wait_for.take() {
            ReplyStep::Wait(ReplyWait::File(path))
        } else if self.hang.take() == Some(true) {
            ReplyStep::Wait(ReplyWait::Forever)
        } else if let Some(status) = self.status.take() {
            if !(400..600).contains(&status) {
                return Err("`status` must be from 400 to 599".into());
            }
            let message = self.message.take().unwrap_or_else(|| "scripted failure".into());
            let fault = Fault::Status { status, error_type: self.error_type.take(), message };
            ReplyStep::Fail { fault, times: self.times.take() }
        } else if let Some(fault) = self.fault.take() {
            ReplyStep::Fail { fault, times: self.times.take() }
        } else if self.left_over().iter().any(|key| ENVELOPE_KEYS.contains(&key.as_str())) {
            ReplyStep::Envelope(Box::new(self.take_envelope()?))
        } else {
            let needs = "a step needs `text`, `thinking`, `more`, `tool`, `block`, `delay_ms`, `wait_for`, `status`, \
                         `break`, `attempts`, `stop`, `usage`, `message_id`, `headers` or `\"hang\": true`";
            ReplyStep::Wait(ReplyWait::Delay(self.delay().ok_or(needs)?))
        })
    }

    /// The keys that the step has, and that nothing has taken yet.
    fn left_over(&self) -> Vec<String> {
        let fields = json::raw(self);
        let attempts = self.attempts.as_ref().map(|_| "attempts");
        Fields::of(&fields).without_nulls().iter().map(|(key, _)| key).chain(attempts).map(String::from).collect()
    }
}

impl TryFrom<StepFields> for ReplyStep {
    type Error = String;

    fn try_from(mut fields: StepFields) -> Result<Self, String> {
        let step = fields.take_step()?;
        match fields.left_over().first() {
            Some(key) => {
                Err(format!("`{key}` doesn't go with the rest of this step; remove it or give it its own step"))
            }
            None => Ok(step),
        }
    }
}

/// What the model does for one call.
#[derive(Clone)]
pub struct ScriptedReply(pub Vec<ReplyStep>);

impl ScriptedReply {
    pub fn text(text: impl Into<String>) -> Self {
        Self(vec![ReplyStep::Text(Deltas::once(text))])
    }

    fn checked(steps: Vec<ReplyStep>) -> Result<Self, &'static str> {
        if steps.iter().filter(|step| matches!(step, ReplyStep::Envelope(_))).count() > 1 {
            return Err("put `stop`, `usage`, `message_id` and `headers` together in one step");
        }
        let mut open = None;
        for step in &steps {
            match (step, open) {
                (ReplyStep::More(_), None | Some(&ReplyStep::Tool { .. } | &ReplyStep::Block { .. })) => {
                    return Err("`more` needs a `text` or `thinking` step before it");
                }
                (ReplyStep::Fail { fault: Fault::Status { .. }, .. }, Some(_)) => {
                    return Err("`status` must come before any output; use `break` to fail in the middle");
                }
                (ReplyStep::Attempts(_), _) if steps.len() > 1 => {
                    return Err("`attempts` must be the reply's only step");
                }
                (
                    ReplyStep::Text(_) | ReplyStep::Thinking { .. } | ReplyStep::Tool { .. } | ReplyStep::Block { .. },
                    _,
                ) => open = Some(step),
                _ => {}
            }
        }
        Ok(Self(steps))
    }
}

impl<'de> Deserialize<'de> for ScriptedReply {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ReplyVisitor)
    }
}

/// Unlike an untagged enum, it keeps the place and the cause of a mistake.
struct ReplyVisitor;

impl<'de> de::Visitor<'de> for ReplyVisitor {
    type Value = ScriptedReply;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a reply: a text, a step or a list of steps")
    }

    fn visit_str<E>(self, text: &str) -> Result<ScriptedReply, E> {
        Ok(ScriptedReply::text(text))
    }

    fn visit_map<A: MapAccess<'de>>(self, step: A) -> Result<ScriptedReply, A::Error> {
        ScriptedReply::checked(vec![ReplyStep::deserialize(MapAccessDeserializer::new(step))?])
            .map_err(de::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, steps: A) -> Result<ScriptedReply, A::Error> {
        ScriptedReply::checked(Vec::deserialize(SeqAccessDeserializer::new(steps))?).map_err(de::Error::custom)
    }
}
