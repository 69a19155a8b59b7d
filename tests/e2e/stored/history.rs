//! History equals what the live events showed.

use super::*;

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/// The blocks and tool calls that the events showed, in the form of history.
fn live(sidecar: &Sidecar, parent_tool_id: &Value) -> Vec<Value> {
    let results = sidecar.seen("tool.completed");
    let shown = sidecar.frames().iter().filter(|frame| frame["params"]["parent_tool_id"] == *parent_tool_id);
    let message = |frame: &Value| {
        let it = &frame["params"];
        let role = match frame["op"].as_str()? {
            "message.completed" => "assistant",
            "thinking.completed" => "thinking",
            "tool.started" => {
                let result = results.iter().find(|result| result["tool_id"] == it["tool_id"]).unwrap();
                let mut call = json!({ "role": "tool", "tool_id": it["tool_id"], "tool_name": it["tool_name"], "input": it["input"] });
                for member in ["content", "is_error", "denied", "patch", "result", "result_truncated"] {
                    if let Some(value) = result.get(member) {
                        call[member] = value.clone();
                    }
                }
                return Some(call);
            }
            _ => return None,
        };
        Some(json!({ "id": it["message_id"], "role": role, "text": it["text"] }))
    };
    shown.filter_map(message).collect()
}

/// What the model and the commands said. Live, a command's output is a message like any other.
fn stored(messages: &[Value]) -> Vec<Value> {
    let message = |message: &Value| {
        let mut message = message.as_object().unwrap().clone();
        assert!(string(&message.remove("timestamp").unwrap()).parse::<jiff::Timestamp>().is_ok());
        match (message["role"].as_str(), message.get("subtype").and_then(Value::as_str)) {
            (Some("tool"), _) => _ = message.remove("id"),
            (Some("assistant" | "thinking"), _) => {}
            (_, Some("command")) if message["text"] != "Compacted " => {
                return Some(json!({ "id": message["id"], "role": "assistant", "text": message["text"] }));
            }
            _ => return None,
        }
        Some(message.into())
    };
    messages.iter().filter_map(message).collect()
}

fn kinds(messages: &[Value]) -> Vec<String> {
    messages.iter().map(|message| string(message.get("subtype").unwrap_or(&message["role"]))).collect()
}

/// Returns the history, once it has these kinds of message and agrees with the events.
#[track_caller]
fn check(sidecar: &mut Sidecar, expected: &str) -> Vec<Value> {
    let messages = sidecar.call("session.history", json!({}))["messages"].as_array().unwrap().clone();
    assert_eq!(kinds(&messages).join(" "), expected);
    assert_eq!(stored(&messages), live(sidecar, &Value::Null));
    let mut shown: Vec<_> = messages.iter().filter(|it| it["origin"] == "host").map(|it| &it["turn_id"]).collect();
    let accepted: Vec<_> = sidecar.frames().iter().filter_map(|frame| frame["result"].get("turn_id")).collect();
    shown.retain(|turn| !accepted.contains(turn));
    assert_eq!(shown, Vec::<&Value>::new(), "these turn ids were never returned by input.submit");
    messages
}

fn with_bash() -> Sidecar {
    Launch::new().session(json!({ "allowed_tools": ["Bash"] }))
}

#[test]
fn parallel_calls_with_the_first_one_slowest() {
    let tool =
        json!({ "name": "look", "description": "Looks.", "input_schema": { "type": "object" }, "read_only": true });
    let mut sidecar = Launch::new().session(json!({ "tools": [tool], "allowed_tools": ["look"] }));
    let look = |n| json!({ "tool": "look", "input": { "n": n } });
    let reply = json!([{ "thinking": "Hm" }, { "text": "" }, { "text": "Looking" }, look(1), look(2), look(3)]);
    let turn = sidecar.submit(script(json!([reply, "Seen"])));
    let mut calls = [(); 3].map(|()| sidecar.request("tool.call"));
    calls.sort_by_key(|call| call["params"]["arguments"]["n"].as_u64());
    for call in calls.iter().rev() {
        let n = &call["params"]["arguments"]["n"];
        sidecar.answer(call, json!({ "content": format!("thing {n}"), "is_error": n == 2 }));
        sidecar.event_where("tool.completed", |it| it["tool_id"] == call["params"]["tool_id"]);
    }
    sidecar.completed(&turn);
    let messages = check(&mut sidecar, "user thinking assistant tool tool tool assistant");
    assert_eq!((&messages[3]["tool_name"], &messages[3]["content"][0]["text"]), (&json!("look"), &json!("thing 1")));
}

#[test]
fn a_steer() {
    let mut sidecar = with_bash();
    let turn = sidecar.submit(script(json!([bash_until("go"), "Done"])));
    sidecar.event("tool.started");
    let steer = sidecar.call("input.submit", json!({ "text": "Faster", "mode": "steer" }))["turn_id"].take();
    sidecar.call("session.read", json!({}));
    sidecar.sandbox.write("go", "");
    sidecar.completed(&turn);
    let messages = check(&mut sidecar, "user tool user assistant");
    assert_eq!((&messages[2]["turn_id"], &messages[2]["text"]), (&steer, &json!("Faster")));
}

#[test]
fn interrupts_in_a_text_and_in_a_tool() {
    let mut sidecar = with_bash();
    sidecar.submit(script(json!([[{ "text": "Half a" }, { "hang": true }]])));
    sidecar.event("message.delta");
    sidecar.call("turn.interrupt", json!({}));
    sidecar.submit(script(json!([bash("touch begun; sleep 600")])));
    wait_until("the tool runs", || sidecar.sandbox.path("begun").exists());
    sidecar.call("turn.interrupt", json!({}));
    check(&mut sidecar, "user assistant interrupted user tool interrupted");
}

#[test]
fn an_api_error() {
    let mut sidecar = Launch::new().session(json!({ "max_retries": 0 }));
    let failed = sidecar.turn(script(json!([{ "status": 429, "message": "Slow down" }])));
    let messages = check(&mut sidecar, "user error");
    assert_eq!(messages[1]["text"], failed["error"]["message"]);
}

#[test]
fn a_reply_that_broke_off_and_came_again() {
    let mut sidecar = Launch::new().session(json!({}));
    sidecar.turn(script(json!([[{ "text": "Once" }, { "break": "cut", "times": 1 }, { "more": " more" }]])));
    sidecar.turn(script(json!([[{ "text": "Twice" }, { "break": "error" }]])));
    let messages = sidecar.call("session.history", json!({}))["messages"].take();
    assert_eq!(stored(messages.as_array().unwrap()), live(&sidecar, &Value::Null));
    assert_eq!(messages[1]["text"], "Once more");
}

#[test]
fn an_image() {
    let mut sidecar = Launch::new().session(json!({}));
    let image = json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": PNG } });
    let content = json!([{ "type": "text", "text": "What is this?" }, image]);
    let turn = string(&sidecar.call("input.submit", json!({ "content": content }))["turn_id"]);
    sidecar.completed(&turn);
    let messages = check(&mut sidecar, "user assistant");
    assert_eq!((&messages[0]["text"], &messages[0]["content"]), (&json!("What is this?"), &content));
}

#[test]
fn slash_commands_and_text_that_only_looks_like_the_clis_own() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.config_dir().join("commands/greet.md"), "Greet $ARGUMENTS");
    let typed = [
        "/rename My  <b>title</b>",
        "/greet Ada",
        "[Request interrupted by user]",
        "<command-name>/exit</command-name>",
        "<local-command-stdout>no</local-command-stdout>",
    ];
    let (mut sidecar, session, turns) = conversation(Launch::inside(&sandbox), typed);
    let messages = check(&mut sidecar, &format!("user command{}", " user assistant".repeat(4)));
    assert_eq!(prompts(&mut sidecar, &session), typed);
    assert_eq!(messages[0]["turn_id"], turns[0]);
}

#[test]
fn two_compactions() {
    let typed = ["apple", "/compact", "banana", "/compact keep the fruit", "cherry"];
    let (mut sidecar, session, _) = conversation(Launch::new(), typed);
    check(&mut sidecar, &format!("user assistant{}", " user compaction command user assistant".repeat(2)));
    assert_eq!(prompts(&mut sidecar, &session), typed);
}

#[test]
fn a_subagent_and_the_turn_that_its_end_causes() {
    let rules = json!([{ "match": "count them", "replies": [[{ "wait_for": "go" }, { "text": "Counting" }, bash("echo 3")], "Three"] }]);
    let mut sidecar = Launch::new().rules(rules).session(json!({}));
    let agent = json!({ "tool": "Agent", "input": { "description": "Count", "prompt": "count them" } });
    sidecar.turn(script(json!([agent, "Launched"])));
    sidecar.sandbox.write("go", "");
    let follow_up = sidecar.event_where("turn.started", |it| it["origin"] == "background");
    sidecar.completed(&string(&follow_up["turn_id"]));
    let messages = check(&mut sidecar, "user tool assistant user assistant");
    assert_eq!(messages[3]["origin"], "background");

    let tool_id = &messages[1]["tool_id"];
    let own = sidecar.call("session.history", json!({ "tool_id": tool_id }))["messages"].as_array().unwrap().clone();
    assert_eq!(kinds(&own), ["user", "assistant", "tool", "assistant"]);
    let mut shown = live(&sidecar, tool_id);
    // The CLI leaves the structured result out of a subagent's transcript.
    assert_eq!(shown[1].as_object_mut().unwrap().remove("result").unwrap()["stdout"], "3");
    assert_eq!(stored(&own), shown);
    assert_eq!(sidecar.refused("session.history", json!({ "tool_id": "../../x" }))["code"], "unknownSession");
}

#[test]
fn output_that_was_spilled_to_a_file() {
    let mut sidecar = with_bash();
    sidecar.turn(script(json!([bash("seq 100000"), "Long"])));
    let messages = check(&mut sidecar, "user tool assistant");
    assert!(string(&messages[1]["content"][0]["text"]).starts_with("<persisted-output>"));
}

#[test]
fn structured_output_is_no_tool_call() {
    let mut sidecar = Launch::new().session(json!({ "output_schema": { "type": "object" } }));
    let ended =
        sidecar.turn(script(json!([[{ "text": "Here" }, { "tool": "StructuredOutput", "input": { "a": 1 } }]])));
    assert_eq!(ended["structured_output"], json!({ "a": 1 }));
    check(&mut sidecar, "user assistant");
}

#[test]
fn after_clear_every_id_reads_from_the_clear_on() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple", "/clear", "banana"]);
    let current = string(&sidecar.call("session.read", json!({}))["transcript_id"]);
    assert_eq!(prompts(&mut sidecar, &session), ["/clear", "banana"]);
    close(&mut sidecar, &session);
    assert_eq!(prompts(&mut sidecar, &session), ["/clear", "banana"]);
    assert_eq!(prompts(&mut sidecar, &current), ["/clear", "banana"]);
}

#[test]
fn an_edit_and_a_denied_call() {
    let mut sidecar = Launch::new().session(json!({ "permission_mode": "acceptEdits" }));
    let write = write_step(&sidecar.sandbox.path("file"), "text\n");
    let turn = sidecar.submit(script(json!([write, bash("python3 -V >out"), "Done"])));
    let request = sidecar.request("permission.request");
    sidecar.answer(&request, json!({ "behavior": "deny" }));
    sidecar.completed(&turn);
    let messages = check(&mut sidecar, "user tool tool assistant");
    assert!(string(&messages[1]["patch"]).contains("+text"));
    assert_eq!((&messages[1]["result"]["type"], &messages[2]["denied"]), (&json!("create"), &json!(true)));
}

#[test]
fn a_prompt_is_there_as_soon_as_its_turn_has_started() {
    let (mut sidecar, session, []) = conversation(Launch::new(), []);
    let mut sent = Vec::new();
    for word in ["apple", "banana"] {
        let prompt = format!("{word} {}", script(json!([{ "hang": true }])));
        let turn = sidecar.submit(&prompt);
        sent.push(prompt);
        sidecar.event("turn.started");
        assert_eq!(prompts(&mut sidecar, &session), sent);
        sidecar.call("turn.interrupt", json!({}));
        sidecar.completed(&turn);
    }
}

#[test]
fn history_that_is_asked_for_as_a_clear_starts_is_not_the_cleared_conversation() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    let turn = sidecar.submit("/clear");
    sidecar.event_where("turn.started", |started| started["turn_id"] == turn);
    assert!(!prompts(&mut sidecar, &session).contains(&"apple".into()));
}
