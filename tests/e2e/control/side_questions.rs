//! `side.ask` and `request.cancel`.

use super::*;

fn question(replies: Value) -> Value {
    json!({ "question": format!("aside-question @@{replies}@@") })
}

/// Starts a turn that has streamed `first`, and that goes on once the file `go` exists.
fn begin_streaming(sidecar: &mut Sidecar) -> String {
    let turn = sidecar.submit(script(json!([[{ "text": "first" }, { "wait_for": "go" }, { "more": " second" }]])));
    sidecar.event("message.delta");
    turn
}

#[track_caller]
fn finish_streaming(sidecar: &mut Sidecar, turn: &str) {
    sidecar.sandbox.write("go", "");
    let completed = sidecar.completed(turn);
    assert_eq!((&completed["status"], &completed["text"]), (&json!("completed"), &json!("first second")));
    assert_eq!(sidecar.seen("notice"), [] as [Value; 0]);
}

fn wait_for_questions(sidecar: &Sidecar, count: usize) {
    let asked = || sidecar.sandbox.model_requests().iter().filter(|request| holds(request, "aside-question")).count();
    wait_until("the model has the questions", || asked() >= count);
}

#[test]
fn an_answer_comes_mid_turn_and_leaves_no_trace() {
    let mut sidecar = Launch::new().session(json!({}));
    sidecar.turn("remember the walrus");
    sidecar.event_where("message.delta", |delta| holds(delta, "walrus"));
    let turn = sidecar.submit(script(json!([[{ "text": "first" }, { "wait_for": "go" }, { "more": " second" }]])));
    sidecar.event_where("message.delta", |delta| delta["text"] == "first");

    let mut params = question(json!(["aside-answer"]));
    params["history"] = json!([{ "question": "aside-earlier", "response": "aside-reply" }]);
    let answer = sidecar.call("side.ask", params);
    assert_eq!(answer["answer"], "aside-answer");
    assert!(answer["context_note"].is_string());
    ["walrus", "aside-earlier", "aside-reply"].iter().for_each(|text| assert_holds(&last_request(&sidecar), text));

    finish_streaming(&mut sidecar, &turn);
    assert!(!holds(&next_request(&mut sidecar), "aside-"));
    sidecar.call("session.close", json!({}));
    assert!(!sidecar.frames().iter().any(|frame| frame["kind"] == "event" && holds(frame, "aside-")));
    let project = std::fs::read_dir(sidecar.sandbox.config_dir().join("projects")).unwrap().next().unwrap().unwrap();
    let id = sidecar.event("session.ready")["session_id"].take();
    let transcript = std::fs::read_to_string(project.path().join(format!("{}.jsonl", id.as_str().unwrap()))).unwrap();
    assert!(transcript.contains("first second") && !transcript.contains("aside-"));
}

#[test]
fn a_cancel_and_a_timeout_each_end_one_question_only() {
    let mut sidecar = Launch::new().session(json!({}));
    let turn = begin_streaming(&mut sidecar);
    let kept = sidecar.send("side.ask", question(json!([[{ "wait_for": "answer" }, { "text": "kept" }]])));
    let cancelled = sidecar.send("side.ask", question(json!([{ "hang": true }])));
    wait_for_questions(&sidecar, 2);

    assert_eq!(sidecar.call("request.cancel", json!({ "id": cancelled })), json!({ "cancelled": true }));
    assert_eq!(sidecar.response(cancelled)["error"]["code"], "cancelled");
    assert_eq!(sidecar.call("request.cancel", json!({ "id": cancelled })), json!({ "cancelled": false }));
    let mut slow = question(json!([{ "hang": true }]));
    slow["timeout_ms"] = 300.into();
    assert_eq!(sidecar.refused("side.ask", slow)["code"], "timeout");

    sidecar.sandbox.write("answer", "");
    assert_eq!(sidecar.response(kept)["result"]["answer"], "kept");
    finish_streaming(&mut sidecar, &turn);
}

#[test]
fn a_cancel_that_follows_at_once_reaches_the_cli() {
    let mut sidecar = Launch::new().session(json!({ "raw_events": true }));
    let turn = begin_streaming(&mut sidecar);
    for id in ["a", "b", "c"] {
        let ask =
            json!({ "kind": "request", "id": id, "op": "side.ask", "params": question(json!([{ "hang": true }])) });
        let cancel = json!({ "kind": "request", "id": "cancel", "op": "request.cancel", "params": { "id": id } });
        sidecar.send_raw(format!("{ask}\n{cancel}\n"));
        assert_eq!(sidecar.response(id)["error"]["code"], "cancelled");
        assert_eq!(sidecar.response("cancel")["result"]["cancelled"], true);
        sidecar.event_where("cli.raw", |raw| raw["frame"]["response"]["error_code"] == "side_question_cancelled");
    }
    finish_streaming(&mut sidecar, &turn);
}

#[test]
fn a_questions_retries_and_errors_stay_out_of_the_turn() {
    let mut sidecar = Launch::new().session(json!({ "model": "claude-sonnet-4-5", "max_retries": 1 }));
    let turn = begin_streaming(&mut sidecar);
    let retried = question(json!([[{ "status": 500, "times": 1 }, { "text": "at last" }]]));
    assert_eq!(sidecar.call("side.ask", retried)["answer"], "at last");
    let too_long = json!({ "text": "x".repeat(2048), "repeat": 513 });
    for reply in [json!({ "status": 403, "message": "provider-text" }), bash("ls"), json!(" "), too_long] {
        assert_eq!(sidecar.refused("side.ask", question(json!([reply])))["code"], "noAnswer");
    }
    finish_streaming(&mut sidecar, &turn);
    assert!(!sidecar.frames().iter().any(|frame| holds(frame, "provider-text")));
    assert_eq!(sidecar.seen("error").len() + sidecar.seen("tool.started").len(), 0);
}

#[test]
fn each_limit_is_refused_by_name() {
    let mut sidecar = Launch::new().session(json!({}));
    let pair = json!({ "question": "q", "response": "r" });
    for (params, path) in [
        (json!({}), "question"),
        (json!({ "question": "" }), "question"),
        (json!({ "question": " \n" }), "question"),
        (json!({ "question": "é".repeat(8001) }), "question"),
        (json!({ "question": "q", "history": vec![&pair; 21] }), "history"),
        (json!({ "question": "q", "history": [pair, { "question": " ", "response": "r" }] }), "history[1].question"),
        (json!({ "question": "q", "history": [{ "question": "q", "response": "" }] }), "history[0].response"),
        (json!({ "question": "q", "timeout_ms": 0 }), "timeout_ms"),
    ] {
        assert_bad_param(&mut sidecar, "side.ask", params, path);
    }
    let at_the_limits = json!({ "question": "é".repeat(8000), "history": vec![&pair; 20] });
    assert_holds(&sidecar.call("side.ask", at_the_limits)["answer"], "You said: é");
}
