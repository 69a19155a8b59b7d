//! Secrets in a session's options reach the CLI, and nothing that others can read.

use std::fs;
use std::path::Path;

use crate::harness::*;

const SECRET: &str = "hunter2";

fn files_with_the_secret(folder: &Path) -> String {
    let found = std::process::Command::new("grep").args(["-rlD", "skip", SECRET]).arg(folder).output().unwrap();
    String::from_utf8_lossy(&found.stdout).into()
}

#[test]
fn secrets_reach_their_users_and_no_argv_log_or_file() {
    let sandbox = Sandbox::new();
    // Each user of a secret writes it backwards, so that the proof is no leak.
    sandbox.write("server.sh", "echo $IN_SERVER | rev >server.tmp; mv server.tmp server");
    sandbox.write("tool.sh", "echo $IN_ENV $IN_SETTINGS | rev >tool; ls -l /proc/$$/fd >descriptors");
    let server = json!({ "command": "sh", "args": ["server.sh"], "env": { "IN_SERVER": format!("{SECRET}-c") } });
    let options = json!({
        "allowed_tools": ["Bash"],
        "env": { "IN_ENV": format!("{SECRET}-a") },
        "settings": { "env": { "IN_SETTINGS": format!("{SECRET}-b") } },
        "mcp_servers": { "local": server },
    });
    let mut sidecar = Launch::inside(&sandbox).env("RUST_LOG", "trace").session(options);

    sidecar.turn(script(json!([bash("sh tool.sh")])));
    wait_until("the server has run", || sandbox.path("server").exists());
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    assert_eq!((read("tool").as_str(), read("server").as_str()), ("b-2retnuh a-2retnuh\n", "c-2retnuh\n"));
    assert!(!read("descriptors").contains("memfd"), "{}", read("descriptors"));

    let argv_of = |pid| String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()).into();
    let argvs: Vec<String> = sidecar.descendants().into_iter().map(argv_of).collect();
    assert!(argvs.iter().any(|argv| argv.contains("--settings") && argv.contains("--mcp-config")), "{argvs:?}");
    assert!(!argvs.iter().any(|argv| argv.contains(SECRET)), "{argvs:?}");
    assert_eq!(files_with_the_secret(sandbox.root()), "");

    sidecar.call("session.read", json!({}));
    assert!(!sidecar.finish().stderr.contains(SECRET));
    assert!(!sidecar.lines().iter().any(|line| line.contains(SECRET)));
    assert_eq!(files_with_the_secret(sandbox.root()), "");
}

#[test]
fn a_failed_start_does_not_show_its_secrets() {
    let mut sidecar = Launch::new().env("RUST_LOG", "trace").greeted();
    let failing = [
        json!({ "env": { "IN_ENV": SECRET }, "extra_args": ["--no-such-flag"] }),
        json!({ "env": { "IN_ENV": format!("{SECRET}\0") } }),
        json!({ "settings": { "env": { "IN_SETTINGS": SECRET } }, "extra_args": ["--no-such-flag"] }),
        json!({ "mcp_servers": { "local": { "command": "true", "args": [SECRET] } }, "extra_args": ["--no-such-flag"] }),
    ];
    for options in failing {
        let error = sidecar.refused("session.start", options);
        assert!(!error.to_string().contains(SECRET), "{error}");
    }
    assert!(!sidecar.finish().stderr.contains(SECRET));
}
