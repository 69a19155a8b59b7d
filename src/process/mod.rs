//! A program and every process that it starts, held so that none outlives its session or the sidecar.
//!
//! Each platform gives the same `Tree`. Dropping one ends all of its processes, and so does the sidecar's death.

pub mod environment;
mod output;
pub mod paths;
pub mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{fmt, io};

use tokio::process::{ChildStderr, ChildStdout};

pub use self::output::output;
#[cfg(unix)]
pub use self::unix::{PassingFolder, Stdin, Tree, raise_descriptor_limit, reset_signals, run_guard_if_asked};
#[cfg(windows)]
pub use self::windows::{PassingFolder, Stdin, Tree, raise_descriptor_limit, reset_signals, run_guard_if_asked};
use crate::process::environment::Environment;

pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub secret_files: Vec<SecretFile>,
    /// The whole environment: nothing else is inherited.
    pub env: Environment,
    pub cwd: PathBuf,
}

/// Text that must stay off argv. The program gets `<flag>=<path>`, and the file goes away with the program.
pub struct SecretFile {
    pub flag: &'static str,
    pub contents: String,
}

/// Straight to the program. A job that it left behind may hold them open, so their end is no sign of its exit.
pub struct Pipes {
    pub stdin: Stdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// How the program ended.
#[derive(Clone, Copy, Debug)]
pub struct Exit(ExitStatus);

impl Exit {
    pub fn is_success(self) -> bool {
        self.0.success()
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&self.0) {
            return write!(f, "signal {signal}");
        }
        write!(f, "exit code {}", self.0.code().unwrap_or(-1))
    }
}

impl Launch {
    /// A program with no secret files, in the sidecar's working directory or, if that is gone, in the program's own.
    pub fn new(program: &Path, args: impl IntoIterator<Item = impl Into<OsString>>, env: &Environment) -> Self {
        Self {
            program: program.to_owned(),
            args: args.into_iter().map(Into::into).collect(),
            secret_files: Vec::new(),
            env: env.clone(),
            cwd: std::env::current_dir().unwrap_or_else(|_| program.parent().unwrap_or(program).to_owned()),
        }
    }

    /// Names the faults that the system would report as a missing program or as a bare "invalid argument".
    fn check(&self) -> io::Result<()> {
        let refuse = |message: String| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        let has_nul = |text: &OsStr| text.as_encoded_bytes().contains(&0);
        if !self.cwd.is_dir() {
            return refuse(format!("the working directory {} does not exist", self.cwd.display()));
        }
        if self.args.iter().any(|arg| has_nul(arg)) {
            return refuse("an argument holds a NUL character".to_owned());
        }
        match self.env.vars().find(|(name, value)| has_nul(name) || has_nul(value)) {
            Some((name, _)) => refuse(format!("the environment variable {name:?} holds a NUL character")),
            None => Ok(()),
        }
    }
}

fn file_argument(flag: impl Into<OsString>, path: impl AsRef<OsStr>) -> OsString {
    let mut argument = flag.into();
    argument.push("=");
    argument.push(path);
    argument
}
