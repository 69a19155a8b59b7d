//! A test's throwaway folders, and the programs that it runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tempfile::TempDir;

pub const SIDECAR: &str = env!("CARGO_BIN_EXE_claude-sidecar");
pub const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/claude.mjs");

/// Programs on Windows fail without these, and the CLI finds Git's bash by them.
const WINDOWS_SYSTEM: [&str; 6] = ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "ProgramFiles"];

/// `$SIDECAR_TEST_CLI`, or else the pinned CLI. Never one from PATH.
pub fn real_cli() -> &'static Path {
    static CLI: LazyLock<PathBuf> = LazyLock::new(|| match std::env::var_os("SIDECAR_TEST_CLI") {
        Some(given) => std::path::absolute(given).expect("SIDECAR_TEST_CLI is a path"),
        None => {
            let fetch = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/fetch-cli");
            let fetched = Command::new("sh").arg(fetch).stderr(Stdio::inherit()).output().unwrap();
            assert!(fetched.status.success(), "scripts/fetch-cli failed");
            String::from_utf8(fetched.stdout).unwrap().trim_end().into()
        }
    });
    &CLI
}

/// Clones share the folders, which go with the last one.
#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    _owner: Arc<TempDir>,
}

impl Sandbox {
    pub fn new() -> Self {
        // Not TMPDIR: the CLI's sockets need a short path.
        let parent = if cfg!(unix) { "/tmp".into() } else { std::env::temp_dir() };
        let owner = tempfile::Builder::new().prefix("e2e-").tempdir_in(parent).unwrap();
        let root = dunce::canonicalize(owner.path()).unwrap();
        for dir in ["home", "tmp", "work"] {
            std::fs::create_dir(root.join(dir)).unwrap();
        }
        Self { root, _owner: Arc::new(owner) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The sidecar's working directory, and so the sessions' default one.
    pub fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    /// A path in the working directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.work().join(name)
    }

    /// Writes a file, relative to the working directory, and makes its folders.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Writes a shell script that can be run. A child writes it: a file that another test's fork holds open can't be.
    pub fn write_program(&self, name: &str, script: &str) -> PathBuf {
        let mut write = self.command("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#, name, script]);
        assert!(write.status().unwrap().success());
        self.path(name)
    }

    /// The `--offline-dir`.
    pub fn offline_dir(&self) -> PathBuf {
        self.root.join("offline")
    }

    /// The offline CLI's settings, transcripts and registry.
    pub fn config_dir(&self) -> PathBuf {
        self.offline_dir().join(".claude")
    }

    /// The `--offline-requests`.
    pub fn requests_file(&self) -> PathBuf {
        self.root.join("requests.jsonl")
    }

    /// The body of each request that the model has got.
    pub fn model_requests(&self) -> Vec<Value> {
        let bytes = std::fs::read(self.requests_file()).unwrap_or_default();
        let whole_lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        whole_lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
    }

    /// A command that sees nothing of the user's, PATH aside. Its default CLI is the one under test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.work());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("CLAUDE_SIDECAR_CLI", real_cli());
        command.env("HOME", self.root.join("home")).env("CLAUDE_CONFIG_DIR", self.root.join("home/.claude"));
        command.env("TMPDIR", self.root.join("tmp")).env("XDG_RUNTIME_DIR", self.root.join("tmp"));
        if cfg!(windows) {
            command.envs(WINDOWS_SYSTEM.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, self.root.join("home"))));
            command.envs(["TEMP", "TMP"].map(|name| (name, self.root.join("tmp"))));
        }
        command
    }
}
