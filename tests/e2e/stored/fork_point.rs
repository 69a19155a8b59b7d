//! A fork stays at its point while its source goes on, is rewound or is compacted.

use super::fork::fork;
use super::*;

#[track_caller]
fn fork_asleep(sidecar: &mut Sidecar, source: &str, mut params: Value) -> String {
    (params["session_id"], params["fork"], params["asleep"]) = (json!(source), json!(true), json!(true));
    string(&sidecar.call("session.resume", params)["session_id"])
}

#[test]
fn a_fork_keeps_what_a_rewind_takes_from_its_source() {
    let (mut sidecar, source, [_, banana]) = conversation(Launch::new(), ["apple", "banana"]);
    let fork = fork_asleep(&mut sidecar, &source, json!({}));
    sidecar.call("session.rewind", json!({ "session_id": source, "before_turn": banana }));
    say(&mut sidecar, &source, "cherry");
    say(&mut sidecar, &fork, "damson");
    assert_eq!(model_saw(&sidecar), ["apple", "banana", "damson"]);
    assert_eq!(prompts(&mut sidecar, &fork), ["apple", "banana", "damson"]);
    assert_eq!(prompts(&mut sidecar, &source), ["apple", "cherry"]);
}

#[test]
fn a_fork_that_the_sidecar_stores_has_its_own_folder_and_no_todos() {
    let mut sidecar = Launch::new().greeted();
    let source = start(&mut sidecar, json!({ "todos": true }));
    say(&mut sidecar, &source, "apple");
    let banana = say(&mut sidecar, &source, "banana");
    let folder = sidecar.sandbox.root().join("elsewhere");
    std::fs::create_dir(&folder).unwrap();
    let fork = fork_asleep(&mut sidecar, &source, json!({ "todos": true, "cwd": folder }));
    sidecar.call("session.rewind", json!({ "session_id": source, "before_turn": banana }));
    let todo = json!({ "tool": "TaskCreate", "input": { "subject": "Later", "description": "After the fork" } });
    say(&mut sidecar, &source, script(json!([todo, "Done"])));
    assert_eq!(sidecar.call("session.read", json!({ "session_id": source }))["todos"][0]["text"], "Later");

    say(&mut sidecar, &fork, "cherry");
    assert_eq!(sidecar.call("session.read", json!({ "session_id": fork }))["todos"], json!([]));
    close(&mut sidecar, &fork);
    assert_eq!(sidecar.call("session.list", json!({ "cwd": folder }))["sessions"][0]["session_id"], fork);
    assert_eq!(sidecar.call("session.resume", json!({ "session_id": fork }))["cwd"], json!(folder));
}

#[test]
fn a_fork_that_may_store_nothing_ignores_a_rewind_of_its_source_and_leaves_no_row() {
    let (mut sidecar, source, [_, banana]) = conversation(Launch::new(), ["apple", "banana"]);
    let forking = sidecar.send("session.resume", json!({ "session_id": source, "fork": true, "persist": false }));
    sidecar.call("session.rewind", json!({ "session_id": source, "before_turn": banana }));
    let fork = string(&sidecar.response(forking)["result"]["session_id"]);
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "banana", "cherry"]);
    assert_eq!(sidecar.call("session.list", json!({}))["sessions"].as_array().unwrap().len(), 1);
}

#[test]
fn a_fork_that_may_store_nothing_reaches_before_a_compaction() {
    let (mut sidecar, source, [_, banana, _]) = conversation(Launch::new(), ["apple", "banana", "/compact"]);
    let params = json!({ "session_id": source, "fork": true, "persist": false, "before_turn": banana });
    let fork = string(&sidecar.call("session.resume", params)["session_id"]);
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
}

#[test]
fn a_sleeping_fork_does_not_get_its_source_s_later_compaction() {
    let (mut sidecar, source, _) = conversation(Launch::new(), ["apple", "banana"]);
    let fork = fork_asleep(&mut sidecar, &source, json!({}));
    say(&mut sidecar, &source, "/compact");
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "banana", "cherry"]);
    assert_eq!(prompts(&mut sidecar, &fork), ["apple", "banana", "cherry"]);
}

#[test]
fn a_fork_in_the_middle_of_a_turn_ignores_what_follows() {
    let (call, hang) = (bash_until("never"), json!({ "hang": true }));
    let (thinking, text) = (json!({ "thinking": "Hm" }), json!({ "text": "One moment" }));
    for (replies, stored) in [
        (json!([hang]), 1),
        (json!([call]), 2),
        (json!([[thinking, call]]), 3),
        (json!([[text, call, call]]), 4),
        (json!([bash("true"), call]), 3),
    ] {
        let mut sidecar = Launch::new().greeted();
        let source = start(&mut sidecar, json!({ "allowed_tools": ["Bash"] }));
        sidecar.submit(format!("apple {}", script(replies.clone())));
        wait_until("the turn is stored", || messages(&mut sidecar, &source).len() == stored);
        let fork = fork_asleep(&mut sidecar, &source, json!({}));
        sidecar.call("turn.interrupt", json!({ "session_id": source }));
        say(&mut sidecar, &source, "banana");
        say(&mut sidecar, &fork, "cherry");
        assert_eq!(model_saw(&sidecar), ["apple", "cherry"], "{replies}");
    }
}

#[test]
fn a_fork_sees_the_rewind_that_it_was_sent_behind() {
    for (launch, last) in [(Launch::new(), "cherry"), (one_awake(), "cherry"), (one_awake(), "/compact")] {
        // After the `/clear`, the session's id no longer names its transcript.
        let (mut sidecar, source, [_, _, _, banana, _]) =
            conversation(launch, ["elder", "/clear", "apple", "banana", last]);
        sidecar.send("session.rewind", json!({ "session_id": source, "before_turn": banana }));
        let fork = fork(&mut sidecar, &source, None);
        say(&mut sidecar, &fork, "damson");
        assert_eq!(model_saw(&sidecar), ["apple", "damson"], "{last}");
    }
}

#[test]
fn a_fork_still_waits_for_a_rewind_when_a_later_one_is_cancelled() {
    let (mut sidecar, source, [_, banana]) =
        conversation(Launch::new().args(["--sleep-after", "0"]), ["apple", "banana"]);
    sidecar.send("session.rewind", json!({ "session_id": source, "before_turn": banana }));
    let later = sidecar.send("session.rewind", json!({ "session_id": source, "before_turn": banana, "dry_run": true }));
    let forking = sidecar.send("session.resume", json!({ "session_id": source, "fork": true }));
    sidecar.send("request.cancel", json!({ "id": later }));
    let fork = string(&sidecar.response(forking)["result"]["session_id"]);
    say(&mut sidecar, &fork, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
}

fn files_that_hold(folder: &Path, text: &str) -> Vec<String> {
    let found = std::process::Command::new("grep").args(["-rlF", "--", text]).arg(folder).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().map(String::from).collect()
}

#[test]
fn a_fork_before_a_turn_has_the_files_of_earlier_turns_and_no_word_of_later_ones() {
    let mut sidecar = Launch::new().greeted();
    let source = start(&mut sidecar, json!({ "allowed_tools": ["Bash", "Agent", "Write"], "checkpoints": true }));
    let fruit = sidecar.sandbox.path("fruit");
    let write = |word| json!({ "tool": "Write", "input": { "file_path": fruit, "content": word } });
    let [_, later] = ["apple", "banana"].map(|word| {
        let long_output = bash(&format!("yes {word}-output | head -n 9000"));
        let helper = subagent(json!([bash(&format!("yes {word}-help | head -n 9000")), "found"]), false);
        say(&mut sidecar, &source, script(json!([long_output, write(word), helper, word])))
    });
    say(&mut sidecar, &source, script(json!([write(""), "ok"])));
    let fork = fork_asleep(&mut sidecar, &source, json!({ "before_turn": later }));
    let config = sidecar.sandbox.config_dir();
    let of_fork = |text| Vec::from_iter(files_that_hold(&config, text).into_iter().filter(|it| it.contains(&fork)));
    assert_eq!(of_fork("banana"), [""; 0]);
    for text in ["apple-output", "apple-help"] {
        assert!(of_fork(text).iter().any(|path| path.contains("tool-results")), "{text}");
    }
    assert!(of_fork("apple-help").iter().any(|path| path.contains("subagents")));
    say(&mut sidecar, &fork, "cherry");
}

#[test]
fn a_fork_that_may_store_nothing_leaves_no_copy_behind_a_close_or_a_kill() {
    let (mut sidecar, source, _) = conversation(Launch::new(), ["apple"]);
    let root = sidecar.sandbox.root().to_owned();
    let copies = || files_that_hold(&root, "apple").iter().filter(|path| path.contains("/claude-sidecar-")).count();
    let unsaved = json!({ "session_id": source, "fork": true, "persist": false });
    let fork = string(&sidecar.call("session.resume", unsaved.clone())["session_id"]);
    assert_eq!(copies(), 1);
    close(&mut sidecar, &fork);
    assert_eq!(copies(), 0);
    sidecar.call("session.resume", unsaved);
    sidecar.signal(Signal::KILL);
    sidecar.abandon();
    wait_until("the copy is gone", || copies() == 0);
}
