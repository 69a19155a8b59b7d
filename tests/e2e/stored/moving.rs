//! A session goes from one config directory and working directory to another, as one file.

use std::fs;
use std::io::Read;

use super::*;

type Entries = Vec<(String, Vec<u8>)>;

fn export(sidecar: &mut Sidecar, session: &str, name: &str) -> PathBuf {
    let path = sidecar.sandbox.path(name);
    let exported = sidecar.call("session.export", json!({ "session_id": session, "path": path }));
    assert_eq!(exported, json!({ "session_id": session, "bytes": path.metadata().unwrap().len() }));
    path
}

fn unpack(path: &Path) -> Entries {
    let mut archive = tar::Archive::new(fs::File::open(path).unwrap());
    let read = |mut entry: tar::Entry<fs::File>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    };
    archive.entries().unwrap().map(|entry| read(entry.unwrap())).collect()
}

/// Packs the entries under a manifest that fits them, and then is changed by `edit`. Content that begins with `->`
/// becomes a link.
fn pack(entries: &Entries, edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut manifest: Value = serde_json::from_slice(&entries[0].1).unwrap();
    let listed = |(name, bytes): &(String, Vec<u8>)| json!({ "name": name, "bytes": bytes.len(), "crc32": format!("{:08x}", crc32fast::hash(bytes)) });
    manifest["files"] = entries[1..].iter().map(listed).collect();
    edit(&mut manifest);
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in [(entries[0].0.clone(), manifest.to_string().into_bytes())].iter().chain(&entries[1..]) {
        let mut header = tar::Header::new_gnu();
        if name.len() > 100 {
            header.set_size(bytes.len() as u64);
            builder.append_data(&mut header, name, &bytes[..]).unwrap();
            continue;
        }
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        if let Some(target) = bytes.strip_prefix(b"->") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(target).unwrap();
        }
        header.set_cksum();
        builder.append(&header, &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn a_moved_session_reads_resumes_and_rewinds_only_in_its_new_place() {
    let (mut old, mut new) = (Launch::new().greeted(), Launch::new().greeted());
    let (inside, outside) = (old.sandbox.path("file"), old.sandbox.root().join("home/outside"));
    let mut options = busy_options();
    options["add_dirs"] = json!([outside.parent()]);
    let session = start(&mut old, options);
    say(&mut old, &session, "apple");
    let editing = say(&mut old, &session, leaving_files(&inside));
    say(&mut old, &session, script(json!([write_step(&outside, "outside"), "Done"])));
    let file = export(&mut old, &session, "session.tar");
    let mut tops: Vec<_> = unpack(&file).iter().map(|(name, _)| name.split('/').next().unwrap().to_owned()).collect();
    tops.dedup();
    assert_eq!(tops, ["manifest.json", "transcript.jsonl", "session", "record"]);

    let moved = new.sandbox.write("project/file", "edited");
    let cwd = moved.parent().unwrap();
    assert_eq!(
        new.call("session.import", json!({ "path": file, "cwd": cwd })),
        json!({ "session_id": session, "cwd": cwd })
    );
    assert_eq!(new.call("session.list", json!({ "cwd": cwd }))["sessions"][0]["cwd"], json!(cwd));
    let [old_folder, new_folder] =
        [&old, &new].map(|it| transcript(&it.sandbox, &session).with_extension("").display().to_string());
    let history = messages(&mut new, &session);
    let expected = json!(messages(&mut old, &session)).to_string().replace(&old_folder, &new_folder);
    let got = json!(history).to_string();
    assert!(got == expected && expected.contains(&new_folder), "spilled results are here");
    let launcher = &history.iter().find(|it| it["tool_name"] == "Agent").unwrap()["tool_id"];
    let inner = new.call("session.history", json!({ "session_id": session, "tool_id": launcher }));
    assert_eq!(inner["messages"][1]["text"], "Found");

    let mut resume = busy_options();
    resume["session_id"] = json!(session);
    assert_eq!(new.call("session.resume", resume)["cwd"], json!(cwd));
    let rewound = new.call("session.rewind", json!({ "before_turn": editing, "files": true }));
    assert_eq!(rewound["files_changed"], json!([moved]));
    assert_eq!(
        [&moved, &inside, &outside].map(|it| fs::read_to_string(it).unwrap()),
        ["original", "edited", "outside"]
    );
    say(&mut new, &session, "banana");
    assert_eq!(model_saw(&new), ["apple", "banana"]);
}

#[test]
fn the_task_list_and_the_plan_move_and_another_plan_of_that_name_stays() {
    let (mut old, mut new) = (Launch::new().greeted(), Launch::new().greeted());
    let session = start(&mut old, json!({ "todos": true, "permission_mode": "plan" }));
    let task = |subject| json!({ "tool": "TaskCreate", "input": { "subject": subject, "description": "why" } });
    say(&mut old, &session, script(json!([task("Pack"), "Done"])));
    let stored = fs::read_to_string(transcript(&old.sandbox, &session)).unwrap();
    let name = stored.lines().find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?.get("slug")?.clone()));
    let plan = format!("plans/{}.md", string(&name.expect("a session in plan mode has a plan's name")));
    let planning = write_step(&old.sandbox.config_dir().join(&plan), "Ours");
    say(&mut old, &session, script(json!([planning, "Done"])));
    let file = json!({ "path": export(&mut old, &session, "session.tar") });
    let theirs = new.sandbox.write(new.sandbox.config_dir().join(&plan), "Theirs");

    new.call("session.import", file.clone());
    new.call("session.import", file);

    let state = new.call("session.resume", json!({ "session_id": session, "todos": true }));
    assert_eq!(state["todos"], json!([{ "id": "1", "text": "Pack", "status": "pending" }]));
    say(&mut new, &session, script(json!([task("Unpack"), "Done"])));
    new.event_where("session.updated", |state| state["todos"][1]["id"] == "2");
    assert_eq!(new.call("cli.control", json!({ "request": { "subtype": "get_plan" } }))["content"], "Ours");
    assert_eq!(fs::read_to_string(&theirs).unwrap(), "Theirs");
    assert_eq!(files_under(theirs.parent().unwrap()).len(), 2);
}

/// The file is never written again. Its records are synthetic, and the first `export` packed them.
#[test]
fn a_file_of_format_1_opens_whole() {
    let mut s = Launch::new().greeted();
    let (file, edited) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/releases/0.1.0/stored/with-plan-and-tasks.tar"),
        s.sandbox.write("file", "edited"),
    );
    let session = string(&s.call("session.import", json!({ "path": file }))["session_id"]);
    let history = messages(&mut s, &session);
    assert_eq!(fs::read_to_string(string(&history[1]["content"][0]["text"])).unwrap(), "spilled");
    let state = s.call("session.resume", json!({ "session_id": session, "todos": true, "checkpoints": true }));
    assert_eq!((&state["title"], &state["todos"][0]["text"]), (&json!("Fruit"), &json!("Pack")));
    assert_eq!(s.call("cli.control", json!({ "request": { "subtype": "get_plan" } }))["content"], "The plan");
    say(&mut s, &session, "banana");
    assert_eq!(model_saw(&s), ["apple", "banana"]);
    // Nothing tells that the file's text is the agent's, so it has to be named.
    let turn = &history[0]["turn_id"];
    let planned = s.call("session.rewind", json!({ "before_turn": turn, "files": true, "dry_run": true }));
    assert_eq!(planned["conflicts"][0]["reason"], "uncertain");
    s.call("changes.revert", json!({ "turn_id": turn, "paths": ["file"] }));
    assert_eq!(fs::read_to_string(edited).unwrap(), "original");
}

#[test]
fn an_import_whose_step_fails_puts_the_old_files_back() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    let config = here.sandbox.config_dir();
    here.sandbox.write(config.join(format!("file-history/{session}/a@v1")), "saved");
    let task = here.sandbox.write(config.join(format!("tasks/{session}/1.json")), "exported");
    let file = json!({ "path": export(&mut here, &session, "session.tar") });
    close(&mut here, &session);
    fs::write(&task, "stored").unwrap();
    fs::remove_dir_all(config.join("file-history")).unwrap();
    fs::write(config.join("file-history"), "in the way").unwrap();
    let before = files_under(&config);

    assert_eq!(here.refused("session.import", file)["code"], "internal");

    assert_eq!((files_under(&config), fs::read_to_string(task).unwrap()), (before, "stored".into()));
}

#[test]
fn an_export_replaces_only_a_regular_file() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    let link = here.sandbox.path("link");
    std::os::unix::fs::symlink(export(&mut here, &session, "session.tar"), &link).unwrap();
    export(&mut here, &session, "session.tar");
    for path in [&link, &here.sandbox.work()] {
        assert!(
            string(&here.refused("session.export", json!({ "path": path }))["message"]).contains("no regular file")
        );
    }
    assert!(link.is_symlink());
}

#[test]
fn a_session_goes_there_and_back_but_never_loses_a_turn() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    let early = json!({ "path": export(&mut here, &session, "early.tar") });
    assert_eq!(here.refused("session.import", early.clone())["code"], "sessionInUse");
    close(&mut here, &session);

    let mut there = Launch::new().greeted();
    there.call("session.import", early.clone());
    let first_copy = transcript(&there.sandbox, &session);
    there.call("session.import", json!({ "path": early["path"], "cwd": there.sandbox.root() }));
    assert!(!first_copy.exists(), "an import for another directory leaves one copy");
    there.send("session.import", early.clone());
    there.call("session.resume", json!({ "session_id": session }));
    say(&mut there, &session, "banana");
    here.call("session.import", json!({ "path": export(&mut there, &session, "late.tar") }));
    assert_eq!(here.refused("session.import", early)["code"], "importConflict");
    assert_eq!(here.call("session.resume", json!({ "session_id": session }))["cwd"], json!(here.sandbox.work()));
    say(&mut here, &session, "cherry");
    assert_eq!(model_saw(&here), ["apple", "banana", "cherry"]);
}

#[test]
fn a_fork_with_no_transcript_is_exported_and_a_running_session_is_not() {
    let (mut here, session, [_, banana]) = conversation(Launch::new(), ["apple", "banana"]);
    let fork = here.call("session.resume", json!({ "session_id": session, "fork": true, "before_turn": banana }));
    let (fork, mut there) = (string(&fork["session_id"]), Launch::new().greeted());
    there.call("session.import", json!({ "path": export(&mut here, &fork, "fork.tar") }));
    there.call("session.resume", json!({ "session_id": fork }));
    say(&mut there, &fork, "cherry");
    assert_eq!(model_saw(&there), ["apple", "cherry"]);

    there.submit(script(json!([[{ "text": "So far" }, { "hang": true }]])));
    assert_eq!(there.refused("session.export", json!({ "path": "busy.tar" }))["code"], "sessionBusy");
}

#[test]
fn a_bad_file_is_refused_with_its_cause_and_stores_nothing() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    let file = export(&mut here, &session, "good.tar");
    let (good, entries, mut there) = (fs::read(&file).unwrap(), unpack(&file), Launch::new().greeted());
    let with =
        |name: &str, content: &str| pack(&[entries.clone(), vec![(name.into(), content.into())]].concat(), |_| {});
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let absolute = there.sandbox.path("absolute").display().to_string();
    let before = files_under(there.sandbox.root());
    for (bytes, code, cause) in [
        (Vec::new(), "malformedRequest", "no file of `session.export`"),
        (good[..good.len() / 2].to_vec(), "malformedRequest", "cut short"),
        (good[..good.len() - 1024].to_vec(), "malformedRequest", "cut short"),
        (flipped, "malformedRequest", "fails its checksum"),
        (pack(&entries, |it| it["session_id"] = json!(UNUSED_ID)), "malformedRequest", "fails its checksum"),
        (pack(&entries, |it| it["version"] = json!(3)), "unsupported", "version 3"),
        (pack(&entries, |it| it["files"][0]["bytes"] = json!(17_u64 << 30)), "limitReached", "16 GiB"),
        (with("session/../../settings.json", "{}"), "malformedRequest", "no name of a session's own file"),
        (with("settings.json", "{}"), "malformedRequest", "no name of a session's own file"),
        (with(&absolute, "x"), "malformedRequest", "no name of a session's own file"),
        (with("transcript.jsonl", "x"), "malformedRequest", "comes twice"),
        (with("session/link", "->../.."), "malformedRequest", "no regular file"),
    ] {
        let refusal = there.refused("session.import", json!({ "path": here.sandbox.write("bad.tar", bytes) }));
        assert!(refusal["code"] == code && string(&refusal["message"]).contains(cause), "{cause}: {refusal}");
        assert_eq!(files_under(there.sandbox.root()), before, "{cause}");
    }
    there.call("session.import", json!({ "path": here.sandbox.write("repacked.tar", pack(&entries, |_| {})) }));
}

#[test]
fn no_record_keeps_a_path_out_of_the_session() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    let (mut entries, mut there) = (unpack(&export(&mut here, &session, "good.tar")), Launch::new().greeted());
    let saved = json!({
        "../elsewhere": { "backupFileName": "a@v1" },
        "/elsewhere": { "backupFileName": null },
        "file": { "backupFileName": "../elsewhere" },
        "kept": { "backupFileName": "a@v1", "realParentDir": "/elsewhere" },
    });
    for record in [
        json!({ "type": "file-history-snapshot", "snapshot": { "trackedFileBackups": saved } }).to_string(),
        r#"{"type":"worktree-state","worktreeSession":{"worktreePath":"/elsewhere"}}"#.into(),
        r#"{"type":"\u0072elocated","relocatedCwd":"/elsewhere"}"#.into(),
        r#"{"type":"system","slug" : "../elsewhere"}"#.into(),
    ] {
        entries[1].1.extend(record.bytes().chain(*b"\n"));
    }
    there.call("session.import", json!({ "path": here.sandbox.write("odd.tar", pack(&entries, |_| {})) }));
    let stored = fs::read_to_string(transcript(&there.sandbox, &session)).unwrap();
    let added: Vec<_> = stored.lines().skip_while(|line| !line.contains(r#""kept""#)).collect();
    assert!(!added.is_empty() && !added.concat().contains("/elsewhere"), "{added:?}");
}

#[test]
fn the_subcommands_move_a_session_too() {
    let (mut here, session, _) = conversation(Launch::new(), ["apple"]);
    close(&mut here, &session);
    let (mut there, file) = (Launch::new().greeted(), here.sandbox.path("session.tar").display().to_string());
    let run = |sandbox: &Sandbox, args: &[&str]| {
        sandbox.command(SIDECAR).env("CLAUDE_CONFIG_DIR", sandbox.config_dir()).args(args).output().unwrap()
    };
    let missing = run(&there.sandbox, &["import", &file]);
    assert_eq!(missing.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&missing.stderr).contains("can't be read"));
    assert!(run(&here.sandbox, &["export", &session, &file]).status.success());
    let imported: Value = serde_json::from_slice(&run(&there.sandbox, &["import", &file]).stdout).unwrap();
    assert_eq!(imported, json!({ "session_id": session, "cwd": there.sandbox.work() }));
    assert_eq!(prompts(&mut there, &session), ["apple"]);
}
