//! What `claude --version` says.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::process::environment::Environment;
use crate::process::{Launch, Pipes, Tree};

const TIME_LIMIT: Duration = Duration::from_secs(3);
const SIZE_LIMIT: usize = 1024;

/// How the CLI's own line ends. Nothing follows it, so there is no need to wait for the exit.
const LAST_WORDS: &[u8] = b"(Claude Code)\n";

pub const OLDEST_SUPPORTED: &str = "2.1.285";

/// A program, its time of change when it was asked, and what it said.
type KnownVersion = (PathBuf, Option<SystemTime>, Option<String>);

static KNOWN: Mutex<Vec<KnownVersion>> = Mutex::new(Vec::new());

/// The version of a CLI that is too old. One that can't tell its version is given a try.
pub async fn too_old(program: &Path, env: &Environment) -> Option<String> {
    let numbers =
        |text: &str| text.split(' ').next()?.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<u32>>>();
    let known = || {
        let (known, changed) = (KNOWN.lock().unwrap_or_else(PoisonError::into_inner), changed_at(program));
        known.iter().find(|it| it.0 == program && it.1 == changed).map(|it| it.2.clone())
    };
    let version = if let Some(version) = known() { version } else { version(program, env).await }?;
    (numbers(&version)? < numbers(OLDEST_SUPPORTED)?).then_some(version)
}

fn changed_at(program: &Path) -> Option<SystemTime> {
    program.metadata().ok()?.modified().ok()
}

/// The trimmed output, or `None` from a program that fails, hangs, floods or says nothing.
pub async fn version(program: &Path, env: &Environment) -> Option<String> {
    let changed = changed_at(program);
    let version = tokio::time::timeout(TIME_LIMIT, ask(program, env)).await.ok().flatten();
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.retain(|it| it.0 != program);
    known.push((program.into(), changed, version.clone()));
    version
}

async fn ask(program: &Path, env: &Environment) -> Option<String> {
    // Version managers choose by folder, and this asks where sessions run by default.
    let launch = Launch::new(program, ["--version"], env);
    let (mut tree, Pipes { stdin, stdout, mut stderr }) = Tree::spawn(launch).await.ok()?;
    drop(stdin);
    let discard_stderr = async {
        let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
        std::future::pending().await
    };
    let output = tokio::select! {
        output = read_output(stdout) => output?,
        never = discard_stderr => never,
    };
    if !output.ends_with(LAST_WORDS) && !tree.exited().await.is_success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output).trim().to_owned()).filter(|text| !text.is_empty())
}

async fn read_output(mut stdout: impl AsyncRead + Unpin) -> Option<Vec<u8>> {
    let mut output = Vec::with_capacity(SIZE_LIMIT);
    while !output.ends_with(LAST_WORDS) && stdout.read_buf(&mut output).await.ok()? > 0 {
        if output.len() > SIZE_LIMIT {
            return None;
        }
    }
    Some(output)
}
