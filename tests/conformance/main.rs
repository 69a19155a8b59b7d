//! Plays each `fixtures/*.frames` against a sidecar and the real CLI. `docs/testing.md` describes the format.

mod coverage;
mod fixture;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod pattern;
mod play;
mod update;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> ExitCode {
    let trial =
        |path: PathBuf| Trial::test(path.file_stem().unwrap().to_string_lossy().into_owned(), move || run(&path));
    let trials = fixture::paths().into_iter().map(trial).chain([Trial::test("coverage", coverage::check)]).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn run(path: &Path) -> Result<(), Failed> {
    let mut lines = fixture::read(path)?;
    let updating = std::env::var_os("UPDATE_FIXTURES").is_some_and(|value| !value.is_empty());
    play::play(&mut lines, updating).map_err(|problem| format!("{}: {problem}", path.display()))?;
    if updating {
        std::fs::write(path, fixture::print(&lines))?;
    }
    Ok(())
}
