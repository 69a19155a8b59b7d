//! What a client asks of a session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::claude::launch::sdk_options::{self, SdkOptions};
use crate::frontend::acp::content::PromptBlock;
use crate::frontend::acp::rpc::{Result, RpcError};

/// The params that `session/new`, `load`, `resume` and `fork` share.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub cwd: PathBuf,
    #[serde(default, deserialize_with = "or_default")]
    additional_directories: Vec<PathBuf>,
    #[serde(default, deserialize_with = "or_default")]
    mcp_servers: Vec<McpServer>,
    system_prompt: Option<SystemPrompt>,
    #[serde(rename = "_meta")]
    pub meta: Option<Meta>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    system_prompt: Option<Value>,
    disable_built_in_tools: Option<bool>,
    additional_roots: Option<Vec<PathBuf>>,
    claude_code: Option<ClaudeCode>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
struct ClaudeCode {
    options: Option<Map<String, Value>>,
    /// `true`, or a list of the `type` and `subtype` of the frames that are wanted.
    #[serde(rename = "emitRawSDKMessages")]
    raw_messages: Option<Value>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct McpServer {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    env: Option<Vec<Pair>>,
    url: Option<String>,
    headers: Option<Vec<Pair>>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Pair {
    name: String,
    value: String,
}

#[derive(Clone, PartialEq, Deserialize)]
struct SystemPrompt {
    mode: Option<SystemPromptMode>,
    content: Vec<PromptBlock>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum SystemPromptMode {
    Append,
    Override,
}

/// How the front end treats a session, as against the options that the engine gets.
#[derive(Default)]
pub struct Traits {
    /// What the folder holds that is not loaded until the user trusts it.
    pub withheld: Vec<&'static str>,
    /// The folder's local settings are loaded, so a rule that is written there lasts.
    pub keeps_rules: bool,
    pub may_bypass: bool,
    pub may_use_auto: bool,
    pub shows_subagent_text: bool,
    pub literal_prompts: bool,
    pub asks_for_title: bool,
    pub uses_buffers: bool,
    pub raw_messages: Value,
    /// The client's settings, unless they are a file, to which no switch can be added.
    pub inline_settings: Option<Map<String, Value>>,
    pub default_switches: Map<String, Value>,
}

fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> std::result::Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Setup {
    /// The stored session that a `session/new` names in its Agent SDK options, and whether it is to be forked.
    pub fn resumes(&self) -> Option<(&str, bool)> {
        let options = self.meta.as_ref()?.claude_code.as_ref()?.options.as_ref()?;
        Some((options.get("resume")?.as_str()?, options.get("forkSession") == Some(&Value::Bool(true))))
    }

    /// Which of the CLI's own frames the client wants.
    pub fn raw_messages(&self) -> Option<Value> {
        self.meta.as_ref()?.claude_code.as_ref()?.raw_messages.clone()
    }

    pub fn server_names(&self) -> Vec<String> {
        self.mcp_servers.iter().map(|server| server.name.clone()).collect()
    }

    pub fn check(&self) -> Result<()> {
        absolute("cwd", &self.cwd)?;
        self.additional_directories.iter().try_for_each(|path| absolute("additionalDirectories", path))
    }

    pub fn sdk_options(&self) -> Result<SdkOptions> {
        let meta = self.meta.clone().unwrap_or_default();
        let mut given = meta.claude_code.and_then(|claude_code| claude_code.options).unwrap_or_default();
        if let Some(prompt) = meta.system_prompt {
            given.entry("systemPrompt").or_insert(prompt);
        }
        if meta.disable_built_in_tools == Some(true) {
            given.entry("tools").or_insert(json!([]));
        }
        let mut sdk =
            sdk_options::read(given).map_err(|problem| RpcError::bad_param("_meta.claudeCode.options", problem))?;
        let options = &mut sdk.options;
        options.cwd = Some(self.cwd.clone());
        let directories = self.additional_directories.iter().chain(meta.additional_roots.iter().flatten());
        options.add_dirs.get_or_insert_default().extend(directories.cloned());
        options.mcp_servers.get_or_insert_default().extend(self.mcp_servers.iter().map(McpServer::entry));
        if let Some(SystemPrompt { mode, content }) = &self.system_prompt {
            let texts: Option<Vec<_>> = content.iter().map(PromptBlock::as_text).collect();
            let text = texts.ok_or_else(|| RpcError::bad_param("systemPrompt.content", "takes text blocks only"))?;
            match mode {
                Some(SystemPromptMode::Override) => options.system_prompt = Some(text.join("\n\n")),
                _ => options.append_system_prompt = Some(text.join("\n\n")),
            }
        }
        Ok(sdk)
    }
}

pub fn absolute(param: &str, path: &Path) -> Result<()> {
    if path.is_absolute() {
        return Ok(());
    }
    let shown = path.to_string_lossy();
    Err(RpcError::bad_param(param, format!("must be an absolute path, and is `{}`", crate::json::prefix(&shown, 300))))
}

impl McpServer {
    /// As in `.mcp.json`. The engine checks it, and drops the members that are null.
    fn entry(&self) -> (String, Map<String, Value>) {
        let by_name = |pairs: &Option<Vec<Pair>>| {
            let pairs = pairs.as_ref()?.iter().map(|pair| (pair.name.clone(), pair.value.clone()));
            Some(pairs.collect::<BTreeMap<_, _>>())
        };
        let members = [
            ("type", json!(self.kind)),
            ("command", json!(self.command)),
            ("args", json!(self.args)),
            ("env", json!(by_name(&self.env))),
            ("url", json!(self.url)),
            ("headers", json!(by_name(&self.headers))),
        ];
        (self.name.clone(), members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}
