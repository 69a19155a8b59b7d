//! A fork holds what its source did at the fork, and leaves the source alone.

use super::*;

#[track_caller]
pub fn fork(sidecar: &mut Sidecar, source: &str, before_turn: Option<&str>) -> String {
    let params = json!({ "session_id": source, "fork": true, "before_turn": before_turn });
    string(&sidecar.call("session.resume", params)["session_id"])
}

#[test]
fn a_fork_before_each_turn_holds_all_that_came_before_it() {
    let calls = format!("banana {}", script(json!([[bash("echo 1"), bash("echo 2")], "Done"])));
    let (mut sidecar, source, turns) = conversation(Launch::new(), ["apple", &calls, "/cost", "cherry"]);
    close(&mut sidecar, &source);
    let (whole, path) = (messages(&mut sidecar, &source), transcript(&sidecar.sandbox, &source));
    let written = std::fs::read(&path).unwrap();
    for (before, kept, words) in [(0, 0, 0), (1, 2, 1), (2, 6, 2), (3, 8, 2), (4, 10, 3)] {
        let fork = fork(&mut sidecar, &source, turns.get(before).map(String::as_str));
        assert_eq!(messages(&mut sidecar, &fork), whole[..kept], "before its first prompt");
        say(&mut sidecar, &fork, "elder");
        assert_eq!(model_saw(&sidecar), [&["apple", "banana", "cherry"][..words], &["elder"]].concat());
        close(&mut sidecar, &fork);
        let own = messages(&mut sidecar, &fork);
        assert_eq!((&own[..kept], own.len()), (&whole[..kept], kept + 2));
    }
    assert!(std::fs::read(&path).unwrap() == written, "a fork changed its source");
}

#[test]
fn a_fork_reaches_before_a_compaction() {
    let (mut sidecar, source, [_, banana, compact, cherry]) =
        conversation(Launch::new(), ["apple", "banana", "/compact", "cherry"]);
    let early = fork(&mut sidecar, &source, Some(&banana));
    say(&mut sidecar, &early, "elder");
    assert_eq!(model_saw(&sidecar), ["apple", "elder"]);
    assert_eq!(prompts(&mut sidecar, &early), ["apple", "elder"]);
    for (before, seen) in [(&compact, ["apple", "banana", "elder"]), (&cherry, ["being continued", "banana", "elder"])]
    {
        let late = fork(&mut sidecar, &source, Some(before));
        say(&mut sidecar, &late, "elder");
        assert_eq!(model_saw(&sidecar), seen);
        let is_compacted = messages(&mut sidecar, &late).iter().any(|message| message["subtype"] == "compaction");
        assert_eq!(is_compacted, *before == cherry);
    }
}

#[test]
fn the_host_may_choose_an_unused_id_and_only_a_known_turn() {
    let (mut sidecar, source, _) = conversation(Launch::new(), ["apple"]);
    let named = json!({ "session_id": source, "fork": true, "new_session_id": UNUSED_ID });
    let state = sidecar.call("session.resume", named.clone());
    assert_eq!((&state["session_id"], &state["transcript_id"]), (&json!(UNUSED_ID), &json!(UNUSED_ID)));
    say(&mut sidecar, UNUSED_ID, "banana");
    close(&mut sidecar, UNUSED_ID);
    assert_eq!(prompts(&mut sidecar, UNUSED_ID), ["apple", "banana"]);
    assert_eq!(sidecar.refused("session.resume", named)["code"], "sessionInUse");
    let unknown = json!({ "session_id": source, "fork": true, "before_turn": UNUSED_ID });
    assert_eq!(sidecar.refused("session.resume", unknown)["code"], "unknownTurn");
}

#[test]
fn a_fork_that_sleeps_before_its_first_prompt_ignores_what_its_source_says_meanwhile() {
    let (mut sidecar, source, _) = conversation(one_awake(), ["apple"]);
    let first = fork(&mut sidecar, &source, None);
    say(&mut sidecar, &source, "banana");
    let second = fork(&mut sidecar, &first, None);
    for fork in [first, second] {
        let newest = sidecar.call("session.history", json!({ "session_id": fork, "limit": 1 }));
        say(&mut sidecar, &fork, "cherry");
        assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
        let older = sidecar.call("session.history", json!({ "session_id": fork, "cursor": newest["next_cursor"] }));
        assert_eq!(older["messages"].as_array().unwrap()[..], messages(&mut sidecar, &fork)[..1]);
    }
}

#[test]
fn a_fork_outlives_its_source_and_its_sidecar_with_no_prompt_of_its_own() {
    let (mut first, source, _) = conversation(Launch::new(), ["apple"]);
    let fork = fork(&mut first, &source, None);
    close(&mut first, &source);
    first.call("session.delete", json!({ "session_id": source }));
    first.finish();

    let mut sidecar = Launch::inside(&first.sandbox).greeted();
    sidecar.call("session.resume", json!({ "session_id": fork }));
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
    assert_eq!(prompts(&mut sidecar, &fork), ["apple", "cherry"]);
}

#[test]
fn a_turn_that_has_just_started_can_be_forked_before() {
    let (mut sidecar, source, _) = conversation(Launch::new(), ["apple"]);
    let turn = sidecar.submit(format!("banana {}", script(json!([{ "hang": true }]))));
    sidecar.event_where("turn.started", |started| started["turn_id"] == turn);
    let fork = fork(&mut sidecar, &source, Some(&turn));
    assert_eq!(prompts(&mut sidecar, &fork), ["apple"]);
}

#[test]
fn a_session_can_be_forked_while_its_tool_runs() {
    let mut sidecar = Launch::new().greeted();
    let source = start(&mut sidecar, json!({ "allowed_tools": ["Bash"] }));
    sidecar.submit(format!("apple {}", script(json!([bash_until("never")]))));
    wait_until("the call is stored", || messages(&mut sidecar, &source).len() == 2);
    let fork = fork(&mut sidecar, &source, None);
    say(&mut sidecar, &fork, "banana");
    assert_eq!(model_saw(&sidecar), ["apple", "banana"]);
}

#[test]
fn a_fork_can_be_rewound_before_its_first_prompt() {
    let (mut sidecar, source, [_, banana]) = conversation(Launch::new(), ["apple", "banana"]);
    let fork = fork(&mut sidecar, &source, None);
    sidecar.call("session.rewind", json!({ "session_id": fork, "before_turn": banana }));
    assert_eq!(prompts(&mut sidecar, &fork), ["apple"]);
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
    close(&mut sidecar, &fork);
    assert_eq!(prompts(&mut sidecar, &fork), ["apple", "cherry"]);
    assert_eq!(prompts(&mut sidecar, &source), ["apple", "banana"]);
}
