//! `claude-sidecar doctor`: checks what a session needs, by being the host of a sidecar of its own.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use crate::claude::launch::locate::{candidates, locate};
use crate::claude::launch::version::version;
use crate::frontend::exit_codes;
use crate::process::environment::Environment;
use crate::process::{self, Launch};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const ANSWER: &str = "pong";
const REINSTALL: &str =
    "install the current CLI (npm install -g @anthropic-ai/claude-code), or name another with --claude";

struct Problem {
    what: String,
    fix: &'static str,
}

type CheckResult = Result<String, Problem>;

/// With `offline`, the user's own config is left alone, and so the credential is not looked for.
pub async fn run(explicit: Option<&Path>, env: Environment, offline: bool) -> ExitCode {
    show("sidecar", Ok(env!("CARGO_PKG_VERSION").into()));
    let Some(cli) = find_cli(explicit, &env) else { return ExitCode::from(exit_codes::ENVIRONMENT) };
    let passed = [
        show("version", check_version(&cli, &env).await),
        offline || show("credential", check_credential(&cli, &env).await),
        show("round trip", check_round_trip(&cli, &env).await),
    ];
    if passed.contains(&false) { ExitCode::from(exit_codes::ENVIRONMENT) } else { ExitCode::SUCCESS }
}

/// Prints the finding, and tells whether it is good.
fn show(check: &str, finding: CheckResult) -> bool {
    let (mark, text) = match &finding {
        Ok(found) => ("ok", found.clone()),
        Err(Problem { what, fix }) => ("FAIL", format!("{what}\nfix: {fix}")),
    };
    let text = text.replace('\n', &format!("\n{:18}", ""));
    // With a closed stdout, the exit code still tells.
    writeln!(std::io::stdout(), "{mark:6}{check:12}{text}").ok();
    finding.is_ok()
}

fn find_cli(explicit: Option<&Path>, env: &Environment) -> Option<PathBuf> {
    let found = locate(explicit, env).ok();
    let is_the_place = |place: &PathBuf| found.as_ref().is_some_and(|cli| cli.parent() == place.parent());
    let misses = candidates(explicit, env).into_iter().take_while(|place| !is_the_place(place));
    let misses: String = misses.map(|place| format!("\nnot at {}", place.display())).collect();
    let finding = match &found {
        Some(cli) if explicit.is_some() => Ok(format!("{} (--claude or CLAUDE_SIDECAR_CLI){misses}", cli.display())),
        Some(cli) => Ok(format!("{}{misses}", cli.display())),
        None => Err(Problem { what: format!("no executable file was found{misses}"), fix: REINSTALL }),
    };
    show("cli", finding);
    found
}

async fn check_version(cli: &Path, env: &Environment) -> CheckResult {
    let what = format!("`{} --version` fails, or gives no answer in time", cli.display());
    version(cli, env).await.ok_or(Problem { what, fix: REINSTALL })
}

/// Asks a session that gets no prompt, so the model is not called. The user's hooks and MCP servers stay off.
async fn check_credential(cli: &Path, env: &Environment) -> CheckResult {
    let options = json!({
        "persist": false,
        "settings": { "disableAllHooks": true },
        "extra_args": ["--strict-mcp-config"],
    });
    let fix = "run the CLI by hand, and fix what it reports";
    let frames = converse(cli, env, false, options, ("session.read", json!({}))).await;
    let frames = frames.map_err(|what| Problem { what, fix })?;
    match frames.iter().find_map(|frame| frame["result"]["account"]["source"].as_str()) {
        Some("none") | None => Err(Problem {
            what: "the CLI has none".into(),
            fix: "run `claude-sidecar cli auth login`, or set ANTHROPIC_API_KEY; --offline needs neither",
        }),
        Some(source) => Ok(format!("from {source} (not tried against the API)")),
    }
}

async fn check_round_trip(cli: &Path, env: &Environment) -> CheckResult {
    let input = ("input.submit", json!({ "text": format!("ping @@{}@@", json!([ANSWER])) }));
    let problem = |what| Problem { what, fix: REINSTALL };
    let frames = converse(cli, env, true, json!({ "persist": false }), input).await.map_err(problem)?;
    let turn =
        frames.iter().find(|frame| frame["op"] == "turn.completed").map_or(&Value::Null, |frame| &frame["params"]);
    if turn["status"] == "completed" && turn["text"] == ANSWER {
        return Ok("the CLI ran a turn against the offline model".into());
    }
    Err(problem(match turn["error"]["message"].as_str() {
        Some(message) => format!("the turn failed: {message}"),
        None => format!("the answer was {}, not {ANSWER:?}", turn["text"]),
    }))
}

/// The frames of a sidecar that starts a session and takes one request, or else the first refusal's message.
async fn converse(
    cli: &Path,
    env: &Environment,
    offline: bool,
    options: Value,
    request: (&str, Value),
) -> Result<Vec<Value>, String> {
    let requests = [("hello", json!({ "protocol": 1 })), ("session.start", options), request];
    let lines =
        requests.map(|(op, params)| json!({ "kind": "request", "id": op, "op": op, "params": params }).to_string());
    let output = run_sidecar(cli, env, offline, &lines.join("\n")).await.map_err(|error| error.to_string())?;
    let frames: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    match frames.iter().find_map(|frame| frame["error"]["message"].as_str()) {
        Some(refusal) => Err(refusal.into()),
        None => Ok(frames),
    }
}

async fn run_sidecar(cli: &Path, env: &Environment, offline: bool, input: &str) -> std::io::Result<String> {
    let mut args: Vec<OsString> = vec!["--drain".into(), "--claude".into(), cli.into()];
    args.extend(offline.then(|| "--offline".into()));
    let launch = Launch::new(&std::env::current_exe()?, args, env);
    let output = process::output(launch, input, TIME_LIMIT).await?;
    if !output.exit.is_success() {
        return Err(std::io::Error::other(format!("the sidecar ended with {}: {}", output.exit, output.stderr.trim())));
    }
    Ok(output.stdout)
}
