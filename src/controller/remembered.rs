//! Which parts of a session's state go into its record, and how they come back as options.

use std::sync::Arc;

use super::config::Config;
use super::durable::DurableState;
use super::resolved::{Resolved, Warning};
use crate::claude::settings::rules::{ALLOW, ASK, DENY};
use crate::claude::settings::{self, Rules, SANDBOX, Settings};
use crate::store::record::memory::{
    AgentTools, Choices, Memory, ProjectGuards, Restrictions, Rights, is_restricting_mode,
};
use crate::wire::error::Refusal;
use crate::wire::options::{Options, PermissionMode, SettingSource};

pub fn memory_of(state: &DurableState) -> Memory {
    let (config, options, none) = (&state.config, &state.config.options, Settings::new());
    let settings = state.resolved.as_ref().map_or(&none, |resolved| &resolved.settings);
    let of_settings = |behavior| settings::rules(settings, behavior).map(String::from).collect::<Vec<_>>();
    let granted = |behavior| state.grants.rules.get(behavior).cloned().unwrap_or_default();
    let restricting = |rules_of: &dyn Fn(&'static str) -> Vec<String>| -> Rules {
        let lists = [DENY, ASK].into_iter().map(|behavior| (behavior.to_owned(), rules_of(behavior)));
        lists.filter(|(_, rules)| !rules.is_empty()).collect()
    };
    let (settings_rules, sandbox) = (restricting(&of_settings), settings.get(SANDBOX).cloned());
    let [allowed_tools, disallowed_tools] = config.rule_lists().map(<[String]>::to_vec);
    let restrictions = Restrictions {
        disallowed_tools,
        builtin_tools: options.builtin_tools.clone(),
        skills: options.skills.clone(),
        ask_all: options.ask_all == Some(true),
        max_turns: options.max_turns,
        max_budget_usd: options.max_budget_usd,
        mode: Some(state.permission_mode().to_owned()).filter(|mode| is_restricting_mode(mode)),
        folder: state.cwd.clone().filter(|_| !settings_rules.is_empty() || sandbox.is_some()).map(Into::into),
        settings_rules,
        sandbox,
        granted_rules: restricting(&granted),
        agent_tools: agent_tools(config),
        skips_inherited_env: options.inherit_env == Some(false),
        skips_user_settings: !config.setting_sources().contains(&SettingSource::User.name()),
        project_guards: project_guards(state),
    };
    let choices = Choices {
        model: state.chosen_model.clone(),
        fallback_model: options.fallback_model.clone(),
        effort: state.chosen_effort.clone(),
        ultracode: state.ultracode,
        thinking: options.thinking,
        system_prompt: options.system_prompt.clone(),
        append_system_prompt: options.append_system_prompt.clone(),
        plan_mode_instructions: options.plan_mode_instructions.clone(),
        project_instructions: options.project_instructions,
        track_changes: options.track_changes,
        wait_for_quota: options.wait_for_quota,
    };
    let rights = Rights {
        mode: Some(state.mode_at_launch().to_owned()).filter(|mode| comes_back_as_right(mode)),
        allowed_tools,
        add_dirs: state.resolved.as_ref().map(|resolved| resolved.add_dirs.clone()).unwrap_or_default(),
        settings_rules: of_settings(ALLOW),
        settings_dirs: settings::directories(settings).map(String::from).collect(),
        granted_rules: granted(ALLOW),
        granted_dirs: state.grants.directories.clone(),
        setting_sources: options.setting_sources.clone(),
        agent: config.agent().filter(|name| !config.declares_agent(name)).map(String::from),
        checkpoints: options.checkpoints == Some(true),
        skips_project_restrictions: options.project_restrictions == Some(false),
    };
    Memory {
        restrictions,
        choices,
        rights,
        title: options.title.clone(),
        temp_bases: state.locations.temp_bases.clone(),
    }
}

fn project_guards(state: &DurableState) -> Option<ProjectGuards> {
    let of_folder = state.config.setting_sources().into_iter().filter(|source| *source != SettingSource::User.name());
    let sources: Vec<_> = of_folder.map(String::from).collect();
    let loaded = (!sources.is_empty()).then(|| ProjectGuards { sources, trusted: state.cwd.clone().map(Into::into) });
    loaded.or_else(|| state.config.kept_guards.clone())
}

fn agent_tools(config: &Config) -> Option<AgentTools> {
    let declared = config.options.agents.as_ref()?.get(config.agent()?)?;
    serde_json::from_value(serde_json::to_value(declared).ok()?).ok()
}

/// A session that comes back without its agent gets no tool that the agent lacked.
fn limit_to(agent: AgentTools, restrictions: &mut Restrictions) {
    restrictions.disallowed_tools.extend(agent.disallowed_tools);
    let Some(mut tools) = agent.tools.filter(|tools| tools.iter().all(|tool| tool != "*")) else { return };
    let had = |tool: &String| restrictions.builtin_tools.as_ref().is_none_or(|all| all.contains(tool));
    tools.retain(|tool| tool.chars().all(char::is_alphanumeric) && had(tool));
    restrictions.builtin_tools = Some(tools);
}

/// Adds the restrictions that another sidecar has stored. One that the other has lifted still holds here, since this
/// session's host has not lifted it.
pub fn tighten(state: &mut DurableState, mut stored: Restrictions) {
    let own = memory_of(state).restrictions;
    if let Some(agent) = stored.agent_tools.take().filter(|agent| Some(agent) != own.agent_tools.as_ref()) {
        limit_to(agent, &mut stored);
    }
    let new_rules = |own: &Rules, stored: Rules| {
        let lists = stored.into_iter().filter(|(behavior, _)| [DENY, ASK].contains(&behavior.as_str()));
        let lacking = |(behavior, rules)| (lacking_in(own.get(&behavior).map_or(&[], Vec::as_slice), rules), behavior);
        lists.map(lacking).collect::<Vec<_>>()
    };
    for (rules, behavior) in new_rules(&own.granted_rules, stored.granted_rules) {
        state.grants.list(&behavior).extend(rules);
    }
    if let Some(Resolved { settings, .. }) = state.resolved.as_mut().map(Arc::make_mut) {
        for (rules, behavior) in new_rules(&own.settings_rules, stored.settings_rules) {
            settings::add_rules(settings, &behavior, &rules, stored.folder.as_deref().unwrap_or("".as_ref()));
        }
        let sandbox = stored.sandbox.filter(|sandbox| own.sandbox.is_none() || sandbox["enabled"] == true);
        settings.extend(sandbox.map(|sandbox| (SANDBOX.into(), sandbox)));
    }
    // Together with `ask_all`, the mode `dontAsk` would deny every call.
    let (asks_all, dont_ask) = (own.ask_all || stored.ask_all, PermissionMode::DontAsk.name());
    let own_plan = own.mode.clone().filter(|mode| mode != dont_ask);
    if let Some(mode) = own_plan.or(stored.mode).or(own.mode).filter(|mode| is_restricting_mode(mode)) {
        state.set_permission_mode(if asks_all && mode == dont_ask {
            PermissionMode::Default.name().into()
        } else {
            mode
        });
    }
    let Config { options, kept_guards, .. } = Arc::make_mut(&mut state.config);
    options.disallowed_tools.get_or_insert_default().extend(lacking_in(&own.disallowed_tools, stored.disallowed_tools));
    options.builtin_tools = common(own.builtin_tools, stored.builtin_tools, Some("default"));
    options.skills = common(own.skills, stored.skills, None);
    options.ask_all = asks_all.then_some(true).or(options.ask_all);
    options.max_turns = own.max_turns.into_iter().chain(stored.max_turns).min();
    options.max_budget_usd = own.max_budget_usd.into_iter().chain(stored.max_budget_usd).reduce(f64::min);
    options.inherit_env = stored.skips_inherited_env.then_some(false).or(options.inherit_env);
    if stored.skips_user_settings {
        options.setting_sources.get_or_insert_default().retain(|source| *source != SettingSource::User);
    }
    if own.project_guards.is_none() {
        *kept_guards = stored.project_guards;
    }
}

fn lacking_in(own: &[String], mut stored: Vec<String>) -> Vec<String> {
    stored.retain(|rule| !own.contains(rule));
    stored
}

/// The names that both lists allow. No list allows all, and so does one that holds the word `everything`.
fn common(own: Option<Vec<String>>, stored: Option<Vec<String>>, everything: Option<&str>) -> Option<Vec<String>> {
    let is_limited = |list: &Vec<String>| list.iter().all(|name| Some(name.as_str()) != everything);
    let Some(mut stored) = stored.filter(is_limited) else { return own };
    let own = own.filter(is_limited);
    stored.retain(|name| own.as_ref().is_none_or(|own| own.contains(name)));
    Some(stored)
}

pub fn names_rights(options: &Options) -> bool {
    let Options { permission_mode, allowed_tools, add_dirs, settings, setting_sources, agent, .. } = options;
    let has_list = allowed_tools.is_some() || add_dirs.is_some() || setting_sources.is_some();
    has_list || permission_mode.is_some() || settings.is_some() || agent.is_some()
}

fn comes_back_as_right(mode: &str) -> bool {
    [PermissionMode::AcceptEdits, PermissionMode::Auto].iter().any(|it| it.name() == mode)
}

/// The state of a session that opens with the `given` options, and remembers the rest. `blank` has its id and its host.
pub fn state_from(
    blank: &DurableState,
    given: Options,
    memory: Memory,
    warnings: &mut Vec<Warning>,
) -> Result<DurableState, Refusal> {
    let Memory { mut restrictions, choices, rights, title, temp_bases } = memory.clone();
    if let Some(agent) = restrictions.agent_tools.take().filter(|_| given.agent.is_none()) {
        limit_to(agent, &mut restrictions);
    }
    let filled = |list: Vec<String>| Some(list).filter(|list| !list.is_empty());
    let wider_mode = rights.mode.filter(|mode| comes_back_as_right(mode) && given.permission_mode.is_none());
    let names_sources = given.setting_sources.is_some() || rights.setting_sources.is_some();
    let remembered = Options {
        title,
        disallowed_tools: filled(restrictions.disallowed_tools),
        builtin_tools: restrictions.builtin_tools,
        skills: restrictions.skills,
        ask_all: restrictions.ask_all.then_some(true),
        max_turns: restrictions.max_turns,
        max_budget_usd: restrictions.max_budget_usd,
        permission_mode: restrictions.mode.or(wider_mode.clone()),
        project_restrictions: rights.skips_project_restrictions.then_some(false),
        model: choices.model,
        fallback_model: choices.fallback_model,
        effort: choices.effort.and_then(|name| serde_json::from_value(name.into()).ok()),
        thinking: choices.thinking,
        system_prompt: choices.system_prompt,
        append_system_prompt: choices.append_system_prompt,
        plan_mode_instructions: choices.plan_mode_instructions,
        project_instructions: choices.project_instructions,
        wait_for_quota: choices.wait_for_quota,
        inherit_env: restrictions.skips_inherited_env.then_some(false),
        allowed_tools: filled(rights.allowed_tools),
        add_dirs: Some(rights.add_dirs).filter(|folders| !folders.is_empty()),
        setting_sources: rights.setting_sources.or(restrictions.skips_user_settings.then(Vec::new)),
        agent: rights.agent,
        checkpoints: (rights.checkpoints && given.persist != Some(false)).then_some(true),
        track_changes: choices.track_changes.filter(|_| given.persist != Some(false)),
        ..Options::default()
    };
    let keeps_ultracode = choices.ultracode && given.effort.is_none();
    let (mut config, tools) = Config::new(given.over(&remembered), blank.config.allow_bypass, warnings)?;
    (config.host, config.kept_settings) = (blank.config.host.clone(), Some(Arc::new(memory)));
    config.kept_guards = restrictions.project_guards.filter(|_| !names_sources);
    let mut state = DurableState::new(blank.id, config, tools);
    if let Some(before_plan) = wider_mode {
        let mode = state.permission_mode().to_owned();
        [before_plan, mode].into_iter().for_each(|mode| state.set_permission_mode(mode));
    }
    state.ultracode = keeps_ultracode;
    state.locations.temp_bases = temp_bases;
    state.grants.rules =
        restrictions.granted_rules.into_iter().filter(|(it, _)| [DENY, ASK].contains(&&**it)).collect();
    state.grants.rules.extend(filled(rights.granted_rules).map(|rules| (ALLOW.to_owned(), rules)));
    state.grants.directories = rights.granted_dirs;
    Ok(state)
}
