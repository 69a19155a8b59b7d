//! What the user can select in a session: the mode, the model and the other config options.

use serde_json::{Map, Value, json};

use super::AcpSession;
use crate::claude::settings::picker::{self, AGENT, FAST, ULTRACODE};
use crate::frontend::acp::update::{ConfigOption, OptionControl, Update, choice, select};
use crate::wire::cli_types::{AgentInfo, ModelInfo};
use crate::wire::options::{Options, PermissionMode, Settings};
use crate::wire::state::{Offers, State};

pub const DEFAULT: &str = "default";
pub const ON: &str = "on";
pub const OFF: &str = "off";
pub const UNTRUSTED: &str = "untrusted";
const MODES: [(PermissionMode, &str, &str); 6] = [
    (PermissionMode::Default, "Manual", "Ask before edits and commands"),
    (PermissionMode::AcceptEdits, "Accept edits", "Edit files without asking"),
    (PermissionMode::Plan, "Plan", "Change nothing until a plan is approved"),
    (PermissionMode::Auto, "Auto", "Let a model decide which calls are safe"),
    (PermissionMode::DontAsk, "Don't ask", "Deny all that no rule allows"),
    (PermissionMode::Bypass, "Bypass permissions", "Run everything without asking"),
];

/// What the user can choose, and has chosen.
#[derive(Default)]
pub struct Selections {
    pub mode: String,
    pub models: Vec<ModelInfo>,
    resolved_model: String,
    model: Option<String>,
    effort: Option<String>,
    pub agents: Vec<AgentInfo>,
    pub agent: Option<String>,
    /// The settings that the user has switched.
    pub switches: Map<String, Value>,
    /// The options as the client has them.
    shown: Vec<ConfigOption>,
}

impl Selections {
    pub fn follow(&mut self, state: &State) {
        self.mode.clone_from(&state.permission_mode);
        self.agent.clone_from(&state.agent);
        self.resolved_model.clone_from(&state.model);
        (self.model, self.effort) = (state.chosen_model.clone(), state.effort.clone());
    }

    /// The user's choices win over the client's options for a session that is open.
    pub fn restore(&self, options: &mut Options) {
        options.permission_mode = Some(self.mode.clone());
        options.model = self.model.clone();
        options.agent = options.agent.take().or_else(|| self.agent.clone());
        options.effort = serde_json::from_value(json!(self.effort)).unwrap_or_default();
        options.title = None;
        if !self.switches.is_empty()
            && let Settings::Inline(settings) = options.settings.get_or_insert(Settings::Inline(Map::new()))
        {
            settings.extend(self.switches.clone());
        }
    }

    pub fn current_model(&self) -> Option<&ModelInfo> {
        let mut fitting =
            self.models.iter().filter(|model| model.resolved_model.as_ref() == Some(&self.resolved_model));
        let chosen = self.model.as_deref().unwrap_or(DEFAULT);
        fitting.clone().find(|model| model.value == chosen).or_else(|| fitting.next_back())
    }
}

fn capitalized(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

impl AcpSession {
    fn toggle(&self, id: &'static str, name: &'static str, is_on: bool, description: &'static str) -> ConfigOption {
        let values = vec![choice(ON, "On", description), choice(OFF, "Off", "")];
        let mut option = select(id, name, "model_config", if is_on { ON } else { OFF }, values);
        if self.client.can().boolean_options {
            option.control = OptionControl::Boolean { current_value: is_on, description };
        }
        option
    }

    pub fn permits(&self, mode: &str) -> bool {
        let traits = self.traits.borrow();
        match serde_json::from_value(mode.into()) {
            Ok(PermissionMode::Bypass) => traits.may_bypass,
            Ok(PermissionMode::Auto) => traits.may_use_auto,
            other => other.is_ok(),
        }
    }

    /// `dontAsk` suits no editor, so it is listed only while it is on.
    pub fn listed_modes(&self) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
        let is_listed = |mode: PermissionMode| {
            self.choices.borrow().mode == mode.name() || mode != PermissionMode::DontAsk && self.permits(mode.name())
        };
        MODES.into_iter().filter(move |(mode, ..)| is_listed(*mode)).map(|(mode, name, text)| (mode.name(), name, text))
    }

    pub fn modes(&self) -> Value {
        let mode = |(id, name, description)| json!({ "id": id, "name": name, "description": description });
        let available: Vec<_> = self.listed_modes().map(mode).collect();
        json!({ "currentModeId": self.choices.borrow().mode, "availableModes": available })
    }

    pub fn options(&self) -> Vec<ConfigOption> {
        let choices = self.choices.borrow();
        let modes = self.listed_modes().map(|(id, name, description)| choice(id, name, description));
        let mut options = vec![select("mode", "Mode", "mode", &choices.mode, modes.collect())];
        let current = choices.current_model();
        let mut models: Vec<_> = choices
            .models
            .iter()
            .map(|model| choice(&model.value, &model.display_name, model.description.as_deref().unwrap_or_default()))
            .collect();
        if current.is_none() {
            models.push(choice(&choices.resolved_model, &choices.resolved_model, ""));
        }
        options.push(select(
            "model",
            "Model",
            "model",
            current.map_or(&choices.resolved_model, |model| &model.value),
            models,
        ));
        if let Some(levels) =
            current.and_then(|model| model.supported_effort_levels.as_ref()).filter(|levels| !levels.is_empty())
        {
            let names = [DEFAULT].into_iter().chain(levels.iter().map(String::as_str));
            let levels_shown = names.map(|name| choice(name, &capitalized(name), "")).collect();
            let effort =
                choices.effort.as_deref().filter(|name| levels.iter().any(|level| level == name)).unwrap_or(DEFAULT);
            options.push(select("effort", "Effort", "thought_level", effort, levels_shown));
        }
        options.extend(self.switches());
        options.extend(self.trust_option());
        options
    }

    /// The options that are settings of Claude Code.
    fn switches(&self) -> Vec<ConfigOption> {
        let (choices, traits) = (self.choices.borrow(), self.traits.borrow());
        if traits.inline_settings.is_none() {
            return Vec::new();
        }
        let value = |key| choices.switches.get(key).or(traits.default_switches.get(key)).unwrap_or(&Value::Null);
        let toggle = |id, name, key, effect| self.toggle(id, name, *value(key) == true, effect);
        let (model, mut options) = (choices.current_model(), Vec::new());
        if model.is_some_and(|model| model.supports_fast_mode == Some(true)) {
            options.push(toggle("fast", "Fast mode", FAST, "Answer sooner, at a higher price"));
        }
        if model.is_some_and(picker::supports_ultracode) {
            options.push(toggle("ultracode", "Ultracode", ULTRACODE, "Use workflows of subagents for every task"));
        }
        let own = choices.agents.iter().filter(|agent| !picker::is_builtin_agent(&agent.name) && agent.name != DEFAULT);
        let mut agents: Vec<_> = own.map(|agent| choice(&agent.name, &agent.name, &agent.description)).collect();
        // An agent that the client or the settings name may restrict the session, and stays.
        if !agents.is_empty() && !traits.default_switches.contains_key(AGENT) {
            agents.insert(0, choice(DEFAULT, "Default", "Claude Code as usual"));
            options.push(select("agent", "Agent", "_agent", choices.agent.as_deref().unwrap_or(DEFAULT), agents));
        }
        options
    }

    fn trust_option(&self) -> Option<ConfigOption> {
        if self.traits.borrow().withheld.is_empty() {
            return None;
        }
        // Clients may apply a remembered value to the next session, which can be in another folder.
        let trusted = format!("trust {}", self.setup.borrow().cwd.display());
        let values = vec![
            choice(UNTRUSTED, "Not trusted", "Use only its instructions and restrictions"),
            choice(&trusted, "Trusted", "Also run its hooks and MCP servers, and load its settings"),
        ];
        Some(select("trust", "Folder", "_trust", UNTRUSTED, values))
    }

    /// Makes a change, and tells the client of what it can see of it.
    pub fn change_choices(&self, change: impl FnOnce(&mut Selections)) {
        let before = self.choices.borrow().mode.clone();
        change(&mut self.choices.borrow_mut());
        let (config_options, mut choices) = (self.options(), self.choices.borrow_mut());
        if choices.mode != before {
            self.send(Update::Mode { current_mode_id: choices.mode.clone() });
        }
        if choices.shown != config_options {
            choices.shown.clone_from(&config_options);
            self.send(Update::Config { config_options });
        }
    }

    pub fn take_offers(&self, offers: &Offers) {
        self.change_choices(|choices| {
            choices.models = serde_json::from_str(offers.models.get()).unwrap_or_default();
            choices.agents = serde_json::from_str(offers.agents.get()).unwrap_or_default();
        });
        self.take_commands(&offers.commands);
    }
}
