//! The notice `stalled`.

use crate::harness::*;

fn stall_in(s: &mut Sidecar, phase: &str) -> Value {
    s.event_where("notice", |notice| notice["code"] == "stalled" && notice["data"]["phase"] == phase)
}

#[test]
fn each_silence_names_its_phase_and_the_turn_goes_on() {
    let mut s = Launch::new().session(json!({ "stall_after_ms": 500 }));
    let wait = |gate: &str| json!({ "wait_for": s.sandbox.path(gate) });
    let turn = s.submit(script(json!([[{ "text": "a" }, wait("one"), { "more": "b" }, wait("two")]])));
    for gate in ["one", "two"] {
        let notice = stall_in(&mut s, "streaming");
        assert!(notice["turn_id"] == turn && notice["data"]["silent_ms"].as_u64() >= Some(500));
        s.open(gate);
    }
    assert_answered(&s.completed(&turn), "ab");

    s.submit(script(json!([[{ "hang": true }, { "status": 500 }]])));
    stall_in(&mut s, "waiting");
}

#[test]
fn a_request_and_a_tool_are_no_stall() {
    let mut s = Launch::new().session(json!({ "stall_after_ms": 100 }));
    let turn = s.submit(script(json!([bash("touch x; sleep 1"), "done"])));
    s.allow();
    s.completed(&turn);
    let after_start = s.frames().iter().skip_while(|frame| frame["op"] != "tool.started");
    assert!(after_start.take_while(|frame| frame["op"] != "tool.completed").all(|frame| frame["op"] != "notice"));
}
