//! Turns a session's plan into a launch: all the checks and lookups that need the file system. It blocks.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::conversation::find_conversation;
use crate::claude::launch::{self, Conversation, Invocation};
use crate::claude::locate::locate;
use crate::controller::config;
use crate::controller::context::Plan;
use crate::controller::durable::Transcript;
use crate::peers::profiles;
use crate::process::Launch;
use crate::process::environment::{Environment, HostEnvironment};
use crate::transcripts::{ForkPoint, Store};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::{Options, PermissionMode, SettingSource, Settings};
use crate::{json, offline};

pub struct Launcher {
    /// `--claude`. Without it the CLI is looked for at each launch, so it may be installed while we run.
    pub cli: Option<PathBuf>,
    pub search_env: Environment,
    /// What a CLI runs in, before a session's own options.
    pub env: Environment,
    pub offline: bool,
}

pub struct Prepared {
    pub launch: Launch,
    pub title: Option<String>,
    pub resumed: bool,
    pub inherited: Option<ForkPoint>,
}

impl Launcher {
    pub fn locate_cli(&self) -> Result<PathBuf, Refusal> {
        locate(self.cli.as_deref(), &self.search_env).map_err(|missing| {
            let tried: Vec<_> = missing.tried.iter().map(|path| path.to_string_lossy()).collect();
            Refusal::new(ErrorCode::CliNotFound, missing.to_string()).with_data(json!({ "tried": tried }))
        })
    }

    /// What a CLI of this host runs in, before a session's own options.
    pub fn variables<'a>(&'a self, host: Option<&'a HostEnvironment>) -> &'a Environment {
        host.map_or(&self.env, |host| &host.vars)
    }

    pub fn environment_of(&self, transcript: &Transcript) -> Result<Environment, Refusal> {
        let options = &transcript.config.options;
        let mut env =
            profiles::environment(self.variables(transcript.config.host.as_deref()), options.profile.as_deref())?;
        for (name, value) in variables(options) {
            self.check_offline("env", &name, offline::reaches_account)?;
            env.set(name, value);
        }
        Ok(env)
    }

    pub fn store_of(&self, transcript: &Transcript) -> Result<Store, Refusal> {
        Ok(Store::new(&self.environment_of(transcript)?).inheriting(transcript.inherited.clone()))
    }

    fn check_offline(&self, path: &str, name: &str, reaches_account: fn(&str) -> bool) -> Result<(), Refusal> {
        if self.offline && reaches_account(name) {
            return Err(Refusal::bad_param(
                format!("{path}.{name}"),
                "could reach a real account, so --offline refuses it",
            ));
        }
        Ok(())
    }

    pub fn prepare(&self, plan: &Plan) -> Result<Prepared, Refusal> {
        let (state, transcript) = (&plan.state, plan.state.transcript());
        let config = &state.config;
        let options = &config.options;
        let env = self.environment_of(&transcript)?;
        let given_cwd =
            transcript.cwd.as_ref().or(options.cwd.as_ref()).map(|cwd| directory("cwd", cwd)).transpose()?;
        let program = self.locate_cli()?;
        let stored = find_conversation(plan, given_cwd.as_deref(), &env)?;
        let default_cwd = folder_of(config.host.as_deref());
        let cwd = given_cwd.map_or_else(|| directory("cwd", stored.cwd.as_deref().unwrap_or(default_cwd)), Ok)?;
        let mut add_dirs = directories("add_dirs", &options.add_dirs, &cwd)?;
        add_dirs.extend(state.grants.directories.iter().cloned());
        let sources = options.setting_sources.as_deref().unwrap_or(&[SettingSource::User]);
        let resumed = matches!(stored.conversation, Conversation::Resume { .. });
        let invocation = Invocation {
            conversation: stored.conversation,
            cwd: &cwd,
            add_dirs,
            plugin_dirs: directories("plugin_dirs", &options.plugin_dirs, &cwd)?,
            model: state.chosen_model.as_deref(),
            fallback_model: options.fallback_model.as_deref(),
            effort: state.chosen_effort.as_deref(),
            title: state.title.as_deref().filter(|title| !resumed || stored.title.as_deref() != Some(title)),
            max_turns: options.max_turns.map(Into::into),
            budget_usd: state.remaining_budget_usd(),
            max_retries: options.max_retries,
            permission_mode: &state.permission_mode,
            may_bypass: config.allow_bypass
                && (state.permission_mode == PermissionMode::Bypass.name() || !launch::refuses_bypass(&env)),
            allowed_tools: options.allowed_tools.as_deref().unwrap_or_default(),
            disallowed_tools: options.disallowed_tools.as_deref().unwrap_or_default(),
            builtin_tools: options.builtin_tools.as_deref(),
            rules: &state.grants.rules,
            ask_all: options.ask_all == Some(true),
            setting_sources: sources.iter().map(|source| source.name()).collect(),
            project_instructions: options.project_instructions != Some(false),
            settings: self.settings(options, &cwd, config.allow_bypass)?,
            mcp_servers: options.mcp_servers.as_ref().filter(|servers| !servers.is_empty()),
            pinned_env: variables(options).collect(),
            output_schema: config.output_schema.as_ref().map(|schema| schema.text.as_str()),
            checkpoints: options.checkpoints == Some(true),
            accept_peer_messages: options.accept_peer_messages == Some(true),
            persist: config.persists(),
            needs_named_files: state.needs_named_files,
            extra_args: options.extra_args.as_deref().unwrap_or_default(),
        };
        Ok(Prepared {
            launch: invocation.into_launch(program, env),
            title: stored.title,
            resumed,
            inherited: stored.inherited,
        })
    }

    fn settings(&self, options: &Options, cwd: &Path, allow_bypass: bool) -> Result<Map<String, Value>, Refusal> {
        let mut settings = match &options.settings {
            None => Map::new(),
            Some(Settings::Inline(settings)) => settings.clone(),
            Some(Settings::File(path)) => read_settings(&cwd.join(path))?,
        };
        config::adapt_settings(&mut settings, allow_bypass)?;
        settings.keys().try_for_each(|key| self.check_offline("settings", key, offline::setting_reaches_account))?;
        let mut names = settings.get("env").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        names.try_for_each(|name| self.check_offline("settings.env", name, offline::reaches_account))?;
        Ok(settings)
    }
}

/// The folder of a session that names none.
pub fn folder_of(host: Option<&HostEnvironment>) -> &Path {
    host.map_or(Path::new("."), |host| &host.folder)
}

fn variables(options: &Options) -> impl Iterator<Item = (String, String)> {
    options.env.iter().flatten().filter_map(|(name, value)| Some((name.clone(), value.clone()?)))
}

fn directory(param: &str, path: &Path) -> Result<PathBuf, Refusal> {
    let refuse =
        |why: String| Refusal::bad_param(param, format!("{} {why}; give an existing directory", path.display()));
    let real =
        crate::process::paths::canonicalize(path).map_err(|error| refuse(format!("can't be opened ({error})")))?;
    if real.is_dir() { Ok(real) } else { Err(refuse("is a file".into())) }
}

fn directories(param: &str, paths: &Option<Vec<PathBuf>>, cwd: &Path) -> Result<Vec<PathBuf>, Refusal> {
    paths
        .iter()
        .flatten()
        .enumerate()
        .map(|(index, path)| directory(&format!("{param}[{index}]"), &cwd.join(path)))
        .collect()
}

fn read_settings(path: &Path) -> Result<Map<String, Value>, Refusal> {
    let name = json::prefix(&path.to_string_lossy(), 300).to_owned();
    if !path.is_file() {
        return Err(Refusal::bad_param(
            "settings",
            format!("{name} is no file; give an object, or the path of a settings file"),
        ));
    }
    let refuse = |why: String| Refusal::bad_param("settings", format!("{name} can't be read as a JSON object: {why}"));
    let text = std::fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| refuse(error.to_string()))
}
