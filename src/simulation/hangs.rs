//! What once made a session hang, or let its queues grow.

use std::time::Duration;

use serde_json::{Value, json};

use super::orderings::{in_a_turn, permission_ask, seen};
use super::rig::Rig;
use crate::controller::actions::Action;
use crate::controller::{Input, Policy};

fn last_written(rig: &Rig) -> Value {
    let Some((_, Action::Write(line))) = rig.actions.last() else { panic!("the CLI was sent nothing") };
    serde_json::from_slice(line).unwrap()
}

fn error_of(rig: &Rig, id: u64) -> Option<&str> {
    rig.frames.iter().find(|frame| frame["kind"] == "response" && frame["id"] == id)?["error"]["code"].as_str()
}

#[test]
fn a_frame_with_noise_around_it_is_read() {
    let mut rig = in_a_turn();
    rig.line(1, &format!("Loading... {} done", permission_ask()));
    assert_eq!(seen(&rig, "permission.request", "tool_name"), ["Write"]);
    assert_eq!(seen(&rig, "notice", "message"), ["Loading...", "done"]);
}

#[test]
fn a_garbled_request_is_refused_or_else_fails_its_turn() {
    let mut rig = in_a_turn();
    rig.line(1, &permission_ask().to_string().replace(r#""request":"#, r#""request""#));
    let refusal = last_written(&rig)["response"].take();
    assert_eq!((&refusal["subtype"], &refusal["request_id"]), (&json!("error"), &json!("ask")));
    rig.line(1, r#"{"type":"control_request","requ"#);
    assert_eq!(last_written(&rig)["request"]["subtype"], "interrupt");
    rig.cli(json!({ "type": "result", "terminal_reason": "aborted_tools" }));
    assert_eq!(seen(&rig, "error", "code"), ["cliFailed"]);
}

#[test]
fn a_drain_gives_up_on_a_control_request_with_no_answer() {
    let mut rig = Rig::new(Policy::default());
    rig.open(json!({}));
    let control = rig.request("cli.control", json!({ "request": { "subtype": "slow" } }));
    rig.wait(Duration::from_secs(600));
    rig.feed("drain".into(), Input::Drain);
    assert_eq!(error_of(&rig, control), None);
    rig.wait(Duration::from_secs(5));
    assert_eq!(error_of(&rig, control), Some("timeout"));
    assert!(matches!(rig.actions.last(), Some((_, Action::Signal(_)))));
}

#[test]
fn an_interrupt_passes_when_no_other_request_does() {
    let mut rig = in_a_turn();
    let last = (0..4097).map(|_| rig.request("session.context", json!({}))).max().unwrap();
    assert_eq!(error_of(&rig, last), Some("limitReached"));
    rig.request("turn.interrupt", json!({}));
    assert_eq!(last_written(&rig)["request"]["subtype"], "interrupt");
}
