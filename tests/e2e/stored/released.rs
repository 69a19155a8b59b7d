//! The config folder and the exports that the last release wrote.
#![cfg(unix)]

use std::fs;

use super::*;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/releases/0.1.0/stored");
/// Where the release ran.
const FROZEN_ROOT: &str = "/tmp/frozen";

fn id(name: &str) -> String {
    string(&fs::read_to_string(format!("{STORED}/ids.json")).unwrap().parse::<Value>().unwrap()[name])
}

/// A sidecar on a copy of the folder, with the sandbox's root in place of the release's.
fn on_released_folder() -> Sidecar {
    let (sandbox, source) = (Sandbox::new(), format!("{STORED}/config/"));
    let root = sandbox.root().to_str().unwrap();
    let slug = |path: &str| path.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let moved = |text: &str| text.replace(FROZEN_ROOT, root).replace(&slug(FROZEN_ROOT), &slug(root));
    for file in files_under(source.as_ref()) {
        let target = sandbox.config_dir().join(moved(file.strip_prefix(&source).unwrap()));
        sandbox.write(target, moved(&fs::read_to_string(file).unwrap()));
    }
    fs::create_dir(sandbox.root().join("new")).unwrap();
    Launch::inside(&sandbox).greeted()
}

#[test]
fn each_session_is_one_row_and_goes_on_where_it_was() {
    let mut s = on_released_folder();
    assert_eq!(s.call("session.list", json!({}))["sessions"].as_array().unwrap().len(), 3);
    for (name, folder, word) in
        [("checkpoints", "work", "apple"), ("moved", "new", "damson"), ("cleared", "work", "fig")]
    {
        let state = s.call("session.open", json!({ "session_id": id(name) }));
        assert_eq!((&state["how"], &state["cwd"]), (&json!("resumed"), &json!(s.sandbox.root().join(folder))));
        say(&mut s, &id(name), "again");
        assert!(s.last_conversation().contains(word) && !s.last_conversation().contains("elder"), "{name}");
    }
}

#[test]
fn its_turns_rewind_without_losing_later_work() {
    let mut s = on_released_folder();
    let [file, made] =
        [("file", "edited"), ("made", "new, and the user's")].map(|(name, it)| s.sandbox.write(name, it));
    s.call("session.resume", json!({ "session_id": id("checkpoints"), "checkpoints": true }));
    let rewound = s.call("session.rewind", json!({ "before_turn": id("editing_turn"), "files": true }));
    assert_eq!((&rewound["files_changed"], &rewound["conflicts"][0]["path"]), (&json!([file]), &json!("made")));
    assert_eq!([&file, &made].map(|path| fs::read_to_string(path).unwrap()), ["original", "new, and the user's"]);
    s.call("changes.revert", json!({ "undo_id": rewound["undo_id"] }));
    assert_eq!(fs::read_to_string(file).unwrap(), "edited");
}

#[test]
fn its_exports_import_and_go_on() {
    let mut s = Launch::new().greeted();
    for file in ["session.tar", "with-plan-and-tasks.tar"] {
        let imported = s.call("session.import", json!({ "path": format!("{STORED}/{file}"), "cwd": s.sandbox.work() }));
        let session = string(&imported["session_id"]);
        let before = prompts(&mut s, &session);
        s.call("session.open", json!({ "session_id": session }));
        say(&mut s, &session, "again");
        assert!(!before.is_empty() && prompts(&mut s, &session) == [before, vec!["again".into()]].concat(), "{file}");
    }
}
