//! Turns what a client asks of a session, and the settings on disk, into the session's options.

use std::ffi::OsStr;

use serde_json::Map;

use crate::blocking::blocking;
use crate::claude::launch;
use crate::claude::launch::gateway::Gateway;
use crate::claude::settings::{picker, project, trust};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::{Result, RpcError};
use crate::frontend::acp::session::buffers;
use crate::frontend::acp::session::setup::{Setup, Traits};
use crate::wire::options::{Options, PermissionMode, SettingSource, Settings};

const ALL_SOURCES: [SettingSource; 3] = [SettingSource::User, SettingSource::Project, SettingSource::Local];
/// With either of these, Claude Code asks no model for a title.
const NO_TITLE_VARS: [&str; 2] = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE"];

pub struct PreparedOptions {
    /// Its `permission_mode` is there only if the client named one.
    pub options: Options,
    pub default_mode: Option<String>,
    pub traits: Traits,
    pub warnings: Vec<String>,
}

impl Agent {
    pub async fn prepare(&self, setup: Setup) -> Result<PreparedOptions> {
        let (launcher, can) = (self.engine.runtime.launcher().clone(), self.client.can());
        let is_trusted = self.flags.trust_folders || self.trusted_folders.borrow().contains(&setup.cwd);
        let allow_bypass = self.flags.allow_bypass;
        let mut prepared = blocking(move || Ok(read_settings(&setup, &launcher, is_trusted, allow_bypass))).await??;
        let options = &mut prepared.options;
        options.env.get_or_insert_default().extend(self.gateway.borrow().iter().flat_map(Gateway::variables));
        options.elicitation = Some(can.forms || can.urls);
        prepared.traits.uses_buffers = can.buffers && options.persist != Some(false);
        if prepared.traits.uses_buffers {
            options.hooks = Some(buffers::hooks());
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

/// Blocks while it reads the settings and what the user trusts.
fn read_settings(
    setup: &Setup,
    launcher: &crate::runtime::Launcher,
    is_trusted: bool,
    allow_bypass: bool,
) -> Result<PreparedOptions> {
    let (env, cwd) = (&launcher.env, &setup.cwd);
    let mut sdk = setup.sdk_options()?;
    sdk.add_variables(&launcher.search_env).map_err(RpcError::failed)?;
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
        return Err(RpcError::bad_param(
            "permissionMode",
            "`bypassPermissions` is turned off for this user or session",
        ));
    }
    let raw_messages = setup.raw_messages();
    options.raw_events = Some(raw_messages.as_ref().is_some_and(|wanted| *wanted != false));
    (options.live_output, options.todos) = (Some(true), Some(true));
    options.checkpoints = Some(options.persist != Some(false));
    options.track_changes = options.checkpoints;
    defaults.switches.extend(options.agent.clone().map(|agent| (picker::AGENT.into(), agent.into())));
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
    Ok(PreparedOptions {
        options,
        default_mode: defaults.mode,
        traits,
        warnings: sdk.unknown.iter().map(warn).collect(),
    })
}
