use crate::harness::*;

#[test]
fn a_death_with_an_approval_open_ends_each_thing_once_and_the_queue_runs() {
    let mut s = Launch::new().session(json!({}));
    s.turn("the first words");
    let a = s.submit(script(json!([bash("touch x")])));
    let request = s.request("permission.request");
    let (b, steer) = (s.submit(says("B")), s.steer(says("S")));
    s.kill_cli();
    assert_failed(&s.completed(&a), "cliExited");
    s.answer(&request, json!({ "behavior": "allow" }));
    assert_answered(&s.completed(&steer), "S");
    assert_answered(&s.completed(&b), "B");
    assert_eq!(s.each("request.cancelled", "id"), [request["id"].clone()]);
    assert_eq!(s.each("tool.completed", "is_error"), [true]);
    assert_eq!(s.each("error", "code"), ["cliExited"]);
    assert_eq!(s.each("notice", "code"), ["cliExited"]);
    assert!(s.last_conversation().contains("the first words") && !s.sandbox.path("x").exists());
}

#[test]
fn a_death_in_the_middle_of_a_reply_keeps_the_text_and_never_repeats_the_input() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([[{ "text": "So far" }, { "hang": true }]])));
    s.event("message.delta");
    s.kill_cli();
    let failed = s.completed(&a);
    assert_failed(&failed, "cliExited");
    assert_eq!(failed["text"], "So far");
    assert!(s.status_becomes("asleep").get("cli_pid").is_none());
    assert_answered(&s.turn(says("B")), "B");
    assert_eq!(s.sandbox.model_requests().len(), 2);
}

#[test]
fn a_death_stops_the_tasks_and_their_leftovers_settle_no_turn() {
    let mut s = Launch::new().shell_session();
    s.turn(script(json!([[in_background(held_bash("shell")), subagent(json!([held_bash("sub")]), true)], "A"])));
    s.reach("shell");
    s.reach("sub");
    s.kill_cli();
    assert_eq!(s.status_becomes("asleep")["tasks"], json!([]));
    assert_eq!(s.task_statuses(), ["running", "running", "stopped", "stopped"]);
    assert_answered(&s.turn(says("B")), "B");
    assert_answered(&s.turn(says("C")), "C");
}

#[test]
fn a_cli_that_is_killed_in_its_first_moments_leaves_a_session_that_works() {
    let mut s = Launch::new().session(json!({}));
    s.kill_cli();
    s.status_becomes("asleep");
    s.call("session.context", json!({}));
    let cli = s.state()["cli_pid"].as_u64().unwrap();
    let a = s.submit(script(json!([{ "hang": true }])));
    s.event("turn.started");
    signal(cli.try_into().unwrap(), Signal::KILL);
    assert_failed(&s.completed(&a), "cliExited");
    s.notice("cliExited");
    assert_answered(&s.turn(says("B")), "B");
    s.kill_cli();
    assert_answered(&s.turn(says("C")), "C");
    assert!(s.last_conversation().contains(r#"[\"B\"]"#));
}

#[test]
fn a_death_right_after_a_result_loses_neither_that_turn_nor_the_next() {
    let mut s = Launch::new().session(json!({}));
    let first = s.turn("word 0");
    for round in 1..4 {
        s.kill_cli();
        let next = s.turn(format!("word {round}"));
        assert_answered(&next, &format!("You said: word {round}"));
        assert_eq!((&next["usage"], &next["cost_usd"]), (&first["usage"], &first["cost_usd"]));
    }
    assert!((0..4).all(|round| s.last_conversation().contains(&format!("word {round}"))));
}

#[test]
fn a_session_with_no_transcript_closes_when_its_cli_dies() {
    let mut s = Launch::new().session(json!({ "persist": false }));
    let (a, b) = (s.submit(script(json!([[{ "text": "So far" }, { "hang": true }]]))), s.submit(says("B")));
    s.event("message.delta");
    s.kill_cli();
    assert_eq!(s.event("session.closed")["reason"], "cliExited");
    assert_failed(&s.completed(&a), "cliExited");
    assert_failed(&s.completed(&b), "cliExited");
    assert_eq!(s.refused("input.submit", json!({ "text": "hi" }))["code"], "unknownSession");
}

#[test]
fn a_failed_wake_fails_what_asked_for_it_and_the_session_stays_asleep() {
    let sandbox = Sandbox::new();
    let (folder, away) = (sandbox.path("project"), sandbox.path("away"));
    std::fs::create_dir(&folder).unwrap();
    let mut s = Launch::inside(&sandbox).session(json!({ "cwd": folder }));
    s.turn("the first words");
    s.kill_cli();
    std::fs::rename(&folder, &away).unwrap();
    let failed = s.turn(says("B"));
    assert_failed(&failed, "cliFailed");
    assert!(failed["error"]["message"].as_str().unwrap().contains("project"));
    assert!(s.refused("session.context", json!({}))["message"].as_str().unwrap().contains("project"));
    assert_eq!(s.state()["status"], "asleep");
    std::fs::rename(&away, &folder).unwrap();
    assert_answered(&s.turn(says("C")), "C");
    assert!(s.last_conversation().contains("the first words"));
}

#[test]
fn the_failure_carries_the_exit_code_and_the_last_words() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let failed = s.turn("stderr out of memory; exit 7");
    assert_failed(&failed, "cliExited");
    let message = failed["error"]["message"].as_str().unwrap();
    assert!(message.contains('7') && message.contains("out of memory"), "{message}");
    assert_answered(&s.turn("say B"), "B");
}

#[test]
fn input_that_kills_each_cli_before_it_starts_is_given_up() {
    let mut s = Launch::new().stand_in().session(json!({}));
    s.turn("say A");
    assert_failed(&s.turn("poison"), "cliExited");
    assert_eq!(s.each("notice", "code"), ["cliExited"; 2]);
    assert_answered(&s.turn("say B"), "B");
}
