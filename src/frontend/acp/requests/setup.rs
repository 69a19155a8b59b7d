//! What a client asks of a session, and the options that come of it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::claude::launch;
use crate::claude::launch::gateway::Gateway;
use crate::claude::launch::sdk_options::{self, SdkOptions};
use crate::claude::settings::{project, toggles, trust};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content::PromptBlock;
use crate::frontend::acp::rpc::{Error, Result};
use crate::runtime::blocking::blocking;
use crate::wire::options::{Options, PermissionMode, SettingSource, Settings};

const ALL_SOURCES: [SettingSource; 3] = [SettingSource::User, SettingSource::Project, SettingSource::Local];
/// With either of these, Claude Code asks no model for a title.
const NO_TITLE_VARS: [&str; 2] = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE"];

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

pub struct Prepared {
    /// Its `permission_mode` is there only if the client named one.
    pub options: Options,
    pub default_mode: Option<String>,
    pub traits: Traits,
    pub warnings: Vec<String>,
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
            sdk_options::read(given).map_err(|problem| Error::bad_param("_meta.claudeCode.options", problem))?;
        let options = &mut sdk.options;
        options.cwd = Some(self.cwd.clone());
        let directories = self.additional_directories.iter().chain(meta.additional_roots.iter().flatten());
        options.add_dirs.get_or_insert_default().extend(directories.cloned());
        options.mcp_servers.get_or_insert_default().extend(self.mcp_servers.iter().map(McpServer::entry));
        if let Some(SystemPrompt { mode, content }) = &self.system_prompt {
            let texts: Option<Vec<_>> = content.iter().map(PromptBlock::as_text).collect();
            let text = texts.ok_or_else(|| Error::bad_param("systemPrompt.content", "takes text blocks only"))?;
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
    Err(Error::bad_param(param, format!("must be an absolute path, and is `{}`", crate::json::prefix(&shown, 300))))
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

impl Agent {
    pub async fn prepare(&self, setup: Setup) -> Result<Prepared> {
        let (launcher, can) = (self.engine.runtime.launcher().clone(), self.client.can());
        let is_trusted = self.flags.trust_folders || self.trusted_folders.borrow().contains(&setup.cwd);
        let allow_bypass = self.flags.allow_bypass;
        let mut prepared = blocking(move || Ok(read_settings(&setup, &launcher, is_trusted, allow_bypass))).await??;
        let options = &mut prepared.options;
        options.env.get_or_insert_default().extend(self.gateway.borrow().iter().flat_map(Gateway::variables));
        options.elicitation = Some(can.forms || can.urls);
        prepared.traits.uses_buffers = can.buffers && options.persist != Some(false);
        if prepared.traits.uses_buffers {
            options.hooks = Some(crate::frontend::acp::buffers::hooks());
        }
        // CodeCompanion passes `--yolo`, and approves the calls by itself.
        let ignored = self.flags.ignored.iter().filter(|word| *word != "--yolo");
        prepared
            .warnings
            .extend(ignored.map(|word| format!("The agent's argument `{word}` is unknown, and has no effect.")));
        prepared.traits.shows_subagent_text |= can.subagent_text;
        Ok(prepared)
    }
}

/// It blocks, to read the settings and what the user trusts.
fn read_settings(
    setup: &Setup,
    launcher: &crate::runtime::Launcher,
    is_trusted: bool,
    allow_bypass: bool,
) -> Result<Prepared> {
    let (env, cwd) = (&launcher.env, &setup.cwd);
    let mut sdk = setup.sdk_options()?;
    sdk.add_variables(&launcher.search_env).map_err(Error::failed)?;
    let mut options = sdk.options;
    let mut withheld = Vec::new();
    match &options.setting_sources {
        Some(named) => options.project_instructions = Some(named.contains(&SettingSource::Project)),
        None if is_trusted || trust::is_trusted(env, cwd) => options.setting_sources = Some(ALL_SOURCES.into()),
        None => withheld = project::needs_trust(env, cwd),
    }
    let sources = options.setting_sources.get_or_insert_with(|| vec![SettingSource::User]).clone();
    let mut defaults = project::defaults(env, cwd, &sources, options.settings.as_ref());
    let mut cli_env = env.clone();
    for (name, value) in options.env.iter().flatten() {
        cli_env.set(name, value.as_deref().unwrap_or_default());
    }
    let may_bypass =
        allow_bypass && !sdk.forbids_bypass && !defaults.forbids_bypass && !launch::refuses_bypass(&cli_env);
    if !may_bypass && options.permission_mode.as_deref() == Some(PermissionMode::Bypass.name()) && allow_bypass {
        return Err(Error::bad_param("permissionMode", "`bypassPermissions` is turned off for this user or session"));
    }
    let raw_messages = setup.meta.as_ref().and_then(|meta| meta.claude_code.as_ref()?.raw_messages.clone());
    options.raw_events = Some(raw_messages.as_ref().is_some_and(|wanted| *wanted != false));
    (options.live_output, options.todos) = (Some(true), Some(true));
    options.checkpoints = Some(options.persist != Some(false));
    options.track_changes = options.checkpoints;
    defaults.switches.extend(options.agent.clone().map(|agent| (toggles::AGENT.into(), agent.into())));
    let traits = Traits {
        inline_settings: match &options.settings {
            Some(Settings::Inline(settings)) => Some(settings.clone()),
            Some(Settings::File(_)) => None,
            None => Some(Map::new()),
        },
        default_switches: defaults.switches,
        uses_buffers: false,
        withheld,
        keeps_rules: sources.contains(&SettingSource::Local),
        may_bypass,
        may_use_auto: !defaults.forbids_auto,
        shows_subagent_text: sdk.forwards_subagent_text,
        literal_prompts: sdk.verbatim_prompts,
        asks_for_title: options.persist != Some(false)
            && NO_TITLE_VARS.iter().all(|name| cli_env.get(name).is_none_or(OsStr::is_empty)),
        raw_messages: raw_messages.unwrap_or_default(),
    };
    let warn = |name| format!("The editor's option `{name}` is not supported, and has no effect.");
    Ok(Prepared { options, default_mode: defaults.mode, traits, warnings: sdk.unknown.iter().map(warn).collect() })
}
