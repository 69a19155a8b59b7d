//! The process behind `hello`'s `cli_version`, and a CLI that can't be started.

use super::jobs::children_of;
use crate::harness::*;

fn check(script: &str, expected: &str) {
    let sandbox = Sandbox::new();
    let mut sidecar = Launch::inside(&sandbox).cli(sandbox.write_program("cli", script)).spawn();
    assert_eq!(sidecar.call("hello", json!({ "protocol": 1 }))["cli_version"], expected, "{script}");
    wait_until("nothing of it is left", || children_of(sidecar.pid()).is_empty());
}

#[test]
fn the_version_is_the_trimmed_output() {
    check(r"printf ' 9.9 fork\r\n\n'", "9.9 fork");
    check("head -c 200000 /dev/zero >&2; echo 1.0", "1.0");
    check("setsid sleep 300 & echo 1.0", "1.0");
    check("echo '1.0 (Claude Code)'; sleep 300", "1.0 (Claude Code)");
}

#[test]
fn a_cli_that_fails_floods_or_hangs_has_no_version() {
    for script in ["true", "echo usage; exit 2", "yes", "sleep 300"] {
        check(script, "unknown");
    }
}

#[test]
fn a_cli_that_cannot_be_executed_fails_the_start_with_the_reason() {
    let sandbox = Sandbox::new();
    let cli = sandbox.write_program("cli", "");
    assert!(sandbox.command("sed").args(["-i", "s|/bin/sh|/no/such/interpreter|", "cli"]).status().unwrap().success());
    let mut sidecar = Launch::inside(&sandbox).cli(cli).greeted();
    let error = sidecar.refused("session.start", json!({}));
    assert!(error["message"].as_str().unwrap().contains("No such file"), "{error}");
    wait_until("nothing of it is left", || children_of(sidecar.pid()).is_empty());
}
