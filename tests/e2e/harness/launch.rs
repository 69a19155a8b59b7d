//! How a sidecar under test is started.

use std::ffi::{OsStr, OsString};
#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use super::sandbox::{SIDECAR, STAND_IN, Sandbox};
use super::sidecar::Sidecar;

/// By default: the built sidecar, offline, on the real CLI.
pub struct Launch {
    sandbox: Sandbox,
    command: Command,
    offline_flags: Vec<OsString>,
}

impl Launch {
    pub fn new() -> Self {
        Self::inside(&Sandbox::new())
    }

    /// Sidecars in one sandbox share their files and their transcripts.
    pub fn inside(sandbox: &Sandbox) -> Self {
        Self::program(SIDECAR, sandbox)
    }

    /// Any command that takes the sidecar's flags after its own arguments.
    pub fn program(program: impl AsRef<OsStr>, sandbox: &Sandbox) -> Self {
        let offline_flags = vec![
            "--offline".into(),
            "--offline-dir".into(),
            sandbox.offline_dir().into(),
            "--offline-requests".into(),
            sandbox.requests_file().into(),
        ];
        Self { sandbox: sandbox.clone(), command: sandbox.command(program), offline_flags }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs it with this user and group id, which only root may do.
    #[cfg(unix)]
    pub fn user(mut self, id: u32) -> Self {
        self.command.uid(id).gid(id);
        self
    }

    pub fn cli(self, path: impl AsRef<OsStr>) -> Self {
        self.env("CLAUDE_SIDECAR_CLI", path)
    }

    /// For the faults and floods that the real CLI can't be made to produce.
    pub fn stand_in(self) -> Self {
        self.cli(STAND_IN)
    }

    /// Gives the model a script file with these rules.
    pub fn rules(mut self, rules: Value) -> Self {
        let path = self.sandbox.root().join("script.json");
        std::fs::write(&path, json!({ "rules": rules }).to_string()).unwrap();
        self.offline_flags[0] = format!("--offline={}", path.display()).into();
        self
    }

    /// For a test that gives `--offline=SCRIPT` itself.
    pub fn with_own_script(mut self) -> Self {
        self.offline_flags.remove(0);
        self
    }

    /// For a test that gives its own `--offline` flags, or that never starts the real CLI.
    pub fn without_offline_flags(mut self) -> Self {
        self.offline_flags.clear();
        self
    }

    /// For a test that sets up stdio itself.
    pub fn command(mut self) -> Command {
        self.command.args(self.offline_flags);
        self.command
    }

    pub fn spawn(self) -> Sidecar {
        Sidecar::spawn(self.sandbox.clone(), self.command())
    }

    /// Spawns, and says hello.
    #[track_caller]
    pub fn greeted(self) -> Sidecar {
        let mut sidecar = self.spawn();
        sidecar.call("hello", json!({ "protocol": 1 }));
        sidecar
    }

    /// Spawns, says hello and starts a session.
    #[track_caller]
    pub fn session(self, options: Value) -> Sidecar {
        let mut sidecar = self.greeted();
        sidecar.call("session.start", options);
        sidecar
    }
}
