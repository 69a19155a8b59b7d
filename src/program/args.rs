//! The command line.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::acp_args::{self, AcpArgs, Sorted};
use super::transfer::{ExportArgs, ImportArgs};
use crate::daemon::DaemonFlags;

/// Embeds Claude Code in your app. Spawn it, and speak one JSON frame per line on its stdin and stdout.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<ProgramCommand>,
    /// The CLI to run [default: on PATH, then in the usual install places]
    #[arg(long, value_name = "PATH", env = "CLAUDE_SIDECAR_CLI", hide_env_values = true, global = true)]
    pub claude: Option<std::ffi::OsString>,
    /// At end of stdin, first finish the submitted work; for `echo` and scripts
    #[arg(long)]
    pub drain: bool,
    /// Answer a malformed line and go on; for typing by hand
    #[arg(long)]
    pub keep_going: bool,
    /// Run the real CLI against a built-in scripted model, with no account
    #[arg(long, value_name = "SCRIPT", require_equals = true)]
    pub offline: Option<Option<PathBuf>>,
    /// With --offline: keep the transcripts in this folder between runs
    #[arg(long, value_name = "DIR", requires = "offline")]
    pub offline_dir: Option<PathBuf>,
    /// With --offline: append each request that the model gets to this file
    #[arg(long, value_name = "FILE", requires = "offline")]
    pub offline_requests: Option<PathBuf>,
    /// Take PATH and other variables from the user's login shell; for apps started from a desktop
    #[arg(long, global = true)]
    pub shell_env: bool,
    /// Permit the permission mode `bypassPermissions`
    #[arg(long)]
    pub allow_bypass: bool,
    /// Stop the CLI of a session that has been idle this long; it wakes when needed
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub sleep_after: Option<Duration>,
    /// Run at most this many CLIs at once: the longest idle one sleeps, or new work waits
    #[arg(long, value_name = "N")]
    pub max_awake: Option<NonZeroUsize>,
    /// Write every line of both links to this file, with secrets masked; prompts and tool output are not
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Connect to this user's background sidecar of that name, and start it if there is none; work outlives the host
    #[arg(long, value_name = "NAME", value_parser = crate::daemon::parse_name, conflicts_with_all = ["drain", "record"])]
    pub daemon: Option<String>,
    /// With --daemon: exit after this long with no host and no work [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "daemon")]
    pub linger: Option<Duration>,
    /// This process is the daemon itself, which a relay has started
    #[arg(long, hide = true, requires = "daemon")]
    pub be_daemon: bool,
    /// This process is the relay of `acp --daemon`, whatever the program's name is
    #[arg(long, hide = true, requires = "daemon")]
    pub be_relay: bool,
}

impl Args {
    /// Exits on a usage error.
    pub fn read() -> Self {
        let (words, parser) = (std::env::args_os().collect::<Vec<_>>(), Self::command());
        let Some(Sorted { words, ignored }) = acp_args::sort(&words, &parser) else {
            return Self::parse_or_exit(parser, words);
        };
        let own_start = words.iter().rposition(|word| word == "acp").unwrap_or(1);
        let mut general = words[1..own_start.max(1)].to_vec();
        let mut args = Self::parse_or_exit(parser, words);
        if let Some(cli) = std::env::var_os("CLAUDE_CODE_EXECUTABLE").filter(|_| args.claude.is_none()) {
            general.extend(["--claude".into(), args.claude.insert(cli).clone()]);
        }
        if let Some(ProgramCommand::Acp(acp)) = &mut args.command {
            (acp.ignored, acp.general) = (ignored, general);
            args.sleep_after.get_or_insert(acp_args::DEFAULT_SLEEP_AFTER);
        }
        args
    }

    /// Those that belong to a daemon as a whole.
    pub fn daemon_flags(&self) -> DaemonFlags {
        let path = |path: &Path| path.to_string_lossy().into_owned();
        let seconds = |span: Duration| span.as_secs_f64().to_string();
        let flags = [
            ("--offline", self.offline.as_ref().map(|script| script.as_deref().map(path).unwrap_or_default())),
            ("--allow-bypass", self.allow_bypass.then(String::new)),
            ("--shell-env", self.shell_env.then(String::new)),
            ("--claude", self.claude.as_deref().filter(|cli| !cli.is_empty()).map(Path::new).map(path)),
            ("--offline-dir", self.offline_dir.as_deref().map(path)),
            ("--offline-requests", self.offline_requests.as_deref().map(path)),
            ("--sleep-after", self.sleep_after.map(seconds)),
            ("--max-awake", self.max_awake.map(|count| count.to_string())),
            ("--linger", self.linger.map(seconds)),
        ];
        DaemonFlags(flags.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?))).collect())
    }

    fn parse_or_exit(parser: clap::Command, words: Vec<std::ffi::OsString>) -> Self {
        let parsed =
            parser.try_get_matches_from(words).and_then(|mut matches| Self::from_arg_matches_mut(&mut matches));
        let mut args = parsed.unwrap_or_else(|mut error| {
            if error.kind() == ErrorKind::InvalidSubcommand && std::env::args_os().any(|word| word == "--offline") {
                let tip = "a script is given with `=`, as in --offline=script.json";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        });
        if args.daemon.is_some() {
            // An editor adds `--cli` to the agent's whole command line to log in.
            if !matches!(args.command, None | Some(ProgramCommand::Acp(_) | ProgramCommand::Cli { .. })) {
                Self::command()
                    .error(ErrorKind::ArgumentConflict, "--daemon can't be used with a subcommand other than acp")
                    .exit();
            }
            args.make_paths_absolute();
        }
        args
    }

    /// A daemon leaves its first host's folder, and compares these with those of later hosts.
    fn make_paths_absolute(&mut self) {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let script = self.offline.as_mut().and_then(Option::as_mut);
        for path in [script, self.offline_dir.as_mut(), self.offline_requests.as_mut()].into_iter().flatten() {
            *path = absolute(path);
        }
        // A bare name is looked for on PATH.
        if let Some(cli) = self.claude.as_mut().filter(|cli| Path::new(cli).components().count() > 1) {
            *cli = absolute(cli.as_ref()).into();
        }
    }
}

#[derive(Subcommand)]
pub enum ProgramCommand {
    /// Speak the Agent Client Protocol, for Zed, JetBrains, Neovim, Emacs and acpx
    Acp(AcpArgs),
    /// Check the CLI, its credential and an offline round trip; calls no model
    Doctor,
    /// Run the CLI that sessions use, as in `cli auth login`
    #[command(disable_help_flag = true)]
    Cli {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<std::ffi::OsString>,
    },
    /// Write a stored session to one tar file, to go on with it elsewhere
    Export(ExportArgs),
    /// Store a session from a file that `export` wrote
    Import(ImportArgs),
    /// List or stop this user's daemons
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Print the JSON Schema of any one frame
    Schema,
    /// Run a file of --record through the sessions again, with no CLI, and print the frames
    Replay { file: PathBuf },
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Print each one's name, pid, version, hosts, sessions and log file
    List,
    /// End its turns and sessions, and return when it is gone
    Stop {
        #[arg(value_parser = crate::daemon::parse_name)]
        name: String,
    },
}

const AFTER_HELP: &str = r#"The first frame is {"kind":"request","id":1,"op":"hello","params":{"protocol":1}}
Exit codes: 0 normal, 1 internal error, 2 protocol or usage error, 3 environment,
  4 the daemon was stopped, 5 the daemon died or dropped this host.
Logs go to stderr; RUST_LOG=debug shows more."#;

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 300 or 0.5")
}
