use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn hosts_that_start_at_once_get_one_daemon_which_can_be_listed_and_stopped() {
    let daemon = Daemon::on_stand_in();
    let mut hosts = [(); 6].map(|()| daemon.launch().spawn());
    let greetings = hosts.each_mut().map(|host| host.call("hello", json!({ "protocol": 1 }))["daemon"].take());
    assert!(greetings.iter().all(|greeting| *greeting == greetings[0] && greeting["name"] == NAME));
    hosts[0].call("session.start", json!({}));

    let (pid, listed) = (daemon_pid(&hosts[0]), String::from_utf8(daemon.manage(&["list"]).stdout).unwrap());
    let row: Vec<_> = listed.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..5], [NAME, &pid.to_string(), env!("CARGO_PKG_VERSION"), "6", "1"]);
    assert!(std::fs::read_to_string(row[5]).unwrap().contains("the daemon started"));

    let processes = descendants(pid);
    assert!(daemon.manage(&["stop", NAME]).status.success());
    assert!(!processes.into_iter().any(is_alive));
    assert_eq!(hosts[0].event("session.closed")["reason"], "shutdown");
    assert!(hosts.iter_mut().all(|host| host.exit().code == Some(4)));
    assert_eq!(daemon.manage(&["list"]).stdout.iter().filter(|byte| **byte == b'\n').count(), 1);
}

/// The test plays a daemon that is told to stop, and then the next one, which holds the lock from the same moment on.
#[test]
fn a_stop_returns_when_its_own_daemon_is_gone() {
    use std::io::{BufRead, BufReader, Write};

    let daemon = Daemon::on_stand_in();
    daemon.manage(&["list"]);
    let lock = std::fs::File::create(daemon.folder().join("work.lock")).unwrap();
    lock.lock().unwrap();
    let listener = std::os::unix::net::UnixListener::bind(daemon.folder().join("work.sock")).unwrap();
    let openings = std::thread::spawn(move || {
        [1, 2].map(|pid| {
            let (mut client, mut opening) = (BufReader::new(listener.accept().unwrap().0), String::new());
            client.read_line(&mut opening).unwrap();
            writeln!(client.get_mut(), "{}", json!({ "pid": pid, "version": "0", "hosts": 0, "sessions": 0 })).unwrap();
            opening
        })
    });
    assert!(daemon.manage(&["stop", NAME]).status.success());
    assert_eq!(openings.join().unwrap(), ["\"stop\"\n", "\"status\"\n"]);
}

#[test]
fn nothing_outlives_a_killed_daemon_and_its_socket_heals() {
    let daemon = Daemon::new();
    let mut host = daemon.launch().shell_session();
    host.submit(script(json!([bash("setsid sleep 600 >/dev/null 2>&1 &"), held_bash("gate")])));
    host.reach("gate");
    let pid = daemon_pid(&host);
    let processes = descendants(pid);
    assert!(processes.len() >= 4 && host.descendants().is_empty());
    kill(pid);
    assert_eq!(host.exit().code, Some(5));
    wait_until_gone(&processes);

    assert!(daemon.folder().join("work.sock").exists());
    assert_ne!(daemon_pid(&daemon.launch().greeted()), pid);
}

#[test]
fn it_stays_for_work_and_exits_after_the_linger() {
    let daemon = Daemon::on_stand_in();
    let mut first = daemon.launch().args(["--linger", "0", "--sleep-after", "0"]).session(json!({}));
    let (pid, session) = (daemon_pid(&first), session_of(&mut first));
    first.submit("tool; ask; answered; output x; wait gate");
    first.request("permission.request");
    first.finish();

    let (mut second, _) = daemon.attach(json!({ "session_id": session }));
    second.allow();
    second.event("tool.completed");
    second.finish();
    assert!(is_alive(pid));
    daemon.sandbox.write("gate", "");
    wait_until_gone(&[pid]);
    assert!(!daemon.folder().join("work.sock").exists());
}

#[test]
fn a_flag_that_differs_refuses_the_hello_by_its_name() {
    let daemon = Daemon::on_stand_in();
    let _first = daemon.launch().greeted();
    for (launch, flag) in [
        (daemon.launch().args(["--allow-bypass"]), "--allow-bypass"),
        (daemon.launch().without_offline_flags(), "--offline"),
        (daemon.launch().cli("/bin/true"), "--claude"),
    ] {
        let mut host = launch.spawn();
        let refusal = host.refused("hello", json!({ "protocol": 1 }));
        assert_eq!((&refusal["code"], &refusal["data"]["flag"]), (&json!("daemonMismatch"), &json!(flag)));
        assert_eq!(host.exit().code, Some(2));
    }
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let daemon = Daemon::on_stand_in();
    let fails = |launch: Launch, code: i32, cause: &str| {
        let exit = launch.spawn().exit();
        assert!(exit.code == Some(code) && exit.stderr.contains(cause), "{exit:?}");
    };
    fails(Launch::inside(&daemon.sandbox).args(["--daemon", "../up"]), 2, "letters, digits");
    fails(daemon.launch().args(["--record", "file"]), 2, "--record");
    fails(daemon.launch().cli("/no/such/claude"), 3, "is not an executable file");
    fails(daemon.launch().env("CLAUDE_SIDECAR_DAEMON_DIR", "x".repeat(120)), 3, "too long for a socket");
    std::fs::set_permissions(daemon.folder(), PermissionsExt::from_mode(0o755)).unwrap();
    fails(daemon.launch(), 3, "chmod 700");
}

#[test]
fn requests_before_the_end_of_stdin_are_answered() {
    let daemon = Daemon::on_stand_in();
    let mut host = daemon.launch().spawn();
    host.send("hello", json!({ "protocol": 1 }));
    let list = host.send("session.list", json!({}));
    assert_eq!(host.finish().code, Some(0));
    assert_eq!(host.response(list)["result"]["sessions"], json!([]));
}

#[test]
fn a_resume_right_after_the_daemons_death_goes_on_with_its_turn() {
    let daemon = Daemon::new();
    let mut first = daemon.launch().shell_session();
    let session = session_of(&mut first);
    first.submit(script(json!([bash("echo ran >>runs; touch gate.reached; sleep 600"), "went on"])));
    first.reach("gate");
    kill(daemon_pid(&first));
    assert_eq!(first.exit().code, Some(5));

    let mut second = daemon.launch().greeted();
    second.call("session.resume", json!({ "session_id": session, "continue_turn": true, "allowed_tools": ["Bash"] }));
    assert_answered(&second.event("turn.completed"), "went on");
    assert_eq!(std::fs::read_to_string(daemon.sandbox.path("runs")).unwrap(), "ran\n");
}

#[test]
fn another_binary_can_use_a_daemon_whose_file_was_replaced() {
    let daemon = Daemon::on_stand_in();
    let program = daemon.sandbox.path("sidecar");
    assert!(daemon.sandbox.command("cp").arg(SIDECAR).arg(&program).status().unwrap().success());
    let mut first = Launch::program(&program, &daemon.sandbox).args(["--daemon", NAME]).stand_in().greeted();
    std::fs::rename(daemon.sandbox.write_program("upgrade", "exit 1"), &program).unwrap();

    let mut second = daemon.launch().session(json!({}));
    assert_eq!(daemon_pid(&second), daemon_pid(&first));
    assert_answered(&second.turn("hi"), "ok");
    let processes = descendants(daemon_pid(&second));
    kill(daemon_pid(&second));
    assert_eq!([first.exit().code, second.exit().code], [Some(5); 2]);
    wait_until_gone(&processes);
}
