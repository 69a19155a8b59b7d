use super::*;

#[test]
fn the_turn_its_approval_and_the_queue_outlive_a_killed_host() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().session(json!({}));
    let session = session_of(&mut first);
    let running = first.submit(script(json!([bash("echo ran >>runs"), "one"])));
    let queued = first.submit(says("two"));
    let asked = first.request("permission.request");
    let after_seq = cut(first);

    let (mut second, attached) = daemon.attach(json!({ "session_id": session, "after_seq": after_seq }));
    assert_eq!((&attached["complete"], &attached["status"]), (&json!(true), &json!("waiting")));
    assert_eq!(attached["queued"], json!([queued]));
    assert_eq!(second.request("permission.request"), asked);
    second.answer(&asked, json!({ "behavior": "allow" }));
    assert_answered(&second.completed(&running), "one");
    assert_answered(&second.completed(&queued), "two");
    assert_eq!(std::fs::read_to_string(daemon.sandbox.path("runs")).unwrap(), "ran\n");
}

#[test]
fn with_nobody_attached_the_queue_goes_on() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().shell_session();
    let session = session_of(&mut first);
    let turns = [first.submit(script(json!([held_bash("gate"), "one"]))), first.submit(says("two"))];
    assert_eq!(first.finish().code, Some(0));
    daemon.sandbox.write("gate", "");

    let mut second = daemon.launch().greeted();
    wait_for_status(&mut second, "idle");
    assert!(second.frames().iter().all(|frame| frame["kind"] == "response"));
    second.call("session.attach", json!({ "session_id": session, "after_seq": 0 }));
    assert_eq!(second.event("session.ready")["seq"], 1);
    assert_answered(&second.completed(&turns[0]), "one");
    assert_answered(&second.completed(&turns[1]), "two");
}

#[test]
fn the_turn_so_far_and_history_name_each_thing_alike() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().shell_session();
    first.turn(says("earlier"));
    let gate = daemon.sandbox.path("gate");
    let open_block = json!([{ "text": "half" }, { "wait_for": gate }, { "more": " and half" }]);
    let turn = first.submit(script(json!([[{ "text": "before" }, bash("true")], open_block])));
    first.event_where("message.delta", |delta| delta["text"] == "half");

    let (mut second, attached) = daemon.attach(json!({ "session_id": session_of(&mut first) }));
    assert_eq!((&attached["complete"], &attached["turn_id"]), (&json!(false), &json!(turn)));
    second.event_where("message.delta", |delta| delta["text"] == "half");
    assert_eq!(second.frames()[2]["op"], "turn.started");
    let mut history = Vec::new();
    wait_until("the tool call is stored", || {
        history =
            serde_json::from_value::<Vec<Value>>(second.call("session.history", json!({}))["messages"].take()).unwrap();
        history.len() == 5
    });
    assert_eq!(history[2]["turn_id"], turn);
    assert_eq!(second.each("message.completed", "message_id"), [history[3]["id"].clone()]);
    assert_eq!(second.each("tool.started", "tool_id"), [history[4]["tool_id"].clone()]);
    second.open("gate");
    assert_answered(&second.completed(&turn), "half and half");
}

#[test]
fn a_watcher_that_comes_late_gets_the_live_output_and_the_meters_that_the_first_host_got() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().session(json!({ "allowed_tools": ["Bash"], "live_output": true }));
    let command = "echo early; until [ -e gate ]; do sleep 0.05; done";
    let turn = first.submit(script(json!([bash(command), "done"])));
    first.event("shell.output");

    let (mut watcher, _) = daemon.attach(json!({ "session_id": session_of(&mut first), "watch": true }));
    assert_eq!(watcher.event("shell.output")["text"], "early\n");
    watcher.open("gate");
    for host in [&mut first, &mut watcher] {
        host.completed(&turn);
    }
    assert!(!watcher.seen("usage.updated").is_empty());
    assert_eq!(watcher.seen("usage.updated"), first.seen("usage.updated"));
}

#[test]
fn past_the_logs_bound_an_open_block_still_comes_whole() {
    let daemon = Daemon::on_stand_in();
    let mut first = daemon.launch().session(json!({}));
    let session = session_of(&mut first);
    first.call("session.detach", json!({}));
    let text = "begin half; tool; output x; flood 30000; tool; ask; answered";
    first.call("input.submit", json!({ "session_id": session, "text": text }));
    wait_for_status(&mut first, "waiting");

    let (mut second, attached) = daemon.attach(json!({ "session_id": session, "after_seq": 1 }));
    assert_eq!(attached["complete"], false);
    second.request("permission.request");
    assert_eq!(second.frames()[2]["op"], "turn.started");
    let block = second.seen("message.completed").pop().unwrap();
    let deltas = second.seen("message.delta").into_iter().filter(|delta| delta["message_id"] == block["message_id"]);
    let deltas: Vec<_> = deltas.map(|delta| delta["text"].as_str().unwrap().to_owned()).collect();
    assert!(deltas.len() < 30000 && deltas.concat() == "0123456789".repeat(30000));
    assert_eq!((second.seen("tool.started").len(), second.seen("tool.completed").len()), (1, 0));
}

#[test]
fn an_attach_waits_for_a_start_whose_host_has_died() {
    let daemon = Daemon::on_stand_in();
    let (mut first, session) = (daemon.launch().greeted(), "0b0e7c1a-52f6-4f0c-9d59-6c1c5f3a7e01");
    first.send("session.start", json!({ "session_id": session, "env": { "STAND_IN": "wait gate" } }));
    first.call("sidecar.read", json!({}));
    first.signal(Signal::KILL);
    first.exit();

    let mut second = daemon.launch().greeted();
    let attach = second.send("session.attach", json!({ "session_id": session, "after_seq": 0 }));
    assert_eq!(second.call("sidecar.read", json!({}))["sessions"], json!([]));
    second.open("gate");
    assert_eq!(second.response(attach)["result"]["complete"], true);
    second.event("session.ready");
}

#[test]
fn an_open_by_a_host_that_is_attached_sends_no_event_again() {
    let daemon = Daemon::on_stand_in();
    let mut host = daemon.launch().session(json!({}));
    let session = session_of(&mut host);
    host.submit("tool; ask; answered; output x");
    host.request("permission.request");
    assert_eq!(host.call("session.open", json!({ "session_id": session }))["how"], "attached");
    host.state();
    assert_eq!(host.seen("turn.started").len(), 1);
}

#[test]
fn a_plain_sidecar_numbers_nothing_and_has_no_attach() {
    let mut s = Launch::new().stand_in().session(json!({}));
    assert_eq!(s.event("session.ready").get("seq"), None);
    let session = s.call("sidecar.read", json!({}))["sessions"][0]["session_id"].take();
    assert_eq!(s.refused("session.attach", json!({ "session_id": session }))["code"], "unsupported");
}
