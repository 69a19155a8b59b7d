//! The envelope of a frame: reading the host's, and writing ours.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::error::Refusal;
use super::events::Event;
use crate::json::{Fields, Raw};

pub const PROTOCOL: u64 = 1;
/// No JSON value starts with it.
const INNER_MARK: char = '#';

/// The id of a host's request, as JSON text, so that an integer of any size is echoed as it came.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(Rc<str>);

impl RequestId {
    fn read(id: &RawValue) -> Option<Self> {
        let digits = id.get().strip_prefix('-').unwrap_or(id.get());
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Self(id.get().into()));
        }
        let text: String = serde_json::from_str(id.get()).ok()?;
        Some(Self(serde_json::to_string(&text).ok()?.into()))
    }

    /// The id as one of the sidecar's own, which are counted from 1.
    pub fn number(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// For a request that the sidecar makes to one of its own sessions.
    pub fn inner(number: u64) -> Self {
        Self(format!("{INNER_MARK}{number}").into())
    }

    pub fn is_inner(&self) -> bool {
        self.0.starts_with(INNER_MARK)
    }
}

impl Default for RequestId {
    fn default() -> Self {
        Self("0".into())
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for RequestId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(&Raw::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("expected an integer or a string"))
    }
}

impl JsonSchema for RequestId {
    fn schema_name() -> Cow<'static, str> {
        "RequestId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "description": "The id of a host's request.", "type": ["integer", "string"] })
    }
}

/// The host's response to one of our requests: its `result`, or the message of its `error`.
pub type Answer<'a> = Result<&'a str, String>;

/// One frame of the host, with its params still unread.
pub enum HostFrame<'a> {
    Request { id: RequestId, op: Option<String>, params: Option<&'a RawValue> },
    Response { id: RequestId, answer: Answer<'a> },
    BadKind { id: RequestId },
}

impl<'a> HostFrame<'a> {
    pub fn read(fields: &Fields<'a>) -> Self {
        let id = fields.raw("id").and_then(RequestId::read).unwrap_or_default();
        match fields.text("kind").as_deref() {
            Some("request") => Self::Request { id, op: fields.get("op"), params: fields.raw("params") },
            Some("response") if fields.has("error") => {
                let message = fields.object("error").get("message").or_else(|| fields.get("error"));
                Self::Response { id, answer: Err(message.unwrap_or_default()) }
            }
            Some("response") => Self::Response { id, answer: Ok(fields.raw("result").map_or("{}", RawValue::get)) },
            _ => Self::BadKind { id },
        }
    }
}

/// Frames on their way to the host, as lines.
#[derive(Default)]
pub struct Frames {
    bytes: Vec<u8>,
    /// The outcomes of the sidecar's requests to its own sessions, which the host doesn't see.
    pub inner_outcomes: Vec<(u64, Result<(), Refusal>)>,
}

impl Frames {
    pub fn respond(&mut self, id: &RequestId, outcome: Result<impl Serialize, Refusal>) {
        if let Some(number) = id.0.strip_prefix(INNER_MARK).and_then(|digits| digits.parse().ok()) {
            return self.inner_outcomes.push((number, outcome.map(drop)));
        }
        let start = [r#"{"kind":"response","id":"#, &id.0];
        match outcome {
            Ok(result) => self.push(&[start[0], start[1], r#","result":"#], &result),
            Err(refusal) => self.push(&[start[0], start[1], r#","error":"#], &refusal),
        }
    }

    pub fn refuse(&mut self, id: &RequestId, refusal: Refusal) {
        self.respond(id, Err::<(), _>(refusal));
    }

    pub fn event(&mut self, event: &Event) {
        self.push(&[r#"{"kind":"event","op":""#, event.op(), r#"","params":"#], event);
    }

    pub fn fill(&mut self, template: &Template, text: &str) {
        self.bytes.extend_from_slice(&template.0);
        serde_json::to_writer(&mut self.bytes, text).ok();
        self.bytes.extend_from_slice(b"}}\n");
    }

    pub fn request(&mut self, id: u64, op: &str, params: &RawValue) {
        self.push(&[r#"{"kind":"request","id":"#, &id.to_string(), r#","op":""#, op, r#"","params":"#], &params);
    }

    pub fn copy(&mut self, frame: &RawValue) {
        self.bytes.extend_from_slice(frame.get().as_bytes());
        self.bytes.push(b'\n');
    }

    /// The lines that have not been taken.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn push(&mut self, opening: &[&str], body: &impl Serialize) {
        opening.iter().for_each(|piece| self.bytes.extend_from_slice(piece.as_bytes()));
        let body_start = self.bytes.len();
        if let Err(error) = serde_json::to_writer(&mut self.bytes, body) {
            tracing::error!("a frame could not be encoded: {error}");
            self.bytes.truncate(body_start);
            self.bytes.extend_from_slice(b"{}");
        }
        self.bytes.extend_from_slice(b"}\n");
    }

    /// Takes the lines, with nothing in them that some line reader would split at.
    pub fn take(&mut self) -> Vec<u8> {
        if self.bytes.is_empty() {
            return Vec::new();
        }
        // The next batch is likely to be like this one.
        let next = Vec::with_capacity(self.bytes.len().next_power_of_two().clamp(1 << 10, 64 << 10));
        let mut bytes = std::mem::replace(&mut self.bytes, next);
        for (line_break, replacement) in LINE_BREAKS.iter() {
            if line_break.find(&bytes).is_some() {
                bytes = replace(&bytes, line_break, replacement);
            }
        }
        bytes
    }
}

/// An event up to the value of its last member, a string. A block's deltas differ only in that.
pub struct Template(Vec<u8>);

impl Template {
    /// The last member of `event` is the empty string.
    pub fn of(event: &Event) -> Self {
        let mut frames = Frames::default();
        frames.event(event);
        frames.bytes.truncate(frames.bytes.len() - "\"\"}}\n".len());
        Self(frames.bytes)
    }
}

/// A bare CR can only be white space inside JSON that passes through; the others can only be inside strings.
static LINE_BREAKS: LazyLock<[(Finder, &str); 4]> = LazyLock::new(|| {
    [("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029"), ("\u{85}", "\\u0085"), ("\r", " ")]
        .map(|(line_break, replacement)| (Finder::new(line_break), replacement))
});

fn replace(bytes: &[u8], unwanted: &Finder, replacement: &str) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len() + 16);
    let mut copied = 0;
    for at in unwanted.find_iter(bytes) {
        replaced.extend_from_slice(&bytes[copied..at]);
        replaced.extend_from_slice(replacement.as_bytes());
        copied = at + unwanted.needle().len();
    }
    replaced.extend_from_slice(&bytes[copied..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answered(id: &str, result: &str) -> String {
        let line = format!(r#"{{"kind":"request","id":{id}}}"#);
        let HostFrame::Request { id, .. } = HostFrame::read(&Fields::parse(&line).unwrap()) else { panic!() };
        let mut frames = Frames::default();
        frames.respond(&id, Ok(result));
        String::from_utf8(frames.take()).unwrap()
    }

    #[test]
    fn an_id_is_echoed_or_else_zero() {
        let huge = "123456789012345678901234567890";
        for (sent, echoed) in [("-7", "-7"), (huge, huge), (r#""7""#, r#""7""#), ("1.5", "0"), ("[]", "0")] {
            assert_eq!(answered(sent, ""), format!("{{\"kind\":\"response\",\"id\":{echoed},\"result\":\"\"}}\n"));
        }
    }

    #[test]
    fn unicode_line_breaks_are_escaped() {
        assert!(answered("1", "a\u{2028}\u{2029}\u{85}…").contains(r#""a\u2028\u2029\u0085…""#));
    }
}
