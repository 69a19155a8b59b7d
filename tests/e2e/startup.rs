//! Starts that fail, and values that look like flags.

use crate::harness::*;

#[test]
fn an_unknown_resume_id_is_an_unknown_session() {
    let mut sidecar = Launch::new().greeted();
    let error = sidecar.refused("session.resume", json!({ "session_id": "0b1f6a52-7c1e-4f0a-9d57-3f1f4a0c9e11" }));
    assert_eq!(error["code"], "unknownSession");
}

#[test]
fn a_missing_cwd_is_a_bad_param() {
    let mut sidecar = Launch::new().greeted();
    for cwd in [sidecar.sandbox.path("nowhere"), sidecar.sandbox.write("a-file", "")] {
        let error = sidecar.refused("session.start", json!({ "cwd": cwd }));
        assert_eq!([&error["code"], &error["data"]["path"]], ["malformedRequest", "cwd"]);
    }
}

#[test]
fn a_missing_cli_is_not_found_with_the_places_tried() {
    // With no CLI named, the search could find one that is installed here. So the named one goes missing.
    let sandbox = Sandbox::new();
    let cli = sandbox.path("claude");
    std::os::unix::fs::symlink(real_cli(), &cli).unwrap();
    let mut sidecar = Launch::inside(&sandbox).cli(&cli).greeted();
    std::fs::remove_file(&cli).unwrap();
    let error = sidecar.refused("session.start", json!({}));
    assert_eq!(error["code"], "cliNotFound");
    assert!(error["message"].as_str().unwrap().contains(cli.to_str().unwrap()), "{error}");
}

#[test]
fn a_cli_that_exits_at_once_fails_with_its_reason() {
    let mut sidecar = Launch::new().stand_in().greeted();
    for code in [0, 1] {
        let steps = format!("stderr the licence has expired; exit {code}");
        let error = sidecar.refused("session.start", json!({ "env": { "STAND_IN": steps } }));
        assert_eq!(error["code"], "cliFailed");
        assert!(error["message"].as_str().unwrap().contains("the licence has expired"), "{error}");
    }
}

#[test]
fn a_resume_id_with_a_dash_is_never_a_flag() {
    let mut sidecar = Launch::new().greeted();
    for id in ["--version", "-c", "--dangerously-skip-permissions"] {
        let error = sidecar.refused("session.resume", json!({ "session_id": id }));
        assert_eq!([&error["code"], &error["data"]["path"]], ["malformedRequest", "session_id"]);
    }
}

#[test]
fn a_model_with_a_dash_is_never_a_flag() {
    let mut sidecar = Launch::new().session(json!({ "model": "--version", "title": "--help" }));
    assert_eq!(sidecar.turn("hi")["error"]["code"], "modelNotFound");
    assert_eq!(sidecar.sandbox.model_requests()[0]["model"], "--version");
}

#[test]
fn a_rule_or_a_prompt_with_a_dash_is_never_a_flag() {
    let options = json!({ "allowed_tools": ["--version"], "disallowed_tools": ["-h"], "system_prompt": "--help" });
    let mut sidecar = Launch::new().session(options);
    assert_eq!(sidecar.turn("--version")["text"], "You said: --version");
    assert!(sidecar.sandbox.model_requests()[0]["system"].to_string().contains("--help"));
}
