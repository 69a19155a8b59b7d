//! `--record` and `replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::dialogue::Dialogue;
use crate::harness::invariants::{self, Ending};
use crate::harness::*;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/recordings");

struct Replay {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn replay(file: &Path) -> Replay {
    let sandbox = Sandbox::new();
    let launch = Launch::inside(&sandbox).without_offline_flags().cli("/no/cli");
    let output = launch.args([Path::new("replay"), file]).command().output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Replay { code: output.status.code(), stdout, stderr }
}

fn replay_text(content: impl AsRef<[u8]>) -> Replay {
    replay(&Sandbox::new().write("edited.jsonl", content))
}

fn records(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn recording(args: &[&str]) -> (Launch, PathBuf) {
    let sandbox = Sandbox::new();
    let file = sandbox.root().join("run.jsonl");
    (Launch::inside(&sandbox).args([Path::new("--record"), &file]).args(args), file)
}

fn sample() -> String {
    fs::read_to_string(Path::new(RECORDINGS).join("tools.jsonl")).unwrap()
}

#[test]
fn every_stored_recording_keeps_the_promises() {
    let files = fs::read_dir(RECORDINGS).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().is_none_or(|ending| ending != "turns")).collect();
    assert!(!files.is_empty());
    for file in files {
        let (name, records, replayed) = (file.display(), records(&file), replay(&file));
        assert_eq!(replayed.code, Some(0), "{name}: {}", replayed.stderr);
        let mut dialogue = Dialogue::default();
        let sent =
            records.iter().filter(|record| record["kind"].as_str().is_some_and(|it| it.starts_with("from_host")));
        sent.for_each(|record| dialogue.record_sent(record["data"].to_string().as_bytes()));
        replayed.stdout.split_inclusive('\n').for_each(|line| dialogue.record_received(line.into()).unwrap());
        let is_whole = records.iter().any(|record| record["kind"] == "shutdown");
        if let Err(broken) = invariants::check(&dialogue, if is_whole { Ending::Whole } else { Ending::Cut }) {
            panic!("{name}: {broken}\n{dialogue}");
        }
        if let Ok(expected) = fs::read_to_string(file.with_extension("turns")) {
            let ends = dialogue.received.iter().filter(|frame| frame["op"] == "turn.completed").map(|it| &it["params"]);
            let ends: Vec<_> = ends.map(|end| format!("{} {}", end["status"].as_str().unwrap(), end["text"])).collect();
            assert_eq!(ends, expected.lines().collect::<Vec<_>>(), "{name}");
        }
    }
}

#[test]
fn a_replay_gives_the_frames_of_the_live_run() {
    let (launch, file) = recording(&["--keep-going", "--sleep-after", "0.2"]);
    let mut sidecar = launch.session(json!({ "raw_events": false }));
    let first = sidecar.submit("create a file");
    sidecar.allow();
    sidecar.completed(&first);
    sidecar.event_where("session.updated", |state| state["status"] == "asleep");
    sidecar.send_raw("no frame\n");
    sidecar.refused("input.submit", json!({ "txet": "a" }));
    let second = sidecar.submit(script(json!([[{ "text": "語\u{2028}" }, { "hang": true }]])));
    sidecar.event_where("message.delta", |delta| delta["turn_id"] == second.as_str());
    sidecar.call("turn.interrupt", json!({}));
    sidecar.call("session.rewind", json!({ "before_turn": second }));
    sidecar.refused("session.resume", json!({ "session_id": first }));
    sidecar.call("session.history", json!({ "session_id": sidecar.seen("session.ready")[0]["session_id"] }));
    sidecar.finish();

    let replayed = replay(&file);
    assert_eq!((replayed.code, &*replayed.stderr), (Some(0), ""));
    assert_eq!(replayed.stdout.split_inclusive('\n').collect::<Vec<_>>(), sidecar.lines());
    let is_prompt = |record: &Value| record["kind"] == "to_cli" && record["data"]["uuid"] == first.as_str();
    assert_eq!(records(&file).iter().find(|record| is_prompt(record)).unwrap()["data"]["message"]["role"], "user");
}

#[test]
fn no_secret_reaches_the_file() {
    let (launch, file) = recording(&["--keep-going"]);
    fs::write(&file, "an older sesame ".repeat(100_000)).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    let mut sidecar = launch.greeted();
    sidecar.sandbox.write(sidecar.sandbox.config_dir().join("settings.json"), r#"{"env":{"USERS":"sesame-1"}}"#);
    // A server of the test's own, which turns every request away.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/sesame-12/mcp?key=sesame-2", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let options = json!({
        "raw_events": true,
        "env": { "TOKEN": "sesame-3" },
        "settings": { "env": { "OTHER": "sesame-4" } },
        "mcp_servers": {
            "local": { "command": "true", "args": ["--key", "sesame-5"], "env": { "KEY": "sesame-6" } },
            "odd": { "command": "true sesame-10", "environment": { "KEY": "sesame-11" } },
            "remote": { "type": "http", "url": url, "headers": { "Authorization": "Bearer sesame-7" } },
        },
    });
    sidecar.send_raw(format!("{:#}\n", options));
    sidecar.refused("session.start", json!({ "envs": { "TOKEN": "sesame-8" } }));
    sidecar.refused("session.start", json!({ "env": "TOKEN=sesame-9" }));
    for name in ["mcp_servers", "settings"] {
        sidecar.refused("session.start", json!({ name: options[name].to_string() }));
    }
    sidecar.call("session.start", options);
    sidecar.turn("a prompt stays");
    sidecar.call("session.read", json!({}));
    for subtype in ["get_settings", "mcp_status"] {
        let answer = sidecar.call("cli.control", json!({ "request": { "subtype": subtype } }));
        assert!(answer.to_string().contains("sesame"), "the host still gets {answer}");
    }
    sidecar.finish();

    let recorded = fs::read_to_string(&file).unwrap();
    assert_eq!(recorded.lines().find(|line| line.contains("sesame")), None);
    assert!(recorded.contains("You said: a prompt stays"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(replay(&file).stdout.lines().count(), sidecar.lines().len());
}

#[test]
fn a_path_that_can_not_be_written_is_exit_3() {
    for (path, cause) in [("missing/run.jsonl", "No such file"), (".", "no regular file")] {
        let sandbox = Sandbox::new();
        let output = Launch::inside(&sandbox).args(["--record", path]).command().output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(3) && stderr.contains(path) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_recording_replays_as_an_editor_or_a_crash_left_it() {
    let (sample, expected) = (sample(), replay_text(sample()).stdout);
    assert!(expected.contains("turn.completed"));
    let from_a_later_release = sample.replacen('\n', "\n{\"ns\":1,\"kind\":\"unheard_of\"}\n", 1);
    let windows = format!("\u{feff}{}", sample.replace('\n', "\r\n\r\n").trim_end());
    for edited in [windows, from_a_later_release] {
        let replayed = replay_text(edited);
        assert_eq!((replayed.code, &replayed.stdout, &*replayed.stderr), (Some(0), &expected, ""));
    }
    let torn = replay_text(format!("{sample}{{\"ns\":9"));
    assert_eq!((torn.code, &torn.stdout), (Some(0), &expected));
    assert!(torn.stderr.contains("is torn"), "{}", torn.stderr);
}

#[test]
fn a_file_that_can_not_be_replayed_says_why() {
    let header = r#"{"recording":1}"#;
    for (content, cause) in [
        (br#"{"recording":2}"#.to_vec(), "has version 2, and this sidecar reads version 1"),
        (Vec::new(), "no recording's header"),
        (b"notes\nmore".to_vec(), "no recording's header"),
        (b"\xff\xfe{\0".to_vec(), "UTF-8"),
        (format!("{header}\n{{\n{{}}\n").into(), "line 2 is no JSON object"),
    ] {
        let replayed = replay_text(content);
        assert!(replayed.code == Some(3) && replayed.stderr.contains(cause), "{}", replayed.stderr);
    }
    assert_eq!(replay(Path::new("missing.jsonl")).code, Some(3));
}
