//! The config options that are settings of Claude Code: `fast`, `ultracode` and `agent`.

use std::rc::Rc;

use serde_json::Value;

use super::agent::Agent;
use super::config::{DEFAULT, choice, select};
use super::rpc::Result;
use super::session::Session;
use crate::claude::settings::toggles::{self, AGENT, FAST, ULTRACODE};
use crate::wire::configure::Configure;
use crate::wire::ops::SessionOp;
use crate::wire::options::Settings;

const ON: &str = "on";

impl Session {
    pub fn switches(&self) -> Vec<Value> {
        let (choices, traits) = (self.choices.borrow(), self.traits.borrow());
        if traits.inline_settings.is_none() {
            return Vec::new();
        }
        let value = |key| choices.switches.get(key).or(traits.default_switches.get(key)).unwrap_or(&Value::Null);
        let toggle = |id, name, key, effect| {
            let values = vec![choice(ON, "On", effect), choice("off", "Off", "")];
            select(id, name, "model_config", if *value(key) == true { ON } else { "off" }, values)
        };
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
    /// A CLI takes its agent when it starts. The caller holds `control`.
    pub async fn change_agent(&self, session: &Rc<Session>, value: String) -> Result<()> {
        let agent = Some(value).filter(|name| name != DEFAULT);
        if session.choices.borrow().agent == agent {
            return Ok(());
        }
        session.check_restartable("changing the agent")?;
        let before = std::mem::replace(&mut session.choices.borrow_mut().agent, agent);
        self.restart(session).await.inspect_err(|_| session.choices.borrow_mut().agent = before)
    }

    /// `value` is one that the option lists.
    pub async fn change_switch(&self, session: &Session, id: &str, value: &str) -> Result<()> {
        let mut switches = session.choices.borrow().switches.clone();
        switches.insert(if id == "fast" { FAST } else { ULTRACODE }.into(), (value == ON).into());
        let mut settings = session.traits.borrow().inline_settings.clone().unwrap_or_default();
        settings.extend(switches.clone());
        let (session_id, settings) = (session.address(), Some(Settings::Inline(settings)));
        self.engine
            .call_session(SessionOp::Configure(Configure { session_id, settings, ..Configure::default() }))
            .await?;
        session.change_choices(|choices| choices.switches = switches);
        Ok(())
    }
}
