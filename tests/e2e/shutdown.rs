//! How the sidecar ends: at the end of stdin, on a signal, with stdout closed or unread, and with `--drain`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::harness::*;

/// Ends a sidecar that has an approval open and a turn queued.
fn check_shutdown(end: impl FnOnce(&mut Sidecar)) {
    let mut sidecar = Launch::new().session(json!({}));
    sidecar.submit("create a file");
    sidecar.submit("queued");
    sidecar.request("permission.request");
    let (started, before) = (sidecar.descendants(), sidecar.frames().len());
    end(&mut sidecar);
    assert_eq!(sidecar.exit().code, Some(0));

    // The reply's usage may come just before its approval or just after.
    let ops = sidecar.frames()[before..].iter().map(|frame| &frame["op"]);
    let ops = ops.filter(|op| !matches!(op.as_str(), Some("session.updated" | "usage.updated" | "work.completed")));
    let expected = ["request.cancelled", "tool.completed", "turn.completed", "turn.completed", "session.closed"];
    assert_eq!(ops.collect::<Vec<_>>(), expected);
    assert!(sidecar.seen("turn.completed").iter().all(|turn| turn["status"] == "interrupted"));
    assert_eq!(sidecar.event("session.closed")["reason"], "shutdown");
    assert!(!sidecar.sandbox.path("offline-demo.txt").exists());
    wait_until_gone(&started);
}

#[test]
fn the_end_of_stdin_ends_all_that_is_open() {
    check_shutdown(Sidecar::close_stdin);
}

#[test]
fn a_signal_ends_all_that_is_open() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        check_shutdown(|sidecar| sidecar.signal(signal));
    }
}

#[test]
fn an_empty_stdin_is_a_quiet_exit() {
    let mut sidecar = Launch::new().spawn();
    let exit = sidecar.finish();
    assert_eq!((exit.code, exit.stderr.as_str(), sidecar.frames().len()), (Some(0), "", 0));
}

#[test]
fn requests_that_were_read_are_answered() {
    let mut sidecar = Launch::new().spawn();
    sidecar.send("hello", json!({ "protocol": 1 }));
    for op in ["session.start", "session.read", "model.set", "turn.interrupt"] {
        sidecar.send(op, json!({}));
    }
    sidecar.send("input.submit", json!({ "text": script(json!([{ "hang": true }])) }));
    assert_eq!(sidecar.finish().code, Some(0));
    assert_eq!(sidecar.frames().iter().filter(|frame| frame["kind"] == "response").count(), 6);
}

#[test]
fn a_closed_stdout_ends_the_sidecar_though_it_has_nothing_to_write() {
    let sandbox = Sandbox::new();
    let mut child = Launch::inside(&sandbox).command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(stdin, "{}", json!({ "kind": "request", "id": 1, "op": "hello", "params": { "protocol": 1 } })).unwrap();
    writeln!(stdin, "{}", json!({ "kind": "request", "id": 2, "op": "session.start" })).unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("session.ready")));
    let started = descendants(child.id());
    drop(lines);
    wait_until_gone(&[child.id()]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
    wait_until_gone(&started);
}

#[test]
fn it_exits_though_nobody_reads_its_output() {
    for end in [Sidecar::close_stdin, |sidecar: &mut Sidecar| sidecar.signal(Signal::TERM)] {
        let mut sidecar = Launch::new().stand_in().session(json!({}));
        sidecar.submit("flood 3000000");
        sidecar.event("message.delta");
        sidecar.pause_reading(true);
        let started = sidecar.descendants();
        // Each answer is larger than a pipe holds.
        for _ in 0..4 {
            sidecar.send_frame(json!({ "kind": "request", "id": "x".repeat(1 << 17), "op": "nope" }));
        }
        end(&mut sidecar);
        assert_eq!(sidecar.exit().code, Some(0));
        wait_until_gone(&started);
    }
}

#[test]
fn drain_finishes_the_submitted_turns_and_refuses_what_needs_the_host() {
    let mut sidecar = Launch::new().args(["--drain"]).greeted();
    let tool = json!({ "name": "look_up", "description": "d", "input_schema": { "type": "object" } });
    sidecar.send("session.start", json!({ "tools": [tool], "allowed_tools": ["look_up"] }));
    for text in ["create a file", "call a tool", "run a command"] {
        sidecar.send("input.submit", json!({ "text": text }));
    }
    assert_eq!(sidecar.finish().code, Some(0));
    assert_eq!([(); 3].map(|()| sidecar.event("tool.completed")["is_error"].take()), [true, true, false]);
    assert_eq!([(); 3].map(|()| sidecar.event("turn.completed")["status"].take()), ["completed"; 3]);
    assert!(!sidecar.sandbox.path("offline-demo.txt").exists());
}

#[test]
fn drain_denies_an_approval_that_is_open() {
    let mut sidecar = Launch::new().args(["--drain"]).session(json!({}));
    let turn = sidecar.submit("create a file");
    let request = sidecar.request("permission.request");
    assert_eq!(sidecar.finish().code, Some(0));
    assert_eq!(sidecar.event("request.cancelled")["id"], request["id"]);
    assert_eq!(sidecar.event("tool.completed")["denied"], true);
    assert_eq!(sidecar.completed(&turn)["status"], "completed");
}

#[test]
fn drain_waits_for_subagents_but_not_for_shells() {
    let mut sidecar = Launch::new().args(["--drain"]).session(json!({ "allowed_tools": ["Bash"] }));
    let shell = json!({ "tool": "Bash", "input": { "command": "sleep 600", "run_in_background": true } });
    let prompt = script(json!([[{ "wait_for": "go" }, { "text": "Found it." }]]));
    let agent = json!({ "tool": "Agent", "input": { "description": "Search", "prompt": prompt } });
    let turn = sidecar.submit(script(json!([shell, agent, "Started."])));
    sidecar.close_stdin();
    assert_eq!(sidecar.completed(&turn)["tasks_running"].as_array().unwrap().len(), 2);
    sidecar.sandbox.write("go", "");
    assert_eq!(sidecar.exit().code, Some(0));
    assert_eq!(sidecar.event("turn.completed")["text"], "A task has ended.");
}

#[test]
fn a_signal_cuts_a_drain_short() {
    let mut sidecar = Launch::new().args(["--drain"]).session(json!({}));
    let turn = sidecar.submit(script(json!([[{ "text": "a" }, { "hang": true }]])));
    sidecar.close_stdin();
    sidecar.event("message.delta");
    sidecar.signal(Signal::TERM);
    assert_eq!(sidecar.exit().code, Some(0));
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
}
