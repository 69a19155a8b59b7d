//! The config options that are settings of Claude Code: `fast`, `ultracode` and `agent`.

use serde_json::Value;

use super::config::{ConfigOption, DEFAULT, ON, choice, select};
use crate::claude::settings::toggles::{self, AGENT, FAST, ULTRACODE};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::{Error, Result};
use crate::frontend::acp::session::Session;
use crate::wire::configure::Configure;
use crate::wire::ops::call;
use crate::wire::options::{Open, Settings};

impl Session {
    pub fn switches(&self) -> Vec<ConfigOption> {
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
        if model.is_some_and(toggles::supports_ultracode) {
            options.push(toggle("ultracode", "Ultracode", ULTRACODE, "Use workflows of subagents for every task"));
        }
        let own =
            choices.agents.iter().filter(|agent| !toggles::is_builtin_agent(&agent.name) && agent.name != DEFAULT);
        let mut agents: Vec<_> = own.map(|agent| choice(&agent.name, &agent.name, &agent.description)).collect();
        // An agent that the client or the settings name may restrict the session, and stays.
        if !agents.is_empty() && !traits.default_switches.contains_key(AGENT) {
            agents.insert(0, choice(DEFAULT, "Default", "Claude Code as usual"));
            options.push(select("agent", "Agent", "_agent", choices.agent.as_deref().unwrap_or(DEFAULT), agents));
        }
        options
    }
}

impl Agent {
    /// The caller holds `control`.
    pub async fn change_agent(&self, session: &Session, value: String) -> Result<()> {
        let configure = Configure { session_id: session.address(), agent: Some(value), ..Configure::default() };
        let configured = self.engine.call::<call::Configure>(configure).await;
        configured.map(drop).map_err(|refusal| Error::from(refusal).of_restart("changing the agent"))
    }

    /// `value` is one that the option lists.
    pub async fn change_switch(&self, session: &Session, id: &str, value: &str) -> Result<()> {
        let mut switches = session.choices.borrow().switches.clone();
        switches.insert(if id == "fast" { FAST } else { ULTRACODE }.into(), (value == ON).into());
        let mut settings = session.traits.borrow().inline_settings.clone().unwrap_or_default();
        settings.extend(switches.clone());
        // Unlike `session.configure`, this keeps the restrictions that a stored session brought with it.
        let open = Open {
            session_id: Some(session.id),
            settings: Some(Settings::Inline(settings)),
            callbacks: session.callbacks(),
            ..Open::default()
        };
        self.engine.call::<call::Open>(Box::new(open)).await?;
        session.change_choices(|choices| choices.switches = switches);
        Ok(())
    }
}
