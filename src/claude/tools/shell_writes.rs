//! What the text of a shell command says that it writes.
//!
//! Two questions are kept apart. Which files it names is a best effort. That it writes no others holds only if every
//! part of it is recognised, which `shell_programs` decides.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::shell_programs::{Invocation, is_among};
use super::shell_syntax::{self, Dialect, ShellPart, ShellWord, SimpleCommand};
use crate::changes::{ExpectedWrites, Reach, WriteTarget};

const WRITERS: &str = "add-content chmod mkdir new-item out-file set-content tee touch truncate";
const REMOVERS: &str = "del remove-item rm rmdir unlink";
const COPIERS: &str = "copy-item cp install ln";
const MOVERS: &str = "move-item mv";
const GIT_WRITERS: &str = "checkout clone init restore";
const INTERPRETERS: &str = "node perl python python3 ruby";
/// With one of these, any program writes the files that it is given.
const WRITING_FLAGS: &str = "--fix --in-place --write";
/// A command can hide in these, even in a here-document, or they change what `$TMPDIR` is.
const OPAQUE_TEXTS: [&str; 3] = ["$(", "`", "TMPDIR="];
/// These stand for other files in each process.
const NO_FILES: [&str; 6] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd", "/proc"];
const MAX_TARGETS: usize = 256;
const MAX_PATH_BYTES: usize = 4096;
const MAX_NESTED_SHELLS: usize = 3;

/// The command starts in `cwd`.
pub fn reach(command: &str, dialect: Dialect, cwd: &Path) -> Reach {
    let mut reader = CommandReader {
        expected: ExpectedWrites::default(),
        detaches: false,
        has_sourced: false,
        start: cwd,
        cwd: Some(cwd.into()),
    };
    reader.read(command, dialect, 0);
    reader.expected.has_unnamed |= reader.has_sourced;
    Reach::Anywhere { detaches: reader.detaches, expected: reader.expected }
}

fn is_temporary(word: &ShellWord) -> bool {
    let name = ["$TMPDIR/", "${TMPDIR}/"].iter().find_map(|folder| word.text.strip_prefix(folder));
    word.is_computed && name.is_some_and(|name| !name.contains('$') && !name.contains(".."))
}

struct CommandReader<'a> {
    expected: ExpectedWrites,
    /// A job was started with `&`, and not waited for.
    detaches: bool,
    /// A script was sourced, and no check has followed. Before a check, it is taken to set up the environment.
    has_sourced: bool,
    start: &'a Path,
    /// `None` after a `cd` to a folder that only the shell knows.
    cwd: Option<Rc<Path>>,
}

impl CommandReader<'_> {
    fn read(&mut self, command: &str, dialect: Dialect, depth: usize) {
        self.expected.has_unnamed |= OPAQUE_TEXTS.iter().any(|text| command.contains(text));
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
        let call = Invocation::of(&command.words);
        match (&*call.program, call.arguments) {
            ("bash" | "sh", [flag, script]) if is_among("-c -ec -lc", &flag.text) && depth < MAX_NESTED_SHELLS => {
                self.expected.has_unnamed |= !call.is_literal();
                self.read(&script.text, Dialect::Posix, depth + 1);
            }
            ("source" | ".", [_]) => self.has_sourced = true,
            ("wait", _) => self.detaches = false,
            ("cd" | "pushd" | "popd" | "set-location", _) => {
                self.cwd = call.operands().first().and_then(|folder| self.path_of(folder)).map(Rc::from);
            }
            _ if call.is_check() => self.has_sourced = false,
            _ => {
                self.expected.has_unnamed |= !call.writes_only_operands();
                self.read_names(&call, &command.here_document);
            }
        }
    }

    fn read_names(&mut self, call: &Invocation, here_document: &str) {
        let operands = call.operands();
        let has_flag = |names: &str| call.arguments.iter().any(|word| is_among(names, &word.text));
        let (program, operands) = match (&*call.program, &operands[..]) {
            ("git", [verb, rest @ ..]) if is_among(GIT_WRITERS, &verb.text) => return self.add_all(rest, false),
            ("git", [verb, rest @ ..]) if is_among("mv rm", &verb.text) => (&*verb.text, rest),
            whole => whole,
        };
        let edits_in_place = |word: &ShellWord| {
            let letters = word.text.strip_prefix('-').unwrap_or_default();
            is_among("perl sed", program) && letters.trim_start_matches(['E', 'n', 'p', 'r', '0']).starts_with('i')
        };
        let is_transfer = is_among(COPIERS, program) || is_among(MOVERS, program);
        match operands {
            _ if is_among(REMOVERS, program) => self.add_all(operands, true),
            [sources @ .., last] if is_transfer && !sources.is_empty() && !has_flag("-t") => {
                self.read_transfer(sources, last, is_among(MOVERS, program));
            }
            _ if is_among(WRITERS, program) || has_flag(WRITING_FLAGS) || call.arguments.iter().any(edits_in_place) => {
                self.add_all(operands, false);
            }
            [code, ..] if is_among(INTERPRETERS, program) && has_flag("-c -e") => self.read_code(&code.text),
            [] if is_among(INTERPRETERS, program) => self.read_code(here_document),
            _ => {}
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
        let named = Path::new(&word.text);
        if word.text.is_empty() || is_temporary(word) || NO_FILES.iter().any(|it| named.starts_with(it)) {
            return;
        }
        // A shell's wildcards may match more than ours, and a `cd` may have failed or been skipped.
        self.expected.has_unnamed |= word.is_pattern || named.is_relative() && self.cwd.as_deref() != Some(self.start);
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
            ("sed -n 1p a; sed -Ei s,a,b, b; npx prettier --write c", "s,a,b, b c"),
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
            "rm src/{a,b}.txt",
            "X=$(bash gen.sh)",
            "cat <<END\n`make`\nEND",
            "make fmt lint",
            "make",
            "bash gen.sh test",
            "scripts/test",
            "npm install -D vitest",
            "npm run lint:fix",
            "npm test -- -u",
            "UPDATE=1 cargo test",
            "pytest $FLAGS",
            "timeout 9 make fmt",
            "tsc",
            "sed -i.bak s/a/b/ c",
            "sed -zi s/a/b/ c",
            "sed 's/a/b/w c' d",
            "sort -o a a",
            "uniq a b",
            "mv -t a b",
            "rm a/**/b",
            "cd a; touch b",
            "source gen.sh",
            "git diff --output=a",
            "git commit -m a",
            "curl -sSo a b",
            "ln -s a b; echo c >b",
        ] {
            assert!(has_unnamed(command), "{command}");
        }
        for command in [
            "sleep 9; echo a >b",
            "until [ -e a ]; do sleep 1; done; rm -r b",
            "cargo test 2>&1 | tail >/dev/null",
            "npm run test",
            "python3 -m pytest a",
            "git add . && git -C . status --short",
            "CI=1 timeout 60 npm test",
            "npm run test:unit && npm run typecheck",
            "node --test",
            "npx eslint . && node_modules/.bin/tsc --noEmit",
            "uv run pytest -xq --tb=short",
            "source x && make -C . -j 2 lint test | cut -c1-80",
            "make test >\"$TMPDIR/log\" 2>&1",
            "find src -name '*.rs' | sort -u",
            "curl -fsS a",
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
