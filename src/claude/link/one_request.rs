//! Starts a CLI for one control request. That CLI runs no MCP server and no turn, and stores no session.

use std::time::Duration;

use super::control::{self, Request};
use crate::json::{Fields, Raw};
use crate::process::{self, Launch};

const ARGS: [&str; 5] = [
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--strict-mcp-config",
    "--no-session-persistence",
];

/// Gives the CLI's answer, or why there is none.
pub async fn ask(mut launch: Launch, request: &Request<'_>, time_limit: Duration) -> Result<Raw, String> {
    launch.args.extend(ARGS.map(Into::into));
    let line = control::request(1, request);
    let output = process::output(launch, &String::from_utf8_lossy(&line), time_limit).await;
    let output = output.map_err(|error| error.to_string())?;
    let mut frames = output.stdout.lines().filter_map(|line| Fields::parse(line).ok());
    let response = frames.find(|frame| frame.is("type", "control_response")).unwrap_or_default().object("response");
    let answer = response.raw("response").map(ToOwned::to_owned);
    answer.ok_or_else(|| response.get("error").unwrap_or_else(|| output.stderr.trim().to_owned()))
}
