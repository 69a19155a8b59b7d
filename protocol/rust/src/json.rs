//! JSON that only passes through the sidecar.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// JSON as it was written, so it keeps its key order and its numbers.
pub type Raw = Box<RawValue>;

/// A JSON object as it was written.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Object(pub Raw);

impl JsonSchema for Object {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Object".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Map::<String, Value>::json_schema(generator)
    }
}

/// Encodes one of our own types. They have string keys only, so encoding can't fail.
pub fn raw(value: &impl Serialize) -> Raw {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

/// Reads a `Raw` inside a flattened struct or a tagged enum, where serde has parsed the text already.
pub fn buffered<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Raw, D::Error> {
    Value::deserialize(deserializer).map(|value| raw(&value))
}

/// The same for a member that may be absent.
pub fn buffered_option<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Raw>, D::Error> {
    Option::<Value>::deserialize(deserializer).map(|value| value.map(|value| raw(&value)))
}

/// The longest start of `text` that has at most `max_bytes`.
pub fn prefix(text: &str, max_bytes: usize) -> &str {
    let end = (0..=max_bytes.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_never_splits_a_character() {
        assert_eq!([0, 1, 2, 3, 9].map(|max| prefix("aé", max)), ["", "a", "a", "aé", "aé"]);
    }
}
