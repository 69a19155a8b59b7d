//! macOS has no subreaper, so a guard notes each descendant as it is forked. One that leaves both its parent and its
//! group before the guard has looked is lost.
//!
//! A process is known by its pid and its start time, which a later owner of the pid does not share.

use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempPath;
use tokio::process::Child;

use super::guard::Scope;
use super::own_file::OwnFile;

/// macOS names a process after its file.
pub fn set_process_name(_name: &str) {}

/// macOS has no parent-death signal.
pub fn end_with_parent(_command: &mut Command) {}

/// A guard's descendants, and a queue that wakes it when one of them forks or exits.
pub struct Descendants {
    family: Family,
    queue: OwnedFd,
}

impl Descendants {
    pub fn new() -> io::Result<Self> {
        Ok(Self { family: Family::default(), queue: kqueue()? })
    }

    pub fn follow(&mut self, program: Pid) {
        self.family.add([program], |pid| watch(&self.queue, pid));
    }

    pub fn changes(&self) -> Option<BorrowedFd<'_>> {
        Some(self.queue.as_fd())
    }

    pub fn refresh(&mut self) {
        let mut events = [MaybeUninit::<Event>::uninit(); 64];
        // SAFETY: the queue watches only processes, so there is no descriptor that could have been closed.
        let _ = unsafe { kevent(&self.queue, &[], &mut events, Some(Duration::ZERO)) };
        self.family.refresh(|pid| watch(&self.queue, pid));
    }

    pub fn any(&self) -> bool {
        !self.family.0.is_empty()
    }

    /// One round. False once nothing is left that this user may kill.
    pub fn kill(&mut self, scope: Scope) -> bool {
        self.refresh();
        self.family.kill(scope)
    }
}

fn watch(queue: &OwnedFd, pid: Pid) {
    let filter = EventFilter::Proc { pid, flags: ProcessEvents::FORK | ProcessEvents::EXIT };
    let change = Event::new(filter, EventFlags::ADD | EventFlags::CLEAR, std::ptr::null_mut());
    let no_events: &mut [Event] = &mut [];
    // SAFETY: the change names a process and no descriptor. It fails only for a process that is gone.
    let _ = unsafe { kevent(queue, &[change], no_events, Some(Duration::ZERO)) };
}

/// When a guard is killed, the sidecar ends the program and whatever can still be traced to it.
pub struct OrphanReaper {
    family: Family,
    /// The file that the guard runs from, if the sidecar's own was replaced.
    _copy: Option<TempPath>,
}

impl OrphanReaper {
    pub fn around(spawn_guard: impl FnOnce(&Path) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        // The first guard starts with the sidecar, to ask for a version.
        static OWN_FILE: LazyLock<io::Result<OwnFile>> = LazyLock::new(|| OwnFile::open(std::env::current_exe()?));
        let own_file = OWN_FILE.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))?;
        let copy = own_file.copy_if_replaced()?;
        let guard = spawn_guard(copy.as_deref().unwrap_or(own_file.path()))?;
        Ok((guard, Self { family: Family::default(), _copy: copy }))
    }

    pub fn follow(&mut self, program: i32) {
        self.family.add(Pid::from_raw(program), |_| {});
    }

    /// One round. False once nothing is left that this user may kill.
    pub fn kill_orphans(&mut self) -> bool {
        // These were last seen long ago, so a dead one's group id may be a stranger's by now.
        self.family.0.retain(KnownProcess::is_alive);
        self.family.refresh(|_| {});
        self.family.kill(Scope::All)
    }
}

#[derive(Default)]
struct Family(BTreeSet<KnownProcess>);

impl Family {
    /// Adds `pids` and all that descend from them. Each is watched before its children are listed, so no fork is missed.
    fn add(&mut self, pids: impl IntoIterator<Item = Pid>, mut watch: impl FnMut(Pid)) {
        let mut unseen: Vec<_> = pids.into_iter().collect();
        while let Some(pid) = unseen.pop() {
            if KnownProcess::of(pid).is_some_and(|process| self.0.insert(process)) {
                watch(pid);
                unseen.extend(relatives(pid));
            }
        }
    }

    /// One that has just exited gets a last look: the `job &` of a shell is still in that shell's group.
    fn refresh(&mut self, watch: impl FnMut(Pid)) {
        let unreused =
            |known: &KnownProcess| known.pid().filter(|&pid| KnownProcess::of(pid).is_none_or(|now| now == *known));
        let found: Vec<_> = self.0.iter().filter_map(unreused).flat_map(relatives).collect();
        self.0.retain(KnownProcess::is_alive);
        self.add(found, watch);
    }

    fn kill(&self, scope: Scope) -> bool {
        let alive = self.0.iter().filter(|process| process.is_alive()).filter_map(KnownProcess::pid);
        alive.filter(|&pid| scope.includes(pid) && kill_process(pid, Signal::KILL).is_ok()).count() > 0
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KnownProcess {
    pid: c_int,
    started: (u64, u64),
}

impl KnownProcess {
    /// `None` for a zombie too.
    fn of(pid: Pid) -> Option<Self> {
        let pid = pid.as_raw_pid();
        let mut info = MaybeUninit::<libc::proc_bsdinfo>::uninit();
        let size = size_of_val(&info) as c_int;
        // SAFETY: the buffer has the size that is passed, and is read only if the call filled all of it.
        let info = unsafe {
            let filled = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
            (filled == size).then(|| info.assume_init())?
        };
        Some(Self { pid, started: (info.pbi_start_tvsec, info.pbi_start_tvusec) })
    }

    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.pid)
    }

    fn is_alive(&self) -> bool {
        self.pid().and_then(Self::of).as_ref() == Some(self)
    }
}

/// The children of `pid`, and the members of the group that it leads or led.
fn relatives(pid: Pid) -> Vec<Pid> {
    [list(libc::proc_listchildpids, pid), list(libc::proc_listpgrppids, pid)].concat()
}

fn list(lister: unsafe extern "C" fn(c_int, *mut c_void, c_int) -> c_int, pid: Pid) -> Vec<Pid> {
    let mut pids: Vec<c_int> = vec![0; 256];
    loop {
        // SAFETY: both listers write at most the given number of bytes.
        unsafe { lister(pid.as_raw_pid(), pids.as_mut_ptr().cast(), size_of_val(pids.as_slice()) as c_int) };
        if pids.last() == Some(&0) {
            return pids.into_iter().filter_map(Pid::from_raw).collect();
        }
        pids = vec![0; pids.len() * 4];
    }
}
