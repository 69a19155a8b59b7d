//! The login and the quota, as the client has been told them.

use std::cell::{Cell, RefCell};

use serde::Serialize;

use super::client::Client;
use crate::wire::meters::{Quota, QuotaStatus, QuotaWindow};

/// What the client has been told.
#[derive(Default)]
pub struct Account {
    pub login: RefCell<Option<AuthStatus>>,
    pub quota: RefCell<Pools>,
    pub is_used_up: Cell<bool>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct AuthStatus {
    pub state: AuthState,
    pub accounts: Vec<AuthAccount>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthState {
    Authenticated,
    Unauthenticated,
    Unknown,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct AuthAccount {
    pub label: String,
    pub description: String,
    pub active: bool,
    pub email: Option<String>,
    pub organization: Option<String>,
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
    pub fn take_quota(&self, quota: &Quota, client: &Client) {
        let is_used_up = quota.status == QuotaStatus::Rejected;
        self.is_used_up.set(is_used_up);
        let state = if is_used_up { "exhausted" } else { "available" };
        let meters = quota.windows.iter().map(|window| meter(window, quota)).collect();
        let pools = Pools { pools: vec![Pool { pool_id: "plan", label: "Plan usage", state, meters }] };
        if *self.quota.borrow() != pools {
            client.notify("quota/status_update", &pools);
            self.quota.replace(pools);
        }
    }

    pub fn is_logged_out(&self) -> bool {
        self.login.borrow().as_ref().is_some_and(|login| login.state == AuthState::Unauthenticated)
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
