//! Listing and searching.

use std::io::Write;

use super::*;

fn listed(sidecar: &mut Sidecar, params: Value, member: &str) -> Value {
    let page = sidecar.call("session.list", params);
    page["sessions"].as_array().unwrap().iter().map(|session| session[member].clone()).collect()
}

#[test]
fn sessions_are_listed_by_directory_by_query_and_in_pages() {
    let mut sidecar = Launch::new().greeted();
    assert_eq!(sidecar.call("session.list", json!({})), json!({ "sessions": [] }));
    let long = format!("é😀/{}", "d".repeat(200));
    let [dotted, dashed, deep] = ["a.b", "a-b", &long].map(|dir| sidecar.sandbox.path(dir));
    let called = script(json!([bash("echo secret$((6*7))"), "The Ärger is over"]));
    let plans = [(&dotted, Some("Fruit"), "apple"), (&dashed, None, called.as_str()), (&deep, None, "cherry")];
    let [first, second, third] = plans.map(|(cwd, title, prompt)| {
        std::fs::create_dir_all(cwd).unwrap();
        let session = start(&mut sidecar, json!({ "cwd": cwd, "title": title, "allowed_tools": ["Bash"] }));
        say(&mut sidecar, &session, prompt);
        close(&mut sidecar, &session);
        session
    });
    let link = sidecar.sandbox.path("link");
    std::os::unix::fs::symlink(&deep, &link).unwrap();

    for (params, expected) in [
        (json!({}), json!([third, second, first])),
        (json!({ "cwd": dotted }), json!([first])),
        (json!({ "cwd": "a-b/" }), json!([second])),
        (json!({ "cwd": link }), json!([third])),
        (json!({ "cwd": "gone" }), json!([])),
        (json!({ "query": "fRUIT" }), json!([first])),
        (json!({ "query": "you SAID" }), json!([third, first])),
        (json!({ "query": "you said", "cwd": deep }), json!([third])),
        (json!({ "query": "äRGER" }), json!([second])),
        (json!({ "query": "secret42" }), json!([])),
    ] {
        assert_eq!(listed(&mut sidecar, params.clone(), "session_id"), expected, "{params}");
    }
    assert_eq!(listed(&mut sidecar, json!({ "query": "APPLE" }), "snippet"), json!(["You said: apple"]));

    let newer = sidecar.call("session.list", json!({ "limit": 2 }));
    let mut older = sidecar.call("session.list", json!({ "limit": 2, "cursor": newer["next_cursor"] }));
    let file = transcript(&sidecar.sandbox, &first).metadata().unwrap();
    let updated_at: jiff::Timestamp = string(&older["sessions"][0]["updated_at"].take()).parse().unwrap();
    assert_eq!(updated_at.as_second(), jiff::Timestamp::try_from(file.modified().unwrap()).unwrap().as_second());
    let oldest = json!({
        "session_id": first, "cwd": dotted, "title": "Fruit", "first_prompt": "apple", "updated_at": null,
        "bytes": file.len(), "path": transcript(&sidecar.sandbox, &first),
    });
    assert_eq!(older, json!({ "sessions": [oldest] }));
}

#[test]
fn the_first_prompt_is_no_command_and_the_branch_is_the_newest() {
    let sandbox = Sandbox::new();
    let git = |args: &[&str]| assert!(sandbox.command("git").args(args).status().unwrap().success());
    git(&["init", "--quiet", "--initial-branch=first"]);
    let (mut sidecar, session, _) = conversation(Launch::inside(&sandbox), ["/cost", "apple"]);
    close(&mut sidecar, &session);
    git(&["switch", "--quiet", "--create", "second"]);
    sidecar.call("session.resume", json!({ "session_id": session }));
    say(&mut sidecar, &session, "banana");
    assert_eq!(listed(&mut sidecar, json!({}), "first_prompt"), json!(["apple"]));
    assert_eq!(listed(&mut sidecar, json!({}), "git_branch"), json!(["second"]));
}

#[test]
fn a_search_delays_no_turn_and_can_be_cancelled() {
    let (mut sidecar, stored, _) = conversation(Launch::new(), ["apple"]);
    close(&mut sidecar, &stored);
    // Many names for one file make a search that outlasts the test, at no cost in disk.
    let path = transcript(&sidecar.sandbox, &stored);
    let mut file = std::fs::OpenOptions::new().append(true).open(&path).unwrap();
    let padding = json!({ "type": "padding", "text": "nowhere ".repeat(100) });
    file.write_all(format!("{padding}\n").repeat(40_000).as_bytes()).unwrap();
    for n in 0..10_000 {
        std::fs::hard_link(&path, path.with_file_name(format!("00000000-0000-4000-8000-{n:012}.jsonl"))).unwrap();
    }
    let search = sidecar.send("session.list", json!({ "query": "nowhere" }));
    let session = start(&mut sidecar, json!({}));
    say(&mut sidecar, &session, "banana");
    assert_eq!(prompts(&mut sidecar, &session), ["banana"]);
    assert_eq!(sidecar.call("request.cancel", json!({ "id": search })), json!({ "cancelled": true }));
    assert_eq!(sidecar.response(search)["error"]["code"], "cancelled");
}

#[test]
fn searches_that_are_stuck_on_the_disk_do_not_delay_history() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    // Each search reads the records of all moved sessions, and reading a named pipe blocks until its writer leaves.
    let own_dir = sidecar.sandbox.config_dir().join("claude-sidecar");
    let pipe = own_dir.join("sessions").join(UNUSED_ID).join("record.jsonl");
    std::fs::create_dir_all(pipe.parent().unwrap()).unwrap();
    std::fs::write(own_dir.join("index").join(format!("{UNUSED_ID}.moved")), "").unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let searches: Vec<_> = (0..20).map(|_| sidecar.send("session.list", json!({ "query": "apple" }))).collect();
    let writer = std::fs::File::create(&pipe).unwrap();

    assert_eq!(prompts(&mut sidecar, &session), ["apple"]);

    assert!(!sidecar.frames().iter().any(|frame| frame["result"]["sessions"].is_array()));
    std::fs::remove_file(&pipe).unwrap();
    drop(writer);
    for search in searches {
        assert_eq!(sidecar.response(search)["result"]["sessions"][0]["session_id"], json!(session));
    }
}
