//! The main job on the real CLI: approvals, host tools, interrupts, resumes, and sessions side by side.

use crate::harness::*;

fn touch(file: &str) -> String {
    script(json!([bash(&format!("touch {file}")), "After: {{tool_result}}"]))
}

fn weather_options() -> Value {
    let schema = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
    let tool = json!({ "name": "get_weather", "description": "Today's weather.", "input_schema": schema });
    json!({ "tools": [tool], "allowed_tools": ["get_weather"] })
}

#[test]
fn an_allowed_call_runs_and_a_denied_one_does_not() {
    let mut sidecar = Launch::new().session(json!({}));
    let turn = sidecar.submit(script(json!([bash("touch denied"), bash("touch allowed"), "Done."])));
    let request = sidecar.request("permission.request");
    assert_eq!(request["params"]["input"]["command"], "touch denied");
    sidecar.answer(&request, json!({ "behavior": "deny" }));
    sidecar.allow();
    let completed = sidecar.completed(&turn);
    assert_eq!([&completed["status"], &completed["text"]], ["completed", "Done."]);
    assert_eq!(["denied", "allowed"].map(|file| sidecar.sandbox.path(file).exists()), [false, true]);
}

#[test]
fn only_a_plain_allow_allows() {
    let mut sidecar = Launch::new().session(json!({}));
    for (answer, told) in [
        (json!({ "result": { "behavior": "deny", "message": "Not today" } }), "Not today"),
        (json!({ "result": { "behavior": "ALLOW" } }), "Bash was refused"),
        (json!({ "result": { "behavior": "allow", "updated_imput": {} } }), "Bash was refused"),
        (json!({ "result": {} }), "Bash was refused"),
        (json!({ "result": true }), "Bash was refused"),
        (json!({}), "Bash was refused"),
        (json!({ "result": { "behavior": "allow" }, "error": { "code": "internal" } }), "Bash was refused"),
    ] {
        let turn = sidecar.submit(touch("made"));
        let mut response = answer.clone();
        response["kind"] = json!("response");
        response["id"] = sidecar.request("permission.request")["id"].take();
        sidecar.send_frame(response);
        assert_eq!(sidecar.completed(&turn)["text"], format!("After: {told}"), "{answer}");
        assert!(!sidecar.sandbox.path("made").exists(), "{answer}");
    }
}

#[test]
fn a_host_tools_result_reaches_the_model() {
    let mut sidecar = Launch::new().session(weather_options());
    let turn = sidecar.submit("Call a tool.");
    let call = sidecar.request("tool.call");
    assert_eq!(call["params"]["tool_name"], "get_weather");
    assert_eq!(call["params"]["arguments"], json!({ "city": "example" }));
    sidecar.answer(&call, json!({ "content": "Sleet, 2 °C" }));
    assert_eq!(sidecar.completed(&turn)["text"], "The tool said: Sleet, 2 °C");
    assert!(sidecar.sandbox.model_requests()[0]["tools"].to_string().contains("Today's weather."));
}

#[test]
fn a_host_tools_error_reaches_the_model_as_a_failed_tool() {
    let mut sidecar = Launch::new().session(weather_options());
    let turn = sidecar.submit("Call a tool.");
    let call = sidecar.request("tool.call");
    sidecar.answer_error(&call, "the station is down");
    assert_eq!(sidecar.event("tool.completed")["is_error"], true);
    assert!(sidecar.completed(&turn)["text"].as_str().unwrap().contains("the station is down"));
}

#[test]
fn an_interrupt_withdraws_an_approval_and_a_late_allow_runs_nothing() {
    let mut sidecar = Launch::new().session(json!({}));
    let turn = sidecar.submit(touch("late"));
    let request = sidecar.request("permission.request");
    assert_eq!(sidecar.call("turn.interrupt", json!({}))["interrupted"], json!([turn]));
    assert_eq!(sidecar.event("request.cancelled")["id"], request["id"]);
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
    sidecar.answer(&request, json!({ "behavior": "allow" }));
    assert_eq!(sidecar.turn("next")["text"], "You said: next");
    sidecar.finish();
    assert!(!sidecar.sandbox.path("late").exists());
}

#[test]
fn a_closed_session_resumes_with_its_conversation_here_and_in_a_later_run() {
    let mut sidecar = Launch::new().greeted();
    let session = json!({ "session_id": sidecar.call("session.start", json!({}))["session_id"] });
    let first = sidecar.turn("the word is walnut");
    sidecar.call("session.close", json!({}));
    sidecar.call("session.resume", session.clone());
    sidecar.turn("the number is 4711");
    sidecar.finish();

    let mut later = Launch::inside(&sidecar.sandbox).greeted();
    later.call("session.resume", session);
    let third = later.turn("what were they?");
    let seen = later.sandbox.model_requests().pop().unwrap()["messages"].to_string();
    assert!(seen.contains("You said: the word is walnut") && seen.contains("the number is 4711"));
    assert_eq!(third["usage"], first["usage"]);
    assert!((third["cost_usd"].as_f64().unwrap() - first["cost_usd"].as_f64().unwrap()).abs() < 1e-9);
}

#[test]
fn slow_sessions_do_not_delay_another() {
    let mut sidecar = Launch::new().greeted();
    let [streaming, asking, quick] = [(); 3].map(|()| sidecar.call("session.start", json!({}))["session_id"].take());
    let held = script(json!([[{ "text": "slow" }, { "wait_for": "go" }, { "more": " but done" }]]));
    sidecar.call("input.submit", json!({ "session_id": streaming, "text": held }));
    sidecar.call("input.submit", json!({ "session_id": asking, "text": touch("never") }));
    sidecar.event("message.delta");
    sidecar.request("permission.request");

    sidecar.call("input.submit", json!({ "session_id": quick, "text": "quick" }));
    assert_eq!(sidecar.event("turn.completed")["text"], "You said: quick");
    sidecar.sandbox.write("go", "");
    assert_eq!(sidecar.event("turn.completed")["text"], "slow but done");
}

#[test]
fn a_start_that_hangs_does_not_delay_another() {
    let mut sidecar = Launch::new().stand_in().greeted();
    sidecar.send("session.start", json!({ "env": { "STAND_IN": "hang" } }));
    let quick = sidecar.call("session.start", json!({}))["session_id"].take();
    sidecar.call("input.submit", json!({ "session_id": quick, "text": "say quick" }));
    assert_eq!(sidecar.event("turn.completed")["text"], "quick");
    assert_eq!(sidecar.seen("session.ready").len(), 1);
    assert!(sidecar.frames().iter().all(|frame| frame["error"].is_null()));
}

#[test]
fn images_and_documents_reach_the_model() {
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let image = json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": png } });
    let document =
        json!({ "type": "document", "source": { "type": "text", "media_type": "text/plain", "data": "Minutes" } });
    let mut sidecar = Launch::new().session(json!({}));
    sidecar.call("input.submit", json!({ "content": [image, document, { "type": "text", "text": "look" }] }));
    assert_eq!(sidecar.event("turn.completed")["text"], "You said: look");
    let sent = sidecar.sandbox.model_requests()[0]["messages"][0]["content"].take();
    for block in [image, document] {
        assert!(sent.as_array().unwrap().iter().any(|sent| sent["source"] == block["source"]), "{block}");
    }
}
