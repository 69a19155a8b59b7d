//! What the CLI says of the MCP servers that it connects to.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::json::{self, Fields};
use crate::wire::mcp::{McpServerDetails, McpTool};

pub const PENDING: &str = "pending";
pub const CONNECTED: &str = "connected";
pub const FAILED: &str = "failed";
pub const NEEDS_LOGIN: &str = "needs-auth";
pub const DISABLED: &str = "disabled";
/// A shorter value is likelier a word of the message than a secret.
const MIN_SECRET_BYTES: usize = 6;
const MAX_ERROR_BYTES: usize = 2000;

/// The option `mcp_servers`. It has each server's `env`, which the CLI's answer leaves out.
pub type Configured<'a> = Option<&'a BTreeMap<String, Map<String, Value>>>;

pub struct ServerReport {
    pub details: McpServerDetails,
    pub secrets: ServerSecrets,
}

/// The servers in the answer to `mcp_status`.
pub fn servers(answer: &RawValue, configured: Configured) -> Vec<ServerReport> {
    let read = |server: &Fields| {
        let name = server.string("name");
        let reported = server.get::<Map<String, Value>>("config");
        let secrets = ServerSecrets::of(reported.iter().chain(configured.and_then(|servers| servers.get(&name))));
        let details = McpServerDetails {
            name,
            status: server.string("status"),
            error: server.get("error").map(|error| secrets.hide_in(error)),
            source: server.get("source").or_else(|| server.get("scope")),
            tools: server.objects("tools").iter().map(tool).collect(),
        };
        ServerReport { details, secrets }
    };
    Fields::of(answer).objects("mcpServers").iter().map(read).collect()
}

fn tool(tool: &Fields) -> McpTool {
    let read_only = tool.object("annotations").flag("readOnly");
    McpTool { name: tool.string("name"), description: tool.get("description"), read_only }
}

/// The page in the answer to `mcp_authenticate`. A server that needs nothing of the user has none.
pub fn login_url(answer: &RawValue) -> Option<String> {
    Fields::of(answer).get("authUrl")
}

/// The texts in a server's configuration that an error must not quote, longest first.
pub struct ServerSecrets(Vec<String>);

impl ServerSecrets {
    fn of<'a>(configs: impl Iterator<Item = &'a Map<String, Value>>) -> Self {
        let mut texts = Vec::new();
        for (name, value) in configs.flatten() {
            match (name.as_str(), value.as_str()) {
                ("type" | "command", _) => {}
                ("url", Some(url)) => texts.extend(private_parts(url)),
                _ => collect_texts(value, &mut texts),
            }
        }
        // An error may quote `Bearer KEY` or `--key=KEY` in part.
        let words = texts.iter().flat_map(|text| text.split([' ', '=', '&', '?', '#', ':', '/', ',']));
        let long_enough = words.chain(texts.iter().copied()).filter(|text| text.len() >= MIN_SECRET_BYTES);
        let mut secrets: Vec<_> = long_enough.map(str::to_owned).collect();
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide_in(&self, message: String) -> String {
        let hidden = self.0.iter().fold(message, |message, secret| message.replace(secret, "***"));
        json::prefix(&hidden, MAX_ERROR_BYTES).to_owned()
    }
}

/// A URL's login, and all after its host.
fn private_parts(url: &str) -> [&str; 2] {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let (authority, rest) = address.split_once(['/', '?', '#']).unwrap_or((address, ""));
    [authority.rsplit_once('@').map_or("", |(login, _)| login), rest]
}

fn collect_texts<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(members) => members.values().for_each(|member| collect_texts(member, texts)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_quotes_nothing_of_the_configuration() {
        let url = "https://me:password1@example.com/v1/pathkey1?key=querykey1";
        let config = json!({ "type": "http", "url": url, "headers": { "Authorization": "Bearer headerkey1" } });
        let error = format!("http 500 at {url}: bad headerkey1, querykey1, envkey1 and argkey1");
        let answer = json::raw(&json!({ "mcpServers": [{ "name": "a", "error": error, "config": config }] }));
        let option = json!({ "a": { "env": { "KEY": "envkey1" }, "args": ["--key=argkey1"] } });
        let error = servers(&answer, Some(&serde_json::from_value(option).unwrap())).remove(0).details.error;
        assert_eq!(error.unwrap(), "http 500 at https://***@example.com/***: bad ***, ***, *** and ***");
    }
}
