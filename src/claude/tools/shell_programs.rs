//! The commands that are known to write no file, or only those that they name.
//!
//! Every list here says what is known. A program, a flag or a form that is in none may write any file, so a list that
//! lacks something never hides a change of the agent's.

use super::shell_syntax::ShellWord;
use super::writes::READING_PROGRAMS;

/// Another command follows each of these. `_` stands for any word that is no flag.
const WRAPPERS: &str = "!,{,bundle exec,command,do,elif,else,env,exec,if,nohup,npx,pnpm exec,poetry run,python -m,\
    python3 -m,sudo,then,time,timeout _,until,uv run,while";
/// Other variables may tell a check to write, as `UPDATE_SNAPSHOTS` does.
const HARMLESS_VARIABLES: &str = "CI FORCE_COLOR LC_ALL NODE_ENV NO_COLOR PATH PYTHONPATH RUST_BACKTRACE RUST_LOG";
/// A program in any other folder is a script of the project's, whatever its name.
const PROGRAM_FOLDERS: [&str; 3] = ["/usr/bin", "node_modules/.bin", "venv/bin"];
/// No argument makes one of these write.
const NON_WRITERS: &str = ": [ [[ } break continue cut date diff done exit fi for get-childitem get-content jq kill popd \
    printf ps pushd read rg seq set set-location start-sleep test tr wait which write-host write-output";
/// With the letters of their known short flags.
const OPERAND_WRITERS: [(&str, &str); 9] = [
    ("chmod", "rwx"),
    ("cp", "fnpv"),
    ("mkdir", "pv"),
    ("mv", "fnv"),
    ("rm", "dfRrv"),
    ("rmdir", "v"),
    ("tee", "a"),
    ("touch", "c"),
    ("unlink", ""),
];
/// A commit is missing, because its hooks often format files.
const GIT_VERBS: &str = "add blame branch diff fetch grep log ls-files push rev-parse show status tag";
const GIT_FLAGS: &str = "--all --cached --name-only --oneline --porcelain --short --staged --stat";
const FIND_FLAGS: &str = "-iname -maxdepth -mindepth -mtime -name -newer -not -o -path -print -print0 -prune -type";
const CURL_FLAGS: &str = "--data --fail --header --location --max-time --retry --silent --version";
/// Checks run for long, just while a user looks over the code and may save some. They seldom write what git follows.
const CHECKS: &str = "cargo check,cargo clippy,cargo test,eslint,go test,go vet,jest,mypy,node --test,pytest,rspec,\
    ruff check,tsc --noEmit,unittest,vitest";
const SCRIPT_RUNNERS: &str = "bun npm pnpm yarn";
const CHECKING_SCRIPTS: &str = "check lint test test:e2e test:integration test:unit type-check typecheck";
const CHECK_LETTERS: &str = "Dkpqstvx";
const CHECK_FLAGS: &str = "--all --all-features --all-targets --lib --max-warnings --nocapture --quiet --release --run \
    --runInBand --silent --strict --tb --test --test-threads --tests --verbose --workspace -count -race -run";

pub fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// A simple command without its wrappers and variables.
pub struct Invocation<'a> {
    /// In lower case. It is empty if the command only sets variables.
    pub program: String,
    pub arguments: &'a [ShellWord],
    has_unknown_variable: bool,
}

impl<'a> Invocation<'a> {
    pub fn of(mut words: &'a [ShellWord]) -> Self {
        let mut has_unknown_variable = false;
        while let [first, arguments @ ..] = words {
            let program = program_name(first);
            if first.text.contains('=') {
                has_unknown_variable |= !sets_harmless_variable(first);
                words = arguments;
            } else if let Some(rest) = behind_any(WRAPPERS, &program, arguments) {
                words = rest;
            } else {
                return Self { program, arguments, has_unknown_variable };
            }
        }
        Self { program: String::new(), arguments: words, has_unknown_variable }
    }

    pub fn operands(&self) -> Vec<ShellWord> {
        self.arguments.iter().filter(|word| !word.text.starts_with('-')).cloned().collect()
    }

    /// Whether its text tells all that it is given.
    pub fn is_literal(&self) -> bool {
        !self.has_unknown_variable && self.arguments.iter().all(|word| !word.is_computed)
    }

    /// Whether it is known to run tests or a linter, and to fix or update nothing.
    pub fn is_check(&self) -> bool {
        let (program, arguments) = (&*self.program, self.arguments);
        let rest = match (program, arguments) {
            ("make", _) => return self.is_literal() && makes_only_checks(arguments),
            (_, [run, script, rest @ ..]) if is_among(SCRIPT_RUNNERS, program) && run.text == "run" => {
                is_among(CHECKING_SCRIPTS, &script.text).then_some(rest)
            }
            (_, [script, rest @ ..]) if is_among(SCRIPT_RUNNERS, program) => {
                is_among(CHECKING_SCRIPTS, &script.text).then_some(rest)
            }
            _ => behind_any(CHECKS, program, arguments),
        };
        self.is_literal() && rest.is_some_and(|rest| has_only_flags(rest, CHECK_LETTERS, CHECK_FLAGS))
    }

    /// Whether it is known to write nothing but the operands that it is meant to write.
    pub fn writes_only_operands(&self) -> bool {
        let (program, arguments) = (&*self.program, self.arguments);
        match program {
            "" => true,
            "export" => arguments.iter().all(sets_harmless_variable),
            _ if READING_PROGRAMS.contains(&program) || is_among(NON_WRITERS, program) => true,
            _ if !self.is_literal() => false,
            "curl" => has_only_flags(arguments, "dfHIikLmSsvX", CURL_FLAGS),
            "find" => has_only_flags(arguments, "", FIND_FLAGS),
            "git" => leaves_work_tree(arguments),
            "sed" => {
                // Letters behind `-i` are the suffix of a backup.
                has_only_flags(arguments, "Enr", "-i") && self.operands().first().is_some_and(is_plain_sed_script)
            }
            "sort" => has_only_flags(arguments, "fhknruV", ""),
            "uniq" => has_only_flags(arguments, "cdiu", "") && self.operands().is_empty(),
            _ => {
                OPERAND_WRITERS.iter().any(|(name, letters)| *name == program && has_only_flags(arguments, letters, ""))
            }
        }
    }
}

fn program_name(word: &ShellWord) -> String {
    let is_installed = |folder: &str| folder == "/bin" || PROGRAM_FOLDERS.iter().any(|known| folder.ends_with(known));
    let installed = word.text.rsplit_once('/').filter(|(folder, _)| is_installed(folder));
    installed.map_or(&*word.text, |(_, name)| name).to_ascii_lowercase()
}

fn sets_harmless_variable(word: &ShellWord) -> bool {
    word.text.split_once('=').is_some_and(|(name, _)| is_among(HARMLESS_VARIABLES, name))
}

/// The arguments that are left, if the command begins with one of the `phrases`.
fn behind_any<'a>(phrases: &str, program: &str, arguments: &'a [ShellWord]) -> Option<&'a [ShellWord]> {
    phrases.split(',').find_map(|phrase| {
        let mut wanted = phrase.split(' ');
        wanted.next().filter(|first| *first == program)?;
        wanted.try_fold(arguments, |rest, wanted| {
            let (word, rest) = rest.split_first()?;
            (word.text == wanted || wanted == "_" && !word.text.starts_with('-')).then_some(rest)
        })
    })
}

/// Short flags may be joined and may have a number, and long ones may have a value.
fn has_only_flags(arguments: &[ShellWord], letters: &str, whole_flags: &str) -> bool {
    arguments.iter().all(|word| {
        let name = word.text.split_once('=').map_or(&*word.text, |(name, _)| name);
        let is_known = |short: &str| short.chars().all(|letter| letter.is_ascii_digit() || letters.contains(letter));
        name == "--" || is_among(whole_flags, name) || name.strip_prefix('-').is_none_or(is_known)
    })
}

fn makes_only_checks(mut arguments: &[ShellWord]) -> bool {
    let mut has_goal = false;
    loop {
        arguments = match arguments {
            [] => return has_goal,
            [flag, _, rest @ ..] if is_among("-C -f", &flag.text) => rest,
            [flag, rest @ ..] if flag.text.starts_with('-') && has_only_flags(&arguments[..1], "jks", "") => rest,
            [jobs, rest @ ..] if jobs.text.parse::<u32>().is_ok() => rest,
            [goal, rest @ ..] if is_among(CHECKING_SCRIPTS, &goal.text) => {
                has_goal = true;
                rest
            }
            _ => return false,
        };
    }
}

fn leaves_work_tree(mut arguments: &[ShellWord]) -> bool {
    loop {
        arguments = match arguments {
            [flag, _, rest @ ..] if flag.text == "-C" => rest,
            [flag, rest @ ..] if flag.text == "--no-pager" => rest,
            [verb, rest @ ..] => return is_among(GIT_VERBS, &verb.text) && has_only_flags(rest, "Aabnpsuv", GIT_FLAGS),
            [] => return false,
        };
    }
}

/// It prints or deletes lines by number, or makes one substitution. Other scripts can write files with `w`.
fn is_plain_sed_script(script: &ShellWord) -> bool {
    let has_only = |text: &str, letters: &str| text.chars().all(|it| it.is_ascii_digit() || letters.contains(it));
    let parts = script.text.chars().nth(1).map(|separator| Vec::from_iter(script.text.split(separator)));
    has_only(&script.text, "$,dpq") || matches!(parts.as_deref(), Some(["s", _, _, flags]) if has_only(flags, "gip"))
}
