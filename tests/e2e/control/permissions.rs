//! Which calls ask, and what the host's answer can do.

use super::*;

/// Submits, answers the one request that follows, and returns the `tool.completed` and the `turn.completed`.
#[track_caller]
fn decide(sidecar: &mut Sidecar, step: Value, decision: Value) -> (Value, Value) {
    let turn = sidecar.submit(echoing(step));
    let request = sidecar.request("permission.request");
    sidecar.answer(&request, decision);
    (sidecar.event_where("tool.completed", |tool| tool["turn_id"] == turn), sidecar.completed(&turn))
}

#[test]
fn with_ask_all_even_reading_asks() {
    let mut sidecar = Launch::new().session(json!({ "ask_all": true, "allowed_tools": ["Read", "Bash"] }));
    let file = sidecar.sandbox.write("note.txt", "walrus");
    for (step, seen) in [(call("Read", json!({ "file_path": file })), "walrus"), (bash("ls"), "note.txt")] {
        let (_, turn) = decide(&mut sidecar, step, json!({ "behavior": "allow" }));
        assert_holds(&turn["text"], seen);
    }
    let code = sidecar.refused("permission.set", json!({ "permission_mode": "dontAsk" }))["code"].take();
    assert_eq!(code, "permissionModeRefused");
    assert_eq!(
        sidecar.refused("session.start", json!({ "ask_all": true, "permission_mode": "dontAsk" }))["code"],
        code
    );
}

#[test]
fn always_allow_stops_the_second_ask_and_writes_no_file() {
    let mut sidecar = Launch::new().session(json!({}));
    let prompt = echoing(bash(r#"node -e "console.log(6*7)""#));
    let turn = sidecar.submit(&prompt);
    let request = sidecar.request("permission.request");
    let suggestions = request["params"]["suggestions"].as_array().unwrap();
    assert!(suggestions.iter().all(|suggestion| suggestion["destination"] == "session"));
    let rules: Vec<_> = suggestions.iter().filter(|suggestion| suggestion["type"] == "addRules").collect();
    assert!(!rules.is_empty());
    sidecar.answer(&request, json!({ "behavior": "allow", "updated_permissions": rules }));
    sidecar.completed(&turn);

    assert_eq!(sidecar.turn(&prompt)["text"], "42");
    put_to_sleep(&mut sidecar);
    assert_eq!(sidecar.turn(&prompt)["text"], "42");
    decide(&mut sidecar, bash("touch other"), json!({ "behavior": "deny" }));
    assert_eq!(std::fs::read_dir(sidecar.sandbox.work()).unwrap().count(), 0);
    assert!(!sidecar.sandbox.config_dir().join("settings.json").exists());
}

#[test]
fn a_granted_directory_and_mode_last_through_a_wake() {
    let mut sidecar = Launch::new().session(json!({}));
    let outside = sidecar.sandbox.write("../outside/note.txt", "walrus").canonicalize().unwrap();
    let read = call("Read", json!({ "file_path": outside }));
    let updates = json!([
        { "type": "addDirectories", "directories": [outside.parent()] },
        { "type": "setMode", "mode": "acceptEdits" },
    ]);
    decide(&mut sidecar, read, json!({ "behavior": "allow", "updated_permissions": updates }));
    put_to_sleep(&mut sidecar);
    let beside = outside.with_file_name("new.txt");
    sidecar.turn(echoing(call("Write", json!({ "file_path": beside, "content": "x" }))));
    assert!(beside.exists());
}

#[test]
fn updated_input_replaces_the_call() {
    let mut sidecar = Launch::new().session(json!({}));
    let edit = json!({ "behavior": "allow", "updated_input": { "command": "touch edited" } });
    assert_eq!(decide(&mut sidecar, bash("touch asked"), edit).0["is_error"], false);
    assert!(sidecar.sandbox.path("edited").exists() && !sidecar.sandbox.path("asked").exists());
}

#[test]
fn a_malformed_answer_denies_with_a_notice() {
    let mut sidecar = Launch::new().session(json!({}));
    let misspelt_rule =
        json!({ "type": "addRules", "behavior": "allow", "rules": [{ "toolName": "Bash", "content": "ls" }] });
    for (decision, named) in [
        (json!({ "behavior": "allow", "updatedInput": { "command": "ls" } }), "updated_input"),
        (json!({ "behavior": "allow", "updated_input": "ls" }), "updated_input"),
        (json!({ "behavior": "allow", "updated_input": {} }), "updated_input"),
        (json!({ "behavior": "allow", "updated_permissions": [misspelt_rule] }), "content"),
        (json!({ "behavior": "allow", "answers": { "Which?": "A" } }), "Which?"),
        (json!({ "behavior": "Allow" }), "behavior"),
        (json!({ "behavior": { "allow": null } }), "behavior"),
        (json!({}), "behavior"),
    ] {
        let (tool, turn) = decide(&mut sidecar, bash("touch made"), decision);
        assert_eq!((&tool["denied"], &turn["text"]), (&json!(true), &json!("Bash was refused")));
        assert_holds(&sidecar.event_where("notice", |notice| notice["code"] == "badResponse")["message"], named);
    }
    assert!(!sidecar.sandbox.path("made").exists());
}

#[test]
fn a_denial_reaches_the_model_or_ends_the_turn() {
    let mut sidecar = Launch::new().session(json!({}));
    let (_, turn) = decide(&mut sidecar, bash("touch made"), json!({ "behavior": "deny", "message": "use git" }));
    assert_eq!((&turn["status"], &turn["text"]), (&json!("completed"), &json!("use git")));

    let (tool, turn) = decide(&mut sidecar, bash("touch made"), json!({ "behavior": "deny", "interrupt": true }));
    assert_eq!((&tool["denied"], &turn["status"]), (&json!(true), &json!("interrupted")));
    assert_eq!(sidecar.sandbox.model_requests().len(), 3);
    assert_eq!(sidecar.turn("hi")["status"], "completed");
    assert!(!sidecar.sandbox.path("made").exists() && sidecar.seen("error").is_empty());
}

#[test]
fn the_users_answers_reach_the_model() {
    let mut sidecar = Launch::new().session(json!({}));
    let question = |text, many, labels: [&str; 3]| {
        let options = labels.map(|label| json!({ "label": label, "description": "A choice." }));
        json!({ "question": text, "header": "Pick", "multiSelect": many, "options": options })
    };
    let questions =
        [question("Color?", false, ["Red", "Green", "Blue"]), question("Pets?", true, ["Cat", "Dog", "Eel"])];
    let answers = json!({ "behavior": "allow", "answers": { "Color?": "Green", "Pets?": ["Cat", "Eel"] } });
    let (_, turn) = decide(&mut sidecar, call("AskUserQuestion", json!({ "questions": questions })), answers);
    let told = turn["text"].as_str().unwrap();
    assert!(told.contains(r#""Color?"="Green""#) && told.contains(r#""Pets?"="Cat, Eel""#), "{told}");
}

#[test]
fn in_plan_mode_the_host_decides_on_bash_and_on_the_plan() {
    let mut sidecar = Launch::new().session(json!({ "permission_mode": "plan" }));
    let (tool, turn) = decide(&mut sidecar, bash("touch made"), json!({ "behavior": "deny" }));
    assert_eq!((&tool["denied"], &turn["status"]), (&json!(true), &json!("completed")));

    let request = last_request(&sidecar).to_string();
    let plans = sidecar.sandbox.config_dir().join("plans");
    let plan_file = &request[request.find(plans.to_str().unwrap()).expect("the model is told of its plan file")..];
    let plan_file = &plan_file[..plan_file.find(".md").unwrap() + 3];
    sidecar.turn(echoing(call("Write", json!({ "file_path": plan_file, "content": "1. Feed the walrus" }))));

    let leave = call("ExitPlanMode", json!({}));
    decide(&mut sidecar, leave.clone(), json!({ "behavior": "deny", "message": "think again" }));
    assert_eq!(sidecar.seen("permission.request")[1]["input"]["plan"], "1. Feed the walrus");
    assert_eq!(sidecar.call("session.read", json!({}))["permission_mode"], "plan");
    decide(&mut sidecar, leave.clone(), json!({ "behavior": "allow" }));
    sidecar.event_where("session.updated", |state| state["permission_mode"] == "default");

    sidecar.turn(echoing(call("EnterPlanMode", json!({}))));
    assert_eq!(sidecar.call("session.read", json!({}))["permission_mode"], "plan");
    let accept_edits = json!([{ "type": "setMode", "mode": "acceptEdits" }]);
    decide(&mut sidecar, leave, json!({ "behavior": "allow", "updated_permissions": accept_edits }));
    assert_eq!(sidecar.call("session.read", json!({}))["permission_mode"], "acceptEdits");
}

#[test]
fn rules_approve_and_remove_tools() {
    let rules = json!({
        "permission_mode": "dontAsk",
        "allowed_tools": ["Bash(touch allowed *)"],
        "disallowed_tools": ["Write", "Bash(echo secret*)"],
    });
    let mut sidecar = Launch::new().session(rules);
    for (command, denied) in [("touch allowed a,b", None), ("touch other", Some(true)), ("echo secret", Some(true))] {
        sidecar.turn(echoing(bash(command)));
        assert_eq!(sidecar.event("tool.completed")["denied"].as_bool(), denied, "{command}");
    }
    assert_eq!(sidecar.event("notice")["code"], "permissionDenied");
    assert!(sidecar.sandbox.path("a,b").exists() && !sidecar.sandbox.path("other").exists());
    let request = last_request(&sidecar);
    assert!(tool_names(&request).contains(&"Edit") && !tool_names(&request).contains(&"Write"));
}
