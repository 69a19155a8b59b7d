use super::support::*;
use crate::harness::*;

/// The name in the response, which must be the one that the list shows.
#[track_caller]
fn rename(sender: &mut Sidecar, pid: u32, name: &str) -> String {
    let renamed = sender.call("peer.rename", json!({ "to": format!("pid:{pid}"), "name": name }));
    let listed = peers(sender, json!({})).into_iter().find(|peer| peer["pid"] == pid).unwrap();
    assert_eq!(renamed["name"], listed["name"]);
    renamed["name"].as_str().unwrap().into()
}

#[test]
fn a_terminal_takes_the_name_or_one_like_it() {
    let mut sender = Sender::new();
    let (terminal, _other) = (sender.terminal(&[]), sender.terminal(&["--name", "taken"]));
    let (sidecar, pid) = (&mut sender.sidecar, terminal.pid());
    assert_eq!(rename(sidecar, pid, "the \"desk\"\n\u{1b}]0;x\u{7}"), "the \"desk\" ]0;x");
    assert_eq!(rename(sidecar, pid, &"😀".repeat(100)), "😀".repeat(100));
    let name = rename(sidecar, pid, "taken");
    assert!(name.starts_with("taken-"), "{name}");
    assert_eq!(sidecar.refused("peer.rename", json!({ "to": name, "name": " \u{7}" }))["data"]["path"], "name");
}

#[test]
fn another_hosts_session_keeps_its_name_and_the_response_says_so() {
    let mut sender = Launch::new().greeted();
    let receiver = Receiver::accepting(&mut sender);
    let before = peers(&mut sender, json!({}))[0]["name"].take();
    assert_eq!(rename(&mut sender, receiver.pid, "wishful"), before);
}

#[test]
fn an_own_session_is_renamed_as_by_session_rename() {
    let mut sidecar = Launch::new().greeted();
    let pid = cli_pid(&sidecar.call("session.start", json!({})));
    assert_eq!(rename(&mut sidecar, pid, "Our Own"), "Our Own");
    sidecar.event_where("session.updated", |state| state["title"] == "Our Own");
}

#[test]
fn a_rename_that_waits_delays_no_message_and_is_not_taken_back() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "idle");
    let renaming = sender.send("peer.rename", json!({ "to": format!("pid:{}", tap.pid), "name": "deaf" }));
    post(&mut sender, tap.pid, "hello", json!({}));
    assert!(sender.frames().iter().all(|frame| frame["id"] != renaming));
    assert_eq!(sender.call("request.cancel", json!({ "id": renaming }))["cancelled"], false);
    assert_eq!(sender.response(renaming)["result"]["name"], "");
}
