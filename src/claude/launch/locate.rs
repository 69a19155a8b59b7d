//! Finds the CLI's executable.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::process::environment::Environment;

const NAME: &str = "claude";

/// Where installers put the CLI, for the GUI app whose PATH names none of them.
const UNDER_HOME: &[&str] = if cfg!(windows) {
    &[r".local\bin", r"AppData\Roaming\npm", r"AppData\Local\Microsoft\WinGet\Links", r"scoop\shims", r".bun\bin"]
} else {
    &[".local/bin", ".claude/local", ".npm-global/bin", ".bun/bin", ".volta/bin", ".local/share/pnpm", "Library/pnpm"]
};
const IN_SYSTEM: &[&str] = if cfg!(windows) {
    &[]
} else {
    &["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/home/linuxbrew/.linuxbrew/bin"]
};

#[derive(Clone, Debug)]
pub struct NotFound {
    /// What the user named, if anything.
    explicit: Option<PathBuf>,
    pub tried: Vec<PathBuf>,
}

/// An absolute path. `explicit` is a path, or a bare name to look for in place of `claude`.
pub fn locate(explicit: Option<&Path>, env: &Environment) -> Result<PathBuf, NotFound> {
    first_executable(explicit, candidates(explicit, env))
}

/// Every place to look, in order.
pub fn candidates(explicit: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    let name = explicit.unwrap_or(Path::new(NAME));
    if name.file_name() != Some(name.as_os_str()) {
        return vec![std::path::absolute(name).unwrap_or_else(|_| name.to_owned())];
    }
    let on_path = env.get("PATH").into_iter().flat_map(std::env::split_paths);
    let under_home = env.home().into_iter().flat_map(|home| home_folders(&home));
    let mut candidates = Vec::new();
    for folder in on_path.chain(under_home).chain(IN_SYSTEM.iter().map(PathBuf::from)) {
        let candidate = folder.join(name);
        // An empty or relative entry would run a file from whatever folder the user has opened.
        if folder.is_absolute() && !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    }
    candidates
}

fn home_folders(home: &Path) -> Vec<PathBuf> {
    let nvm = fs::read_dir(home.join(".nvm/versions/node")).into_iter().flatten().flatten();
    let mut nodes: Vec<_> = nvm.map(|entry| entry.path()).collect();
    nodes.sort_by_cached_key(|node| std::cmp::Reverse(version_numbers(node.file_name().unwrap_or_default())));
    UNDER_HOME.iter().map(|folder| home.join(folder)).chain(nodes.iter().map(|node| node.join("bin"))).collect()
}

fn version_numbers(name: &OsStr) -> Vec<u32> {
    name.to_string_lossy().split(['v', '.']).filter_map(|number| number.parse().ok()).collect()
}

fn first_executable(explicit: Option<&Path>, candidates: Vec<PathBuf>) -> Result<PathBuf, NotFound> {
    let found = candidates.iter().filter(|candidate| candidate.is_absolute()).find_map(|candidate| {
        // On Windows this also tries the extensions of PATHEXT.
        let mut matches = which::which_all(candidate).ok()?;
        matches.find_map(|found| if cfg!(windows) { behind_shim(found) } else { Some(found) })
    });
    found.ok_or_else(|| NotFound { explicit: explicit.map(Path::to_owned), tried: candidates })
}

/// A batch file would pass the arguments through `cmd.exe`, so only the executable that it starts will do.
fn behind_shim(found: PathBuf) -> Option<PathBuf> {
    if has_extension(&found, "exe") {
        return Some(found);
    }
    if !has_extension(&found, "cmd") && !has_extension(&found, "bat") {
        return None;
    }
    let script = fs::read(&found).ok()?;
    shim_target(&String::from_utf8_lossy(&script), found.parent()?).filter(|target| target.is_file())
}

/// The shims of npm, pnpm and yarn end in a line like `"%dp0%\node_modules\...\claude.exe" %*`.
fn shim_target(script: &str, folder: &Path) -> Option<PathBuf> {
    let (command, _) = script.rsplit_once("%*")?;
    let quoted = command.trim_end().strip_suffix('"')?.rsplit('"').next()?;
    let relative = quoted.strip_prefix("%dp0%").or_else(|| quoted.strip_prefix("%~dp0"))?;
    let mut target = folder.to_owned();
    target.extend(relative.split('\\').filter(|part| !part.is_empty()));
    has_extension(&target, "exe").then_some(target)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.explicit {
            Some(named) => write!(
                f,
                "{named:?} is not an executable file; point --claude or CLAUDE_SIDECAR_CLI at the Claude Code CLI"
            )?,
            None => f.write_str(
                "the Claude Code CLI was not found; install it (npm install -g @anthropic-ai/claude-code), \
                 or give its path with --claude or CLAUDE_SIDECAR_CLI",
            )?,
        }
        let tried: Vec<_> = self.tried.iter().map(|path| path.to_string_lossy()).collect();
        write!(f, ". Tried: {}", tried.join(", "))
    }
}

impl std::error::Error for NotFound {}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use tempfile::TempDir;

    use super::*;

    struct Machine(TempDir);

    impl Machine {
        fn with(executables: &[&str]) -> Self {
            let machine = Self(TempDir::new().unwrap());
            for path in executables {
                machine.write(path, "", 0o755);
            }
            machine
        }

        fn path(&self, path: &str) -> PathBuf {
            self.0.path().join(path)
        }

        fn write(&self, path: &str, text: &str, mode: u32) -> PathBuf {
            let path = self.path(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            path
        }

        fn env(&self) -> Environment {
            let mut env = Environment::default();
            env.set("HOME", self.path("home"));
            env.set("PATH", format!(":.:bin:{0}/a:{0}/b:{0}/a", self.0.path().display()));
            env
        }

        /// Leaves out the system's folders, where a real CLI may be.
        fn locate(&self, explicit: Option<&Path>) -> Result<PathBuf, NotFound> {
            let mut candidates = candidates(explicit, &self.env());
            candidates.retain(|candidate| candidate.starts_with(self.0.path()));
            first_executable(explicit, candidates)
        }
    }

    #[test]
    fn path_comes_first_then_the_install_places_then_the_newest_node() {
        let order = [
            "a/claude",
            "b/claude",
            "home/.local/bin/claude",
            "home/.claude/local/claude",
            "home/.nvm/versions/node/v22.1.0/bin/claude",
            "home/.nvm/versions/node/v9.11.2/bin/claude",
        ];
        for first in 0..order.len() {
            let machine = Machine::with(&order[first..]);
            assert_eq!(machine.locate(None).unwrap(), machine.path(order[first]));
        }
    }

    #[test]
    fn folders_and_files_that_cannot_run_are_passed_over() {
        let machine = Machine::with(&["b/claude/inner", "home/.local/bin/claude"]);
        machine.write("a/claude", "", 0o644);
        assert_eq!(machine.locate(None).unwrap(), machine.path("home/.local/bin/claude"));
    }

    #[test]
    fn the_current_directory_is_searched_only_when_named() {
        let machine = Machine::with(&[]);
        let here = std::env::current_dir().unwrap();
        for explicit in [None, Some(Path::new("claude"))] {
            let candidates = candidates(explicit, &machine.env());
            assert_eq!(candidates[..2], [machine.path("a/claude"), machine.path("b/claude")]);
            assert!(candidates.iter().all(|path| path.is_absolute() && path.parent() != Some(&here)));
        }
        assert_eq!(candidates(Some(Path::new("./claude")), &machine.env()), [here.join("claude")]);
    }

    #[test]
    fn an_explicit_choice_has_no_fallback() {
        let machine = Machine::with(&["a/claude", "b/claude-next"]);
        assert_eq!(machine.locate(Some(Path::new("claude-next"))).unwrap(), machine.path("b/claude-next"));
        assert_eq!(machine.locate(Some(&machine.path("b/claude-next"))).unwrap(), machine.path("b/claude-next"));
        let missing = machine.locate(Some(&machine.path("c/claude"))).unwrap_err();
        assert_eq!(missing.tried, [machine.path("c/claude")]);
        assert!(machine.locate(Some(Path::new(""))).is_err());
    }

    #[test]
    fn a_miss_names_the_fix_and_each_place_once() {
        let machine = Machine::with(&[]);
        let message = machine.locate(None).unwrap_err().to_string();
        assert!(message.contains("npm install") && message.contains("--claude"), "{message}");
        assert_eq!(message.matches(machine.path("a/claude").to_str().unwrap()).count(), 1, "{message}");
    }

    #[test]
    fn a_windows_shim_leads_to_its_executable() {
        let machine = Machine::with(&["npm/node_modules/cli/bin/claude.exe", "npm/node_modules/cli/cli.js"]);
        let resolve = |script: &str| behind_shim(machine.write("npm/claude.CMD", script, 0o644));
        let executable = Some(machine.path("npm/node_modules/cli/bin/claude.exe"));
        let npm = "@ECHO off\r\nGOTO start\r\n:find_dp0\r\nSET dp0=%~dp0\r\nEXIT /b\r\n:start\r\nCALL :find_dp0\r\n";

        assert_eq!(resolve(&format!("{npm}\"%dp0%\\node_modules\\cli\\bin\\claude.exe\"   %*\r\n")), executable);
        assert_eq!(resolve("@SETLOCAL\r\n@\"%~dp0\\node_modules\\cli\\bin\\claude.exe\" %*"), executable);
        assert_eq!(resolve(&format!("{npm}\"%_prog%\"  \"%dp0%\\node_modules\\cli\\cli.js\" %*\r\n")), None);
        assert_eq!(resolve("\"%dp0%\\gone.exe\" %*"), None);
        assert_eq!(resolve("@echo hello"), None);
    }
}
