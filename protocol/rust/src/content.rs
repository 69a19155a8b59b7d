//! Content blocks that the sidecar sends.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::json::{self, Raw};

/// One block of a prompt or a tool result, kept as written.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Block(#[serde(deserialize_with = "json::buffered")] pub Raw);

impl Block {
    pub fn text(text: &str) -> Self {
        Self(json::raw(&json!({ "type": "text", "text": text })))
    }
}

impl JsonSchema for Block {
    fn schema_name() -> Cow<'static, str> {
        "Block".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A content block in the form of the Messages API.",
            "type": "object",
            "properties": {
                "type": { "type": "string", "description": "`text`, `image`, `document` or a later kind." },
                "text": { "type": "string" },
                "source": { "type": "object", "description": "The data of an image or a document." }
            },
            "required": ["type"]
        })
    }
}
