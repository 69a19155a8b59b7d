//! Tags and archived marks are in the official SDK's formats, and a delete takes one session's files alone.

use super::*;

fn entry(sidecar: &mut Sidecar) -> Value {
    sidecar.call("session.list", json!({}))["sessions"][0].take()
}

#[test]
fn a_tag_outlasts_later_turns_until_it_is_removed() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    sidecar.send("session.tag", json!({ "tag": " fruit " }));
    assert_eq!(entry(&mut sidecar)["tag"], "fruit");
    let stored = std::fs::read_to_string(transcript(&sidecar.sandbox, &session)).unwrap();
    assert!(stored.contains(&format!("\n{}\n", json!({ "type": "tag", "tag": "fruit", "sessionId": session }))));
    say(&mut sidecar, &session, "banana ".repeat(30_000));
    close(&mut sidecar, &session);
    assert_eq!(entry(&mut sidecar)["tag"], "fruit");
    sidecar.call("session.tag", json!({ "session_id": session }));
    assert_eq!(entry(&mut sidecar).get("tag"), None);
}

#[test]
fn a_prompt_brings_an_archived_session_back() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    assert_eq!(entry(&mut sidecar).get("archived"), None);
    sidecar.call("session.archive", json!({ "archived": true }));
    say(&mut sidecar, &session, "/cost");
    assert_eq!(entry(&mut sidecar)["archived"], true);
    say(&mut sidecar, &session, "banana");
    assert_eq!(entry(&mut sidecar)["archived"], false);
}

#[test]
fn a_delete_refuses_an_open_session_and_then_removes_only_its_files() {
    let mut sidecar = one_awake().greeted();
    let sandbox = sidecar.sandbox.clone();
    let [kept, doomed] = ["kept", "doomed"].map(|name| {
        let session = start(&mut sidecar, busy_options());
        say(&mut sidecar, &session, leaving_files(&sandbox.path(name)));
        session
    });
    let target = json!({ "session_id": doomed });
    let mut other = Launch::inside(&sandbox).greeted();
    assert_eq!(other.refused("session.delete", target.clone())["code"], "sessionInUse");
    put_to_sleep(&mut sidecar, &doomed);
    assert_eq!(other.refused("session.delete", target.clone())["code"], "sessionInUse", "asleep elsewhere");
    assert_eq!(sidecar.refused("session.delete", target.clone())["code"], "sessionInUse");

    close(&mut sidecar, &kept);
    close(&mut sidecar, &doomed);
    let mut expected = files_under(&sandbox.config_dir());
    expected.retain(|path| !path.contains(&doomed));
    sidecar.call("session.delete", target.clone());
    assert_eq!(files_under(&sandbox.config_dir()), expected);
    assert!(expected.iter().filter(|path| path.contains(&kept)).count() >= 4, "{expected:?}");
    assert!(sandbox.path("doomed").exists(), "the user's own files stay");
    assert_eq!(sidecar.refused("session.delete", target)["code"], "unknownSession");
}

#[test]
fn a_close_does_not_turn_the_requests_before_it_to_a_cleared_transcript() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple", "/clear", "banana"]);
    let turn = sidecar.submit(format!("cherry {}", script(json!([{ "hang": true }]))));
    sidecar.event_where("turn.started", |started| started["turn_id"] == turn);
    let history = sidecar.send("session.history", json!({ "session_id": session }));
    sidecar.send("session.tag", json!({ "session_id": session, "tag": "mine" }));
    sidecar.send("session.archive", json!({ "session_id": session, "archived": true }));
    close(&mut sidecar, &session);

    let shown = sidecar.response(history)["result"]["messages"].to_string();
    assert!(shown.contains("banana") && !shown.contains("apple"), "{shown}");
    let listed = sidecar.call("session.list", json!({}))["sessions"].as_array().unwrap().clone();
    let [entry] = &listed[..] else { panic!("{listed:?}") };
    assert!(entry["session_id"] == session && entry["tag"] == "mine" && entry["archived"] == true, "{entry}");
}
