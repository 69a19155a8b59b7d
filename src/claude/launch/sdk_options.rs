//! The Agent SDK's options and variables, which editors pass along, as a session's options.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::process::environment::Environment;
use crate::wire::configure::{Thinking, ThinkingDisplay, ThinkingKind};
use crate::wire::options::{Options, Settings};

/// They tune the SDK's own plumbing, or what the front end decides, and so lift no restriction when left out.
const IGNORED: &[&str] = &[
    "abortController",
    "agentProgressSummaries",
    "cwd",
    "debug",
    "debugFile",
    "enableFileCheckpointing",
    "executable",
    "executableArgs",
    "forkSession",
    "includeHookEvents",
    "includePartialMessages",
    "loadTimeoutMs",
    "mcpServersDelivery",
    "pathToClaudeCodeExecutable",
    "perTaskStopAffordance",
    "pluginDelivery",
    "promptSuggestions",
    "resume",
    "settingsDelivery",
    "stderr",
    "supportedDialogKinds",
    "toolConfig",
];

/// They can limit what the model may do or see, and we have no way to apply them.
const REFUSED: &[&str] = &[
    "canUseTool",
    "hooks",
    "managedSettings",
    "permissionPromptToolName",
    "permissionPrompts",
    "projectConfigRoot",
    "resumeDropsTurn",
    "resumeSessionAt",
    "taskBudget",
    "toolAliases",
];

#[derive(Default)]
pub struct SdkOptions {
    pub options: Options,
    pub forbids_bypass: bool,
    pub forwards_subagent_text: bool,
    pub verbatim_prompts: bool,
    /// The names that were neither applied nor known to be harmless.
    pub unknown: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, a list of texts, or an object with `append`")]
enum SdkSystemPrompt {
    Whole(String),
    Parts(Vec<String>),
    Preset { append: Option<String>, prompt: Option<String> },
}

#[derive(Deserialize)]
struct SdkPlugin {
    path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SdkThinking {
    #[serde(rename = "type")]
    kind: Option<ThinkingKind>,
    budget_tokens: Option<NonZeroU32>,
    display: Option<ThinkingDisplay>,
}

/// A budget of 0 turns thinking off, and one below the API's least is raised to that.
fn thinking_within(tokens: u32) -> Thinking {
    const LEAST_BUDGET: u32 = 1024;
    let budget_tokens = NonZeroU32::new(tokens.max(LEAST_BUDGET)).filter(|_| tokens > 0);
    let kind = Some(if tokens > 0 { ThinkingKind::Enabled } else { ThinkingKind::Disabled });
    Thinking { kind, budget_tokens, display: None }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| crate::json::prefix(&error.to_string(), 300).to_owned())
}

/// A value replaces the one at the same path, and all others stay.
fn merge(object: &mut Map<String, Value>, over: Map<String, Value>) {
    for (key, value) in over {
        match (object.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(over)) => merge(inner, over),
            (_, value) => _ = object.insert(key, value),
        }
    }
}

/// Gives the problem with the first option that can't be used.
pub fn read(mut given: Map<String, Value>) -> Result<SdkOptions, String> {
    let mut sdk = SdkOptions::default();
    // Other options are added to the settings, so those come first.
    let settings = given.shift_remove_entry("settings");
    for (name, value) in settings.into_iter().chain(given).filter(|(_, value)| !value.is_null()) {
        sdk.take(&name, value).map_err(|problem| format!("`{name}`: {problem}"))?;
    }
    Ok(sdk)
}

impl SdkOptions {
    fn take(&mut self, name: &str, value: Value) -> Result<(), String> {
        let options = &mut self.options;
        match name {
            "model" => options.model = typed(value)?,
            "fallbackModel" => options.fallback_model = typed(value)?,
            "effort" => options.effort = typed(value)?,
            "agent" => options.agent = typed(value)?,
            "betas" => options.betas = typed(value)?,
            "skills" if value == "all" => {}
            "skills" => options.skills = typed(value)?,
            "planModeInstructions" => options.plan_mode_instructions = typed(value)?,
            "thinking" => {
                let SdkThinking { kind, budget_tokens, display } = typed(value)?;
                options.thinking = Some(Thinking { kind, budget_tokens, display });
            }
            "maxThinkingTokens" => options.thinking = options.thinking.or(Some(thinking_within(typed(value)?))),
            "maxTurns" => options.max_turns = typed(value)?,
            "maxBudgetUsd" => options.max_budget_usd = typed(value)?,
            "permissionMode" => options.permission_mode = typed(value)?,
            "allowedTools" => options.allowed_tools = typed(value)?,
            "disallowedTools" => options.disallowed_tools = typed(value)?,
            "tools" if value["type"] == "preset" => {}
            "tools" => options.builtin_tools = typed(value)?,
            "additionalDirectories" => options.add_dirs = typed(value)?,
            "settingSources" => options.setting_sources = typed(value)?,
            "settings" => options.settings = typed(value)?,
            "mcpServers" => options.mcp_servers = typed(value)?,
            "agents" => options.agents = typed(value)?,
            "env" => options.env = typed(value)?,
            "title" => options.title = typed(value)?,
            "persistSession" => options.persist = typed(value)?,
            "plugins" => {
                options.plugin_dirs = Some(typed::<Vec<SdkPlugin>>(value)?.into_iter().map(|it| it.path).collect())
            }
            "systemPrompt" => match typed(value)? {
                SdkSystemPrompt::Whole(text) => options.system_prompt = Some(text),
                SdkSystemPrompt::Parts(parts) => options.system_prompt = Some(parts.join("\n\n")),
                SdkSystemPrompt::Preset { append, prompt } => {
                    (options.append_system_prompt, options.system_prompt) = (append, prompt);
                }
            },
            "extraArgs" => {
                let flag = |(name, value): (String, Option<String>)| match value.filter(|value| !value.is_empty()) {
                    Some(value) => format!("--{name}={value}"),
                    None => format!("--{name}"),
                };
                options
                    .extra_args
                    .get_or_insert_default()
                    .extend(typed::<BTreeMap<_, _>>(value)?.into_iter().map(flag));
            }
            "strictMcpConfig" => {
                options
                    .extra_args
                    .get_or_insert_default()
                    .extend(typed::<bool>(value)?.then(|| "--strict-mcp-config".into()));
            }
            "sandbox" => {
                let settings = self.settings()?;
                let mut sandbox = settings.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
                let given: Map<_, _> = typed(value)?;
                // Unlike the settings' key, this option refuses to go without the sandbox that it turns on.
                if given.get("enabled") == Some(&Value::Bool(true)) {
                    sandbox.entry("failIfUnavailable").or_insert(true.into());
                }
                merge(&mut sandbox, given);
                settings.insert(name.into(), sandbox.into());
            }
            "allowDangerouslySkipPermissions" => self.forbids_bypass = !typed::<bool>(value)?,
            "forwardSubagentText" => self.forwards_subagent_text = typed(value)?,
            "verbatimPrompts" => self.verbatim_prompts = typed(value)?,
            "hooks" if value.as_object().is_some_and(Map::is_empty) => {}
            "permissionPrompts" if value == "host" => {}
            _ if IGNORED.contains(&name) => {}
            _ if REFUSED.contains(&name) => {
                return Err("it restricts the session, and can't be applied; leave it out".into());
            }
            _ => self.unknown.push(crate::json::prefix(name, 100).into()),
        }
        Ok(())
    }

    /// The settings as an object that can be added to. A file is not copied, since the paths in its rules start at it.
    fn settings(&mut self) -> Result<&mut Map<String, Value>, String> {
        match self.options.settings.get_or_insert(Settings::Inline(Map::new())) {
            Settings::Inline(settings) => Ok(settings),
            Settings::File(_) => Err("it can't be added to a file of `settings`; put it into that file".into()),
        }
    }

    /// Fills in from the editor's variables what the options leave open.
    pub fn add_variables(&mut self, env: &Environment) -> Result<(), String> {
        let text = |name| env.get(name).map(|value| value.to_string_lossy().into_owned());
        self.options.model = self.options.model.take().or_else(|| text("ANTHROPIC_MODEL"));
        let tokens = text("MAX_THINKING_TOKENS").map(|tokens| tokens.trim().parse()).transpose();
        let tokens = tokens.map_err(|_| "MAX_THINKING_TOKENS must be a whole number, or 0 for no thinking")?;
        let display = text("CLAUDE_CODE_THINKING_DISPLAY").map(|display| typed(display.into())).transpose();
        let display = display.map_err(|problem| format!("CLAUDE_CODE_THINKING_DISPLAY: {problem}"))?;
        let thinking = self.options.thinking.get_or_insert(tokens.map(thinking_within).unwrap_or_default());
        thinking.display = thinking.display.or(display.filter(|_| thinking.kind != Some(ThinkingKind::Disabled)));
        if let Some(config) = text("CLAUDE_MODEL_CONFIG") {
            let config: Map<String, Value> = serde_json::from_str(&config)
                .map_err(|error| format!("CLAUDE_MODEL_CONFIG must be a JSON object: {error}"))?;
            for (key, value) in
                config.into_iter().filter(|(key, _)| key == "availableModels" || key == "modelOverrides")
            {
                self.settings()
                    .map_err(|problem| format!("CLAUDE_MODEL_CONFIG: {problem}"))?
                    .entry(key)
                    .or_insert(value);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_sandbox_option_is_required_to_run_and_keeps_the_settings_restrictions() {
        let given = json!({
            "sandbox": { "enabled": true, "network": { "allowLocalBinding": true } },
            "settings": { "sandbox": { "network": { "deniedDomains": ["a.test"] } } },
        });
        let settings = json!(read(given.as_object().unwrap().clone()).unwrap().options.settings);
        let network = json!({ "deniedDomains": ["a.test"], "allowLocalBinding": true });
        assert_eq!(settings["sandbox"], json!({ "enabled": true, "failIfUnavailable": true, "network": network }));
    }
}
