//! The in-process MCP servers through which the CLI sees the host's tools.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::control::{self, Request};
use crate::claude::tools::names::full_name;
use crate::json::{self, Fields, Raw};

/// Tools work alike in all of these, and tools are all that we serve.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The CLI's ceiling. Above its default, a result would reach the model only as the path of a file.
const MAX_RESULT_CHARS: u32 = 500_000;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

pub struct Tool {
    pub server: String,
    pub name: String,
    pub description: String,
    pub input_schema: Raw,
    pub read_only: bool,
    pub approved: bool,
}

pub enum McpMessage<'a> {
    Call {
        id: Value,
        name: String,
        arguments: &'a RawValue,
        tool_id: String,
    },
    List {
        id: Value,
    },
    Cancelled {
        id: Value,
    },
    /// One that needs nothing from the host, with its reply.
    Routine(Value),
}

impl<'a> McpMessage<'a> {
    pub fn read(message: &Fields<'a>) -> Self {
        let params = message.object("params");
        let Some(id) = message.get::<Value>("id") else {
            return match params.get("requestId").filter(|_| message.is("method", "notifications/cancelled")) {
                Some(id) => Self::Cancelled { id },
                None => Self::Routine(acknowledgement()),
            };
        };
        match &*message.string("method") {
            "tools/call" => Self::Call {
                id,
                name: params.string("name"),
                arguments: params.raw_object("arguments").unwrap_or_else(|| json::empty_object()),
                tool_id: params.object("_meta").string("claudecode/toolUseId"),
            },
            "tools/list" => Self::List { id },
            "initialize" => {
                let version = VERSIONS.into_iter().find(|version| params.is("protocolVersion", version));
                let result = json!({
                    "protocolVersion": version.unwrap_or(VERSIONS[0]),
                    "capabilities": { "tools": { "listChanged": true } },
                    "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
                });
                Self::Routine(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
            }
            "ping" => Self::Routine(json!({ "jsonrpc": "2.0", "id": id, "result": {} })),
            method => Self::Routine(error(&id, METHOD_NOT_FOUND, &format!("{method} is not served"))),
        }
    }
}

/// The CLI waits for an answer to a notification too.
pub fn acknowledgement() -> Value {
    json!({ "jsonrpc": "2.0", "id": 0, "result": {} })
}

pub fn unknown_tool(id: &Value, name: &str) -> Value {
    error(id, INVALID_PARAMS, &format!("the host does not offer the tool {name}"))
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

/// The descriptions that one CLI has been given, by tool. It keeps the first for as long as the schema stays the same.
#[derive(Default)]
pub struct Descriptions(HashMap<String, Vec<String>>);

impl Descriptions {
    /// The tool's schema, with a comment if it takes one to get a new description to the model.
    fn schema_of(&mut self, tool: &Tool) -> Raw {
        let given = self.0.entry(full_name(&tool.server, &tool.name)).or_default();
        let revision = given.iter().position(|known| *known == tool.description).unwrap_or_else(|| {
            given.push(tool.description.clone());
            given.len() - 1
        });
        let (comment, mut schema) = (json::raw(&format!("revision {revision}")), Fields::of(&tool.input_schema));
        if revision > 0 {
            schema.set("$comment", &comment);
        }
        json::raw(&schema)
    }
}

pub fn listing<'a>(id: &Value, tools: impl Iterator<Item = &'a Tool>, described: &mut Descriptions) -> Raw {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed<'a> {
        name: &'a str,
        description: &'a str,
        input_schema: Raw,
        annotations: Value,
        #[serde(rename = "_meta")]
        meta: Value,
    }
    #[derive(Serialize)]
    struct ToolListing<'a> {
        tools: Vec<Listed<'a>>,
    }
    #[derive(Serialize)]
    struct ListingReply<'a> {
        jsonrpc: &'a str,
        id: &'a Value,
        result: ToolListing<'a>,
    }
    let listed = tools.map(|tool| Listed {
        name: &tool.name,
        description: &tool.description,
        input_schema: described.schema_of(tool),
        annotations: json!({ "readOnlyHint": tool.read_only }),
        meta: json!({ "anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": MAX_RESULT_CHARS }),
    });
    json::raw(&ListingReply { jsonrpc: "2.0", id, result: ToolListing { tools: listed.collect() } })
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum McpContent {
    Text {
        text: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    Audio {
        data: String,
        mime_type: String,
    },
    Resource {
        resource: serde_json::Map<String, Value>,
    },
    #[serde(rename = "resource_link")]
    ResourceLink {
        uri: String,
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<String>,
    },
}

pub fn call_result(id: &Value, content: Vec<McpContent>, is_error: bool) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": { "content": content, "isError": is_error } })
}

/// The line that carries a JSON-RPC reply.
pub fn answer(request_id: &str, reply: &impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct McpAnswer<T> {
        mcp_response: T,
    }
    control::answer(request_id, &McpAnswer { mcp_response: reply })
}

pub fn tools_changed(server_name: &str) -> Request<'_> {
    Request::McpMessage {
        server_name,
        message: json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" }),
    }
}

pub fn set_servers<'a>(names: impl Iterator<Item = &'a str>, external: Option<&External>) -> Request<'static> {
    Request::McpSetServers { servers: definitions(names, external) }
}

/// The option `mcp_servers`.
pub type External = BTreeMap<String, Map<String, Value>>;

/// The definitions of our servers with these names, and of the external servers.
pub fn definitions<'a>(names: impl Iterator<Item = &'a str>, external: Option<&External>) -> Map<String, Value> {
    let mut servers: Map<_, _> = names.map(|name| (name.to_owned(), json!({ "type": "sdk", "name": name }))).collect();
    servers.extend(external.into_iter().flatten().map(|(name, server)| (name.clone(), server.clone().into())));
    servers
}
