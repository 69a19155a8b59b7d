//! `--shell-env`: the variables of the user's login shell, which an app that was started from a desktop lacks.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use memchr::memmem;
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use crate::process::environment::Environment;
use crate::process::{Launch, Pipes, Tree};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
const DEFAULT_SHELL: &str = if cfg!(target_os = "macos") { "/bin/zsh" } else { "/bin/sh" };
/// These describe the shell that was asked, and not the user.
const SHELL_STATE: [&str; 4] = ["_", "SHLVL", "PWD", "OLDPWD"];

/// What the login shell printed. The default is no variables.
#[derive(Default)]
pub struct ShellVariables(Vec<(OsString, OsString)>);

impl ShellVariables {
    /// If the shell fails or is too slow, the log says so and there are none.
    pub async fn read(env: &Environment) -> Self {
        // On Windows, every program gets the user's variables.
        if cfg!(windows) {
            return Self::default();
        }
        let shell = env.get("SHELL").unwrap_or(DEFAULT_SHELL.as_ref()).to_owned();
        let too_slow = |_| io::Error::other(format!("it gave no answer in {} s", TIME_LIMIT.as_secs()));
        let asked = tokio::time::timeout(TIME_LIMIT, ask(shell.as_ref(), env)).await.map_err(too_slow);
        Self(asked.and_then(|asked| asked).unwrap_or_else(|error| {
            tracing::warn!("--shell-env is ignored, since {} failed: {error}", shell.display());
            Vec::new()
        }))
    }

    pub fn add_to(&self, mut env: Environment) -> Environment {
        for (name, value) in &self.0 {
            if name.to_str().is_none_or(|name| takes_from_shell(name, &env)) {
                env.set(name, value);
            }
        }
        env
    }
}

/// A shell's profile must not replace the account or the config that the host chose.
fn takes_from_shell(name: &str, own: &Environment) -> bool {
    let picks_account = name == "HOME" || name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_");
    !(SHELL_STATE.contains(&name) || picks_account && own.get(name).is_some())
}

async fn ask(shell: &Path, env: &Environment) -> io::Result<Vec<(OsString, OsString)>> {
    // A profile may print anything, so the variables stand between two marks. Every shell knows these commands.
    let mark = Uuid::new_v4().simple().to_string();
    let command = format!("/bin/echo {mark}; /usr/bin/env -0; /bin/echo {mark}");
    // The C shells take `-l` only as their sole flag.
    let login = (!shell.as_os_str().as_encoded_bytes().ends_with(b"csh")).then_some("-l");
    let mut launch = Launch::new(shell, login.into_iter().chain(["-i", "-c", &command]), env);
    // Not the project's folder, where a tool such as direnv would run that folder's code.
    launch.cwd = env.home().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into());
    let (mut tree, Pipes { stdin, stdout, mut stderr }) = Tree::spawn(launch).await?;
    tree.spare_detached();
    drop(stdin);
    tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });

    let (mut stdout, mut output) = (stdout.take(MAX_OUTPUT_BYTES), Vec::new());
    let (start, end) = (format!("{mark}\n"), format!("\0{mark}\n"));
    let listing = loop {
        let searched = output.len().saturating_sub(end.len());
        if stdout.read_buf(&mut output).await? == 0 {
            return Err(io::Error::other("it did not print its variables"));
        }
        if let Some(found) = memmem::find(&output[searched..], end.as_bytes()) {
            let before_end = &output[..searched + found];
            break memmem::rfind(before_end, start.as_bytes()).map_or(before_end, |at| &before_end[at + start.len()..]);
        }
    };
    // An agent that the profile started, such as ssh-agent, is named in the variables. It runs until the sidecar exits.
    tokio::spawn(async move { tree.emptied().await });
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
        Some((os_string(name), os_string(&value[1..])))
    };
    Ok(listing.split(|&byte| byte == 0).filter_map(variable).collect())
}

fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec());
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}
