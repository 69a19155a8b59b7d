//! A title sticks, whatever state the session is in.

use super::*;

#[track_caller]
fn rename(sidecar: &mut Sidecar, session: &str, title: &str) {
    sidecar.call("session.rename", json!({ "session_id": session, "title": title }));
}

fn listed_title(sidecar: &mut Sidecar) -> Value {
    sidecar.call("session.list", json!({}))["sessions"][0]["title"].take()
}

#[test]
fn before_the_first_prompt_when_open_and_when_asleep() {
    let (mut sidecar, session, []) = conversation(one_awake(), []);
    rename(&mut sidecar, &session, "Unprompted");
    sidecar.event_where("session.updated", |state| state["title"] == "Unprompted");
    put_to_sleep(&mut sidecar, &session);
    say(&mut sidecar, &session, "apple");
    assert_eq!(listed_title(&mut sidecar), "Unprompted");
    rename(&mut sidecar, &session, "Open");
    assert_eq!(listed_title(&mut sidecar), "Open");
    put_to_sleep(&mut sidecar, &session);
    rename(&mut sidecar, &session, "--Asleep");
    assert_eq!(listed_title(&mut sidecar), "--Asleep");
    say(&mut sidecar, &session, "banana");
    close(&mut sidecar, &session);
    assert_eq!(listed_title(&mut sidecar), "--Asleep");
}

#[test]
fn a_stored_session_gains_one_line_and_keeps_the_title_on_resume() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple", "/rename Old"]);
    close(&mut sidecar, &session);
    let path = transcript(&sidecar.sandbox, &session);
    let torn = std::fs::read_to_string(&path).unwrap() + "{\"type\":\"us";
    std::fs::write(&path, &torn).unwrap();
    let title = "A \"new\" one \\ 😀";
    rename(&mut sidecar, &session, title);
    let record = json!({ "type": "custom-title", "customTitle": title, "sessionId": session });
    assert_eq!(std::fs::read_to_string(&path).unwrap().strip_prefix(&torn), Some(format!("\n{record}\n").as_str()));
    assert_eq!(sidecar.call("session.resume", json!({ "session_id": session }))["title"], title);
    say(&mut sidecar, &session, "banana");
    close(&mut sidecar, &session);
    assert_eq!(listed_title(&mut sidecar), title);
}

#[test]
fn a_session_that_is_live_elsewhere_keeps_the_title_when_it_ends() {
    let (mut owner, session, _) = conversation(Launch::new(), ["apple", "/rename Old"]);
    let mut other = Launch::inside(&owner.sandbox).greeted();
    rename(&mut other, &session, "New");
    owner.finish();
    assert_eq!(listed_title(&mut other), "New");
}

#[test]
fn an_unknown_session_gets_no_file() {
    let mut sidecar = Launch::new().greeted();
    let refusal = sidecar.refused("session.rename", json!({ "session_id": UNUSED_ID, "title": "New" }));
    assert_eq!(refusal["code"], "unknownSession");
    assert!(!sidecar.sandbox.config_dir().join("projects").exists());
}
