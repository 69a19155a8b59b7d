//! Plays the golden dialogues, today's and each frozen release's, against a sidecar and the real CLI.
//! `docs/testing.md` describes the format.

mod coverage;
mod fixture;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod joining;
mod old_host;
mod old_host_tests;
mod pattern;
mod play;
mod release;
mod update;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::play::Mode;
use crate::release::Release;

fn main() -> ExitCode {
    let mut trials =
        vec![Trial::test("no-cli/coverage", coverage::check), Trial::test("no-cli/old-host", old_host_tests::check)];
    for path in fixture::paths(Path::new(fixture::FOLDER)) {
        trials.extend(joining_trial(path.clone()));
        trials.push(trial(path, None));
    }
    for release in Release::all().into_iter().map(Arc::new) {
        for path in fixture::paths(&release.folder) {
            trials.push(trial(path, Some(release.clone())));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(path: PathBuf, release: Option<Arc<Release>>) -> Trial {
    // A dialogue that can't be read fails when it is played.
    let lines = fixture::read(&path).unwrap_or_default();
    let mut name = path.file_stem().unwrap().to_string_lossy().into_owned();
    if let Some(release) = &release {
        name = format!("released/{}/{name}", release.version);
    }
    if fixture::has(&lines, "replay") {
        name = format!("no-cli/{name}");
    }
    // A frozen dialogue can't be given the directive, and was only ever played on Unix.
    let needs_unix = release.is_some() || fixture::has(&lines, "needs-unix");
    let trial = Trial::test(name, move || match release {
        Some(release) => play_released(&path, &release),
        None => play_current(&path),
    });
    if needs_unix && !cfg!(unix) { trial.with_kind("not run: needs Unix").with_ignored_flag(true) } else { trial }
}

/// For each dialogue in which a session of a plain sidecar gets a prompt, and which does not follow by itself.
fn joining_trial(path: PathBuf) -> Option<Trial> {
    let text = fixture::read_text(&path).ok()?;
    let is_joined =
        text.contains("input.submit") && !["timeline.read", "--daemon", "--drain"].iter().any(|it| text.contains(it));
    let name = format!("joined/{}", path.file_stem()?.to_string_lossy());
    let trial = Trial::test(name, move || Ok(play::play(&mut fixture::read(&path)?, Mode::Joined)?));
    is_joined.then(|| trial.with_ignored_flag(!cfg!(unix)))
}

fn play_current(path: &Path) -> Result<(), Failed> {
    let mut lines = fixture::read(path)?;
    let updating = std::env::var_os("UPDATE_FIXTURES").is_some_and(|value| !value.is_empty());
    let mode = if updating { Mode::Update } else { Mode::Exact };
    play::play(&mut lines, mode).map_err(|problem| format!("{}: {problem}", path.display()))?;
    if updating {
        std::fs::write(path, fixture::print(&lines))?;
    }
    Ok(())
}

fn play_released(path: &Path, release: &Release) -> Result<(), Failed> {
    let mut lines = fixture::parse(path, &release.corrected(path)?)?;
    Ok(play::play(&mut lines, Mode::Released(release)).map_err(|problem| format!("{}: {problem}", path.display()))?)
}
