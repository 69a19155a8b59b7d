//! A gateway that the client names for the model, by `providers/set` or by `authenticate`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::claude::launch::gateway::{Api, Gateway};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::{Result, RpcError};

const PROVIDER_ID: &str = "main";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetProvider {
    provider_id: String,
    api_type: Api,
    base_url: String,
    headers: Option<BTreeMap<String, String>>,
    #[serde(rename = "_meta", default)]
    meta: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DisableProvider {
    provider_id: String,
}

impl Agent {
    pub fn list_providers(&self) -> Value {
        let named = self.gateway.borrow().as_ref().map(|gateway| (gateway.api, gateway.url.clone()));
        let (api, url) = named.unwrap_or_else(|| Api::in_use(self.env()));
        let current = json!({ "apiType": api, "baseUrl": url });
        json!({ "providers": [{ "providerId": PROVIDER_ID, "supported": Api::ALL, "required": false, "current": current }] })
    }

    pub fn set_provider(&self, params: SetProvider) -> Result<()> {
        if params.provider_id != PROVIDER_ID {
            return Err(RpcError::bad_param("providerId", format!("expected `{PROVIDER_ID}`")));
        }
        let project = Deserialize::deserialize(&params.meta["claudeCode"]["vertex"]).ok();
        if params.api_type == Api::Vertex && project.is_none() {
            return Err(RpcError::bad_param("_meta.claudeCode.vertex", "needs a `projectId` and a `region`"));
        }
        let headers = params.headers.unwrap_or_default();
        self.use_gateway(Gateway { api: params.api_type, url: params.base_url, headers, project })
    }

    pub fn disable_provider(&self, params: DisableProvider) {
        if params.provider_id == PROVIDER_ID && self.gateway.take().is_some() {
            self.outdate_all_sessions();
        }
    }

    pub fn use_gateway(&self, gateway: Gateway) -> Result<()> {
        if !["http://", "https://"].iter().any(|scheme| gateway.url.starts_with(scheme)) {
            return Err(RpcError::bad_param("baseUrl", "expected an http or https URL"));
        }
        if gateway.headers.iter().any(|(name, value)| name.contains(['\n', ':']) || value.contains('\n')) {
            return Err(RpcError::bad_param("headers", "a header is one line, and its name has no colon"));
        }
        if self.gateway.replace(Some(gateway.clone())) != Some(gateway) {
            self.outdate_all_sessions();
        }
        Ok(())
    }

    /// Each session gets a new CLI, and so the new login, before its next prompt.
    pub fn outdate_all_sessions(&self) {
        for session in self.sessions.borrow().values() {
            session.has_old_login.set(true);
        }
    }
}
