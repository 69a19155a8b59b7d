//! Pages add up to the whole history, and only our own cursors and ids are taken.

use super::*;

#[test]
fn pages_of_any_size_add_up_while_the_file_grows() {
    let calls = script(json!([[{ "text": "Three" }, bash("echo 1"), bash("echo 2"), bash("echo 3")], "Done"]));
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple", &calls, "/compact"]);
    for limit in [1, 2, 3, 7] {
        let whole = messages(&mut sidecar, &session);
        let mut page = sidecar.call("session.history", json!({ "limit": limit }));
        let mut joined = page["messages"].as_array().unwrap().clone();
        say(&mut sidecar, &session, "banana");
        while let Some(cursor) = page.get("next_cursor") {
            assert_eq!(page["messages"].as_array().unwrap().len(), limit);
            page = sidecar.call("session.history", json!({ "limit": limit, "cursor": cursor }));
            joined.splice(0..0, page["messages"].as_array().unwrap().clone());
        }
        assert_eq!(joined, whole, "in pages of {limit}");
    }
}

#[test]
fn history_right_after_a_turn_holds_it() {
    let (mut sidecar, session, []) = conversation(Launch::new(), []);
    assert_eq!(sidecar.call("session.history", json!({})), json!({ "messages": [] }));
    for n in 0..20 {
        let turn = say(&mut sidecar, &session, format!("number {n}"));
        let newest = sidecar.call("session.history", json!({ "limit": 2 }))["messages"].take();
        assert_eq!(
            (&newest[0]["turn_id"], &newest[1]["text"]),
            (&json!(turn), &json!(format!("You said: number {n}")))
        );
    }
}

#[test]
fn foreign_ids_cursors_and_limits_are_refused() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    let cursor = string(&sidecar.call("session.history", json!({ "limit": 1 }))["next_cursor"]);
    close(&mut sidecar, &session);
    let original = transcript(&sidecar.sandbox, &session);
    for name in [UNUSED_ID, "notes"] {
        std::fs::copy(&original, original.with_file_name(format!("{name}.jsonl"))).unwrap();
    }
    let mut check = |op: &str, params: Value, path: &str| {
        let refusal = sidecar.refused(op, params);
        assert_eq!((&refusal["code"], &refusal["data"]["path"]), (&json!("malformedRequest"), &json!(path)));
    };
    for id in ["notes", "", &format!("../x/{session}"), original.to_str().unwrap()] {
        check("session.history", json!({ "session_id": id }), "session_id");
        check("session.resume", json!({ "session_id": id }), "session_id");
        check("session.rename", json!({ "session_id": id, "title": "x" }), "session_id");
    }
    for bad in ["", "0", "é.é", "../../etc/passwd", &cursor[1..], &cursor.replacen('3', "4", 1)] {
        check("session.history", json!({ "session_id": session, "cursor": bad }), "cursor");
    }
    check("session.history", json!({ "session_id": UNUSED_ID, "cursor": cursor }), "cursor");
    check("session.list", json!({ "cursor": cursor }), "cursor");
    for limit in [0, -1, 10_001] {
        check("session.history", json!({ "session_id": session, "limit": limit }), "limit");
        check("session.list", json!({ "limit": limit }), "limit");
    }
}
