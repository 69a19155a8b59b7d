//! The variables that point the CLI at another address for its model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::credentials::ANTHROPIC_URL;
use crate::claude::files::config::is_on;
use crate::process::environment::Environment;

/// The CLI makes no request without some token.
const NO_TOKEN: &str = "none";

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Api {
    Anthropic,
    Bedrock,
    Vertex,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VertexProject {
    project_id: String,
    region: String,
}

#[derive(Clone, PartialEq)]
pub struct Gateway {
    pub api: Api,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub project: Option<VertexProject>,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Bedrock, Self::Vertex];

    /// The one that a CLI with these variables uses, and its address.
    pub fn in_use(env: &Environment) -> (Self, String) {
        let is_chosen = |api: &Self| api.switch().is_some_and(|name| is_on(env, name));
        let api = Self::ALL.into_iter().find(is_chosen).unwrap_or(Self::Anthropic);
        (api, env.get(api.url_variable()).map_or(api.default_url().into(), |url| url.to_string_lossy().into()))
    }

    fn switch(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => None,
            Self::Bedrock => Some("CLAUDE_CODE_USE_BEDROCK"),
            Self::Vertex => Some("CLAUDE_CODE_USE_VERTEX"),
        }
    }

    fn url_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::Bedrock => "ANTHROPIC_BEDROCK_BASE_URL",
            Self::Vertex => "ANTHROPIC_VERTEX_BASE_URL",
        }
    }

    fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => ANTHROPIC_URL,
            Self::Bedrock => "https://bedrock-runtime.amazonaws.com",
            Self::Vertex => "https://aiplatform.googleapis.com",
        }
    }
}

impl Gateway {
    /// The headers carry the credential. The user's own is blanked, so that it is never sent there.
    pub fn variables(&self) -> BTreeMap<String, Option<String>> {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let headers = headers.join("\n");
        let blanked =
            ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_FOUNDRY"];
        let routes = Api::ALL.into_iter().flat_map(|api| api.switch().into_iter().chain([api.url_variable()]));
        let mut variables: BTreeMap<_, _> = blanked.into_iter().chain(routes).map(|name| (name, "")).collect();
        variables.insert("ANTHROPIC_CUSTOM_HEADERS", &headers);
        variables.extend(self.api.switch().map(|name| (name, "1")));
        // Left to itself, the CLI picks the address of the region.
        if self.api == Api::Anthropic || self.url != self.api.default_url() {
            variables.insert(self.api.url_variable(), &self.url);
        }
        match (self.api, &self.project) {
            (Api::Anthropic, _) => variables.extend([("ANTHROPIC_AUTH_TOKEN", NO_TOKEN)]),
            (Api::Bedrock, _) => variables.extend([("AWS_BEARER_TOKEN_BEDROCK", NO_TOKEN)]),
            (Api::Vertex, Some(VertexProject { project_id, region })) => {
                variables.extend([("ANTHROPIC_VERTEX_PROJECT_ID", &**project_id), ("CLOUD_ML_REGION", region)]);
            }
            (Api::Vertex, None) => {}
        }
        variables.into_iter().map(|(name, value)| (name.into(), Some(value.into()))).collect()
    }
}
