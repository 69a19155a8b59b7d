//! `--daemon`: work that outlives its hosts.

mod callbacks;
mod exact;
mod hosts;
mod life;
mod reattach;

use std::path::PathBuf;
use std::process::Output;

use crate::harness::*;

const NAME: &str = "work";

/// The daemon of one sandbox. Dropping it stops it, so declare it before its hosts.
struct Daemon {
    sandbox: Sandbox,
    is_stand_in: bool,
}

impl Daemon {
    fn new() -> Self {
        Self { sandbox: Sandbox::new(), is_stand_in: false }
    }

    fn on_stand_in() -> Self {
        Self { sandbox: Sandbox::new(), is_stand_in: true }
    }

    fn launch(&self) -> Launch {
        let launch = Launch::inside(&self.sandbox).args(["--daemon", NAME]);
        if self.is_stand_in { launch.stand_in() } else { launch }
    }

    /// A new host, and the result of its attach.
    #[track_caller]
    fn attach(&self, params: Value) -> (Sidecar, Value) {
        let mut host = self.launch().greeted();
        let attached = host.call("session.attach", params);
        (host, attached)
    }

    fn manage(&self, args: &[&str]) -> Output {
        self.sandbox.command(SIDECAR).arg("daemon").args(args).output().unwrap()
    }

    fn folder(&self) -> PathBuf {
        self.sandbox.root().join("home/.local/state/claude-sidecar")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.manage(&["stop", NAME]);
    }
}

fn daemon_pid(host: &Sidecar) -> u32 {
    host.frames()[0]["result"]["daemon"]["pid"].as_u64().unwrap().try_into().unwrap()
}

fn has_no_request(host: &Sidecar) -> bool {
    host.frames().iter().all(|frame| frame["kind"] != "request")
}

fn session_of(host: &mut Sidecar) -> Value {
    host.state()["session_id"].take()
}

/// Kills the host's child, and returns the `seq` of the last event that the host got.
fn cut(mut host: Sidecar) -> u64 {
    host.signal(Signal::KILL);
    host.exit();
    host.frames().iter().rev().find_map(|frame| frame["params"]["seq"].as_u64()).unwrap()
}

/// Waits, without attaching, until the only session is in this state.
#[track_caller]
fn wait_for_status(host: &mut Sidecar, status: &str) {
    wait_until(status, || host.call("sidecar.read", json!({}))["sessions"][0]["status"] == status);
}
