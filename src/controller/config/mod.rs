//! A session's options, checked as far as that needs no IO.

mod rules;
mod tools;

use std::sync::Arc;

pub use self::tools::HostTools;
use super::resolved::Warning;
use crate::claude::instructions;
use crate::claude::launch::{PEER_LIST_TOOL, definitions, flags};
use crate::claude::tools::schema::OutputSchema;
use crate::json::Raw;
use crate::process::environment::{Environment, HostEnvironment};
use crate::store::record::memory::{Memory, ProjectGuards};
use crate::wire::configure::{Thinking, ThinkingKind};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::is_blank;
use crate::wire::options::{Options, PermissionMode, SettingSource};

const NO_AGENT: &str = "default";
const MAX_NAME_CHARS: usize = 1024;
const MIN_THINKING_TOKENS: u32 = 1024;

#[derive(Clone)]
pub struct Config {
    /// Its lists of rules have one rule in each item, and name tools as the CLI does.
    pub options: Options,
    pub permission_mode: PermissionMode,
    pub output_schema: Option<OutputSchema>,
    pub allow_bypass: bool,
    /// What the record has of `settings`. It supplies each kind of rule that the given settings lack.
    pub kept_settings: Option<Arc<Memory>>,
    /// Set if the session has come back without the folder's settings, and the host has named no `setting_sources`.
    pub kept_guards: Option<ProjectGuards>,
    /// The environment of the daemon's host that started the session. `None` stands for the sidecar's own.
    pub host: Option<Arc<HostEnvironment>>,
}

impl Default for Config {
    fn default() -> Self {
        let (options, permission_mode) = (Options::default(), PermissionMode::Default);
        let (output_schema, kept_settings, kept_guards, host) = (None, None, None, None);
        Self { options, permission_mode, output_schema, allow_bypass: false, kept_settings, kept_guards, host }
    }
}

impl Config {
    pub fn new(
        mut options: Options,
        allow_bypass: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Self, HostTools), Refusal> {
        let permission_mode = permission_mode(options.permission_mode.as_deref().unwrap_or("default"), allow_bypass)?;
        check_texts(&options)?;
        options.allowed_tools = options.allowed_tools.map(|list| rules::allowed(&list, warnings)).transpose()?;
        options.disallowed_tools =
            options.disallowed_tools.map(|list| rules::disallowed(&list, warnings)).transpose()?;
        rules::check_hooks(options.hooks.as_deref().unwrap_or_default())?;
        check_thinking(options.thinking.unwrap_or_default())?;
        let betas = options.betas.iter().flatten().enumerate();
        for (index, _) in betas.filter(|(_, beta)| !flags::BETAS.contains(&beta.as_str())) {
            let problem = format!("only a newer CLI could allow it; the known ones are {}", flags::BETAS.join(", "));
            warnings.push(Warning::ignored(&format!("betas[{index}]"), &problem));
        }
        check_servers(&mut options)?;
        check_agents(&mut options, allow_bypass)?;
        if options.max_budget_usd.is_some_and(|usd| usd <= 0.0) {
            return Err(Refusal::bad_param("max_budget_usd", "must be more than 0"));
        }
        let tools = HostTools::new(options.tools.take().unwrap_or_default())?;
        let output_schema = options.output_schema.take().map(OutputSchema::new).transpose();
        let output_schema = output_schema.map_err(|why| Refusal::bad_param("output_schema", why))?;
        let config = Self { options, permission_mode, output_schema, allow_bypass, ..Self::default() };
        config.check_whole(permission_mode, &tools)?;
        Ok((config, tools))
    }

    /// The same config with the given options in place of its own, and the tools among them.
    pub fn changed(&self, given: Options, warnings: &mut Vec<Warning>) -> Result<(Self, Option<HostTools>), Refusal> {
        let has_tools = given.tools.is_some();
        let kept_guards = self.kept_guards.clone().filter(|_| given.setting_sources.is_none());
        let (Self { options, output_schema, .. }, tools) = Self::new(given, self.allow_bypass, warnings)?;
        let (options, output_schema) = (options.over(&self.options), output_schema.or(self.output_schema.clone()));
        Ok((Self { options, output_schema, kept_guards, ..self.clone() }, has_tools.then_some(tools)))
    }

    /// The checks that take several options.
    pub fn check_whole(&self, mode: PermissionMode, tools: &HostTools) -> Result<(), Refusal> {
        if self.options.checkpoints == Some(true) && !self.persists() {
            return Err(Refusal::bad_param("checkpoints", "a rewind needs a transcript; leave `persist` on"));
        }
        if self.options.track_changes == Some(true) && !self.persists() {
            return Err(Refusal::bad_param("track_changes", "changes are kept with the session; leave `persist` on"));
        }
        self.check_mode(mode)?;
        self.check_tools(tools)
    }

    pub fn tracks_changes(&self) -> bool {
        self.options.track_changes.or(self.options.checkpoints) == Some(true)
    }

    pub fn agent(&self) -> Option<&str> {
        self.options.agent.as_deref().filter(|name| *name != NO_AGENT || self.declares_agent(name))
    }

    pub fn declares_agent(&self, name: &str) -> bool {
        self.options.agents.as_ref().is_some_and(|agents| agents.contains_key(name))
    }

    /// `allowed_tools` and `disallowed_tools`.
    pub fn rule_lists(&self) -> [&[String]; 2] {
        [&self.options.allowed_tools, &self.options.disallowed_tools].map(|list| list.as_deref().unwrap_or_default())
    }

    pub fn setting_sources(&self) -> Vec<&'static str> {
        let sources = self.options.setting_sources.as_deref().unwrap_or(&[SettingSource::User]);
        sources.iter().map(|source| source.name()).collect()
    }

    /// Whether the sidecar has to give the model the project's instructions. `env` is the CLI's, where that is known.
    pub fn needs_instructions(&self, env: Option<&Environment>) -> bool {
        let arguments = self.options.extra_args.as_deref().unwrap_or_default();
        self.options.project_instructions != Some(false)
            && !self.setting_sources().contains(&SettingSource::Project.name())
            && !env.is_some_and(|env| instructions::are_off(arguments, env))
    }

    pub fn check_mode(&self, mode: PermissionMode) -> Result<(), Refusal> {
        if mode == PermissionMode::DontAsk && self.options.ask_all == Some(true) {
            return Err(mode_refused("`dontAsk` with `ask_all` would deny every call; drop one of them".into()));
        }
        Ok(())
    }

    pub fn check_tools(&self, tools: &HostTools) -> Result<(), Refusal> {
        let mut servers = self.options.mcp_servers.iter().flat_map(|servers| servers.keys());
        servers.try_for_each(|server| tools.check_distinct_from(server))
    }

    pub fn persists(&self) -> bool {
        self.options.persist != Some(false)
    }

    pub fn may_sleep(&self) -> bool {
        self.persists() && !self.accepts_peer_messages()
    }

    pub fn accepts_peer_messages(&self) -> bool {
        self.options.accept_peer_messages == Some(true)
    }

    /// The host has let the model list and message other sessions. `SendMessage` alone does not count, since it is
    /// also the tool for subagents.
    pub fn reaches_peers(&self) -> bool {
        let mut named = self.options.allowed_tools.iter().chain(&self.options.builtin_tools).flatten();
        self.accepts_peer_messages() || named.any(|name| name == PEER_LIST_TOOL)
    }

    /// A value that the model gave for `output_schema`, as the host gets it.
    pub fn output_value(&self, given: Raw) -> Option<Raw> {
        self.output_schema.as_ref()?.value(given)
    }

    pub fn waits_for_quota(&self) -> bool {
        self.options.wait_for_quota == Some(true)
    }

    pub fn sends_deltas(&self) -> bool {
        self.options.deltas != Some(false)
    }
}

pub fn permission_mode(name: &str, allow_bypass: bool) -> Result<PermissionMode, Refusal> {
    match serde_json::from_value(name.into()) {
        Ok(PermissionMode::Manual) => Ok(PermissionMode::Default),
        Ok(PermissionMode::Bypass) if !allow_bypass => {
            Err(mode_refused("`bypassPermissions` needs a sidecar that was started with --allow-bypass".into()))
        }
        Ok(mode) => Ok(mode),
        Err(error) => Err(mode_refused(format!("permission_mode: {}", crate::json::prefix(&error.to_string(), 300)))),
    }
}

fn mode_refused(message: String) -> Refusal {
    Refusal::new(ErrorCode::PermissionModeRefused, message)
}

/// A model or a title: short, and fit to be an argument.
pub fn check_name(path: &str, name: &str) -> Result<(), Refusal> {
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(Refusal::bad_param(path, format!("is over {MAX_NAME_CHARS} characters")));
    }
    check_argument(path, name)
}

fn check_argument(path: &str, text: &str) -> Result<(), Refusal> {
    match text {
        _ if is_blank(text) => Err(Refusal::bad_param(path, "is blank; give a value or leave it out")),
        _ if text.contains('\0') => Err(Refusal::bad_param(path, "holds a NUL character")),
        _ => Ok(()),
    }
}

fn check_texts(options: &Options) -> Result<(), Refusal> {
    for (path, name) in [
        ("model", &options.model),
        ("fallback_model", &options.fallback_model),
        ("title", &options.title),
        ("agent", &options.agent),
        ("worktree", &options.worktree),
    ] {
        if let Some(name) = name {
            check_name(path, name)?;
        }
    }
    for (path, list) in [
        ("betas", &options.betas),
        ("skills", &options.skills),
        ("builtin_tools", &options.builtin_tools),
        ("extra_args", &options.extra_args),
    ] {
        list.iter()
            .flatten()
            .enumerate()
            .try_for_each(|(index, text)| check_argument(&format!("{path}[{index}]"), text))?;
    }
    let arguments = options.extra_args.as_deref().unwrap_or_default();
    for (index, argument) in arguments.iter().enumerate() {
        let previous = index.checked_sub(1).map(|previous| arguments[previous].as_str());
        if let Some(objection) = flags::argument_objection(argument, previous) {
            return Err(Refusal::bad_param(format!("extra_args[{index}]"), objection));
        }
    }
    for (name, value) in options.env.iter().flatten() {
        if name.is_empty() || name.contains(['=', '\0']) || value.as_ref().is_some_and(|value| value.contains('\0')) {
            return Err(Refusal::bad_param(
                format!("env.{name}"),
                "a name can't be empty or hold `=`, and neither part a NUL",
            ));
        }
    }
    Ok(())
}

fn check_thinking(thinking: Thinking) -> Result<(), Refusal> {
    let problem = match (thinking.kind, thinking.budget_tokens) {
        (Some(ThinkingKind::Adaptive | ThinkingKind::Disabled), Some(_)) => "goes with the type `enabled` only",
        (_, Some(tokens)) if tokens.get() < MIN_THINKING_TOKENS => "must be at least 1,024",
        _ => return Ok(()),
    };
    Err(Refusal::bad_param("thinking.budget_tokens", problem))
}

fn check_servers(options: &mut Options) -> Result<(), Refusal> {
    options.mcp_servers.iter_mut().flatten().try_for_each(|(name, server)| {
        definitions::adapt_server(name, server).map_err(|why| Refusal::bad_param(format!("mcp_servers.{name}"), why))
    })
}

fn check_agents(options: &mut Options, allow_bypass: bool) -> Result<(), Refusal> {
    for (name, agent) in options.agents.iter_mut().flatten() {
        definitions::adapt_agent(agent)
            .map_err(|(member, why)| Refusal::bad_param(format!("agents.{name}.{member}"), why))?;
        if let Some(mode) = definitions::agent_mode(agent) {
            permission_mode(mode, allow_bypass)?;
        }
    }
    Ok(())
}
