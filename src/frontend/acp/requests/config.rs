//! Modes and config options.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::trust::UNTRUSTED;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::{Error, Result};
use crate::frontend::acp::session::Session;
use crate::frontend::acp::updates::update::Update;
use crate::wire::cli_types::{AgentInfo, ModelInfo};
use crate::wire::configure::Configure;
use crate::wire::ops::call;
use crate::wire::options::{Options, PermissionMode, Settings};
use crate::wire::session::{SetModel, SetPermission};
use crate::wire::state::{Offers, State};

pub const DEFAULT: &str = "default";
pub const ON: &str = "on";
const OFF: &str = "off";
const MODES: [(PermissionMode, &str, &str); 6] = [
    (PermissionMode::Default, "Manual", "Ask before edits and commands"),
    (PermissionMode::AcceptEdits, "Accept edits", "Edit files without asking"),
    (PermissionMode::Plan, "Plan", "Change nothing until a plan is approved"),
    (PermissionMode::Auto, "Auto", "Let a model decide which calls are safe"),
    (PermissionMode::DontAsk, "Don't ask", "Deny all that no rule allows"),
    (PermissionMode::Bypass, "Bypass permissions", "Run everything without asking"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    session_id: String,
    mode_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetOption {
    session_id: String,
    config_id: String,
    value: Value,
}

/// The values that a request to open a session asks for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FirstOptions {
    config_options: Option<Vec<FirstOption>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FirstOption {
    config_id: String,
    value: Value,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct ConfigOption {
    id: &'static str,
    name: &'static str,
    category: &'static str,
    #[serde(flatten)]
    control: Control,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Control {
    Select { current_value: String, options: Vec<Choice> },
    Boolean { current_value: bool, description: &'static str },
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Choice {
    value: String,
    name: String,
    description: Option<String>,
}

/// What the user can choose, and has chosen.
#[derive(Default)]
pub struct Choices {
    pub mode: String,
    models: Vec<ModelInfo>,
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

impl Choices {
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

pub fn choice(value: &str, name: &str, description: &str) -> Choice {
    Choice {
        value: value.into(),
        name: name.into(),
        description: (!description.is_empty()).then(|| description.into()),
    }
}

fn capitalized(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

pub fn select(
    id: &'static str,
    name: &'static str,
    category: &'static str,
    current: &str,
    options: Vec<Choice>,
) -> ConfigOption {
    ConfigOption { id, name, category, control: Control::Select { current_value: current.into(), options } }
}

impl Session {
    pub fn toggle(&self, id: &'static str, name: &'static str, is_on: bool, description: &'static str) -> ConfigOption {
        let values = vec![choice(ON, "On", description), choice(OFF, "Off", "")];
        let mut option = select(id, name, "model_config", if is_on { ON } else { OFF }, values);
        if self.client.can().boolean_options {
            option.control = Control::Boolean { current_value: is_on, description };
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
    fn listed_modes(&self) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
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

    /// Makes a change, and tells the client of what it can see of it.
    pub fn change_choices(&self, change: impl FnOnce(&mut Choices)) {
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

impl Agent {
    pub async fn set_mode(&self, params: SetMode) -> Result<()> {
        let session = self.session(&params.session_id)?;
        let _control = self.take_control(&session).await?;
        self.change_mode(&session, "modeId", params.mode_id).await
    }

    async fn change_mode(&self, session: &Session, param: &str, mode: String) -> Result<()> {
        if !session.permits(&mode) {
            let needs_flag = mode == PermissionMode::Bypass.name() && !self.flags.allow_bypass;
            let fix = if needs_flag { "; this one needs the flag --allow-bypass" } else { "" };
            let known: Vec<_> = session.listed_modes().map(|(id, ..)| id).collect();
            return Err(Error::bad_param(param, format!("expected one of {}{fix}", known.join(", "))));
        }
        let set = SetPermission { session_id: session.address(), permission_mode: mode };
        self.engine.call::<call::SetPermission>(set).await?;
        Ok(())
    }

    pub async fn set_config_option(&self, SetOption { session_id, config_id, value }: SetOption) -> Result<Value> {
        let session = self.session(&session_id)?;
        let _control = self.take_control(&session).await?;
        self.set_option(&session, &config_id, value).await?;
        Ok(json!({ "configOptions": session.options() }))
    }

    /// The caller holds `control`.
    pub async fn set_first_options(&self, session: &Rc<Session>, first: FirstOptions) -> Result<()> {
        for FirstOption { config_id, value } in first.config_options.unwrap_or_default() {
            self.renew(session).await?;
            self.set_option(session, &config_id, value).await?;
        }
        Ok(())
    }

    async fn set_option(&self, session: &Rc<Session>, id: &str, value: Value) -> Result<()> {
        match (id, value) {
            ("mode", Value::String(mode)) => self.change_mode(session, "value", mode).await,
            (id, value) => self.change_option(session, id, listed_value(session, id, value)?).await,
        }
    }

    async fn change_option(&self, session: &Rc<Session>, id: &str, value: String) -> Result<()> {
        let session_id = session.address();
        match (id, value.as_str()) {
            ("model", _) => {
                let model = Some(value).filter(|it| it != DEFAULT);
                self.engine.call::<call::SetModel>(SetModel { session_id, model, effort: None }).await?;
                Ok(())
            }
            ("effort", _) => {
                let effort = serde_json::from_value(value.into()).map_err(|error| Error::bad_param("value", error))?;
                let configured =
                    self.engine.call::<call::Configure>(Configure { session_id, effort, ..Configure::default() });
                configured.await.map(drop).map_err(|it| Error::from(it).of_restart("going back to the default effort"))
            }
            ("agent", _) => self.change_agent(session, value).await,
            ("trust", UNTRUSTED) => Ok(()),
            ("trust", _) => self.trust(session).await,
            _ => self.change_switch(session, id, &value).await,
        }
    }
}

/// The value as the option lists it. A model may also go by its full id, and a switch by a boolean.
fn listed_value(session: &Session, id: &str, given: Value) -> Result<String> {
    let given = given.as_bool().map_or(given, |is_on| if is_on { ON } else { OFF }.into());
    let options = session.options();
    let Some(option) = options.iter().find(|option| option.id == id) else {
        let ids: Vec<_> = options.iter().map(|option| option.id).collect();
        return Err(Error::bad_param("configId", format!("expected one of {}", ids.join(", "))));
    };
    let values = match &option.control {
        Control::Select { options, .. } => options.iter().map(|choice| choice.value.clone()).collect(),
        Control::Boolean { .. } => vec![ON.to_owned(), OFF.to_owned()],
    };
    let choices = session.choices.borrow();
    let by_full_id = choices
        .models
        .iter()
        .rfind(|model| id == "model" && model.resolved_model.as_ref().is_some_and(|full| given == *full));
    let value = values.iter().find(|value| given == **value).or(by_full_id.map(|model| &model.value));
    value.cloned().ok_or_else(|| Error::bad_param("value", format!("expected one of {}", values.join(", "))))
}
