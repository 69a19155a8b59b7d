//! A session is one thing under each id that it had, through `/clear` and rewinds.

use super::*;

fn rows(s: &mut Sidecar, params: Value) -> Vec<String> {
    s.call("session.list", params)["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| string(&row["session_id"]))
        .collect()
}

#[test]
fn list_search_and_delete_cover_all_its_transcripts() {
    let (mut s, session, [.., cherry, _]) =
        conversation(Launch::new(), ["apple", "/clear", "banana", "cherry", "/compact"]);
    let cleared = string(&s.state()["transcript_id"]);
    s.call("session.rewind", json!({ "before_turn": cherry }));
    say(&mut s, &session, "damson");
    let rewound = string(&s.state()["transcript_id"]);
    assert!(cleared != session && rewound != cleared);
    for id in [&session, &cleared, &rewound] {
        assert_eq!(s.call("session.open", json!({ "session_id": id }))["session_id"], session);
        close(&mut s, id);
        assert_eq!(prompts(&mut s, id), ["/clear", "banana", "damson"]);
    }
    for params in [json!({}), json!({ "query": "apple" }), json!({ "query": "damson" })] {
        assert_eq!(rows(&mut s, params), [session.as_str()]);
    }
    s.call("session.delete", json!({ "session_id": cleared }));
    let left = files_under(&s.sandbox.config_dir().join("projects"));
    assert!(rows(&mut s, json!({})).is_empty() && !left.iter().any(|file| file.ends_with(".jsonl")), "{left:?}");
}

#[test]
fn a_row_is_there_from_the_start_of_the_first_turn_and_dated_by_the_last_message() {
    let (mut s, older, _) = conversation(Launch::new(), ["apple"]);
    close(&mut s, &older);
    let newer = start(&mut s, json!({}));
    let turn = s.submit(script(json!([{ "hang": true }])));
    s.event_where("turn.started", |started| started["turn_id"] == turn);
    assert_eq!(rows(&mut s, json!({})), [newer.as_str(), &older]);
    s.call("session.rename", json!({ "session_id": older, "title": "Fruit" }));
    assert_eq!(rows(&mut s, json!({})), [newer, older]);
}
