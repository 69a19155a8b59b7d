//! `session/set_mode` and `session/set_config_option`.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::claude::settings::picker::{FAST, ULTRACODE};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::{Result, RpcError};
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::session::selections::{DEFAULT, OFF, ON, UNTRUSTED};
use crate::frontend::acp::update::OptionControl;
use crate::wire::configure::Configure;
use crate::wire::ops::call;
use crate::wire::options::{Open, PermissionMode, Settings};
use crate::wire::session::{SetModel, SetPermission};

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

impl Agent {
    pub async fn set_mode(&self, params: SetMode) -> Result<()> {
        let session = self.session(&params.session_id)?;
        let _control = self.take_control(&session).await?;
        self.change_mode(&session, "modeId", params.mode_id).await
    }

    async fn change_mode(&self, session: &AcpSession, param: &str, mode: String) -> Result<()> {
        if !session.permits(&mode) {
            let needs_flag = mode == PermissionMode::Bypass.name() && !self.flags.allow_bypass;
            let fix = if needs_flag { "; this one needs the flag --allow-bypass" } else { "" };
            let known: Vec<_> = session.listed_modes().map(|(id, ..)| id).collect();
            return Err(RpcError::bad_param(param, format!("expected one of {}{fix}", known.join(", "))));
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
    pub async fn set_first_options(&self, session: &Rc<AcpSession>, first: FirstOptions) -> Result<()> {
        for FirstOption { config_id, value } in first.config_options.unwrap_or_default() {
            self.renew(session).await?;
            self.set_option(session, &config_id, value).await?;
        }
        Ok(())
    }

    async fn set_option(&self, session: &Rc<AcpSession>, id: &str, value: Value) -> Result<()> {
        match (id, value) {
            ("mode", Value::String(mode)) => self.change_mode(session, "value", mode).await,
            (id, value) => self.change_option(session, id, listed_value(session, id, value)?).await,
        }
    }

    async fn change_option(&self, session: &Rc<AcpSession>, id: &str, value: String) -> Result<()> {
        let session_id = session.address();
        match (id, value.as_str()) {
            ("model", _) => {
                let model = Some(value).filter(|it| it != DEFAULT);
                self.engine.call::<call::SetModel>(SetModel { session_id, model, effort: None }).await?;
                Ok(())
            }
            ("effort", _) => {
                let effort =
                    serde_json::from_value(value.into()).map_err(|error| RpcError::bad_param("value", error))?;
                let configured =
                    self.engine.call::<call::Configure>(Configure { session_id, effort, ..Configure::default() });
                configured
                    .await
                    .map(drop)
                    .map_err(|it| RpcError::from(it).of_restart("going back to the default effort"))
            }
            ("agent", _) => self.change_agent(session, value).await,
            ("trust", UNTRUSTED) => Ok(()),
            ("trust", _) => self.trust(session).await,
            _ => self.change_switch(session, id, &value).await,
        }
    }

    /// The caller holds `control`.
    async fn change_agent(&self, session: &AcpSession, value: String) -> Result<()> {
        let configure = Configure { session_id: session.address(), agent: Some(value), ..Configure::default() };
        let configured = self.engine.call::<call::Configure>(configure).await;
        configured.map(drop).map_err(|refusal| RpcError::from(refusal).of_restart("changing the agent"))
    }

    /// `value` is one that the option lists.
    async fn change_switch(&self, session: &AcpSession, id: &str, value: &str) -> Result<()> {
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

/// The value as the option lists it. A model may also go by its full id, and a switch by a boolean.
fn listed_value(session: &AcpSession, id: &str, given: Value) -> Result<String> {
    let given = given.as_bool().map_or(given, |is_on| if is_on { ON } else { OFF }.into());
    let options = session.options();
    let Some(option) = options.iter().find(|option| option.id == id) else {
        let ids: Vec<_> = options.iter().map(|option| option.id).collect();
        return Err(RpcError::bad_param("configId", format!("expected one of {}", ids.join(", "))));
    };
    let values = match &option.control {
        OptionControl::Select { options, .. } => options.iter().map(|choice| choice.value.clone()).collect(),
        OptionControl::Boolean { .. } => vec![ON.to_owned(), OFF.to_owned()],
    };
    let choices = session.choices.borrow();
    let by_full_id = choices
        .models
        .iter()
        .rfind(|model| id == "model" && model.resolved_model.as_ref().is_some_and(|full| given == *full));
    let value = values.iter().find(|value| given == **value).or(by_full_id.map(|model| &model.value));
    value.cloned().ok_or_else(|| RpcError::bad_param("value", format!("expected one of {}", values.join(", "))))
}
