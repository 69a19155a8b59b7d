//! The state that a change of options leads to, and what it takes to get there.

use std::sync::Arc;

use crate::controller::config::permission_mode;
use crate::controller::durable::{DurableState, chosen_effort};
use crate::controller::remembered;
use crate::controller::resolved::Warning;
use crate::wire::error::Refusal;
use crate::wire::options::Options;

/// The options that a running CLI can be told of, or that only the sidecar acts on.
const LIVE: &[&str] = &[
    "effort",
    "thinking",
    "add_dirs",
    "allowed_tools",
    "disallowed_tools",
    "mcp_servers",
    "settings",
    "permission_mode",
    "model",
    "title",
    "deltas",
    "raw_events",
    "stall_after_ms",
    "trace_context",
    "elicitation",
    "wait_for_quota",
    // The review finds out whether it is another folder.
    "cwd",
];
/// These options can't change, since they say where the session is stored or how its folder was made.
const FIXED: [&str; 3] = ["profile", "persist", "worktree"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    /// `session.configure`: what an option names is read anew, and `env` brings a new CLI.
    AllGiven,
    /// `session.open`: an app that gives the same options at each load changes nothing.
    WhatDiffers,
    /// `tools.set`: it announces the tools itself, so only their approvals count.
    Approvals,
}

pub struct OptionChange {
    pub state: DurableState,
    /// The names of the options.
    pub changed: Vec<&'static str>,
    /// A running CLI can't take the change.
    pub is_for_next_cli: bool,
    pub warnings: Vec<Warning>,
}

impl OptionChange {
    pub fn new(current: &DurableState, given: Options, asked: Asked) -> Result<Self, Refusal> {
        let (mut state, mut warnings) = (current.clone(), Vec::new());
        let (mut config, tools) = current.config.changed(given.clone(), &mut warnings)?;
        let mut changed = config.options.differences(&current.config.options);
        let mut set = |name: &'static str, is_changed: bool| {
            changed.retain(|other| *other != name);
            changed.extend(is_changed.then_some(name));
        };
        let mode = given.permission_mode.as_deref().unwrap_or(current.permission_mode());
        let known_mode = permission_mode(mode, config.allow_bypass).unwrap_or(config.permission_mode);
        if given.permission_mode.is_some() {
            state.set_permission_mode(known_mode.name().to_owned());
        }
        state.chosen_model = given.model.clone().or(state.chosen_model);
        state.chosen_effort = given.effort.map_or(state.chosen_effort, chosen_effort);
        state.title = given.title.as_ref().map(|title| title.trim().to_owned()).or(state.title);
        state.host_tools = tools.map_or(state.host_tools, Arc::new);
        config.check_whole(known_mode, &state.host_tools)?;
        // These change as the session runs, or have several spellings, so what counts is the value in force.
        set("permission_mode", state.permission_mode() != current.permission_mode());
        set("model", state.chosen_model != current.chosen_model);
        set("effort", state.chosen_effort != current.chosen_effort);
        set("title", state.title != current.title);
        set("agent", config.agent() != current.config.agent());
        let [sources, old_sources] = [&config, &current.config].map(|it| (it.setting_sources(), &it.kept_guards));
        set("setting_sources", sources != old_sources);
        set("persist", config.persists() != current.config.persists());
        let [inherits, inherited] = [&config, &current.config].map(|it| it.options.inherit_env != Some(false));
        set("inherit_env", inherits != inherited);
        set("tools", asked != Asked::Approvals && !state.host_tools.are_same_as(&current.host_tools));
        if state.host_tools.approvals() != current.host_tools.approvals() {
            set("allowed_tools", true);
        }
        let [schema, old_schema] = [&config, &current.config].map(|it| it.output_schema.as_ref().map(|it| &it.text));
        set("output_schema", schema != old_schema);
        if asked == Asked::AllGiven {
            let named = given.differences(&Options::default()).into_iter();
            named.filter(|name| LIVE.contains(name) || *name == "env").for_each(|name| set(name, true));
        }
        if let Some(name) = FIXED.into_iter().find(|name| changed.contains(name)) {
            return Err(Refusal::bad_param(name, "can't change while the session is open; close it first"));
        }
        if changed.contains(&"settings") {
            config.kept_settings = (asked == Asked::WhatDiffers).then(|| Arc::new(remembered::memory_of(current)));
        }
        let clears_effort = state.chosen_effort.is_none() && current.chosen_effort.is_some();
        let is_for_next_cli = clears_effort
            || config.reaches_peers() != current.config.reaches_peers()
            || changed.iter().any(|name| !LIVE.contains(name));
        state.config = Arc::new(config);
        Ok(Self { state, changed, is_for_next_cli, warnings })
    }

    pub fn has(&self, option: &str) -> bool {
        self.changed.contains(&option)
    }
}
