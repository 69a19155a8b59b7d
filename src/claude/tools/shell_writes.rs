//! What the text of a shell command says that it writes. A program that is not known here may write any file.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::shell_syntax::{self, Dialect, ShellPart, ShellWord, SimpleCommand};
use super::writes::READING_PROGRAMS;
use crate::changes::{ExpectedWrites, Reach, WriteTarget};

/// Another command follows each of these.
const PREFIXES: &str = "! { command do elif else env exec if nohup sudo then time until while";
const WRITERS: &str = "add-content chmod mkdir new-item out-file set-content tee touch truncate";
const REMOVERS: &str = "del remove-item rm rmdir unlink";
const COPIERS: &str = "copy-item cp install ln";
const MOVERS: &str = "move-item mv";
const GIT_WRITERS: &str = "checkout clone init restore";
const INTERPRETERS: &str = "node perl python python3 ruby";
/// These write no file of a project, and so a change while they run is someone else's.
const NON_WRITERS: &str = ": [ [[ } break case continue date diff done esac exit export fi for get-childitem get-content jq \
    kill printf ps read rg sed set sort start-sleep test tr uniq wait which write-host write-output";
const GIT_NON_WRITERS: &str = "add blame branch commit diff fetch grep log push rev-parse show status tag";
/// Checks run for long, just while a user looks over the code and may save some. They seldom write what git follows.
const CHECKERS: &str = "jest mypy pytest rspec vitest";
const CHECKING_VERBS: &str = "check clippy lint test unittest vet";
/// With one of these, any program writes the files that it is given.
const WRITING_FLAGS: &str = "--fix --in-place --write";
const SNAPSHOT_FLAGS: &str = "-u --snapshot-update --update --updateSnapshot";
/// These stand for other files in each process.
const NO_FILES: [&str; 6] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc"];
const MAX_TARGETS: usize = 256;
const MAX_PATH_BYTES: usize = 4096;
const MAX_NESTED_SHELLS: usize = 3;

/// The command starts in `cwd`.
pub fn reach(command: &str, dialect: Dialect, cwd: &Path) -> Reach {
    let mut reader = CommandReader { expected: ExpectedWrites::default(), detaches: false, cwd: Some(cwd.into()) };
    reader.read(command, dialect, 0);
    Reach::Anywhere { detaches: reader.detaches, expected: reader.expected }
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

struct CommandReader {
    expected: ExpectedWrites,
    /// A job was started with `&`, and not waited for.
    detaches: bool,
    /// `None` after a `cd` to a folder that only the shell knows.
    cwd: Option<Rc<Path>>,
}

impl CommandReader {
    fn read(&mut self, command: &str, dialect: Dialect, depth: usize) {
        let (first_cwd, mut outer_cwds) = (self.cwd.clone(), Vec::new());
        for part in shell_syntax::split(command, dialect) {
            match part {
                ShellPart::Command(command) => self.read_simple(&command, depth),
                ShellPart::Detach => self.detaches = true,
                ShellPart::SubshellStart => outer_cwds.push(self.cwd.clone()),
                ShellPart::SubshellEnd => self.cwd = outer_cwds.pop().unwrap_or(self.cwd.take()),
            }
        }
        self.cwd = first_cwd;
    }

    fn read_simple(&mut self, command: &SimpleCommand, depth: usize) {
        self.add_all(&command.outputs, false);
        let mut words = command.words.iter().skip_while(|it| is_among(PREFIXES, &it.text) || it.text.contains('='));
        let Some(program) = words.next().and_then(|word| word.text.rsplit('/').next()) else { return };
        let (flags, operands): (Vec<_>, Vec<_>) = words.cloned().partition(|word| word.text.starts_with('-'));
        let has_flag = |names: &str| flags.iter().any(|flag| is_among(names, &flag.text));
        let program = program.to_ascii_lowercase();
        let (program, operands) = match (&*program, &operands[..]) {
            ("git", [verb, ..]) if is_among(GIT_NON_WRITERS, &verb.text) => return,
            ("git", [verb, rest @ ..]) if is_among(GIT_WRITERS, &verb.text) => {
                self.expected.has_unnamed = true;
                return self.add_all(rest, false);
            }
            ("git", [verb, rest @ ..]) if is_among("mv rm", &verb.text) => (&*verb.text, rest),
            whole => whole,
        };
        let edits_in_place = |flag: &ShellWord| {
            flag.text.trim_start_matches(['-', 'E', 'n', 'p', 'r', '0']).starts_with('i')
                && is_among("perl sed", program)
        };
        let is_transfer = is_among(COPIERS, program) || is_among(MOVERS, program);
        // Such a command is given folders, and writes what is in them.
        let is_recursive =
            |flag: &ShellWord| flag.text.contains(['a', 'r', 'R']) && is_among("chmod cp copy-item", program);
        self.expected.has_unnamed |= has_flag(WRITING_FLAGS) || flags.iter().any(is_recursive);
        let names_checker = |word: &ShellWord| is_among(CHECKERS, &word.text) || is_among(CHECKING_VERBS, &word.text);
        let is_check = is_among(CHECKERS, program) || operands.iter().take(2).any(names_checker);
        match (program, operands) {
            ("wait", _) => self.detaches = false,
            ("cd" | "pushd" | "popd" | "set-location", _) => {
                self.cwd = operands.first().and_then(|folder| self.path_of(folder)).map(Rc::from);
            }
            ("bash" | "sh", [script, ..]) if has_flag("-c -ec -lc") && depth < MAX_NESTED_SHELLS => {
                self.read(&script.text, Dialect::Posix, depth + 1);
            }
            _ if is_among(REMOVERS, program) => self.add_all(operands, true),
            (_, [sources @ .., last]) if is_transfer && !sources.is_empty() && !has_flag("-t") => {
                self.read_transfer(sources, last, is_among(MOVERS, program));
            }
            _ if is_among(WRITERS, program) || has_flag(WRITING_FLAGS) || flags.iter().any(edits_in_place) => {
                self.add_all(operands, false);
            }
            (_, [code, ..]) if is_among(INTERPRETERS, program) && has_flag("-c -e") => self.read_code(&code.text),
            (_, []) if is_among(INTERPRETERS, program) => self.read_code(&command.here_document),
            _ if READING_PROGRAMS.contains(&program) || is_among(NON_WRITERS, program) => {}
            _ => self.expected.has_unnamed |= !is_check || has_flag(SNAPSHOT_FLAGS) || is_among("find xargs", program),
        }
    }

    /// The `last` operand is the new file, or the folder that gets the new files.
    fn read_transfer(&mut self, sources: &[ShellWord], last: &ShellWord, is_move: bool) {
        self.add(last, false);
        for source in sources.iter().take(MAX_TARGETS) {
            if let Some(name) = Path::new(&source.text).file_name().and_then(|name| name.to_str()) {
                let (text, is_computed) = (format!("{}/{name}", last.text), source.is_computed || last.is_computed);
                self.add(&ShellWord { text, is_computed, is_pattern: source.is_pattern }, false);
            }
        }
        if is_move {
            self.add_all(sources, true);
        }
    }

    /// A script within the command that writes at all names its files in quotes.
    fn read_code(&mut self, code: &str) {
        let is_name = |text: &&str| {
            text.contains(['.', '/']) && text.chars().all(|it| it.is_alphanumeric() || "./_-".contains(it))
        };
        self.expected.has_unnamed = true;
        if code.contains("write") {
            for name in code.split(['\'', '"']).filter(is_name) {
                self.add(&ShellWord { text: name.into(), ..ShellWord::default() }, false);
            }
        }
    }

    fn add_all(&mut self, words: &[ShellWord], is_removed: bool) {
        words.iter().for_each(|word| self.add(word, is_removed));
    }

    fn add(&mut self, word: &ShellWord, is_removed: bool) {
        if word.text.is_empty() && !word.is_computed || NO_FILES.iter().any(|it| Path::new(&word.text).starts_with(it))
        {
            return;
        }
        let target = self.path_of(word).map(|path| WriteTarget { path, is_pattern: word.is_pattern, is_removed });
        let ExpectedWrites { targets, has_unnamed } = &mut self.expected;
        match target.filter(|_| targets.len() < MAX_TARGETS) {
            Some(target) if targets.contains(&target) => {}
            Some(target) => targets.push(target),
            None => *has_unnamed = true,
        }
    }

    fn path_of(&self, word: &ShellWord) -> Option<PathBuf> {
        let path = match word.text.as_bytes() {
            _ if word.is_computed || word.text.is_empty() => return None,
            // Git Bash spells a drive so.
            [b'/', drive, b'/', ..] if cfg!(windows) => format!("{}:{}", char::from(*drive), &word.text[2..]).into(),
            _ => PathBuf::from(&word.text),
        };
        let is_whole = path.is_absolute() || path.starts_with("~");
        Some(if is_whole { path } else { self.cwd.as_ref()?.join(path) })
            .filter(|it| it.as_os_str().len() < MAX_PATH_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(command: &str, dialect: Dialect) -> (bool, String) {
        let Reach::Anywhere { detaches, expected: ExpectedWrites { targets, .. } } =
            reach(command, dialect, Path::new(""))
        else {
            unreachable!()
        };
        let shown = |it: &WriteTarget| format!("{}{}", if it.is_removed { "-" } else { "" }, it.path.display());
        (detaches, targets.iter().map(shown).collect::<Vec<_>>().join(" ").replace('\\', "/"))
    }

    #[test]
    fn only_what_a_command_says_that_it_writes_is_a_target() {
        for (command, expected) in [
            ("make 2>&1 >'my log' | tee -a b 2>/dev/null", "my log b"),
            ("pytest tests/a.py; cat b <c; grep -i x d; echo '>e' # >f", ""),
            ("A=1 sudo rm -rf a \\\n b/*.o \"$c\" $(ls d)", "-a -b/*.o"),
            ("cp a/b c && git mv d e", "c c/b e e/d -d"),
            ("(cd a && touch b); touch c; cd $d; touch e ~/f", "a/b c ~/f"),
            ("sed -n 1p a; sed -Ei s,a,b, b; npx prettier --write c", "s,a,b, b prettier c"),
            ("cat >a <<'END'\nrm b &\nEND\ntouch c", "a c"),
            ("python3 - <<END\nopen('a.txt', 'w').write('a b.')\nEND", "a.txt"),
            ("python3 -c 'print(open(\"a.txt\").read())'; sh -c 'cd b; touch c'; touch d", "b/c d"),
        ] {
            assert_eq!(read(command, Dialect::Posix).1, expected, "{command}");
        }
        assert_eq!(read(r"Set-Content a\b; Remove-Item c >$null", Dialect::PowerShell).1, "a/b -c");
    }

    #[test]
    fn a_program_may_write_any_file_unless_it_is_known_not_to() {
        let has_unnamed = |command| matches!(reach(command, Dialect::Posix, Path::new("")), Reach::Anywhere { expected, .. } if expected.has_unnamed);
        for command in [
            "./build.sh",
            "cargo fmt",
            "npm install",
            "python3 gen.py",
            "python3 -c 'import a'",
            "git stash",
            "git checkout b",
            "for f in *; do sed -i s/a/b/ $f; done",
            "cp -r a b",
            "npx prettier --write .",
            "jest -u",
            "ruff check --fix",
            "find test -delete",
            "npm test && make",
            "echo a >$b",
            "sh -c make",
        ] {
            assert!(has_unnamed(command), "{command}");
        }
        for command in [
            "sleep 9; echo a >b",
            "until [ -e a ]; do sleep 1; done; rm -r b",
            "cargo test 2>&1 | tail >/dev/null",
            "npm run test",
            "python3 -m pytest a",
            "git add . && git commit -m a",
            "sed -i s/a/b/ c; mv c d",
            "sh -c 'touch a'",
        ] {
            assert!(!has_unnamed(command), "{command}");
        }
    }

    #[test]
    fn only_a_job_that_is_not_waited_for_is_detached() {
        for command in ["make &", "(make &)", "(make) &", "make &true", "make&echo", "sh -c 'a & b'", "a & wait; b &"] {
            assert!(read(command, Dialect::Posix).0, "{command}");
        }
        for command in ["a && b", "a 2>&1 <&3", "a &> log", "a |& b", "a & b & wait", "echo 'a & b' \\& $((1&2))"] {
            assert!(!read(command, Dialect::Posix).0, "{command}");
        }
        assert_eq!(["& ./a", "a &"].map(|command| read(command, Dialect::PowerShell).0), [false, true]);
    }
}
