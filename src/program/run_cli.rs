//! `claude-sidecar cli ARGS...`: runs the CLI that sessions would use, on the user's own terminal.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use crate::process::environment::Environment;

/// On Unix the CLI takes over this process, unless `must_return`: an offline run has a model to serve meanwhile.
pub async fn run(cli: &Path, args: &[OsString], env: &Environment, must_return: bool) -> io::Result<ExitCode> {
    let not_run = |error: io::Error| io::Error::other(format!("{} could not be run: {error}", cli.display()));
    let mut command = Command::new(cli);
    command.args(args).env_clear().envs(env.vars());
    crate::program::logging::flush();
    if !must_return {
        #[cfg(unix)]
        return Err(not_run(std::os::unix::process::CommandExt::exec(&mut command)));
    }
    let status = tokio::process::Command::from(command).status().await.map_err(not_run)?;
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
