//! The stand-in plays what `scripts/conformance` showed of older CLIs.

use crate::harness::*;

fn options(steps: &str) -> Value {
    json!({ "env": { "STAND_IN": steps } })
}

#[test]
fn totals_that_carry_over_a_resume_are_not_counted_again() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let mut resume = options("omit model_usage_since_last_result; inherit 5");
    resume["session_id"] = s.turn("say A")["session_id"].take();
    s.call("session.close", json!({}));
    s.call("session.resume", resume);
    for _ in 0..2 {
        assert_eq!(s.turn("say B")["usage"]["total_tokens"], TOKENS_PER_CALL);
    }
}

#[test]
fn turns_keep_their_answers_on_a_cli_that_names_no_input() {
    let steps = "omit state user_message_uuid user_message_uuids";
    let mut s = Launch::new().stand_in().session(options(steps));
    let (a, steer, b) = (s.submit("say A"), s.steer("say S"), s.submit("say B"));
    for (turn, text) in [(&a, "A"), (&steer, "S"), (&b, "B")] {
        assert_answered(&s.completed(turn), text);
    }
}

#[test]
fn input_that_is_only_echoed_fails() {
    let mut s = Launch::new().stand_in().session(json!({}));
    assert_failed(&s.turn("a duplicate"), "cliFailed");
    assert_answered(&s.turn("say B"), "B");
}

#[test]
fn a_cli_that_lacks_a_flag_is_unsupported() {
    let steps = "stderr error: unknown option '--replay-user-messages'; exit 1";
    let refusal = Launch::new().stand_in().greeted().refused("session.start", options(steps));
    assert_eq!((&refusal["code"], &refusal["data"]["flag"]), (&json!("unsupported"), &json!("--replay-user-messages")));
}

#[test]
fn managing_mcp_servers_is_unsupported_where_the_cli_lacks_the_request() {
    let env = json!({ "STAND_IN": "lack mcp_reconnect mcp_authenticate", "STAND_IN_SERVER": "web" });
    let mut s = Launch::new().stand_in().session(json!({ "env": env }));
    for op in ["mcp.reconnect", "mcp.login"] {
        assert_eq!(s.refused(op, json!({ "name": "web" }))["code"], "unsupported");
    }
    s.turn("lack mcp_status");
    assert_eq!(s.refused("mcp.list", json!({}))["code"], "unsupported");
}
