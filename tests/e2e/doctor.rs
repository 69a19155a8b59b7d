//! `claude-sidecar doctor`, under a throwaway home.

use std::io::Read;
use std::net::TcpListener;
use std::process::Command;

use crate::harness::*;

const KEY: &str = "made-up-key";

/// A user whose API is a socket that only listens.
struct User {
    sandbox: Sandbox,
    api: TcpListener,
}

impl User {
    fn new() -> Self {
        Self { sandbox: Sandbox::new(), api: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(SIDECAR);
        command.env("ANTHROPIC_BASE_URL", format!("http://{}", self.api.local_addr().unwrap()));
        command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1").args(args);
        command
    }

    fn sent_to_the_api(&self) -> String {
        self.api.set_nonblocking(true).unwrap();
        let mut sent = Vec::new();
        self.api.incoming().map_while(Result::ok).for_each(|mut client| _ = client.read_to_end(&mut sent));
        String::from_utf8_lossy(&sent).into()
    }
}

/// Returns the report, whose lines must start as `expected` says, runs of spaces aside.
#[track_caller]
fn check(command: &mut Command, code: i32, expected: &[&str]) -> String {
    let output = command.output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let mut lines = report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    for start in expected {
        assert!(lines.any(|line| line.starts_with(start)), "no line starts with {start:?}, in order:\n{report}");
    }
    assert_eq!(output.status.code(), Some(code), "{report}");
    report
}

#[test]
fn a_healthy_install_passes_with_no_model_call_no_hook_and_no_key_shown() {
    let user = User::new();
    let hook = json!({ "type": "command", "command": "touch hook-ran" });
    let settings = json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } });
    user.sandbox.write("../home/.claude/settings.json", settings.to_string());

    let cli = format!("ok cli {}", real_cli().display());
    let expected = ["ok sidecar", &cli, "ok version 2.", "ok credential from ANTHROPIC_API_KEY", "ok round trip"];
    let report = check(user.command(&["doctor"]).env("ANTHROPIC_API_KEY", KEY), 0, &expected);
    assert!(!report.contains(KEY), "{report}");
    assert!(!user.sent_to_the_api().contains("/v1/messages"));
    assert!(!user.sandbox.path("hook-ran").exists());
}

#[test]
fn no_credential_fails_with_the_fix() {
    let expected = ["FAIL credential the CLI has none", "fix: run `claude-sidecar cli auth login`", "ok round trip"];
    check(&mut User::new().command(&["doctor"]), 3, &expected);
}

#[test]
fn offline_it_shows_where_it_looked_and_leaves_the_real_config_alone() {
    let user = User::new();
    let (first, second) = (user.sandbox.path("first"), user.sandbox.path("second"));
    std::fs::create_dir(&second).unwrap();
    std::os::unix::fs::symlink(real_cli(), second.join("claude")).unwrap();
    let mut command = user.command(&["--offline", "doctor"]);
    command.env_remove("CLAUDE_SIDECAR_CLI").env("PATH", std::env::join_paths([&first, &second]).unwrap());

    let (found, missed) = (format!("ok cli {}/claude", second.display()), format!("not at {}/claude", first.display()));
    let report = check(&mut command, 0, &[&found, &missed, "ok round trip"]);
    assert_eq!(report.matches("not at").count(), 1, "{report}");
    assert!(!report.contains("credential"), "{report}");
    assert_eq!(std::fs::read_dir(user.sandbox.root().join("home")).unwrap().count(), 0);
}

#[test]
fn a_missing_cli_fails_with_the_places_and_the_fix() {
    let user = User::new();
    let in_home = format!("not at {}/home/.local/bin/no-such-claude", user.sandbox.root().display());
    for args in [["doctor", "--claude", "no-such-claude"], ["--claude", "no-such-claude", "doctor"]] {
        check(&mut user.command(&args), 3, &["FAIL cli", &in_home, "fix: install"]);
    }
}

#[test]
fn a_broken_cli_fails_with_its_own_words() {
    let user = User::new();
    let cli = user.sandbox.write_program("cli", "echo 'libfoo is missing' >&2; exit 127");
    let mut command = user.command(&["doctor", "--claude", cli.to_str().unwrap()]);
    let report = check(&mut command, 3, &["ok cli", "FAIL version", "FAIL credential", "FAIL round trip", "fix:"]);
    assert!(report.contains("libfoo is missing"), "{report}");
}
