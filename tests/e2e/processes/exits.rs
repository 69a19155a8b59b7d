//! The orderly ends of the sidecar.

use std::io::Write;
use std::process::Stdio;

use super::jobs::{Jobs, options};
use crate::harness::*;

fn check_the_end_by(end: impl FnOnce(&mut Sidecar)) {
    let mut sidecar = Launch::new().session(options());
    let (jobs, running) = Jobs::during_a_long_tool(&mut sidecar);
    let queued = sidecar.submit("never runs");

    end(&mut sidecar);
    assert_eq!(sidecar.exit().code, Some(0));
    jobs.assert_gone();
    for turn in [running, queued] {
        assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
    }
    assert_eq!(sidecar.event("session.closed")["reason"], "shutdown");
    assert_eq!(sidecar.sandbox.model_requests().len(), 1);
}

#[test]
fn the_end_of_stdin_ends_everything() {
    check_the_end_by(Sidecar::close_stdin);
}

#[test]
fn sigterm_ends_everything() {
    check_the_end_by(|sidecar| sidecar.signal(Signal::TERM));
}

#[test]
fn sigint_ends_everything() {
    check_the_end_by(|sidecar| sidecar.signal(Signal::INT));
}

#[test]
fn sighup_ends_everything() {
    check_the_end_by(|sidecar| sidecar.signal(Signal::HUP));
}

#[test]
fn signals_that_the_host_blocked_or_ignored_change_nothing() {
    let inherit = ["--block-signal=CHLD,TERM", "--ignore-signal=CHLD", SIDECAR];
    let mut sidecar = Launch::program("env", &Sandbox::new()).args(inherit).session(options());
    let (jobs, _) = Jobs::during_a_long_tool(&mut sidecar);
    sidecar.signal(Signal::TERM);
    let exit = sidecar.exit();
    assert_eq!((exit.code, exit.stderr.as_str()), (Some(0), ""));
    jobs.assert_gone();
}

#[test]
fn a_closed_stdout_ends_everything_even_with_nothing_to_write() {
    let sandbox = Sandbox::new();
    let mut jobs = Jobs::prepare(&sandbox, "sleep 300");
    let mut sidecar = Launch::inside(&sandbox).command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = sidecar.stdin.take().unwrap();
    let requests = [
        ("hello", json!({ "protocol": 1 })),
        ("session.start", options()),
        ("input.submit", json!({ "text": Jobs::prompt() })),
    ];
    for (op, params) in requests {
        writeln!(stdin, "{}", json!({ "kind": "request", "id": op, "op": op, "params": params })).unwrap();
    }
    jobs.wait_until_started(&sandbox, sidecar.id());

    sidecar.stdout = None;
    wait_until("the sidecar exits", || sidecar.try_wait().unwrap().is_some());
    assert_eq!(sidecar.wait().unwrap().code(), Some(0));
    jobs.assert_gone();
}

fn check_the_end_with_nobody_reading(end: impl FnOnce(&mut Sidecar)) {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    let tree = sidecar.descendants();
    sidecar.submit("flood 10000000");
    sidecar.event("message.delta");
    sidecar.pause_reading(true);
    let written = || std::fs::read_to_string(format!("/proc/{}/io", sidecar.pid())).unwrap();
    let mut before = String::new();
    wait_until("the flood stalls", || std::mem::replace(&mut before, written()) == before);

    end(&mut sidecar);
    assert_eq!(sidecar.exit().code, Some(0));
    wait_until_gone(&tree);
}

#[test]
fn the_end_of_stdin_needs_no_reader() {
    check_the_end_with_nobody_reading(Sidecar::close_stdin);
}

#[test]
fn sigterm_needs_no_reader() {
    check_the_end_with_nobody_reading(|sidecar| sidecar.signal(Signal::TERM));
}

#[test]
fn a_cli_that_will_not_stop_does_not_hold_up_the_exit() {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    let tree = sidecar.descendants();
    let turn = sidecar.submit("ignore sigterm; begin stuck; freeze");
    sidecar.event("message.delta");

    assert_eq!(sidecar.finish().code, Some(0));
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
    assert!(!tree.into_iter().any(is_alive));
}
