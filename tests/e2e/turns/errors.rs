use crate::harness::*;

/// Checks too that the failure is announced, is no message, and leaves the session usable.
#[track_caller]
fn fail(s: &mut Sidecar, replies: Value, code: &str) -> Value {
    let messages = s.seen("message.completed").len();
    let failed = s.turn(script(replies));
    assert_failed(&failed, code);
    let [error, _] = s.frames().last_chunk().unwrap();
    assert_eq!((&error["op"], &error["params"]["message"]), (&json!("error"), &failed["error"]["message"]));
    assert_eq!((&failed["text"], s.seen("message.completed").len()), (&json!(""), messages));
    assert_answered(&s.turn(says("next")), "next");
    failed
}

#[test]
fn each_refusal_of_the_api_is_a_typed_failure() {
    let mut s = Launch::new().session(json!({ "model": "claude-sonnet-4-6", "max_retries": 1 }));
    for (status, message, code, is_retried) in [
        (400, "bad request", "apiError", false),
        (400, "Your credit balance is too low to access the Anthropic API.", "billing", false),
        (403, "forbidden", "authFailed", false),
        (404, "model: claude-sonnet-4-6", "modelNotFound", false),
        (429, "slow down", "rateLimited", true),
        (500, "oops", "apiError", true),
        (529, "overloaded", "overloaded", true),
    ] {
        let failed = fail(&mut s, json!([{ "status": status, "message": message }]), code);
        assert_eq!(failed["error"]["http_status"], status);
        if is_retried {
            let retry = s.event_where("notice", |notice| notice["turn_id"] == failed["turn_id"]);
            assert_eq!((&retry["code"], &retry["data"]["http_status"]), (&json!("retry"), &json!(status)));
        }
    }
}

#[test]
fn a_bad_key_fails_by_the_third_refusal() {
    let mut s = Launch::new().session(json!({}));
    assert_eq!(fail(&mut s, json!([{ "status": 401 }]), "authFailed")["error"]["http_status"], 401);
    assert!((1..=3).contains(&s.each("notice", "code").iter().filter(|code| *code == "retry").count()));
}

/// Offline, the real CLI gives up by itself. With a login that it could renew, it tries for minutes.
#[test]
fn the_sidecar_ends_the_retries_at_the_third_refusal_in_a_row() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let retry = format!("raw {};", json!({ "type": "system", "subtype": "api_retry", "error_status": 401 }));
    assert_answered(&s.turn(format!("{0} say renewed; {0} say A", retry.repeat(2))), "A");
    assert_failed(&s.turn(format!("{} hang", retry.repeat(3))), "authFailed");
    assert_answered(&s.turn("say B"), "B");
}

#[test]
fn a_retry_that_succeeds_and_an_answer_about_a_bad_key_are_successes() {
    let mut s = Launch::new().session(json!({}));
    assert_answered(&s.turn(script(json!([[{ "status": 529, "times": 1 }, { "text": "Back" }]]))), "Back");
    assert_eq!(s.notice("retry")["data"]["attempt"], 1);
    let text = "API Error: 401 Invalid API key · Please run /login";
    assert_answered(&s.turn(says(text)), text);
    assert!(s.seen("error").is_empty());
}

#[test]
fn a_prompt_that_is_too_long_says_so() {
    let mut s = Launch::new().session(json!({}));
    let message = "prompt is too long: 2000000 tokens > 1000000 maximum";
    fail(&mut s, json!([{ "status": 400, "message": message }]), "promptTooLong");
}

#[test]
fn a_model_that_does_not_exist_fails_the_turn_and_not_the_start() {
    let mut s = Launch::new().session(json!({ "model": "no-such-model" }));
    assert_failed(&s.turn("hi"), "modelNotFound");
    s.call("model.set", json!({}));
    assert_answered(&s.turn(says("A")), "A");
}

#[test]
fn a_prompt_that_a_hook_blocks_is_a_failure_with_the_reason() {
    let mut s = Launch::new().session(json!({ "hooks": [{ "event": "UserPromptSubmit" }] }));
    let turn = s.submit("hi");
    let call = s.request("hook.call");
    s.answer(&call, json!({ "decision": "block", "reason": "not on Fridays" }));
    let blocked = s.completed(&turn);
    assert_failed(&blocked, "promptBlocked");
    assert!(blocked["error"]["message"].as_str().unwrap().contains("not on Fridays"));
    assert!(s.sandbox.model_requests().is_empty());
}

#[test]
fn max_turns_fails_the_turn_and_keeps_its_text() {
    let mut s = Launch::new().session(json!({ "max_turns": 1 }));
    let failed = s.turn(script(json!([[{ "text": "So far" }, bash("echo hi")], "never"])));
    assert_failed(&failed, "maxTurns");
    assert_eq!(failed["text"], "So far");
    assert_answered(&s.turn(says("B")), "B");
}

#[test]
fn a_spent_budget_fails_this_turn_and_the_next_without_a_request() {
    let mut s = Launch::new().session(json!({ "max_budget_usd": 0.00001 }));
    let (a, b) = (s.submit(script(json!([[{ "text": "So far" }, bash("echo hi")], "never"]))), s.submit(says("B")));
    assert_failed(&s.completed(&a), "maxBudget");
    assert_failed(&s.completed(&b), "maxBudget");
    assert_eq!(s.sandbox.model_requests().len(), 1);
}

#[test]
fn a_model_that_gives_no_structured_output_fails_the_turn() {
    let mut s = Launch::new().session(json!({ "output_schema": { "type": "object" } }));
    assert_failed(&s.turn(says("just text")), "noStructuredOutput");
}

#[test]
fn a_fallback_to_another_model_raises_a_notice() {
    let mut s = Launch::new().session(json!({ "model": "no-such-model", "fallback_model": "claude-sonnet-4-6" }));
    assert_answered(&s.turn(says("A")), "A");
    assert_eq!(s.notice("modelFallback")["data"], json!({ "from": "no-such-model", "to": "claude-sonnet-4-6" }));
}

#[test]
fn a_call_that_the_mode_denies_raises_a_notice() {
    let mut s = Launch::new().session(json!({ "permission_mode": "dontAsk" }));
    assert_answered(&s.turn(script(json!([bash("touch x"), "A"]))), "A");
    let tool = s.event("tool.completed");
    assert_eq!((&s.notice("permissionDenied")["data"]["tool_id"], &tool["denied"]), (&tool["tool_id"], &json!(true)));
}

#[test]
fn a_malformed_answer_and_an_unknown_tool_name_raise_notices() {
    let mut s = Launch::new().session(json!({ "builtin_tools": ["Bash", "Bsah"] }));
    let turn = s.submit(script(json!([bash("touch x"), "A"])));
    let request = s.request("permission.request");
    s.answer(&request, json!({ "behavior": "allow", "updatedinput": {} }));
    assert_answered(&s.completed(&turn), "A");
    assert_eq!(s.notice("badResponse")["data"]["id"], request["id"]);
    assert_eq!(s.notice("info")["data"]["tool_name"], "Bsah");
}

/// The real CLI reports these for a subscription only.
#[test]
fn a_usage_limit_raises_a_notice_only_when_it_is_near() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let limit = |status| json!({ "type": "rate_limit_event", "rate_limit_info": { "status": status } });
    s.turn(format!("raw {}; raw {}", limit("allowed"), limit("allowed_warning")));
    assert_eq!(s.each("notice", "code"), ["rateLimit"]);
    assert_eq!(s.notice("rateLimit")["data"]["status"], "allowed_warning");
}
