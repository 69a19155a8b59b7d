//! The player of a frozen release tolerates additions, and catches a loss or a change.

use std::path::Path;

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::fixture;
use crate::old_host::OldHost;
use crate::pattern::Bindings;
use crate::release::Release;

pub fn check() -> Result<(), Failed> {
    let release = Release::open(Path::new(fixture::FOLDER).join("releases/0.1.0"));
    members(OldHost::new(&release.schema));
    events(OldHost::new(&release.schema));
    Ok(())
}

fn event(op: &str, params: Value) -> Value {
    json!({ "kind": "event", "op": op, "params": params })
}

fn members(mut host: OldHost) {
    host.sent(&json!({ "id": 1, "op": "hello" }));
    host.sent(&json!({ "id": 2, "op": "session.history" }));
    let fits = |expected: &Value, frame: Value| Bindings::default().fits(expected, &host.trim(expected, &frame));

    let started = |params| event("tool.started", params);
    let expected = started(json!({ "tool_id": "t", "input": { "a": 1 } }));
    let mut grown = started(json!({ "tool_id": "t", "input": { "a": 1 }, "later": 1 }));
    grown["later"] = 1.into();
    assert!(fits(&expected, grown));
    for changed in [
        json!({ "input": { "a": 1 } }),
        json!({ "tool_id": "other", "input": { "a": 1 } }),
        json!({ "tool_id": "t", "input": { "a": 1, "b": 2 } }),
        json!({ "tool_id": "t", "input": { "a": 1 }, "parent_tool_id": "p" }),
    ] {
        assert!(!fits(&expected, started(changed.clone())), "{changed}");
    }

    let greeting = |ops: &[&str]| json!({ "kind": "response", "id": 1, "result": { "ops": ops } });
    assert!(fits(&greeting(&["a", "b"]), greeting(&["b", "later", "a"])));
    assert!(!fits(&greeting(&["a", "b"]), greeting(&["a", "later"])));

    let page = |roles: &[&str]| {
        let messages: Vec<_> = roles.iter().map(|role| json!({ "role": role })).collect();
        json!({ "kind": "response", "id": 2, "result": { "messages": messages } })
    };
    assert!(fits(&page(&["user"]), page(&["later", "user"])));
    assert!(!fits(&page(&["user"]), page(&["user", "assistant"])));

    let refusal = |data| json!({ "kind": "response", "id": 3, "error": { "data": data } });
    assert!(fits(&refusal(json!({ "path": "a" })), refusal(json!({ "path": "a", "later": 1 }))));
    assert!(!fits(&refusal(json!({ "path": "a" })), refusal(json!({ "later": 1 }))));
}

fn events(mut host: OldHost) {
    let state =
        |status, later| json!({ "status": status, "tasks": [{ "task_id": "t", "later": later }], "later": later });
    for (frame, is_skipped) in [
        (event("later.event", json!({})), true),
        (event("turn.started", json!({})), false),
        (json!({ "kind": "request", "id": 1, "op": "later.request" }), false),
        (event("notice", json!({ "code": "later" })), true),
        (event("notice", json!({ "code": "cliExited" })), false),
        (event("session.ready", state("idle", 1)), false),
        (event("session.updated", state("idle", 2)), true),
        (event("session.updated", state("running", 2)), false),
    ] {
        assert_eq!(host.skips(&frame), is_skipped, "{frame}");
    }
}
