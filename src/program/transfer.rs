//! The subcommands `export` and `import`. Each prints its op's result as one line of JSON.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use uuid::Uuid;

use crate::frontend::exit_codes;
use crate::json;
use crate::runtime::address::Address;
use crate::runtime::{Launcher, stored};
use crate::store::Store;
use crate::wire::error::Refusal;
use crate::wire::stored::ImportParams;

#[derive(Args)]
pub struct ExportArgs {
    session_id: Uuid,
    /// The tar file to write
    path: PathBuf,
    /// The profile that holds the session
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// A config directory in place of a profile
    #[arg(long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct ImportArgs {
    /// A file that `export` wrote
    path: PathBuf,
    /// The directory that the session goes on in [default: where it is stored already, or else this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The profile to store it in
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// A config directory in place of a profile
    #[arg(long, value_name = "DIR")]
    config_dir: Option<PathBuf>,
}

pub fn export(launcher: &Launcher, args: ExportArgs) -> ExitCode {
    let env = launcher.environment_at(None, &Address::new(&args.profile, &args.config_dir));
    print(env.and_then(|env| stored::export(&env, Store::new(&env).resolve(args.session_id), &args.path)))
}

pub fn import(launcher: &Launcher, ImportArgs { path, cwd, profile, config_dir }: ImportArgs) -> ExitCode {
    let env = launcher.environment_at(None, &Address::new(&profile, &config_dir));
    print(env.and_then(|env| stored::import(&env, &ImportParams { path, cwd, profile, config_dir }, Path::new("."))))
}

fn print(outcome: Result<impl Serialize, Refusal>) -> ExitCode {
    match outcome {
        Ok(result) => {
            // The work is done, whether or not anybody reads this.
            _ = writeln!(std::io::stdout(), "{}", json::raw(&result));
            ExitCode::SUCCESS
        }
        Err(refusal) => {
            tracing::error!("{}: {refusal}", json::raw(&refusal.code).get().trim_matches('"'));
            ExitCode::from(exit_codes::ENVIRONMENT)
        }
    }
}
