//! Turns a session's plan into a launch: all the checks and lookups that need the file system. It blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;

use super::conversation::{find_conversation, last_turn};
use super::plugins;
use super::resolve::{Resolver, check_offline, directory};
use crate::claude::files::todos;
use crate::claude::launch::locate::locate;
use crate::claude::launch::{self, Conversation, Invocation};
use crate::controller::context::{Carried, Found, Plan};
use crate::controller::durable::Transcript;
use crate::controller::resolved::Resolved;
use crate::offline;
use crate::peers::profiles;
use crate::process::Launch;
use crate::process::environment::{Environment, HostEnvironment};
use crate::store::{LastTurn, Store};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::{Options, PermissionMode};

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
    pub found: Found,
    pub last_turn: LastTurn,
    /// They have to last as long as the CLI.
    pub plugin_copies: Vec<TempDir>,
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
        let mut env = self.profile_env(transcript)?;
        for (name, value) in variables(options) {
            if self.offline {
                check_offline("env", &name, offline::reaches_account)?;
            }
            env.set(name, value);
        }
        Ok(env)
    }

    pub fn store_of(&self, transcript: &Transcript) -> Result<Store, Refusal> {
        Ok(Store::new(&self.environment_of(transcript)?).inheriting(transcript.inherited.clone()))
    }

    fn profile_env(&self, Transcript { config, resolved, .. }: &Transcript) -> Result<Environment, Refusal> {
        match resolved.as_ref().and_then(|resolved| resolved.profile_env.clone()) {
            Some(env) => Ok(env),
            None => profiles::environment(self.variables(config.host.as_deref()), config.options.profile.as_deref()),
        }
    }

    /// The checks of a launch, for a session that opens asleep. It needs no CLI to be installed.
    pub fn look_up(&self, plan: &Plan) -> Result<Found, Refusal> {
        let transcript = plan.state.transcript();
        let env = self.environment_of(&transcript)?;
        Ok(self.find(plan, given_cwd(&transcript)?, &env)?.0)
    }

    /// Gives the findings, the real folder, and the conversation to name to the CLI.
    fn find(
        &self,
        plan: &Plan,
        cwd: Option<PathBuf>,
        env: &Environment,
    ) -> Result<(Found, PathBuf, Conversation), Refusal> {
        let (state, transcript) = (&plan.state, plan.state.transcript());
        let (config, options) = (&state.config, &state.config.options);
        let stored = find_conversation(plan, cwd.as_deref(), env)?;
        let default_cwd = folder_of(config.host.as_deref());
        let cwd = cwd.map_or_else(|| directory("cwd", stored.cwd.as_deref().unwrap_or(default_cwd)), Ok)?;
        let mut resolver = Resolver { config, cwd: &cwd, offline: self.offline, warnings: Vec::new() };
        let resolved = match &state.resolved {
            Some(resolved) => resolved.clone(),
            None => Arc::new(Resolved {
                profile_env: options.profile.as_ref().map(|_| self.profile_env(&transcript)).transpose()?,
                ..resolver.all(env)?
            }),
        };
        let taken_up = stored.conversation.taken_up();
        let found = Found {
            cwd: cwd.to_string_lossy().into_owned(),
            title: stored.title,
            resumed: matches!(stored.conversation, Conversation::Resume { .. }),
            inherited: stored.inherited,
            resolved,
            warnings: resolver.warnings,
            carried: Carried {
                cost_usd: taken_up.map(|id| Store::new(env).saved_cost_usd(id, Some(&cwd))),
                todos: (options.todos == Some(true)).then(|| todos::read(env, transcript.id)),
            },
        };
        Ok((found, cwd, stored.conversation))
    }

    pub fn prepare(&self, plan: &Plan) -> Result<Prepared, Refusal> {
        let (state, transcript) = (&plan.state, plan.state.transcript());
        let (config, options) = (&state.config, &state.config.options);
        let env = self.environment_of(&transcript)?;
        let given_cwd = given_cwd(&transcript)?;
        let program = self.locate_cli()?;
        let (mut found, cwd, conversation) = self.find(plan, given_cwd, &env)?;
        let resolved = &found.resolved;
        let last_turn = last_turn(&conversation, &cwd, &env);
        let plugins = plugins::folders(&resolved.plugins, state.resolved.is_some(), &mut found.warnings)?;
        let invocation = Invocation {
            conversation,
            cwd: &cwd,
            add_dirs: [&resolved.add_dirs[..], &state.grants.directories].concat(),
            plugin_dirs: plugins.paths,
            model: state.model_at_launch(),
            fallback_model: options.fallback_model.as_deref(),
            effort: state.chosen_effort.as_deref(),
            ultracode: state.ultracode,
            agent: options.agent.as_deref(),
            betas: options.betas.as_deref().unwrap_or_default(),
            title: state.title.as_deref().filter(|title| !found.resumed || found.title.as_deref() != Some(title)),
            max_turns: options.max_turns.map(Into::into),
            budget_usd: state.remaining_budget_usd(),
            max_retries: options.max_retries,
            permission_mode: state.mode_at_launch(),
            may_bypass: config.allow_bypass
                && (state.mode_at_launch() == PermissionMode::Bypass.name() || !launch::refuses_bypass(&env)),
            rule_lists: config.rule_lists(),
            builtin_tools: options.builtin_tools.as_deref(),
            rules: [&state.grants.rules, &resolved.project_rules],
            ask_all: options.ask_all == Some(true),
            setting_sources: config.setting_sources(),
            project_instructions: options.project_instructions != Some(false),
            settings: resolved.settings.clone(),
            mcp_servers: options.mcp_servers.as_ref().filter(|servers| !servers.is_empty()),
            early_tool_servers: match last_turn {
                LastTurn::Deferred(_) => state.host_tools.servers(),
                LastTurn::Ended | LastTurn::Cut => Default::default(),
            },
            pinned_env: variables(options).collect(),
            output_schema: config.output_schema.as_ref().map(|schema| schema.text.as_str()),
            todos: options.todos == Some(true),
            checkpoints: options.checkpoints == Some(true),
            accept_peer_messages: options.accept_peer_messages == Some(true),
            persist: config.persists(),
            needs_named_files: state.needs_named_files,
            extra_args: options.extra_args.as_deref().unwrap_or_default(),
        };
        Ok(Prepared { launch: invocation.into_launch(program, env), found, last_turn, plugin_copies: plugins.copies })
    }
}

fn given_cwd(transcript: &Transcript) -> Result<Option<PathBuf>, Refusal> {
    let cwd = transcript.cwd.as_ref().or(transcript.config.options.cwd.as_ref());
    cwd.map(|cwd| directory("cwd", cwd)).transpose()
}

/// The folder of a session that names none.
pub fn folder_of(host: Option<&HostEnvironment>) -> &Path {
    host.map_or(Path::new("."), |host| &host.folder)
}

fn variables(options: &Options) -> impl Iterator<Item = (String, String)> {
    options.env.iter().flatten().filter_map(|(name, value)| Some((name.clone(), value.clone()?)))
}
