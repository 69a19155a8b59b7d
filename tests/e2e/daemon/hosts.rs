use super::*;

fn with_tool() -> Value {
    let tool = json!({ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } });
    json!({ "tools": [tool], "allowed_tools": ["lookup"] })
}

fn calls_tool() -> String {
    script(json!([{ "tool": "lookup", "input": {} }, "{{tool_result}}"]))
}

#[test]
fn all_but_watchers_are_asked_and_the_first_answer_wins() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().session(json!({}));
    let session = session_of(&mut first);
    let (mut second, _) = daemon.attach(json!({ "session_id": session }));
    let (mut watcher, _) = daemon.attach(json!({ "session_id": session, "watch": true }));
    let turn = first.submit(script(json!([bash("touch ran"), "{{tool_result}}"])));
    let asked = first.request("permission.request");
    assert_eq!(second.request("permission.request"), asked);

    watcher.answer(&asked, json!({ "behavior": "allow" }));
    assert_eq!(watcher.state()["status"], "waiting");
    second.answer(&asked, json!({ "behavior": "deny", "message": "no" }));
    let cancelled = first.event("request.cancelled");
    assert_eq!((&cancelled["id"], &cancelled["reason"]), (&asked["id"], &json!("answered")));
    first.answer(&asked, json!({ "behavior": "allow" }));
    assert_answered(&watcher.completed(&turn), "no");
    assert!(has_no_request(&watcher) && !daemon.sandbox.path("ran").exists());
}

#[test]
fn a_tool_call_goes_to_the_newest_host_and_again_when_that_leaves() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().session(with_tool());
    let (mut second, _) = daemon.attach(json!({ "session_id": session_of(&mut first) }));
    let turn = first.submit(calls_tool());
    let mut call = second.request("tool.call");
    first.state();
    assert!(has_no_request(&first) && call["params"].get("redelivered").is_none());

    cut(second);
    call["params"]["redelivered"] = true.into();
    assert_eq!(first.request("tool.call"), call);
    first.answer(&call, json!({ "content": "found" }));
    assert_answered(&first.completed(&turn), "found");
    assert!(first.seen("request.cancelled").is_empty());
}

#[test]
fn a_host_that_comes_back_takes_over_from_its_silent_link() {
    let daemon = Daemon::new();
    let [mut silent, mut back] = [(); 2].map(|()| daemon.launch().spawn());
    silent.call("hello", json!({ "protocol": 1, "host_id": "laptop" }));
    let session = silent.call("session.start", with_tool())["session_id"].take();
    silent.submit(calls_tool());
    silent.request("tool.call");

    back.call("hello", json!({ "protocol": 1, "host_id": "laptop" }));
    back.call("session.attach", json!({ "session_id": session }));
    assert_eq!(back.request("tool.call")["params"]["redelivered"], true);
    assert_eq!(silent.exit().code, Some(4));
}

#[test]
fn ids_cancels_and_the_implied_session_belong_to_a_connection() {
    let daemon = Daemon::on_stand_in();
    let mut first = daemon.launch().session(json!({ "env": { "STAND_IN": "ignore get_usage" } }));
    let mut second = daemon.launch().greeted();
    assert_eq!(second.refused("session.read", json!({}))["code"], "unknownSession");
    second.call("session.start", json!({}));
    let sessions = [session_of(&mut first), session_of(&mut second)];
    assert_ne!(sessions[0], sessions[1]);

    let stuck = first.send("cli.control", json!({ "request": { "subtype": "get_usage" } }));
    first.call("sidecar.read", json!({}));
    assert_eq!(second.call("request.cancel", json!({ "id": stuck }))["cancelled"], false);
    assert_eq!(first.call("request.cancel", json!({ "id": stuck }))["cancelled"], true);
    second.call("session.attach", json!({ "session_id": sessions[0] }));
    assert_eq!(second.refused("session.read", json!({}))["data"]["path"], "session_id");
    assert_eq!(session_of(&mut first), sessions[0]);
}

#[test]
fn a_session_has_the_environment_and_the_folder_of_its_host() {
    let daemon = Daemon::new();
    let _starter = daemon.launch().env("TZ", "UTC").env("LOGNAME", "starter").greeted();
    let folder = daemon.sandbox.write("other/file", "").parent().unwrap().to_owned();
    let in_folder = Launch::program("sh", &daemon.sandbox).args(["-c", r#"cd other && exec "$0" "$@""#, SIDECAR]);
    let mut host = in_folder.args(["--daemon", NAME]).env("TZ", "Europe/Oslo").shell_session();
    let turn = host.turn(script(json!([bash("echo $TZ,$LOGNAME,$PWD"), "{{tool_result}}"])));
    assert_answered(&turn, &format!("Europe/Oslo,,{}", folder.display()));
    wait_until("it is listed", || host.call("session.list", json!({ "cwd": "." }))["sessions"][0].is_object());
}

#[test]
fn stored_sessions_are_those_of_the_asking_hosts_config() {
    let daemon = Daemon::on_stand_in();
    let with_config =
        |name: &str| daemon.launch().without_offline_flags().env("CLAUDE_CONFIG_DIR", daemon.sandbox.path(name));
    let mut starter = with_config("a").greeted();
    let mut other = with_config("b").session(json!({}));
    other.turn("hi");
    assert!(daemon.sandbox.path("b/projects").exists());
    assert!(other.call("session.list", json!({}))["sessions"][0].is_object());
    assert_eq!(starter.call("session.list", json!({}))["sessions"], json!([]));
    let target = json!({ "session_id": session_of(&mut other) });
    for op in ["session.history", "session.attach", "session.resume", "session.close"] {
        assert_eq!(starter.refused(op, target.clone())["code"], "unknownSession", "{op}");
    }
    assert_eq!(with_config("b").greeted().call("session.history", target)["messages"][0]["text"], "hi");
}

#[test]
fn a_malformed_line_ends_only_its_connection() {
    let daemon = Daemon::on_stand_in();
    let mut first = daemon.launch().session(json!({}));
    let (mut second, _) = daemon.attach(json!({ "session_id": session_of(&mut first) }));
    first.send_raw("nonsense\n");
    assert_eq!(first.response(0)["error"]["code"], "malformedFrame");
    let exit = first.exit();
    assert!(exit.code == Some(2) && exit.stderr.contains("is no frame"), "{exit:?}");
    assert_answered(&second.turn("hi"), "ok");
}

#[test]
fn a_host_that_stops_reading_is_dropped_and_holds_up_nobody() {
    let daemon = Daemon::on_stand_in();
    let mut deaf = daemon.launch().session(json!({}));
    let (mut other, _) = daemon.attach(json!({ "session_id": session_of(&mut deaf) }));
    deaf.pause_reading(true);
    for _ in 0..40 {
        assert_eq!(other.turn("tool; big 1")["status"], "completed");
    }
    let listed = || String::from_utf8(daemon.manage(&["list"]).stdout).unwrap();
    wait_until("it is dropped", || listed().lines().nth(1).unwrap().split_whitespace().nth(3) == Some("1"));
    deaf.pause_reading(false);
    let exit = deaf.exit();
    assert!(exit.code == Some(5) && exit.stderr.contains("32 MiB"), "{exit:?}");
}

#[test]
fn a_host_that_reads_gets_all_however_much_waits() {
    let daemon = Daemon::on_stand_in();
    let mut host = daemon.launch().session(json!({}));
    host.turn("tool; big 1");
    let params = json!({ "session_id": session_of(&mut host), "after_seq": 0 });
    let attach = |id: u64| json!({ "kind": "request", "id": id, "op": "session.attach", "params": params });
    let frames: Vec<_> = (100..160).map(attach).collect();
    frames.iter().for_each(|frame| host.count_as_sent(frame));
    // In one write, so that the daemon makes all the output before the host can read any.
    host.send_raw(frames.iter().map(|frame| format!("{frame}\n")).collect::<String>());
    host.response(159);
    assert_answered(&host.turn("hi"), "ok");
    assert_eq!(host.seen("tool.completed").len(), 61);
}

#[test]
fn nothing_of_the_first_host_reaches_another() {
    let daemon = Daemon::new();
    let under_umask = |mask: &str| {
        let launch = Launch::program("sh", &daemon.sandbox).args(["-c", &format!(r#"umask {mask}; exec "$0" "$@""#)]);
        launch.args([SIDECAR, "--daemon", NAME, "--shell-env"]).env("SHELL", "/bin/sh")
    };
    let temp = daemon.sandbox.write("t/file", "").parent().unwrap().to_owned();
    under_umask("027").env("TMPDIR", &temp).env("LOGNAME", "first-secret").greeted().finish();
    std::fs::remove_dir_all(temp).unwrap();

    let mut host = under_umask("002").shell_session();
    let turn = host.turn(script(json!([bash("mktemp >/dev/null && umask"), "{{tool_result}}"])));
    assert_answered(&turn, "0002");
    #[cfg(target_os = "linux")]
    for pid in descendants(daemon_pid(&host)).into_iter().chain([daemon_pid(&host)]) {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&variables).contains("first-secret"));
    }
}

#[test]
fn the_files_of_an_export_and_an_import_are_in_the_asking_hosts_folder() {
    let daemon = Daemon::new();
    let mut starter = daemon.launch().session(json!({}));
    starter.turn(says("kept"));
    let session = session_of(&mut starter);
    starter.call("session.close", json!({}));

    let folder = daemon.sandbox.write("other/file", "").parent().unwrap().to_owned();
    let in_folder = Launch::program("sh", &daemon.sandbox).args(["-c", r#"cd other && exec "$0" "$@""#, SIDECAR]);
    let mut other = in_folder.args(["--daemon", NAME]).greeted();
    other.call("session.export", json!({ "session_id": session, "path": "moved" }));
    assert!(folder.join("moved").exists());
    other.call("session.delete", json!({ "session_id": session }));
    other.call("session.import", json!({ "path": "moved", "cwd": "." }));
    assert_eq!(other.call("session.resume", json!({ "session_id": session }))["cwd"], json!(folder));
}
