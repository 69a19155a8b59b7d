//! `auth/status` and `quota/status`, and their updates.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::Serialize;

use crate::frontend::acp::agent::Agent;
use crate::wire::account::{AccountReadParams, LoginStatus};
use crate::wire::meters::{Quota, QuotaStatus, QuotaWindow};
use crate::wire::ops::call;

/// What the client has been told.
#[derive(Default)]
pub struct Account {
    login: RefCell<Option<AuthStatus>>,
    pub quota: RefCell<Pools>,
    pub is_used_up: Cell<bool>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct AuthStatus {
    state: AuthState,
    accounts: Vec<AuthAccount>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum AuthState {
    Authenticated,
    Unauthenticated,
    Unknown,
}

#[derive(Clone, PartialEq, Serialize)]
struct AuthAccount {
    label: String,
    description: String,
    active: bool,
    email: Option<String>,
    organization: Option<String>,
}

#[derive(Default, PartialEq, Serialize)]
pub struct Pools {
    pools: Vec<Pool>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Pool {
    pool_id: &'static str,
    label: &'static str,
    state: &'static str,
    meters: Vec<Meter>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Meter {
    meter_id: String,
    label: String,
    used_percent: Option<f64>,
    window: Option<&'static str>,
    resets_at: Option<String>,
    status: Option<&'static str>,
}

impl Account {
    pub fn is_logged_out(&self) -> bool {
        self.login.borrow().as_ref().is_some_and(|login| login.state == AuthState::Unauthenticated)
    }
}

impl Agent {
    pub async fn auth_status(&self) -> AuthStatus {
        let with = |label: String, description, email, organization| AuthStatus {
            state: AuthState::Authenticated,
            accounts: vec![AuthAccount { label, description, active: true, email, organization }],
        };
        let has_gateway = self.gateway.borrow().is_some();
        let status = match self
            .engine
            .call::<call::AccountRead>(AccountReadParams { profile: None, config_dir: None })
            .await
        {
            _ if has_gateway => with("Model gateway".into(), "Set by the editor".into(), None, None),
            Ok(LoginStatus { logged_in: true, source, email, organization, subscription, .. }) => {
                with(subscription.map_or("Claude".into(), |plan| format!("Claude {plan}")), source, email, organization)
            }
            Ok(_) => AuthStatus { state: AuthState::Unauthenticated, accounts: Vec::new() },
            Err(_) => AuthStatus { state: AuthState::Unknown, accounts: Vec::new() },
        };
        self.account.login.replace(Some(status.clone()));
        status
    }

    /// Tells the client if the login has changed. It runs a CLI, so it is for when there is reason to think so.
    pub fn check_login(self: &Rc<Self>) {
        let (agent, before) = (self.clone(), self.account.login.borrow().clone());
        self.spawn(async move {
            let status = agent.auth_status().await;
            if status.state != AuthState::Unknown && before.as_ref() != Some(&status) {
                agent.client.notify("auth/status_update", status);
            }
        });
    }

    pub fn take_quota(&self, quota: &Quota) {
        let is_used_up = quota.status == QuotaStatus::Rejected;
        self.account.is_used_up.set(is_used_up);
        let state = if is_used_up { "exhausted" } else { "available" };
        let meters = quota.windows.iter().map(|window| meter(window, quota)).collect();
        let pools = Pools { pools: vec![Pool { pool_id: "plan", label: "Plan usage", state, meters }] };
        if *self.account.quota.borrow() != pools {
            self.client.notify("quota/status_update", &pools);
            self.account.quota.replace(pools);
        }
    }
}

fn meter(window: &QuotaWindow, quota: &Quota) -> Meter {
    let (label, span) = match window.name.as_str() {
        "five_hour" => ("5-hour limit".into(), Some("PT5H")),
        "seven_day" => ("Weekly limit".into(), Some("P7D")),
        other => (other.replace('_', " "), other.starts_with("seven_day").then_some("P7D")),
    };
    let status = match quota.status {
        _ if quota.window.as_ref() != Some(&window.name) => None,
        QuotaStatus::Allowed => Some("ok"),
        QuotaStatus::Warning => Some("warning"),
        QuotaStatus::Rejected => Some("exceeded"),
        QuotaStatus::Unknown => None,
    };
    let used_percent = window.used.map(|share| (share * 1000.0).round() / 10.0);
    Meter {
        meter_id: window.name.clone(),
        label,
        used_percent,
        window: span,
        resets_at: window.resets_at.clone(),
        status,
    }
}
