//! `auth/status` and `quota/status`, and their updates.

use std::rc::Rc;

use crate::frontend::acp::account::{AuthAccount, AuthState, AuthStatus};
use crate::frontend::acp::agent::Agent;
use crate::wire::account::{AccountReadParams, LoginStatus};
use crate::wire::ops::call;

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

    /// Tells the client if the login has changed. This runs a CLI, so call it only when a change is likely.
    pub fn check_login(self: &Rc<Self>) {
        let (agent, before) = (self.clone(), self.account.login.borrow().clone());
        self.spawn(async move {
            let status = agent.auth_status().await;
            if status.state != AuthState::Unknown && before.as_ref() != Some(&status) {
                agent.client.notify("auth/status_update", status);
            }
        });
    }
}
