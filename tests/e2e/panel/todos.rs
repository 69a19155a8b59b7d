//! The state's `todos`.

use crate::harness::*;

fn create(subject: &str) -> Value {
    json!({ "tool": "TaskCreate", "input": { "subject": subject, "description": "why" } })
}

fn todos_become(s: &mut Sidecar, wanted: Value) {
    s.event_where("session.updated", |state| state["todos"] == wanted);
}

#[test]
fn the_list_follows_edits_outlives_its_cli_and_ends_with_its_conversation() {
    let mut s = Launch::new().session(json!({ "todos": true }));
    let update = |input| json!({ "tool": "TaskUpdate", "input": input });
    let finish = update(json!({ "taskId": "2", "status": "completed", "subject": "B2" }));
    let (delete, unknown) = (json!({ "taskId": "1", "status": "deleted" }), json!({ "taskId": "9", "subject": "X" }));
    s.turn(script(json!([[create("A"), create("B")], finish, update(delete), update(unknown), "done"])));
    let list = json!([{ "id": "2", "text": "B2", "status": "completed" }]);
    todos_become(&mut s, list.clone());

    s.kill_cli();
    s.turn(says("awake"));
    assert_eq!(s.state()["todos"], list);

    let cleared_from = s.state()["transcript_id"].take();
    s.turn("/clear");
    s.event_where("session.updated", |state| state["transcript_id"] != cleared_from && state["todos"] == json!([]));
    s.turn(script(json!([create("C"), "done"])));
    todos_become(&mut s, json!([{ "id": "1", "text": "C", "status": "pending" }]));
}

#[test]
fn a_long_list_keeps_its_order() {
    let mut s = Launch::new().session(json!({ "todos": true }));
    let calls: Vec<_> = (1..=11).map(|number| create(&number.to_string())).collect();
    s.turn(script(json!([calls, "done"])));
    let state = s.event_where("session.updated", |state| state["todos"][10].is_object());
    let ids: Vec<_> = state["todos"].as_array().unwrap().iter().map(|todo| todo["id"].clone()).collect();
    assert_eq!(ids, (1..=11).map(|number| number.to_string()).collect::<Vec<_>>());
}
