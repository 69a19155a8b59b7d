//! SIGKILL of the host, the sidecar, a guard or a CLI, during a long tool.

use rustix::process::{Pid, kill_process_group};

use super::jobs::{Bystander, Jobs, children_of, cli_pid, options, parent_of};
use crate::harness::*;

/// Relays for the test, and gives the sidecar socket pairs, as Node does.
const HOST: &str = "
    const [program, ...args] = process.argv.slice(1);
    const sidecar = require('child_process').spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    process.stdin.pipe(sidecar.stdin);
    sidecar.stdout.pipe(process.stdout);";

fn host_in_its_own_group() -> Sidecar {
    Launch::program("setsid", &Sandbox::new()).args(["node", "-e", HOST, "--", SIDECAR]).session(options())
}

#[test]
fn a_killed_host_leaves_nothing() {
    let (mut host, bystander) = (host_in_its_own_group(), Bystander::new());
    let (jobs, _) = Jobs::during_a_long_tool(&mut host);
    host.signal(Signal::KILL);
    host.exit();
    jobs.wait_until_gone();
    bystander.assert_lives();
}

#[test]
fn a_kill_of_the_hosts_whole_group_leaves_nothing() {
    let mut host = host_in_its_own_group();
    let (jobs, _) = Jobs::during_a_long_tool(&mut host);
    kill_process_group(Pid::from_raw(host.pid().cast_signed()).unwrap(), Signal::KILL).unwrap();
    host.signal(Signal::KILL);
    host.exit();
    jobs.wait_until_gone();
}

#[test]
fn a_killed_sidecar_leaves_nothing() {
    let (mut sidecar, bystander) = (Launch::new().session(options()), Bystander::new());
    let (jobs, _) = Jobs::during_a_long_tool(&mut sidecar);
    sidecar.signal(Signal::KILL);
    assert_eq!(sidecar.exit().code, None);
    jobs.wait_until_gone();
    bystander.assert_lives();
}

#[test]
fn a_job_that_keeps_forking_does_not_get_away() {
    let mut sidecar = Launch::new().session(options());
    let (jobs, _) = Jobs::that_run_away(&mut sidecar);
    sidecar.signal(Signal::KILL);
    sidecar.exit();
    jobs.wait_until_gone();
}

#[test]
fn a_killed_sidecar_ends_a_cli_that_ignores_sigterm() {
    let mut sidecar = Launch::new().stand_in().session(json!({ "env": { "STAND_IN": "ignore eof sigterm" } }));
    let tree = [cli_pid(&mut sidecar)].into_iter().chain(sidecar.descendants()).collect::<Vec<_>>();
    sidecar.signal(Signal::KILL);
    sidecar.exit();
    wait_until_gone(&tree);
}

#[test]
fn a_killed_sidecar_ends_the_jobs_of_a_sleeping_session() {
    let mut sidecar = Launch::new().args(["--sleep-after", "1"]).session(options());
    let jobs = Jobs::left_by_a_finished_turn(&mut sidecar);
    sidecar.event_where("session.updated", |state| state["status"] == "asleep");
    assert!(jobs.run());
    sidecar.signal(Signal::KILL);
    sidecar.exit();
    jobs.wait_until_gone();
}

/// Kills a process of one session, beside a second session with jobs of its own.
fn check_the_loss_of(victim: impl Fn(u32) -> u32) {
    let (mut sidecar, bystander) = (Launch::new().session(options()), Bystander::new());
    let cli = cli_pid(&mut sidecar);
    let session = sidecar.event("session.ready")["session_id"].clone();
    let (jobs, turn) = Jobs::during_a_long_tool(&mut sidecar);
    let other = sidecar.call("session.start", json!({}));

    signal(victim(cli), Signal::KILL);
    let completed = sidecar.completed(&turn);
    assert_eq!((&completed["status"], &completed["error"]["code"]), (&json!("failed"), &json!("cliExited")));
    jobs.wait_until_gone();
    bystander.assert_lives();
    wait_until("only the other session's guard is left", || children_of(sidecar.pid()).lines().count() == 1);

    for session_id in [&session, &other["session_id"]] {
        let turn = sidecar.call("input.submit", json!({ "session_id": session_id, "text": "again" }));
        assert_eq!(sidecar.completed(turn["turn_id"].as_str().unwrap())["status"], "completed");
    }
    assert_eq!(sidecar.call("session.read", json!({ "session_id": other["session_id"] }))["cli_pid"], other["cli_pid"]);
}

#[test]
fn a_killed_cli_takes_its_jobs_and_no_others() {
    check_the_loss_of(|cli| cli);
}

#[test]
fn a_killed_guard_takes_its_tree_and_no_other() {
    check_the_loss_of(parent_of);
}

#[test]
fn a_child_from_before_the_sidecars_exec_is_never_signalled() {
    let wrapper = r#"setsid sleep 300 </dev/null >/dev/null 2>&1 & echo $! >inherited; exec "$0" "$@""#;
    let mut sidecar = Launch::program("sh", &Sandbox::new()).args(["-c", wrapper, SIDECAR]).session(json!({}));
    let inherited = std::fs::read_to_string(sidecar.sandbox.path("inherited")).unwrap().trim().parse().unwrap();
    let cli = cli_pid(&mut sidecar);

    signal(parent_of(cli), Signal::KILL);
    wait_until_gone(&[cli]);
    sidecar.finish();
    assert!(is_alive(inherited));
    signal(inherited, Signal::KILL);
}
