//! What a session's close and its sleep do to its processes.

use super::jobs::{Jobs, children_of, cli_pid, options, parent_of};
use crate::harness::*;

const STUBBORN: &str = "ignore interrupt end_session eof sigterm; begin stuck; hang";

fn close(sidecar: &mut Sidecar) {
    sidecar.call("session.close", json!({}));
    assert_eq!(children_of(sidecar.pid()), "");
}

fn wait_until_asleep(sidecar: &mut Sidecar) {
    sidecar.event_where("session.updated", |state| state["status"] == "asleep");
}

#[test]
fn a_close_during_a_tool_is_answered_once_all_is_gone() {
    let mut sidecar = Launch::new().session(options());
    let (jobs, turn) = Jobs::during_a_long_tool(&mut sidecar);
    close(&mut sidecar);
    jobs.assert_gone();
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
}

#[test]
fn a_close_ends_detached_jobs_and_mcp_servers() {
    let server = json!({ "command": "sh", "args": ["-c", "trap '' TERM INT; setsid sleep 300 & : >server"] });
    let options = json!({ "allowed_tools": ["Bash"], "mcp_servers": { "daemon": server } });
    let mut sidecar = Launch::new().session(options);
    wait_until("the server has started", || sidecar.sandbox.path("server").exists());
    let jobs = Jobs::left_by_a_finished_turn(&mut sidecar);
    close(&mut sidecar);
    jobs.assert_gone();
}

#[test]
fn sessions_leave_no_descriptor_behind() {
    let mut sidecar = Launch::new().stand_in().greeted();
    let descriptors = format!("/proc/{}/fd", sidecar.pid());
    let count = || std::fs::read_dir(&descriptors).unwrap().count();
    let mut cycle = |prompt: &str| {
        sidecar.call("session.start", json!({}));
        sidecar.turn(prompt);
        close(&mut sidecar);
    };
    cycle("say first");
    let after_the_first = count();
    ["say again", "kill", "exit 1"].into_iter().for_each(&mut cycle);
    wait_until("the descriptors are closed", || count() <= after_the_first);
}

#[test]
fn detached_jobs_run_through_sleep_and_wake_until_the_close() {
    let mut sidecar = Launch::new().args(["--sleep-after", "2"]).session(options());
    let jobs = Jobs::left_by_a_finished_turn(&mut sidecar);
    let last_cli = sidecar.seen("session.updated").iter().rev().find_map(|state| state["cli_pid"].as_u64()).unwrap();
    wait_until_gone(&[last_cli.try_into().unwrap()]);
    wait_until_asleep(&mut sidecar);
    assert!(jobs.run());

    assert_eq!(sidecar.turn("wake up")["status"], "completed");
    assert!(jobs.run());
    close(&mut sidecar);
    jobs.assert_gone();
}

#[test]
fn a_sleeping_session_with_no_jobs_holds_no_process() {
    let mut sidecar = Launch::new().args(["--sleep-after", "1"]).session(json!({}));
    sidecar.turn("hello");
    wait_until_asleep(&mut sidecar);
    wait_until("the guard is reaped", || children_of(sidecar.pid()).is_empty());
}

#[test]
fn a_cli_that_ignores_the_interrupt_is_killed_and_the_session_wakes() {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    let cli = cli_pid(&mut sidecar);
    let turn = sidecar.submit(STUBBORN);
    sidecar.event("message.delta");

    assert_eq!(sidecar.call("turn.interrupt", json!({}))["interrupted"], json!([turn]));
    let completed = sidecar.completed(&turn);
    assert_eq!((&completed["status"], &completed["error"]), (&json!("interrupted"), &Value::Null));
    wait_until_asleep(&mut sidecar);
    wait_until_gone(&[cli]);
    assert_eq!(sidecar.turn("say back")["text"], "back");
}

#[test]
fn a_cli_that_ignores_everything_is_closed_and_the_session_resumes() {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    let session_id = sidecar.event("session.ready")["session_id"].clone();
    let cli = cli_pid(&mut sidecar);
    let turn = sidecar.submit(STUBBORN);
    sidecar.event("message.delta");

    close(&mut sidecar);
    assert!(!is_alive(cli));
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
    sidecar.call("session.resume", json!({ "session_id": session_id }));
    assert_eq!(sidecar.turn("say back")["text"], "back");
}

#[test]
fn a_stopped_guard_does_not_hold_up_the_close() {
    let mut sidecar = Launch::new().session(options());
    let jobs = Jobs::left_by_a_finished_turn(&mut sidecar);
    signal(parent_of(cli_pid(&mut sidecar)), Signal::STOP);
    close(&mut sidecar);
    jobs.assert_gone();
}

#[test]
fn a_low_descriptor_limit_is_raised_for_the_sidecar_alone() {
    let wrapper = r#"ulimit -Sn 200 && exec "$0" "$@""#;
    let sandbox = Sandbox::new();
    // Node and Bun raise their own limit, so look before either runs.
    let cli = sandbox.write_program("cli", &format!("ulimit -Sn >limit; exec '{STAND_IN}' \"$@\""));
    let sidecar = Launch::program("sh", &sandbox).args(["-c", wrapper, SIDECAR]).cli(cli).session(json!({}));

    assert_eq!(std::fs::read_to_string(sandbox.path("limit")).unwrap(), "200\n");
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", sidecar.pid())).unwrap();
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    assert!(soft.unwrap().parse::<u64>().unwrap() >= 1024, "{limits}");
}
