//! The envelope of a frame.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::error::Refusal;
use crate::events::Event;
use crate::json::Raw;
use crate::ops::Response;
use crate::requests::Request;

pub const PROTOCOL: u64 = 1;

/// The id of a host's request, as JSON text, so that an integer of any size is echoed as it came.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(Box<str>);

impl RequestId {
    /// Gives `None` unless the JSON is an integer or a string.
    pub fn read(id: &RawValue) -> Option<Self> {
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
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

/// A request with no usable id is answered as 0.
impl Default for RequestId {
    fn default() -> Self {
        0.into()
    }
}

impl Serialize for RequestId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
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

/// One frame that the sidecar sends. It serializes as its whole line, without the newline.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every frame is an event, and a box would cost each one")]
pub enum Frame {
    Response { id: RequestId, outcome: Result<Box<Response>, Refusal> },
    Event(Event),
    Request { id: u64, request: Request },
}

impl Serialize for Frame {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use ser::SerializeMap;

        let mut frame = serializer.serialize_map(None)?;
        match self {
            Self::Response { id, outcome } => {
                frame.serialize_entry("kind", "response")?;
                frame.serialize_entry("id", id)?;
                match outcome {
                    Ok(result) => frame.serialize_entry("result", result)?,
                    Err(refusal) => frame.serialize_entry("error", refusal)?,
                }
            }
            Self::Event(event) => {
                frame.serialize_entry("kind", "event")?;
                frame.serialize_entry("op", event.op())?;
                frame.serialize_entry("params", event)?;
            }
            Self::Request { id, request } => {
                frame.serialize_entry("kind", "request")?;
                frame.serialize_entry("id", id)?;
                frame.serialize_entry("op", request.op())?;
                frame.serialize_entry("params", request)?;
            }
        }
        frame.end()
    }
}
