//! How the CLI logs in and out.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::process::environment::Environment;
use crate::process::{self, Launch};

const TIME_LIMIT: Duration = Duration::from_secs(30);
pub const WITH_SUBSCRIPTION: &[&str] = &["auth", "login", "--claudeai"];
pub const WITH_CONSOLE: &[&str] = &["auth", "login", "--console"];

pub async fn log_out(program: &Path, env: &Environment) -> Result<(), String> {
    match process::output(Launch::new(program, ["auth", "logout"], env), "", TIME_LIMIT).await {
        Ok(output) if output.exit.is_success() => Ok(()),
        Ok(output) => Err(format!("the CLI could not log out: {}", output.stderr.trim())),
        Err(error) => Err(format!("the CLI could not log out: {error}")),
    }
}

/// Whether a claude.ai subscription pays. A key or another provider wins over one.
pub fn is_subscription(account: &Map<String, Value>) -> bool {
    let text = |name| account.get(name).and_then(Value::as_str).filter(|text| *text != "none");
    let has_other = text("apiKeySource").is_some() || text("apiProvider").is_some_and(|name| name != "firstParty");
    let has_oauth_token = text("tokenSource").is_some_and(|source| source == "claude.ai" || source.contains("OAUTH"));
    (text("subscriptionType").is_some() || has_oauth_token) && !has_other
}
