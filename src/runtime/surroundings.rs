//! What the files that a CLI reads by itself mean for its launch. They are read anew for each CLI. It blocks.

use std::path::{Path, PathBuf};

use super::Launcher;
use crate::claude::files::config::config_dir;
use crate::claude::files::locations::{Locations, STORE_VARIABLES};
use crate::claude::files::todos;
use crate::claude::instructions::{InstructionFile, Search};
use crate::claude::settings::files::{self, SettingsFile};
use crate::claude::settings::{self, Rules, Settings, rule_text, shells};
use crate::controller::actions::{Findings, Surveyed};
use crate::controller::durable::DurableState;
use crate::controller::resolved::{Resolved, Warning};
use crate::process::environment::Environment;
use crate::wire::error::Refusal;

pub struct Surroundings<'a> {
    state: &'a DurableState,
    resolved: &'a Resolved,
    env: &'a Environment,
    cwd: &'a Path,
    files: Vec<SettingsFile>,
}

impl<'a> Surroundings<'a> {
    pub fn read(state: &'a DurableState, resolved: &'a Resolved, env: &'a Environment, cwd: &'a Path) -> Self {
        let files = files::of_session(&config_dir(env), cwd, &state.config.setting_sources());
        Self { state, resolved, env, cwd, files }
    }

    fn loaded(&self) -> impl Iterator<Item = &SettingsFile> {
        self.files.iter().filter(|file| file.is_loaded)
    }

    /// Those of the loaded files, and last those of the option.
    fn settings(&self) -> impl Iterator<Item = &Settings> {
        self.loaded().flat_map(|file| &file.contents).chain([&self.resolved.settings])
    }

    /// Adds which settings files count, and what lies in the places that they decide.
    pub fn survey(&self, found: &mut Findings) {
        let is_pinned = |name: &str| self.state.config.options.env.as_ref().is_some_and(|env| env.contains_key(name));
        let mut env = self.env.clone();
        for (name, value) in self.settings().flat_map(settings::variables).filter(|(name, _)| !is_pinned(name)) {
            env.set(name, value);
        }
        let dispensable = self.loaded().filter(|file| file.is_dispensable()).map(|file| file.path.clone()).collect();
        let locations = Locations::of(&env);
        if let Some(transcript) = found.transcript_id.filter(|_| self.state.config.options.todos == Some(true)) {
            found.carried.todos = Some(todos::read(self.env, &locations, transcript.0));
        }
        found.surveyed = Surveyed {
            settings_files: self.loaded().map(|file| file.path.clone()).collect(),
            dispensable,
            instructions: String::new(),
            locations,
        };
    }

    /// The deny and ask rules of the loaded files. The CLI would apply some only in another spelling, and it loses all of
    /// a file's when that gets a flaw while it runs.
    pub fn rules_to_repeat(&self) -> Rules {
        let mut rules = Rules::new();
        for (behavior, more) in self.loaded().flat_map(SettingsFile::restrictions) {
            rules.entry(behavior).or_default().extend(more.into_iter().filter(|rule| rule_text::fits_settings(rule)));
        }
        rules
    }

    pub fn add_twin_hooks(&self, settings: &mut Settings) {
        let hooks = self.loaded().flat_map(|file| &file.contents).flat_map(shells::twin_hooks);
        shells::add_hooks(settings, hooks.collect());
    }

    /// Settings can make the CLI store the session where the sidecar would never find it. These keep it in place.
    pub fn store_variables(&self, warnings: &mut Vec<Warning>) -> Vec<(String, String)> {
        let own = |name: &str| self.env.get(name).unwrap_or_default().to_string_lossy().into_owned();
        let is_changed =
            |name: &&str| self.settings().flat_map(settings::variables).any(|(it, to)| it == *name && to != own(name));
        let changed: Vec<_> = STORE_VARIABLES.into_iter().filter(is_changed).collect();
        let problem = "settings can't choose where a session is stored; set it in the environment";
        let is_first = self.state.resolved.is_none();
        warnings.extend(changed.iter().filter(|_| is_first).map(|it| Warning::ignored(&format!("env.{it}"), problem)));
        changed.into_iter().map(|name| (name.to_owned(), own(name))).collect()
    }

    /// `None` if the session wants no instructions of its project, or the CLI loads them itself.
    pub fn instructions(&self) -> Option<Search> {
        let config = &self.state.config;
        if !config.needs_instructions(Some(self.env)) {
            return None;
        }
        let mut rules: Vec<String> = config.rule_lists()[1].to_vec();
        rules.extend(settings::restrictions(&self.resolved.settings).map(|(_, rule)| rule.to_owned()));
        let others = [self.resolved.project_rules.clone(), self.state.grants.rules.clone()];
        let others = others.into_iter().chain(self.loaded().map(SettingsFile::restrictions)).flatten();
        rules.extend(others.filter(|(behavior, _)| behavior != settings::rules::ALLOW).flat_map(|(_, rules)| rules));
        let of_files = self.files.iter().flat_map(|file| &file.contents);
        let excludes = of_files.chain([&self.resolved.settings]).flat_map(settings::instruction_excludes);
        Some(Search::new(self.cwd, self.env, config.setting_sources().contains(&"local"), excludes, &rules))
    }
}

/// The instructions that come into force when a running session works on these files.
pub fn instructions_for(
    launcher: &Launcher,
    state: &DurableState,
    paths: &[PathBuf],
) -> Result<Vec<InstructionFile>, Refusal> {
    let Some(resolved) = state.resolved.as_ref().filter(|_| paths.iter().any(|path| path.is_file())) else {
        return Ok(Vec::new());
    };
    let env = launcher.environment_of(&state.place())?;
    let surroundings = Surroundings::read(state, resolved, &env, Path::new(state.working_folder()));
    Ok(surroundings.instructions().map(|search| search.for_files(paths)).unwrap_or_default())
}
