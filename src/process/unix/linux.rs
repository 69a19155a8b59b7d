//! Linux hands every orphan to the nearest subreaper, so no descendant can leave a guard's tree.
//!
//! Only unreaped children and their groups are ever signalled: their ids can't have been reused.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpid};
use tokio::process::Child;

use super::guard::Scope;

/// This very binary, also after an upgrade has replaced or deleted its file.
const OWN_FILE: &str = "/proc/self/exe";

/// Without this, `top` would show the guard as "exe".
pub fn set_process_name(name: &str) {
    let _ = CString::new(name).map(|name| rustix::thread::set_name(&name));
}

/// If the guard and the sidecar are both killed, the program still gets to end its own shells.
pub fn end_with_parent(command: &mut Command) {
    let parent = getpid();
    let arm = move || {
        process::set_parent_process_death_signal(Some(Signal::TERM))?;
        if process::getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
    };
    // SAFETY: between fork and exec, the closure makes two system calls and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
}

/// A guard's descendants. The kernel does the tracking, and SIGCHLD tells of every change that matters.
pub struct Descendants;

impl Descendants {
    pub fn new() -> io::Result<Self> {
        process::set_child_subreaper(Some(getpid()))?;
        Ok(Self)
    }

    pub fn follow(&mut self, _program: Pid) {}

    pub fn changes(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    pub fn refresh(&mut self) {}

    pub fn any(&self) -> bool {
        has_children()
    }

    /// One round. False once nothing is left that this user may kill.
    pub fn kill(&mut self, scope: Scope) -> bool {
        has_children()
            && children().into_iter().filter(|&child| scope.includes(child) && kill_with_group(child)).count() > 0
    }
}

static GUARDS: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());

/// Children from before an `exec`, or being a container's init, would bring the sidecar orphans that are not its own.
static ADOPTS_ORPHANS: LazyLock<bool> =
    LazyLock::new(|| !getpid().is_init() && !has_children() && process::set_child_subreaper(Some(getpid())).is_ok());

/// The sidecar as a second subreaper, for when a guard is killed.
pub struct OrphanReaper {
    guard: i32,
}

impl OrphanReaper {
    pub fn around(spawn_guard: impl FnOnce(&Path) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        LazyLock::force(&ADOPTS_ORPHANS);
        let mut guards = guards();
        let child = spawn_guard(Path::new(OWN_FILE))?;
        let guard = child.id().unwrap_or_default().cast_signed();
        guards.insert(guard);
        Ok((child, Self { guard }))
    }

    pub fn follow(&mut self, _program: i32) {}

    /// One round. False once nothing is left that this user may kill.
    pub fn kill_orphans(&mut self) -> bool {
        if !*ADOPTS_ORPHANS {
            return false;
        }
        let guards = guards();
        // Nothing under a guard can be in the sidecar's session, so such a child is some other code's to wait for.
        let own_session = Stat::of("self").map(|stat| stat.session);
        let is_orphan = |child: &Pid| {
            !guards.contains(&child.as_raw_pid()) && Stat::of(child).map(|stat| stat.session) != own_session
        };
        let end = |&orphan: &Pid| {
            let killed = kill_with_group(orphan);
            let _ = process::waitpid(Some(orphan), WaitOptions::NOHANG);
            killed
        };
        children().into_iter().filter(is_orphan).filter(end).count() > 0
    }
}

impl Drop for OrphanReaper {
    fn drop(&mut self) {
        guards().remove(&self.guard);
    }
}

fn guards() -> MutexGuard<'static, BTreeSet<i32>> {
    GUARDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A group dies at once, which a job that keeps forking can't outrun. All of its members are descendants, since a
/// group never spans sessions and a guard starts a session of its own.
fn kill_with_group(child: Pid) -> bool {
    if let Some(group) = process::getpgid(Some(child)).ok().filter(|&group| group != getpid()) {
        let _ = process::kill_process_group(group, Signal::KILL);
    }
    process::kill_process(child, Signal::KILL).is_ok()
}

fn has_children() -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(process::waitid(WaitId::All, peek), Err(Errno::CHILD))
}

fn children() -> Vec<Pid> {
    let mut listed = None;
    for thread in entries("/proc/self/task") {
        if let Ok(list) = fs::read_to_string(format!("/proc/self/task/{thread}/children")) {
            listed.get_or_insert_with(Vec::new).extend(list.split_whitespace().filter_map(parse_pid));
        }
    }
    listed.unwrap_or_else(children_by_scan)
}

/// For kernels built without the `children` file.
fn children_by_scan() -> Vec<Pid> {
    let own = getpid().as_raw_pid();
    entries("/proc").filter(|pid| Stat::of(pid).is_some_and(|stat| stat.parent == own)).collect()
}

fn entries(folder: &str) -> impl Iterator<Item = Pid> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| parse_pid(entry.ok()?.file_name().to_str()?))
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

#[derive(Debug, PartialEq)]
struct Stat {
    parent: i32,
    session: i32,
}

impl Stat {
    fn of(process: impl std::fmt::Display) -> Option<Self> {
        Self::parse(&fs::read(format!("/proc/{process}/stat")).ok()?)
    }

    /// The name, in parentheses, may hold any bytes. After it come the state, parent, group and session.
    fn parse(line: &[u8]) -> Option<Self> {
        let after_name = line.rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
        Some(Self { parent: fields.nth(1)?.parse().ok()?, session: fields.nth(1)?.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_process_name_cannot_pose_as_other_fields() {
        assert_eq!(Stat::parse(b"9 (a) S 1 1 1 \xff) R 20 30 40 0 -1"), Some(Stat { parent: 20, session: 40 }));
    }

    #[test]
    fn both_ways_of_listing_children_find_a_child_and_not_its_parent() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        for listed in [children(), children_by_scan()] {
            assert!(listed.contains(&Pid::from_child(&child)));
            assert!(!listed.contains(&getpid()));
        }
        child.wait().unwrap();
    }
}
