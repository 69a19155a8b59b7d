//! The processes under a sidecar.

use std::process::Command;

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};

/// The pid and the parent of each process that runs. A zombie doesn't.
#[cfg(unix)]
fn running() -> Vec<(u32, u32)> {
    let listed = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output().expect("ps runs");
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => Some((pid.parse().ok()?, parent.parse().ok()?)),
        _ => None,
    };
    String::from_utf8_lossy(&listed.stdout).lines().filter_map(row).collect()
}

/// The pid and the parent of each process that runs.
#[cfg(windows)]
fn running() -> Vec<(u32, u32)> {
    // Windows keeps the pid of a parent that has ended, and reuses it. A real parent is older than its child.
    let list = "$all = Get-CimInstance Win32_Process; $born = @{}; \
        $all | ForEach-Object { $born[$_.ProcessId] = $_.CreationDate }; \
        $all | ForEach-Object { '{0} {1}' -f $_.ProcessId, \
            $(if ($born[$_.ParentProcessId] -le $_.CreationDate) { $_.ParentProcessId } else { 0 }) }";
    let listed = Command::new("powershell").args(["-NoProfile", "-Command", list]).output().expect("powershell runs");
    let row = |line: &str| {
        let (pid, parent) = line.trim().split_once(' ')?;
        Some((pid.parse().ok()?, parent.parse().ok()?))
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
pub fn kill(pid: u32) {
    #[cfg(unix)]
    signal(pid, Signal::KILL);
    #[cfg(windows)]
    Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output().expect("taskkill runs");
}

/// The same holds as for `kill`.
#[cfg(unix)]
pub fn signal(pid: u32, signal: Signal) {
    _ = kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal);
}
