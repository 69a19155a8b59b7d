//! What a reply carries besides its content: its id, its stop reason, its usage and its HTTP headers.

use std::collections::BTreeMap;

use hyper::HeaderMap;
use hyper::header::{CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use serde_json::{Map, Value, json};

/// The parts that a script chose. The others get their defaults.
#[derive(Clone, Default)]
pub struct Envelope {
    pub message_id: Option<String>,
    pub stop: Option<String>,
    pub stop_details: Option<Value>,
    pub usage: Option<Map<String, Value>>,
    pub start_usage: Option<Map<String, Value>>,
    pub headers: HeaderMap,
}

impl Envelope {
    /// The default is the same for every call, so that costs are too.
    pub fn final_usage(&self) -> Value {
        match &self.usage {
            Some(usage) => usage.clone().into(),
            None => json!({
                "input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 100, "cache_read_input_tokens": 1000,
            }),
        }
    }

    /// The usage at the start of a stream, when the real API has counted only one output token.
    pub fn start_usage(&self) -> Value {
        if let Some(usage) = &self.start_usage {
            return usage.clone().into();
        }
        let mut usage = self.final_usage();
        if self.usage.is_some() {
            usage["output_tokens"] = 1.into();
        }
        usage
    }
}

pub fn parse_headers(given: BTreeMap<String, Value>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(format!("the header `{name}` must be a text, a number or a boolean")),
        };
        let invalid = || format!("the header `{name}` holds a character that HTTP doesn't allow");
        let name = HeaderName::try_from(&name).map_err(|_| invalid())?;
        if name == CONTENT_LENGTH || name == TRANSFER_ENCODING {
            return Err(format!("the server sets the header `{name}` itself; remove it"));
        }
        headers.insert(name, HeaderValue::try_from(text).map_err(|_| invalid())?);
    }
    Ok(headers)
}
