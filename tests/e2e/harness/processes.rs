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
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::System::Diagnostics::ToolHelp::*;

    let mut all = Vec::new();
    // SAFETY: the snapshot is a new handle, and the entry tells its own size.
    unsafe {
        let snapshot = OwnedHandle::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
        let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..std::mem::zeroed() };
        let mut has_entry = Process32FirstW(snapshot.as_raw_handle(), &raw mut entry);
        while has_entry != 0 {
            // Windows keeps the pid of a parent that has ended, and reuses it. A real parent is older than its child.
            let (pid, parent) = (entry.th32ProcessID, entry.th32ParentProcessID);
            all.push((pid, if born(parent) <= born(pid) { parent } else { 0 }));
            has_entry = Process32NextW(snapshot.as_raw_handle(), &raw mut entry);
        }
    }
    all
}

#[cfg(windows)]
fn born(pid: u32) -> Option<(u32, u32)> {
    use windows_sys::Win32::Foundation::{CloseHandle, FILETIME};
    use windows_sys::Win32::System::Threading::{GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION};

    let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the times outlive the call, and both later calls only fail for a process that could not be opened.
    let is_known = unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        let is_known = GetProcessTimes(process, &raw mut born, &raw mut ended, &raw mut kernel, &raw mut user) != 0;
        CloseHandle(process);
        is_known
    };
    is_known.then_some((born.dwHighDateTime, born.dwLowDateTime))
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
