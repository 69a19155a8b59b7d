//! claude-sidecar: embeds Claude Code in an app in any language. `docs/architecture.md` is the map.

#![cfg_attr(fuzzing, no_main)]

mod allocator;
mod blocking;
mod changes;
mod claude;
mod controller;
mod daemon;
mod disk;
mod frontend;
#[cfg(any(test, fuzzing))]
#[path = "../tests/fuzz/mod.rs"]
mod fuzz;
mod hub;
mod json;
mod offline;
mod peers;
mod process;
mod program;
mod recording;
mod runtime;
#[cfg(any(test, fuzzing))]
mod simulation;
mod store;
mod text;
mod timeline;
mod transport;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use claude_sidecar_protocol as wire;
use tokio::task::{LocalSet, spawn_local};

use crate::claude::launch::shell_env::ShellVariables;
use crate::controller::Policy;
use crate::frontend::native::Native;
use crate::frontend::{acp, exit_codes};
use crate::offline::Offline;
use crate::process::environment::Environment;
use crate::program::acp_args::AcpArgs;
use crate::program::args::{Args, DaemonCommand, ProgramCommand};
use crate::program::{doctor, logging, run_cli, transfer};
use crate::recording::Recorder;
use crate::runtime::{Launcher, Runtime};
use crate::transport::Outbox;

/// Short, since glibc keeps small freed blocks for each thread until that thread ends, and each of them holds a page.
const BLOCKING_THREAD_LINGER: Duration = Duration::from_millis(20);
const MAX_BLOCKING_THREADS: usize = 32;

fn main() -> ExitCode {
    if let Some(code) = process::run_guard_if_asked() {
        return code;
    }
    allocator::share_one_heap();
    process::reset_signals();
    let args = Args::read();
    let is_daemon = args.be_daemon;
    if is_daemon {
        daemon::leave_starter();
    }
    match args.command {
        Some(ProgramCommand::Acp(_)) => logging::start_for_editor(),
        _ => logging::start(),
    }
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("internal error, please report it: {panic}");
        recording::finish();
        logging::flush();
        std::process::exit(exit_codes::INTERNAL.into());
    }));
    process::raise_descriptor_limit();
    let code = run(args).unwrap_or_else(|problem| {
        tracing::error!("{problem}");
        if is_daemon {
            daemon::report_failed_start(&*problem);
        }
        ExitCode::from(exit_codes::ENVIRONMENT)
    });
    recording::finish();
    logging::flush();
    code
}

fn run(args: Args) -> Result<ExitCode, Box<dyn std::error::Error>> {
    if let Some(ProgramCommand::Schema) = args.command {
        return match std::io::stdout().write_all(format!("{:#}\n", wire::schema::document()).as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(ExitCode::SUCCESS),
        };
    }
    if let Some(ProgramCommand::Replay { file }) = &args.command {
        return Ok(recording::replay(file).map(|()| ExitCode::SUCCESS)?);
    }
    match (&args.command, &args.daemon) {
        (Some(ProgramCommand::Daemon(DaemonCommand::List)), _) => return Ok(daemon::list()?),
        (Some(ProgramCommand::Daemon(DaemonCommand::Stop { name })), _) => return Ok(daemon::stop(name)?),
        (None, Some(name)) if !args.be_daemon => return Ok(daemon::relay(name, args.daemon_flags(), args.keep_going)?),
        _ => {}
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(BLOCKING_THREAD_LINGER)
        .on_thread_stop(allocator::release_free_pages)
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .build()?;
    let outcome = runtime.block_on(LocalSet::new().run_until(serve(args)));
    // A read that hangs in the file system must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(args: Args) -> Result<ExitCode, Box<dyn std::error::Error>> {
    let flags = args.daemon_flags();
    let explicit_cli = args.claude.filter(|path| !path.is_empty()).map(PathBuf::from);
    let inherited = Environment::inherited();
    let inherited = if args.shell_env { ShellVariables::read(&inherited).await.add_to(inherited) } else { inherited };
    if let Some(ProgramCommand::Doctor) = args.command {
        return Ok(doctor::run(explicit_cli.as_deref(), inherited, args.offline.is_some()).await);
    }
    let offline = match args.offline {
        Some(script) => {
            let config = offline::OfflineFlags { script, dir: args.offline_dir, requests: args.offline_requests };
            Some(Offline::start(config, &inherited).await?)
        }
        None => None,
    };
    let launcher = Launcher {
        cli: explicit_cli,
        env: offline.as_ref().map_or(&inherited, Offline::environment).clone(),
        search_env: inherited,
        offline: offline.is_some(),
    };
    match args.command {
        Some(ProgramCommand::Cli { args }) => {
            return Ok(run_cli::run(&launcher.locate_cli()?, &args, &launcher.env, launcher.offline).await?);
        }
        Some(ProgramCommand::Export(args)) => return Ok(transfer::export(&launcher, args)),
        Some(ProgramCommand::Import(args)) => return Ok(transfer::import(&launcher, args)),
        _ => {}
    }
    let policy = Policy {
        allow_bypass: args.allow_bypass,
        sleep_after: args.sleep_after,
        max_awake: args.max_awake.map(Into::into),
    };
    if let Some(ProgramCommand::Acp(AcpArgs { trust_folders, hide_claude_auth, ignored, general })) = args.command {
        let recorder = args.record.map(|path| Recorder::create(&path, &policy)).transpose()?;
        let (allow_bypass, is_recorded) = (args.allow_bypass, recorder.is_some());
        let flags = acp::AcpFlags {
            allow_bypass,
            trust_folders,
            hide_claude_auth,
            is_recorded,
            daemon: args.daemon.map(|_| general),
            ignored,
        };
        let runtime = Runtime::start(policy, launcher, Rc::new(Outbox::open()), recorder);
        return Ok(acp::serve(runtime, flags).await?);
    }
    let cli = match launcher.locate_cli() {
        Err(missing) if launcher.cli.is_some() => return Err(missing.into()),
        found => found.ok(),
    };
    if let Some(name) = args.daemon {
        let policy = Policy { sleep_after: policy.sleep_after.or(Some(daemon::SLEEP_AFTER)), ..policy };
        let settings = daemon::DaemonSettings { name, flags, linger: args.linger, shell_env: args.shell_env };
        return Ok(daemon::serve(Runtime::start_for_daemon(policy, launcher), settings).await?);
    }
    let env = launcher.env.clone();
    let cli_version = spawn_local(async move { claude::launch::version::version(&cli?, &env).await });
    let recorder = args.record.map(|path| Recorder::create(&path, &policy)).transpose()?;
    let runtime = Runtime::start(policy, launcher, Rc::new(Outbox::open()), recorder);
    let front_end = Native::connect(runtime.clone(), runtime.outbox().clone(), args.keep_going, cli_version);
    Ok(frontend::stdio::serve(runtime, front_end, args.drain).await?)
}
