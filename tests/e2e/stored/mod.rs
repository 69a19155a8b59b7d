//! Stored sessions, on transcripts that the real CLI writes during the test.

mod asleep;
mod damage;
mod durability;
mod fork;
mod fork_point;
mod history;
mod list;
mod moving;
mod one_id;
mod open;
mod paging;
mod released;
mod remembering;
mod rename;
mod resume;
mod rewind;
mod tidying;

use std::path::{Path, PathBuf};

use crate::harness::*;

/// An id that no session or turn has.
const UNUSED_ID: &str = "00000000-0000-4000-8000-000000000001";

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

/// Runs a turn that must succeed, and returns its id.
#[track_caller]
fn say(sidecar: &mut Sidecar, session: &str, text: impl AsRef<str>) -> String {
    let turn =
        string(&sidecar.call("input.submit", json!({ "session_id": session, "text": text.as_ref() }))["turn_id"]);
    assert_eq!(sidecar.completed(&turn)["status"], "completed");
    turn
}

#[track_caller]
fn start(sidecar: &mut Sidecar, options: Value) -> String {
    string(&sidecar.call("session.start", options)["session_id"])
}

/// A sidecar with one session, which has answered these prompts. Also returns the session's id and the turns'.
#[track_caller]
fn conversation<const N: usize>(launch: Launch, prompts: [&str; N]) -> (Sidecar, String, [String; N]) {
    let mut sidecar = launch.greeted();
    let session = start(&mut sidecar, json!({}));
    let turns = prompts.map(|prompt| say(&mut sidecar, &session, prompt));
    (sidecar, session, turns)
}

#[track_caller]
fn close(sidecar: &mut Sidecar, session: &str) {
    sidecar.call("session.close", json!({ "session_id": session }));
}

/// With `--max-awake 1`, another session takes this one's place.
#[track_caller]
fn put_to_sleep(sidecar: &mut Sidecar, session: &str) {
    let other = start(sidecar, json!({}));
    close(sidecar, &other);
    assert_eq!(sidecar.call("session.read", json!({ "session_id": session }))["status"], "asleep");
}

fn one_awake() -> Launch {
    Launch::new().args(["--max-awake", "1"])
}

#[track_caller]
fn messages(sidecar: &mut Sidecar, session: &str) -> Vec<Value> {
    let page = sidecar.call("session.history", json!({ "session_id": session, "limit": 10_000 }));
    assert_eq!(page.get("next_cursor"), None);
    page["messages"].as_array().unwrap().clone()
}

#[track_caller]
fn prompts(sidecar: &mut Sidecar, session: &str) -> Vec<String> {
    messages(sidecar, session).iter().filter(|it| it["role"] == "user").map(|it| string(&it["text"])).collect()
}

/// Which of the words that tests use as prompts, and of a compaction's summary, were in the model's last request.
fn model_saw(sidecar: &Sidecar) -> Vec<&'static str> {
    let request = sidecar.sandbox.model_requests().last().unwrap()["messages"].to_string();
    let words = ["being continued", "apple", "banana", "cherry", "damson", "elder"];
    words.into_iter().filter(|word| request.contains(word)).collect()
}

fn transcript(sandbox: &Sandbox, id: &str) -> PathBuf {
    let folders = std::fs::read_dir(sandbox.config_dir().join("projects")).unwrap();
    let mut paths = folders.map(|folder| folder.unwrap().path().join(format!("{id}.jsonl")));
    paths.find(|path| path.exists()).expect("the session has a transcript")
}

/// A Bash call that runs until the test writes this file.
fn bash_until(file: &str) -> Value {
    bash(&format!("until [ -e {file} ]; do sleep 0.05; done"))
}

fn busy_options() -> Value {
    json!({ "checkpoints": true, "permission_mode": "acceptEdits", "allowed_tools": ["Bash"] })
}

fn write_step(path: &Path, content: &str) -> Value {
    json!({ "tool": "Write", "input": { "file_path": path, "content": content } })
}

/// A prompt that leaves a saved file, a spilled result and a subagent beside the transcript. It needs `busy_options`.
fn leaving_files(edited: &Path) -> String {
    std::fs::write(edited, "original").unwrap();
    let read = json!({ "tool": "Read", "input": { "file_path": edited } });
    script(json!([read, write_step(edited, "edited"), bash("seq 100000"), subagent(json!(["Found"]), false), "Done"]))
}

/// Sorted.
fn files_under(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path.display().to_string()] };
    let mut files: Vec<_> = entries.flat_map(expand).collect();
    files.sort();
    files
}
