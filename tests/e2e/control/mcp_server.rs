//! `mcp_servers` and elicitation, with a server that is built on the official MCP SDK.

use std::process::Command;
use std::sync::Once;

use super::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp-server");

pub fn config() -> Value {
    static FETCHED: Once = Once::new();
    let mut fetch = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/lib/fetch-mcp-sdk"));
    FETCHED.call_once(|| assert!(fetch.status().unwrap().success(), "scripts/lib/fetch-mcp-sdk failed"));
    json!({ "command": "node", "args": [format!("{FOLDER}/server.mjs")], "env": { "TOKEN": "hush-hush" } })
}

fn start(server: &str, mut options: Value) -> Sidecar {
    options["mcp_servers"] = json!({ server: config() });
    options["allowed_tools"] = json!([format!("mcp__{}", server.replace('.', "_"))]);
    let mut sidecar = Launch::new().session(options);
    let connected = json!([{ "name": server, "status": "connected" }]);
    wait_until("the server is connected", || sidecar.call("session.read", json!({}))["mcp_servers"] == connected);
    sidecar
}

#[track_caller]
fn run(sidecar: &mut Sidecar, tool: &str) -> Value {
    let completed = sidecar.turn(echoing(call(tool, json!({}))));
    serde_json::from_str(completed["text"].as_str().unwrap()).unwrap()
}

#[test]
fn a_server_is_called_elicits_a_form_and_is_gone_after_the_close() {
    let mut sidecar = start("desk", json!({ "elicitation": true }));
    let identity = run(&mut sidecar, "mcp__desk__identify");
    assert_eq!(identity["token"], "hush-hush");

    let filled = json!({ "action": "accept", "content": { "name": "Ada", "seats": 2 } });
    let declined = json!({ "action": "decline" });
    for (answer, received) in [(&filled, &filled), (&declined, &declined), (&json!({ "action": "yes" }), &declined)] {
        let turn = sidecar.submit(echoing(call("mcp__desk__book", json!({}))));
        let request = sidecar.request("elicitation.request");
        let params = &request["params"];
        assert_eq!(
            (&params["server"], &params["message"], &params["turn_id"]),
            (&json!("desk"), &json!("Who is coming?"), &json!(turn))
        );
        assert_eq!(params["schema"]["properties"]["seats"]["type"], "integer");
        sidecar.answer(&request, answer.clone());
        assert_eq!(
            &serde_json::from_str::<Value>(sidecar.completed(&turn)["text"].as_str().unwrap()).unwrap(),
            received
        );
    }

    let pid = identity["pid"].as_u64().unwrap().try_into().unwrap();
    assert!(is_alive(pid));
    sidecar.call("session.close", json!({}));
    assert!(!is_alive(pid));
}

#[test]
fn an_interrupt_withdraws_the_form() {
    let mut sidecar = start("front.desk", json!({ "elicitation": true }));
    let turn = sidecar.submit(echoing(call("mcp__front_desk__book", json!({}))));
    let request = sidecar.request("elicitation.request");
    assert_eq!(request["params"]["turn_id"], turn);
    sidecar.call("turn.interrupt", json!({}));
    assert_eq!(sidecar.event("request.cancelled")["id"], request["id"]);
    assert_eq!(sidecar.call("session.read", json!({}))["status"], "idle");
}

#[test]
fn without_the_option_a_form_is_declined() {
    assert_eq!(run(&mut start("desk", json!({})), "mcp__desk__book"), json!({ "action": "decline" }));
}

#[test]
fn a_server_survives_tools_set() {
    let mut sidecar = start("desk", json!({}));
    let identity = run(&mut sidecar, "mcp__desk__identify");
    for tools in [json!([host_tool("one")]), json!([host_tool("mcp__app__two")]), json!([])] {
        sidecar.call("tools.set", json!({ "tools": tools }));
        assert_eq!(run(&mut sidecar, "mcp__desk__identify"), identity);
    }
    assert_bad_param(&mut sidecar, "tools.set", json!({ "tools": [host_tool("mcp__desk__x")] }), "tools[0].name");
}

#[test]
fn a_server_that_the_cli_would_drop_is_refused() {
    let mut sidecar = Launch::new().greeted();
    for server in [
        json!({}),
        json!({ "url": "no type" }),
        json!({ "command": "true", "type": "local" }),
        json!({ "command": "true", "args": "-v" }),
        json!({ "command": "true", "env": { "PORT": 8080 } }),
    ] {
        assert_bad_param(&mut sidecar, "session.start", json!({ "mcp_servers": { "a": server } }), "mcp_servers.a");
    }
    sidecar.call("session.start", json!({ "mcp_servers": { "a": { "command": "true", "args": null } } }));
    assert_eq!(sidecar.call("session.read", json!({}))["mcp_servers"][0]["name"], "a");
}
