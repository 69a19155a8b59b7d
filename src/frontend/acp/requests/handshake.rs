//! `initialize`, and the ways to log in and out.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::claude::launch::gateway::{Api, Gateway};
use crate::claude::launch::login;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::client::Capabilities;
use crate::frontend::acp::rpc::{Result, RpcError};

/// With any of these set, a browser can't reach the CLI's callback.
const REMOTE_VARS: [&str; 5] = ["NO_BROWSER", "SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY", "CLAUDE_CODE_REMOTE"];

/// A login that the client runs in a terminal.
struct Login {
    id: &'static str,
    name: &'static str,
    cli_args: &'static [&'static str],
}

const SUBSCRIPTION: Login =
    Login { id: "claude-ai-login", name: "Log in with a Claude subscription", cli_args: login::WITH_SUBSCRIPTION };
const CONSOLE: Login =
    Login { id: "console-login", name: "Log in with an Anthropic Console account", cli_args: login::WITH_CONSOLE };
const REMOTE: Login = Login { id: "claude-login", name: "Open Claude Code, and type /login", cli_args: &[] };

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeParams {
    protocol_version: u64,
    #[serde(default)]
    client_capabilities: Value,
    #[serde(default)]
    client_info: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Authenticate {
    method_id: String,
    #[serde(rename = "_meta")]
    meta: Option<AuthenticateMeta>,
}

#[derive(Deserialize)]
struct AuthenticateMeta {
    gateway: Option<GatewayAddress>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GatewayAddress {
    base_url: String,
    headers: Option<BTreeMap<String, String>>,
}

impl Agent {
    /// Starts no CLI. The answer names the version that we speak, whichever the client asked for.
    pub fn initialize(&self, params: InitializeParams) -> Value {
        tracing::info!("greeted by {} for version {}", params.client_info, params.protocol_version);
        self.client.declare(Capabilities::read(
            &params.client_capabilities,
            params.client_info["name"].as_str().unwrap_or_default(),
        ));
        json!({
            "protocolVersion": 1,
            "agentInfo": { "name": env!("CARGO_PKG_NAME"), "title": "Claude Agent", "version": env!("CARGO_PKG_VERSION") },
            "agentCapabilities": {
                "loadSession": true,
                "promptCapabilities": { "image": true, "embeddedContext": true },
                "mcpCapabilities": { "http": true, "sse": true },
                "auth": { "logout": {}, "status": {} },
                "quota": {},
                "providers": {},
                "sessionCapabilities": {
                    "list": {}, "resume": {}, "close": {}, "delete": {}, "fork": {}, "title": {},
                    "additionalDirectories": {}, "systemPrompt": { "mode": { "override": {} } },
                },
                "_meta": { "claudeCode": { "promptQueueing": true } },
            },
            "authMethods": self.auth_methods(),
            "_meta": { "steering": { "supported": true } },
        })
    }

    fn auth_methods(&self) -> Vec<Value> {
        let (can, env) = (self.client.can(), &self.engine.runtime.launcher().search_env);
        let logins: &[Login] = match REMOTE_VARS.iter().any(|name| env.get(name).is_some()) {
            _ if !can.terminal_login && !can.terminal_login_command => &[],
            true if self.flags.hide_claude_auth => &[],
            true => &[REMOTE],
            false if self.flags.hide_claude_auth => &[CONSOLE],
            false => &[SUBSCRIPTION, CONSOLE],
        };
        let mut methods: Vec<_> = logins.iter().map(|login| self.terminal_method(login)).collect();
        if can.gateway_login {
            methods.extend([("gateway", "anthropic"), ("gateway-bedrock", "bedrock")].map(|(id, protocol)| {
                json!({ "id": id, "name": "Use a model gateway", "_meta": { "gateway": { "protocol": protocol } } })
            }));
        }
        methods
    }

    fn terminal_method(&self, login: &Login) -> Value {
        let args = [&["--cli"], login.cli_args].concat();
        let mut method = json!({ "id": login.id, "name": login.name, "type": "terminal", "args": args });
        if self.client.can().terminal_login_command {
            let program = std::env::current_exe().unwrap_or_else(|_| env!("CARGO_PKG_NAME").into());
            let cli = self.engine.runtime.launcher().cli.as_ref().map(|cli| format!("--claude={}", cli.display()));
            let args: Vec<_> = ["acp"].into_iter().chain(cli.as_deref()).chain(args).collect();
            let command = json!({ "command": program.to_string_lossy(), "args": args, "label": login.name });
            method["_meta"] = json!({ "terminal-auth": command });
        }
        method
    }

    pub fn authenticate(&self, params: Authenticate) -> Result<()> {
        match (params.method_id.as_str(), params.meta.and_then(|meta| meta.gateway)) {
            // The login itself happens in the terminal. Some clients call this before every session all the same.
            (id, _) if [SUBSCRIPTION.id, CONSOLE.id, REMOTE.id].contains(&id) => {}
            ("gateway" | "gateway-bedrock", None) => return Err(RpcError::bad_param("_meta.gateway", "is required")),
            (id @ ("gateway" | "gateway-bedrock"), Some(GatewayAddress { base_url, headers })) => {
                let api = if id == "gateway" { Api::Anthropic } else { Api::Bedrock };
                self.use_gateway(Gateway { api, url: base_url, headers: headers.unwrap_or_default(), project: None })?;
            }
            _ => return Err(RpcError::bad_param("methodId", "is none of the `authMethods` that `initialize` gave")),
        }
        Ok(())
    }

    pub async fn log_out(&self) -> Result<()> {
        self.gateway.take();
        self.outdate_all_sessions();
        let launcher = self.engine.runtime.launcher();
        login::log_out(&launcher.locate_cli()?, &launcher.env).await.map_err(RpcError::failed)
    }
}
