//! The command line as an editor writes it: the flags of the npm adapter, and any others, in any order.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use clap::{Arg, Command};

/// Editors look for the npm adapter under this name, so a link with it starts `acp`.
const ADAPTER_NAME: &str = "claude-agent-acp";
const SUBCOMMAND: &str = "acp";
/// An editor keeps many threads open, and each CLI holds some 150 MiB.
pub const DEFAULT_SLEEP_AFTER: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct AcpArgs {
    /// Load each folder's hooks, MCP servers and settings without asking
    #[arg(long)]
    pub trust_folders: bool,
    /// Neither offer nor accept a Claude subscription
    #[arg(long)]
    pub hide_claude_auth: bool,
    /// The words that mean nothing here.
    #[arg(skip)]
    pub ignored: Vec<String>,
    /// The flags that are not ACP's own.
    #[arg(skip)]
    pub general: Vec<OsString>,
}

const AFTER_HELP: &str =
    "The flags of `claude-sidecar --help` work here too, except --drain. --sleep-after defaults to 60.
`acp --cli ARGS...` runs the CLI itself, which is how an editor logs in. Other flags are ignored.";

/// An editor's command line, sorted into the order that the parser takes.
#[derive(Debug, PartialEq)]
pub struct Sorted {
    pub words: Vec<OsString>,
    pub ignored: Vec<String>,
}

/// Gives `None` if the words don't ask for ACP.
pub fn sort(words: &[OsString], program: &Command) -> Option<Sorted> {
    let (name, mut rest) = (words.first()?, words[1..].iter());
    let mut is_acp = Path::new(name).file_stem().is_some_and(|stem| stem == ADAPTER_NAME);
    let (mut general, mut own, mut ignored) = (vec![name.clone()], vec![SUBCOMMAND.into()], Vec::new());
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy();
        match (&*text, find_flag(program, &text)) {
            (_, Some(flag)) => {
                let value_follows = flag.get_action().takes_values() && !flag.is_require_equals_set();
                general.push(word.clone());
                general.extend((value_follows && !text.contains('=')).then(|| rest.next().cloned()).flatten());
            }
            (SUBCOMMAND, _) => is_acp = true,
            _ if !is_acp => return None,
            ("--cli", _) => own = ["cli", "--"].map(OsString::from).into_iter().chain(rest.by_ref().cloned()).collect(),
            ("--version" | "-v" | "-V", _) => general.push("--version".into()),
            ("--help" | "-h", _) => own.push(word.clone()),
            _ if find_flag(program.find_subcommand(SUBCOMMAND)?, &text).is_some() => own.push(word.clone()),
            _ => ignored.push(text.into_owned()),
        }
    }
    let is_for_daemon = general.iter().any(|word| word == "--be-relay" || word == "--be-daemon");
    (is_acp && !is_for_daemon).then(|| Sorted { words: [general, own].concat(), ignored })
}

fn find_flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let name = word.strip_prefix("--")?.split('=').next();
    command.get_arguments().find(|flag| flag.get_long() == name)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::program::args::Args;

    fn sorted(line: &str) -> Option<(String, String)> {
        let words: Vec<_> = line.split(' ').map(OsString::from).collect();
        let Sorted { words, ignored } = sort(&words, &Args::command())?;
        Some((words.join(" ".as_ref()).into_string().unwrap(), ignored.join(" ")))
    }

    #[test]
    fn flags_may_stand_on_either_side_of_the_subcommand() {
        let (words, ignored) = sorted("s --record acp acp --yolo --offline --trust-folders --sleep-after 1").unwrap();
        assert_eq!((&*words, &*ignored), ("s --record acp --offline --sleep-after 1 acp --trust-folders", "--yolo"));
    }

    #[test]
    fn all_that_follows_the_cli_flag_is_the_clis() {
        let (words, _) = sorted("bin/claude-agent-acp.exe --hide-claude-auth --cli auth --version").unwrap();
        assert_eq!(words, "bin/claude-agent-acp.exe cli -- auth --version");
    }

    #[test]
    fn other_command_lines_are_left_alone() {
        for line in ["s", "s --record acp", "s cli acp", "s --no-such-flag acp", "s help acp"] {
            assert_eq!(sorted(line), None, "{line}");
        }
    }
}
