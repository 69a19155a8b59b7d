//! `mcp.list`, `mcp.reconnect`, `mcp.login` and `mcp.updated`. `fixtures/mcp-login.frames` has the usual login.

use super::*;

const LOGIN_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/login-server.mjs");

/// A session of its own, whose tools give the mock's address and play the browser.
fn start_mock() -> Sidecar {
    let server = json!({ "command": "node", "args": [LOGIN_SERVER], "alwaysLoad": true });
    Launch::new().session(json!({ "mcp_servers": { "mock": server }, "allowed_tools": ["mcp__mock"] }))
}

fn text_of(sidecar: &mut Sidecar, tool: &str, input: Value) -> Value {
    sidecar.turn(echoing(call(tool, input)))["text"].take()
}

fn status_becomes(sidecar: &mut Sidecar, status: &str) -> Value {
    sidecar.event_where("mcp.updated", |server| server["status"] == status)
}

#[test]
fn a_login_from_another_machine_outlasts_idleness_and_leaves_no_secret_in_a_recording() {
    let (mut mock, sandbox) = (start_mock(), Sandbox::new());
    let web = json!({ "type": "http", "url": text_of(&mut mock, "mcp__mock__address", json!({})) });
    let recording = sandbox.path("recording");
    let launch = Launch::inside(&sandbox).args(["--sleep-after", "2", "--record", recording.to_str().unwrap()]);
    let mut sidecar = launch.session(json!({ "mcp_servers": { "web": web }, "allowed_tools": ["mcp__web"] }));
    let url = sidecar.call("mcp.login", json!({ "name": "web" }))["url"].take();
    let asleep = |frame: &Value| frame["params"]["status"] == "asleep";
    assert_eq!(sidecar.try_wait(std::time::Duration::from_secs(3), asleep), None);

    let callback = text_of(&mut mock, "mcp__mock__browse", json!({ "url": url, "stay": true }));
    assert_eq!(sidecar.refused("mcp.login", json!({ "name": "web", "callback_url": "oops" }))["code"], "cliFailed");
    assert_eq!(sidecar.call("mcp.login", json!({ "name": "web", "callback_url": callback })), json!({}));
    assert_eq!(status_becomes(&mut sidecar, "connected")["tools"][0]["name"], "whoami");
    sidecar.status_becomes("asleep");
    assert_eq!(text_of(&mut sidecar, "mcp__web__whoami", json!({})), "a user who logged in");
    assert_eq!(sidecar.each("mcp.updated", "status").iter().filter(|status| *status == "connected").count(), 1);

    sidecar.finish();
    let recorded = std::fs::read_to_string(recording).unwrap();
    for parameter in callback.as_str().unwrap().split(['?', '&']).skip(1) {
        assert!(!recorded.contains(parameter.split_once('=').unwrap().1), "{parameter} is in the recording");
    }
}

#[test]
fn a_server_that_failed_says_why_and_can_be_reconnected() {
    let sandbox = Sandbox::new();
    let program = sandbox.path("installed-later");
    let server = json!({ "command": program, "args": ["--key=hush-hush"] });
    let options = json!({ "mcp_servers": { "late": server }, "tools": [host_tool("own")] });
    let mut sidecar = Launch::inside(&sandbox).session(options);
    assert_holds(&sidecar.notice("mcpServerFailed")["message"], "ENOENT");
    assert_holds(&sidecar.call("session.read", json!({}))["mcp_servers"][0]["error"], "ENOENT");
    assert_eq!(sidecar.call("mcp.reconnect", json!({ "name": "late" }))["status"], "failed");
    assert_eq!(sidecar.refused("mcp.login", json!({ "name": "late" }))["code"], "cliFailed");
    assert_bad_param(&mut sidecar, "mcp.reconnect", json!({ "name": "sidecar" }), "name");

    std::fs::rename(sandbox.write_program("server", &format!("exec node '{LOGIN_SERVER}'")), program).unwrap();
    let server = sidecar.call("mcp.reconnect", json!({ "name": "late" }));
    assert_eq!(server["tools"], status_becomes(&mut sidecar, "connected")["tools"]);
    assert_eq!(sidecar.call("mcp.list", json!({})), json!({ "servers": [server] }));
    assert!(!sidecar.lines().concat().contains("hush-hush"));
}

#[test]
fn a_server_from_a_settings_file_is_reported_at_the_first_turn() {
    let sandbox = Sandbox::new();
    sandbox.write(".mcp.json", json!({ "mcpServers": { "broken": { "command": "false" } } }).to_string());
    let mut sidecar = Launch::inside(&sandbox).session(json!({ "setting_sources": ["project"] }));
    sidecar.turn("hi");
    assert_eq!(status_becomes(&mut sidecar, "failed")["source"], "project");
}
