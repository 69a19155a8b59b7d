//! What `claude auth status` says.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use crate::claude::link::answers::credential_source;
use crate::json::{self, Fields};
use crate::process::environment::Environment;
use crate::process::{self, Launch};
use crate::wire::account::LoginStatus;
use crate::wire::error::{ErrorCode, Refusal};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A CLI with no such command would take the words for a prompt. It stops at the unknown `--json` instead.
const ARGS: [&str; 4] = ["--setting-sources=user", "auth", "status", "--json"];

pub async fn read(program: &Path, env: &Environment) -> Result<LoginStatus, Refusal> {
    let output = process::output(Launch::new(program, ARGS, env), "", TIME_LIMIT).await.map_err(|error| {
        let code = if error.kind() == ErrorKind::TimedOut { ErrorCode::Timeout } else { ErrorCode::CliFailed };
        Refusal::new(code, format!("the CLI could not tell its login: {error}"))
    })?;
    // The exit code is 1 for a user who is logged out, so only the output counts.
    status(&output.stdout).ok_or_else(|| {
        if output.stderr.contains("unknown option") || output.stderr.contains("unknown command") {
            return Refusal::new(ErrorCode::Unsupported, "this CLI is too old to tell its login; update Claude Code");
        }
        let why = json::prefix(output.stderr.trim(), 1000);
        Refusal::new(ErrorCode::CliFailed, format!("`claude auth status` ended with {}: {why}", output.exit))
    })
}

fn status(stdout: &str) -> Option<LoginStatus> {
    // A wrapper script may print a banner first.
    let status = Fields::parse_start(&stdout[stdout.find('{')?..]);
    Some(LoginStatus {
        logged_in: status.get("loggedIn")?,
        source: credential_source(&status, &["apiProvider", "apiKeySource", "authMethod"]),
        email: status.get("email"),
        organization: status.get("orgName"),
        subscription: status.get("subscriptionType"),
    })
}
