//! `shell.output` and `tool.background`.

use crate::harness::*;

fn session() -> Sidecar {
    Launch::new().session(json!({ "live_output": true, "allowed_tools": ["Bash"] }))
}

/// A command that prints `before`, and `after` once the gate opens. It ends at the gate `end`.
fn prints(before: &str, gate: &str, after: &str) -> Value {
    let wait = |gate: &str| format!("until [ -e {gate} ]; do sleep 0.05; done");
    bash(&format!("{before}; {}; {after}; {}", wait(gate), wait("end")))
}

fn output_of(s: &Sidecar, tool_id: &Value) -> String {
    let pieces = s.seen("shell.output").into_iter().filter(|piece| piece["tool_id"] == *tool_id);
    pieces.map(|piece| piece["text"].as_str().unwrap().to_owned()).collect()
}

fn output_ends_with(s: &mut Sidecar, end: &str) -> Value {
    s.event_where("shell.output", |piece| piece["text"].as_str().unwrap().ends_with(end))
}

#[test]
fn a_command_is_shown_though_the_cli_never_names_its_task_and_no_character_is_split() {
    let env = json!({ "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1" });
    let mut s = Launch::new().session(json!({ "live_output": true, "allowed_tools": ["Bash"], "env": env }));
    let command = prints(r"printf 'cost: \342\202'", "go", r"printf '\254 \377!\n' >&2");
    let turn = s.submit(script(json!([bash("echo quick"), [{ "delay_ms": 300 }, command], "done"])));
    let first = output_ends_with(&mut s, "cost: ");
    assert_eq!(first["turn_id"], turn);
    s.open("go");
    output_ends_with(&mut s, "!\n");
    s.open("end");
    s.completed(&turn);
    assert_eq!(output_of(&s, &s.each("tool.started", "tool_id")[1]), "cost: € \u{fffd}!\n");
}

#[test]
fn commands_that_run_side_by_side_each_get_their_own_output() {
    let mut s = session();
    let helper = subagent(json!([prints("echo sub", "go", "echo sub2"), "helped"]), true);
    let server = in_background(prints("echo back", "go", "echo back2"));
    s.submit(script(json!([[helper, server, prints("echo main", "go", "echo main2")], "done"])));
    s.open("go");
    for name in ["sub", "back", "main"] {
        let piece = output_ends_with(&mut s, &format!("{name}2\n"));
        let call = s.seen("tool.started").into_iter().find(|call| call["tool_id"] == piece["tool_id"]).unwrap();
        assert!(call["input"]["command"].as_str().unwrap().starts_with(&format!("echo {name};")), "{call}");
        assert_eq!(piece["parent_tool_id"], call["parent_tool_id"]);
        assert_eq!(output_of(&s, &piece["tool_id"]), format!("{name}\n{name}2\n"));
    }
}

#[test]
fn a_flood_is_thinned_and_a_background_command_is_read_to_its_end() {
    let mut s = session();
    s.turn(script(json!([in_background(bash("until [ -e go ]; do sleep 0.05; done; seq 200000")), "started"])));
    s.open("go");
    s.event_where("shell.output", |piece| piece["text"].as_str().unwrap().contains("\n200000\n"));
    let whole: String = (1..=200_000).map(|line| format!("{line}\n")).collect();
    let mut at = 0;
    for piece in s.seen("shell.output") {
        at += piece["skipped_bytes"].as_u64().unwrap_or(0) as usize;
        let text = piece["text"].as_str().unwrap();
        assert!(whole[at.min(whole.len())..].starts_with(text), "the piece at {at} is wrong");
        at += text.len();
    }
    assert!(at == whole.len() && s.each("shell.output", "skipped_bytes").iter().any(Value::is_u64));
}

#[test]
fn an_earlier_clis_output_is_not_taken_for_a_call_that_waits() {
    let hooks = json!([{ "event": "PreToolUse" }]);
    let mut s = Launch::new().shell_session();
    let id = s.turn(script(json!([in_background(bash("echo old")), "started"])))["session_id"].take();
    s.call("session.close", json!({}));
    s.call("session.resume", json!({ "session_id": id, "live_output": true, "hooks": hooks }));
    s.submit(script(json!([prints("echo new", "go", "true"), "done"])));
    let hook = s.request("hook.call");
    s.answer(&hook, json!({}));
    s.allow();
    assert_eq!(s.event("shell.output")["text"], "new\n");
}

#[test]
fn nothing_is_polled_while_no_shell_runs() {
    let options = json!({ "live_output": true, "raw_events": true, "allowed_tools": ["Bash"] });
    let mut s = Launch::new().session(options);
    let turn = s.submit(script(json!([prints("echo hi", "end", "true"), "done"])));
    s.event("shell.output");
    s.open("end");
    s.completed(&turn);
    let polls = |s: &Sidecar| s.lines().iter().filter(|line| line.contains("total_bytes")).count();
    s.turn(says("settled"));
    let before = polls(&s);
    s.turn(script(json!([[{ "delay_ms": 500 }, { "text": "slow" }]])));
    assert!(before > 0 && polls(&s) == before);
}

#[test]
fn a_subagent_goes_to_the_background_and_a_call_that_waits_for_the_host_does_not() {
    let mut s = Launch::new().session(json!({}));
    let turn = s.submit(script(json!([subagent(json!([bash("touch x"), "helped"]), false), "moved on"])));
    let asked = s.request("permission.request")["params"].clone();
    assert_eq!(s.call("tool.background", json!({ "tool_id": asked["tool_id"] })), json!({ "backgrounded": false }));
    let moved = s.call("tool.background", json!({ "tool_id": asked["parent_tool_id"] }));
    assert_eq!(s.completed(&turn)["tasks_running"], json!([moved["task_id"]]));
}

#[test]
fn what_an_older_cli_lacks_is_unsupported() {
    let env = json!({ "STAND_IN": "lack get_task_output file_suggestions" });
    let mut s = Launch::new().stand_in().greeted();
    assert_eq!(s.refused("session.start", json!({ "env": env, "live_output": true }))["code"], "unsupported");
    s.call("session.start", json!({ "env": env }));
    assert_eq!(s.refused("files.suggest", json!({ "query": "a" }))["code"], "unsupported");
}
