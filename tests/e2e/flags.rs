//! The command line, the exit codes and the logs.

use crate::harness::*;

/// The exit code, stdout and stderr of a run with an empty stdin.
fn run(args: &[&str]) -> (Option<i32>, String, String) {
    let sandbox = Sandbox::new();
    let output = Launch::inside(&sandbox).without_offline_flags().args(args).command().output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn version_names_the_program() {
    assert_eq!(
        run(&["--version"]),
        (Some(0), format!("claude-sidecar {}\n", env!("CARGO_PKG_VERSION")), String::new())
    );
}

#[test]
fn help_names_every_flag() {
    let (code, help, _) = run(&["--help"]);
    assert_eq!(code, Some(0));
    let flags =
        "claude drain keep-going offline offline-dir offline-requests allow-bypass sleep-after max-awake record";
    flags.split(' ').for_each(|flag| assert!(help.contains(&format!("--{flag}")), "{flag}"));
}

#[test]
fn a_usage_error_is_exit_2_and_a_bad_environment_is_exit_3() {
    for (args, code, named) in [
        (&["--drian"][..], 2, "--drain"),
        (&["stray"], 2, "stray"),
        (&["--offline", "script.json"], 2, "--offline=script.json"),
        (&["--max-awake", "0"], 2, "--max-awake"),
        (&["--sleep-after", "soon"], 2, "--sleep-after"),
        (&["--offline-dir", "kept"], 2, "--offline"),
        (&["--claude", "./nowhere"], 3, "nowhere"),
        (&["--claude", "/"], 3, "--claude"),
        (&["--offline=missing.json"], 3, "missing.json"),
        (&["--offline", "--offline-requests", "no/such/folder"], 3, "no/such/folder"),
    ] {
        let (exit, stdout, stderr) = run(args);
        assert_eq!((exit, stdout.as_str()), (Some(code), ""), "{args:?}");
        assert!(stderr.contains(named), "{args:?}: {stderr}");
    }
}

#[test]
fn the_claude_flag_wins_over_the_variable() {
    let mut sidecar = Launch::new().cli("/nowhere").args(["--claude"]).args([real_cli()]).spawn();
    let hello = sidecar.call("hello", json!({ "protocol": 1 }));
    let printed = sidecar.sandbox.command(real_cli()).arg("--version").output().unwrap().stdout;
    assert_eq!(hello["cli_version"], String::from_utf8(printed).unwrap().trim());
}

#[test]
fn a_cli_that_tells_no_version_is_no_refusal() {
    let mut sidecar = Launch::new().cli("false").spawn();
    assert_eq!(sidecar.call("hello", json!({ "protocol": 1 }))["cli_version"], "unknown");
}

#[test]
fn keep_going_answers_a_malformed_line_and_skips_it() {
    let mut sidecar = Launch::new().args(["--keep-going"]).spawn();
    sidecar.send_raw("helo\n");
    assert_eq!(sidecar.response(0)["error"]["code"], "malformedFrame");
    sidecar.call("hello", json!({ "protocol": 1 }));
    sidecar.call("session.start", json!({}));
    sidecar.send_raw(b"\xff{\n");
    assert_eq!(sidecar.response(0)["error"]["code"], "malformedFrame");
    assert_eq!(sidecar.turn("still here")["text"], "You said: still here");
}

#[test]
fn bypass_is_refused_without_its_flag() {
    let bypass = json!({ "permission_mode": "bypassPermissions" });
    let mut sidecar = Launch::new().greeted();
    for op in ["session.start", "permission.set"] {
        let error = sidecar.refused(op, bypass.clone());
        assert_eq!(error["code"], "permissionModeRefused");
        assert!(error["message"].as_str().unwrap().contains("--allow-bypass"), "{error}");
    }
}

#[test]
fn allow_bypass_leaves_the_clis_root_check_in_force() {
    let mut sidecar = Launch::new().args(["--allow-bypass"]).greeted();
    let bypass = json!({ "permission_mode": "bypassPermissions" });
    if rustix::process::geteuid().is_root() {
        let error = sidecar.refused("session.start", bypass);
        assert!(error["message"].as_str().unwrap().contains("root"), "{error}");
    } else {
        sidecar.call("session.start", bypass);
        sidecar.turn("create a file");
        assert!(sidecar.sandbox.path("offline-demo.txt").exists());
    }
}

#[test]
fn stderr_is_quiet_unless_rust_log_asks() {
    for (launch, quiet) in [(Launch::new(), true), (Launch::new().env("RUST_LOG", "trace"), false)] {
        let mut sidecar = launch.session(json!({ "env": { "MY_SECRET": "hunter2" } }));
        sidecar.turn("run a command");
        let stderr = sidecar.finish().stderr;
        assert_eq!(stderr.is_empty(), quiet, "{stderr}");
        assert!(!stderr.contains("hunter2"), "{stderr}");
    }
}
