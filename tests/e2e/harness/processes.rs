//! The processes under a sidecar.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

/// The pid and the parent of each process that runs. A zombie doesn't.
fn running() -> Vec<(u32, u32)> {
    let listed = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output().expect("ps runs");
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => Some((pid.parse().ok()?, parent.parse().ok()?)),
        _ => None,
    };
    String::from_utf8_lossy(&listed.stdout).lines().filter_map(row).collect()
}

/// Children first.
pub fn descendants(ancestor: u32) -> Vec<u32> {
    let (running, mut found, mut next) = (running(), vec![ancestor], 0);
    while let Some(&parent) = found.get(next) {
        found.extend(running.iter().filter(|process| process.1 == parent).map(|process| process.0));
        next += 1;
    }
    found.split_off(1)
}

pub fn is_alive(pid: u32) -> bool {
    running().iter().any(|process| process.0 == pid)
}

#[track_caller]
pub fn wait_until_gone(pids: &[u32]) {
    super::wait_until(&format!("{pids:?} are gone"), || !running().iter().any(|process| pids.contains(&process.0)));
}

/// Only for a process that the test started, or one under it. It may be gone already.
pub fn signal(pid: u32, signal: Signal) {
    _ = kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal);
}
