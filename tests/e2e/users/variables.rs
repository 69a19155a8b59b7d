//! `inherit_env`, `null` in `env`, and a session's own key offline.

use super::{result_of, turn_in};
use crate::harness::*;

/// The variables of the session's CLI, which a wrapper writes down.
fn variables_of(sidecar: &mut Sidecar, op: &str, params: Value) -> (Value, String) {
    let state = sidecar.call(op, params);
    (state, std::fs::read_to_string(sidecar.sandbox.path("variables")).unwrap())
}

#[test]
fn without_inherit_env_only_the_minimum_passes_also_after_a_resume() {
    let sandbox = Sandbox::new();
    let cli =
        sandbox.write_program("cli", &format!(r#"[ "$1" = --version ] || env >variables; exec '{STAND_IN}' "$@""#));
    let mut s = Launch::inside(&sandbox).without_offline_flags().cli(cli).env("SERVER_SECRET", "hush").greeted();
    assert!(variables_of(&mut s, "session.start", json!({})).1.contains("SERVER_SECRET=hush"));

    let (state, variables) =
        variables_of(&mut s, "session.start", json!({ "inherit_env": false, "env": { "OWN": "1" } }));
    let has = |name: &str| variables.lines().any(|line| line.starts_with(&format!("{name}=")));
    assert_eq!(
        ["OWN", "PATH", "HOME", "SERVER_SECRET", "CLAUDE_SIDECAR_CLI"].map(has),
        [true, true, true, false, false]
    );
    turn_in(&mut s, &state, "hi");
    let target = json!({ "session_id": state["session_id"] });
    s.call("session.close", target.clone());
    assert!(!variables_of(&mut s, "session.resume", target).1.contains("SERVER_SECRET"));
}

#[test]
fn null_removes_a_variable_wherever_it_comes_from() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.config_dir().join("settings.json"), r#"{"env":{"OF_FILE":"hush"}}"#);
    let env = json!({ "TZ": null, "OF_FILE": null, "OF_OPTION": null });
    let options = json!({ "env": env, "settings": { "env": { "OF_OPTION": "hush" } }, "allowed_tools": ["Bash"] });
    let mut s = Launch::inside(&sandbox).env("TZ", "UTC").session(options);
    assert_answered(&s.turn(result_of(bash("env | grep -c -e ^TZ= -e =hush; true"))), "0");
}

#[test]
fn offline_each_session_may_have_a_made_up_key() {
    let mut s = Launch::new().greeted();
    for name in ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"] {
        let state = s.call("session.start", json!({ "inherit_env": false, "env": { name: "made-up" } }));
        assert_answered(&turn_in(&mut s, &state, "hi"), "You said: hi");
    }
}
