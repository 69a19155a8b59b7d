//! A session's options, checked as far as that needs no IO.

mod tools;

use std::sync::Arc;

use serde_json::{Map, Value};

pub use self::tools::HostTools;
use crate::claude::schema::OutputSchema;
use crate::claude::{flags, rules};
use crate::json::Raw;
use crate::process::environment::HostEnvironment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::is_blank;
use crate::wire::options::{Options, PermissionMode};
use crate::wire::params;

const MAX_NAME_CHARS: usize = 1024;

pub struct Config {
    /// Its rules name tools as the CLI does.
    pub options: Options,
    pub permission_mode: PermissionMode,
    pub output_schema: Option<OutputSchema>,
    pub allow_bypass: bool,
    /// Of the daemon's host that started the session. `None` stands for the sidecar's own.
    pub host: Option<Arc<HostEnvironment>>,
}

impl Config {
    pub fn new(mut options: Options, allow_bypass: bool) -> Result<(Self, HostTools), Refusal> {
        let permission_mode = permission_mode(options.permission_mode.as_deref().unwrap_or("default"), allow_bypass)?;
        check_texts(&options)?;
        check_rules(&options)?;
        check_hooks(&options)?;
        check_servers(&mut options)?;
        check_agents(&mut options, allow_bypass)?;
        if options.max_budget_usd.is_some_and(|usd| usd <= 0.0) {
            return Err(Refusal::bad_param("max_budget_usd", "must be more than 0"));
        }
        if options.checkpoints == Some(true) && options.persist == Some(false) {
            return Err(Refusal::bad_param("checkpoints", "a rewind needs a transcript; leave `persist` on"));
        }
        for rule in [&mut options.allowed_tools, &mut options.disallowed_tools].into_iter().flatten().flatten() {
            *rule = rules::cli_rules(rule);
        }
        let tools = HostTools::new(options.tools.take().unwrap_or_default())?;
        let output_schema = options.output_schema.take().map(OutputSchema::new).transpose();
        let output_schema = output_schema.map_err(|why| Refusal::bad_param("output_schema", why))?;
        let config = Self { options, permission_mode, output_schema, allow_bypass, host: None };
        config.check_mode(permission_mode)?;
        config.check_tools(&tools)?;
        Ok((config, tools))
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

    /// A value that the model gave for `output_schema`, as the host gets it.
    pub fn output_value(&self, given: Raw) -> Option<Raw> {
        self.output_schema.as_ref()?.value(given)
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
    for (path, name) in
        [("model", &options.model), ("fallback_model", &options.fallback_model), ("title", &options.title)]
    {
        if let Some(name) = name {
            check_name(path, name)?;
        }
    }
    for (path, list) in [
        ("allowed_tools", &options.allowed_tools),
        ("disallowed_tools", &options.disallowed_tools),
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

/// The CLI drops such a rule in silence, and the tool that it should remove would run.
fn check_rules(options: &Options) -> Result<(), Refusal> {
    for (path, rules) in [("allowed_tools", &options.allowed_tools), ("disallowed_tools", &options.disallowed_tools)] {
        if let Some(index) = rules.iter().flatten().position(|rule| rule.rfind('(') > rule.rfind(')')) {
            let problem = "lacks its `)`; write a rule as `Bash` or `Bash(git push *)`";
            return Err(Refusal::bad_param(format!("{path}[{index}]"), problem));
        }
    }
    Ok(())
}

fn check_hooks(options: &Options) -> Result<(), Refusal> {
    let mut hooks = options.hooks.iter().flatten().enumerate();
    let Some((index, hook)) = hooks.find(|(_, hook)| !flags::HOOK_EVENTS.contains(&hook.event.as_str())) else {
        return Ok(());
    };
    let nearest = params::nearest(&hook.event, flags::HOOK_EVENTS.iter().copied()).unwrap_or_default();
    let problem = format!("this event would never fire for a host; the nearest one that does is `{nearest}`");
    Err(Refusal::bad_param(format!("hooks[{index}].event"), problem))
}

/// The CLI leaves out a server that it can't read, without a word.
fn check_servers(options: &mut Options) -> Result<(), Refusal> {
    for (name, server) in options.mcp_servers.iter_mut().flatten() {
        server.retain(|_, value| !value.is_null());
        let kind = server.get("type").map_or(Some("stdio"), Value::as_str);
        let is_list = |args: &Value| args.as_array().is_some_and(|args| args.iter().all(Value::is_string));
        let is_map = |map: &Value| map.as_object().is_some_and(|map| map.values().all(Value::is_string));
        let problem = if name == crate::claude::conversation::BARE_TOOL_SERVER {
            "this name is taken by the host's own tools; choose another"
        } else if kind == Some("sdk") {
            "a server inside the host is declared through `tools`"
        } else if !kind.is_some_and(|kind| has_text(server, if kind == "stdio" { "command" } else { "url" })) {
            r#"needs a `command`, or a `url` and a `type` such as "http""#
        } else if !server.get("args").is_none_or(is_list) {
            "`args` must be a list of strings"
        } else if !["env", "headers"].iter().all(|member| server.get(*member).is_none_or(is_map)) {
            "the values of `env` and `headers` must be strings"
        } else {
            continue;
        };
        return Err(Refusal::bad_param(format!("mcp_servers.{name}"), problem));
    }
    Ok(())
}

fn check_agents(options: &mut Options, allow_bypass: bool) -> Result<(), Refusal> {
    for (name, agent) in options.agents.iter_mut().flatten() {
        agent.retain(|_, value| !value.is_null());
        if let Some(missing) = ["description", "prompt"].into_iter().find(|member| !has_text(agent, member)) {
            return Err(Refusal::bad_param(format!("agents.{name}.{missing}"), "is required, as a string"));
        }
        agent
            .get("permissionMode")
            .and_then(Value::as_str)
            .map(|mode| permission_mode(mode, allow_bypass))
            .transpose()?;
        rules::rename_lists(agent, &["tools", "disallowedTools"]);
    }
    Ok(())
}

/// Checks the mode that `settings` ask for, and names their rules' tools as the CLI does.
pub fn adapt_settings(settings: &mut Map<String, Value>, allow_bypass: bool) -> Result<(), Refusal> {
    settings.retain(|_, value| !value.is_null());
    if let Some(key) =
        ["permissions", "env"].into_iter().find(|key| settings.get(*key).is_some_and(|value| !value.is_object()))
    {
        return Err(Refusal::bad_param(format!("settings.{key}"), "expected an object"));
    }
    if let Some(Value::Object(permissions)) = settings.get_mut("permissions") {
        permissions
            .get("defaultMode")
            .and_then(Value::as_str)
            .map(|mode| permission_mode(mode, allow_bypass))
            .transpose()?;
        rules::rename_lists(permissions, &rules::BEHAVIORS);
    }
    Ok(())
}

fn has_text(object: &Map<String, Value>, member: &str) -> bool {
    object.get(member).and_then(Value::as_str).is_some_and(|text| !is_blank(text))
}
