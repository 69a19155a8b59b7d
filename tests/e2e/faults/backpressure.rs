use crate::harness::*;

const DELTAS: usize = 100_000;

/// The stand-in writes this file when its pipe has stayed full.
const BLOCKED: &str = "blocked";

#[test]
fn a_host_that_stops_reading_stalls_the_cli_and_misses_no_text() {
    let mut s = Launch::new().stand_in().session(json!({}));
    s.pause_reading(true);
    s.send("input.submit", json!({ "text": format!("tell {BLOCKED}; flood {DELTAS}") }));
    wait_until("the CLI can write no more", || s.sandbox.path(BLOCKED).exists());
    s.pause_reading(false);
    let text = "0123456789".repeat(DELTAS);
    assert!(s.event("turn.completed")["text"] == text);
    assert!(s.each("message.delta", "text").iter().filter_map(Value::as_str).collect::<String>() == text);
}

#[test]
fn time_in_which_the_host_does_not_read_never_counts_against_an_interrupt() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let cli = s.state()["cli_pid"].take();
    s.pause_reading(true);
    s.send("input.submit", json!({ "text": format!("tell {BLOCKED}; fill; hang") }));
    wait_until("the CLI can write no more", || s.sandbox.path(BLOCKED).exists());
    let interrupt = s.send("turn.interrupt", json!({}));
    // The time itself is under test: an interrupt's deadline is 5 s.
    std::thread::sleep(std::time::Duration::from_secs(6));
    s.pause_reading(false);
    s.response(interrupt);
    assert_eq!(s.event("turn.completed")["status"], "interrupted");
    assert_eq!(s.state()["cli_pid"], cli);
}

#[test]
fn a_cli_that_stops_reading_delays_neither_the_host_nor_another_session() {
    let mut s = Launch::new().stand_in().greeted();
    let [deaf, other] = [(); 2].map(|()| s.call("session.start", json!({}))["session_id"].take());
    s.call("input.submit", json!({ "session_id": deaf, "text": "say frozen; freeze" }));
    s.event("message.completed");
    for _ in 0..4 {
        s.call("input.submit", json!({ "session_id": deaf, "text": "x".repeat(1 << 20), "mode": "steer" }));
    }
    s.call("input.submit", json!({ "session_id": other, "text": "say B" }));
    assert_answered(&s.event("turn.completed"), "B");
    let interrupted = s.call("turn.interrupt", json!({ "session_id": deaf }))["interrupted"].take();
    assert_eq!(interrupted.as_array().unwrap().len(), 5);
}

#[test]
fn input_larger_than_the_pipe_reaches_a_cli_that_is_flooding() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let a = s.submit("flood 20000");
    s.event("message.delta");
    let text = "y".repeat(2 << 20);
    let steer = s.steer(format!("say {text}"));
    assert_eq!(s.completed(&a)["text"].as_str().unwrap().len(), 200_000);
    assert!(s.completed(&steer)["text"] == text);
}
