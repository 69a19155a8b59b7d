//! Jobs that are as hard to end as a user's can be, and a way to see that they are gone.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Command, Stdio};

use rustix::fs::{CWD, Mode, OFlags};

use crate::harness::*;

/// Each job holds the FIFO open, whatever becomes of its pid, its parent and its session.
const DETACH: &str = r#"
exec 9>alive </dev/null >/dev/null 2>&1
sleep 300 &
nohup sleep 300 &
setsid sleep 300 &
(setsid sh -c 'env -i sleep 300 & exit' &)
setsid sh -c 'trap "" TERM HUP INT; sleep 300 & wait' &
"#;

/// Takes a new pid and a new session as fast as it can, until the sandbox is removed.
const RUN_AWAY: &str = "[ -e alive ] && setsid sh run-away.sh &";

pub struct Jobs {
    alive: File,
    /// The sidecar's descendants at the time that the jobs ran.
    pub tree: Vec<u32>,
}

pub fn options() -> Value {
    json!({ "allowed_tools": ["Bash"] })
}

impl Jobs {
    /// Readies `jobs.sh`, which detaches the jobs, writes `started` and goes on with `then`.
    pub fn prepare(sandbox: &Sandbox, then: &str) -> Self {
        let fifo = sandbox.path("alive");
        rustix::fs::mkfifoat(CWD, &fifo, Mode::RWXU).unwrap();
        sandbox.write("jobs.sh", format!("{DETACH}\n: >started\n{then}\n"));
        let alive = rustix::fs::open(&fifo, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
        Self { alive: alive.unwrap().into(), tree: Vec::new() }
    }

    pub fn prompt() -> String {
        script(json!([bash("sh jobs.sh")]))
    }

    /// Returns the turn too, whose tool is still running.
    pub fn during_a_long_tool(sidecar: &mut Sidecar) -> (Self, String) {
        Self::start(sidecar, "sleep 300")
    }

    pub fn that_run_away(sidecar: &mut Sidecar) -> (Self, String) {
        sidecar.sandbox.write("run-away.sh", RUN_AWAY);
        let started = Self::start(sidecar, "sh run-away.sh; : >running; sleep 300");
        wait_until("the job runs away", || sidecar.sandbox.path("running").exists());
        started
    }

    pub fn left_by_a_finished_turn(sidecar: &mut Sidecar) -> Self {
        let (jobs, turn) = Self::start(sidecar, "");
        assert_eq!(sidecar.completed(&turn)["status"], "completed");
        assert!(jobs.run());
        jobs
    }

    fn start(sidecar: &mut Sidecar, then: &str) -> (Self, String) {
        let mut jobs = Self::prepare(&sidecar.sandbox, then);
        let turn = sidecar.submit(Self::prompt());
        jobs.wait_until_started(&sidecar.sandbox, sidecar.pid());
        (jobs, turn)
    }

    pub fn wait_until_started(&mut self, sandbox: &Sandbox, ancestor: u32) {
        wait_until("the jobs have started", || sandbox.path("started").exists());
        self.tree = descendants(ancestor);
        assert!(self.run() && self.tree.len() >= 6, "the jobs are not running: {:?}", self.tree);
    }

    /// Whether any is left. A FIFO with no writer reads as ended, and one with a writer would block.
    pub fn run(&self) -> bool {
        (&self.alive).read(&mut [0]).is_err()
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        wait_until("the jobs are gone", || !self.run());
        wait_until_gone(&self.tree);
    }

    /// For a moment by which the sidecar has promised it.
    #[track_caller]
    pub fn assert_gone(&self) {
        let left: Vec<_> = self.tree.iter().filter(|&&pid| is_alive(pid)).collect();
        assert!(!self.run() && left.is_empty(), "processes are left: {left:?}");
    }
}

/// A process that the sidecar did not start, in the same group and session.
pub struct Bystander(Child);

impl Bystander {
    pub fn new() -> Self {
        Self(Command::new("sleep").arg("300").stdin(Stdio::null()).spawn().unwrap())
    }

    #[track_caller]
    pub fn assert_lives(mut self) {
        assert_eq!(self.0.try_wait().unwrap(), None, "an unrelated process was ended");
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn cli_pid(sidecar: &mut Sidecar) -> u32 {
    sidecar.call("session.read", json!({}))["cli_pid"].as_u64().unwrap().try_into().unwrap()
}

pub fn parent_of(pid: u32) -> u32 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
}

/// Zombies too.
pub fn children_of(pid: u32) -> String {
    let listed = Command::new("ps").args(["-o", "pid=,stat=,args=", "--ppid", &pid.to_string()]).output().unwrap();
    String::from_utf8_lossy(&listed.stdout).into()
}
