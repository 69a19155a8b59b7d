//! No guess passes as a fact, and advice fits its cause.

use super::*;

#[test]
fn the_price_and_the_window_of_an_unknown_model_are_marked() {
    let mut sidecar = Launch::new().session(json!({ "model": "claude-local" }));
    let turn = sidecar.turn("hi");
    let (state, context) = (sidecar.state(), sidecar.call("session.context", json!({})));
    let usage = sidecar.seen("usage.updated").pop().unwrap();
    assert!([&turn, &turn["model_usage"]["claude-local"], &state, &usage].iter().all(|it| it["cost_guessed"] == true));
    assert!([&state, &usage, &context].iter().all(|it| it["max_context_guessed"] == true));

    sidecar.call("model.set", json!({ "model": "claude-sonnet-4-5" }));
    assert_eq!(sidecar.turn("hi").get("cost_guessed"), None);
    let state = sidecar.state();
    assert_eq!((&state["cost_guessed"], state.get("max_context_guessed")), (&json!(true), None));
}

#[test]
fn a_total_that_holds_a_guess_stays_marked_through_each_resume() {
    for (model, mark) in [("claude-local", json!(true)), ("claude-sonnet-4-5", Value::Null)] {
        let mut sidecar = Launch::new().session(json!({ "model": model }));
        let id = sidecar.turn("hi")["session_id"].take();
        for asleep in [true, false] {
            sidecar.call("session.close", json!({}));
            let resume = json!({ "session_id": id, "asleep": asleep, "model": "claude-sonnet-4-5" });
            assert_eq!(sidecar.call("session.resume", resume)["cost_guessed"], mark);
            assert_eq!(sidecar.turn("hi").get("cost_guessed"), None);
            assert_eq!(sidecar.seen("usage.updated").pop().unwrap()["cost_guessed"], mark);
        }
    }
}

#[test]
fn a_budget_says_that_it_rests_on_a_guess() {
    let mut sidecar = Launch::new().session(json!({ "model": "claude-local", "max_budget_usd": 0.000_001 }));
    let failed = sidecar.turn(echoing(bash("ls")));
    assert_failed(&failed, "maxBudget");
    assert_holds(&failed["error"]["message"], "a guess");
    assert_eq!(sidecar.notice("costGuessed")["data"]["model"], "claude-local");
}

#[test]
fn only_a_fault_in_the_conversation_advises_a_rewind() {
    let mut sidecar = Launch::new().session(json!({ "model": "claude-local", "max_retries": 0 }));
    for (status, message, code, advises) in [
        (400, "Invalid model name passed in model=nosuch.", "modelNotFound", false),
        (400, "max_tokens: 64000 is too large", "apiError", false),
        (400, "messages.1.content.0: text must not be empty", "apiError", true),
        (400, "This model does not support image input", "apiError", true),
        (500, "image input is not supported", "apiError", true),
    ] {
        let error = sidecar.turn(script(json!([{ "status": status, "message": message }])))["error"].take();
        assert_eq!((&error["code"], holds(&error, "session.rewind")), (&json!(code), advises), "{error}");
    }
}

#[test]
fn a_repeated_call_id_raises_a_notice() {
    let mut sidecar = Launch::new().session(json!({}));
    let step = json!({ "tool": "Bash", "id": "call_0", "input": { "command": "ls" } });
    sidecar.turn(script(json!([step, "done"])));
    sidecar.turn("/clear");
    sidecar.turn(script(json!([step, step, "done"])));
    let repeats = sidecar.seen("notice").into_iter().filter(|notice| notice["code"] == "callIdRepeated");
    let third = sidecar.each("tool.started", "tool_id").swap_remove(2);
    assert_eq!(repeats.map(|mut notice| notice["data"]["tool_id"].take()).collect::<Vec<_>>(), [third]);
}
