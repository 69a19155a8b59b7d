//! Reads what a session's options name: folders, a settings file, and the folder's own restrictions. It blocks.

use std::path::{Path, PathBuf};

use super::{Launcher, plugins};
use crate::claude::files::config::config_dir;
use crate::claude::files::locations::STORE_VARIABLES;
use crate::claude::launch::{credentials, worktree};
use crate::claude::settings::change::SettingsChange;
use crate::claude::settings::guards::FolderGuards;
use crate::claude::settings::review::{Finding, review, review_restrictions};
use crate::claude::settings::rules::ALLOW;
use crate::claude::settings::{self, Rules, Settings, files, hooks, rule_text, shells};
use crate::controller::chores::{Reconfiguration, Reviewed};
use crate::controller::config::{Config, permission_mode};
use crate::controller::durable::DurableState;
use crate::controller::resolved::{Resolved, Warning};
use crate::process::environment::Environment;
use crate::store::record::memory::is_restricting_mode;
use crate::wire::error::Refusal;
use crate::wire::{options, params};
use crate::{json, offline};

const MODE_IS_AN_OPTION: &str = "a session takes its mode from the option `permission_mode` alone";

pub struct Resolver<'a> {
    pub config: &'a Config,
    pub cwd: &'a Path,
    pub offline: bool,
    pub warnings: Vec<Warning>,
}

impl Resolver<'_> {
    /// `env` is what the CLI runs in.
    pub fn all(&mut self, env: &Environment) -> Result<Resolved, Refusal> {
        self.check_hooks(env)?;
        let guards = kept_guards(self.config, env, self.cwd)?;
        let lost = guards.other_hooks.join(", ");
        if !lost.is_empty() {
            let problem = format!("the folder's hooks on {lost} ran in this session before, and now need this option");
            self.warnings.push(Warning::ignored("setting_sources", &problem));
        }
        let options = &self.config.options;
        self.check_paths("disallowed_tools", self.config.rule_lists()[1].iter().map(String::as_str), self.cwd);
        Ok(Resolved {
            add_dirs: self.directories("add_dirs", &options.add_dirs)?,
            plugins: plugins::read(self.directories("plugin_dirs", &options.plugin_dirs)?, &mut self.warnings),
            settings: self.settings()?,
            project_rules: self.project_rules(&config_dir(env))?,
            guards: self.config.kept_guards.is_some().then_some(guards),
            profile_env: None,
        })
    }

    /// A hook that guards a tool must not be lost in silence.
    fn check_hooks(&mut self, env: &Environment) -> Result<(), Refusal> {
        let options = &self.config.options;
        let Some(cause) = hooks::why_off(options.extra_args.as_deref().unwrap_or_default(), env) else { return Ok(()) };
        let problem = format!("would never fire, since {cause} turns hooks off; drop one of them");
        if options.track_changes == Some(true) {
            let problem = format!("can't follow shell commands, since {cause} turns hooks off");
            self.warnings.push(Warning::ignored("track_changes", &problem));
        }
        for (index, hook) in options.hooks.iter().flatten().enumerate() {
            if hooks::guards_tool(&hook.event) {
                return Err(Refusal::bad_param(format!("hooks[{index}]"), problem));
            }
            self.warnings.push(Warning::ignored(&format!("hooks[{index}]"), &problem));
        }
        Ok(())
    }

    fn directories(&self, param: &str, paths: &Option<Vec<PathBuf>>) -> Result<Vec<PathBuf>, Refusal> {
        let paths = paths.iter().flatten().enumerate();
        paths.map(|(index, path)| directory(&format!("{param}[{index}]"), &self.cwd.join(path))).collect()
    }

    /// Each restriction that the session had stays, unless the given settings have one of its kind or are empty.
    fn settings(&mut self) -> Result<Settings, Refusal> {
        let mut settings = self.given_settings()?;
        let clears =
            matches!(&self.config.options.settings, Some(options::Settings::Inline(given)) if given.is_empty());
        if let Some(memory) = self.config.kept_settings.as_deref().filter(|_| !clears) {
            memory.fill_in(&mut settings, self.cwd);
        }
        Ok(settings)
    }

    fn given_settings(&mut self) -> Result<Settings, Refusal> {
        let (mut settings, folder) = match &self.config.options.settings {
            None => return Ok(Settings::new()),
            Some(options::Settings::Inline(settings)) => (settings.clone(), self.cwd.to_owned()),
            Some(options::Settings::File(path)) => {
                let path = self.cwd.join(path);
                let settings = files::read(&path).map_err(|problem| Refusal::bad_param("settings", problem))?;
                (settings, directory("settings", path.parent().unwrap_or(self.cwd))?)
            }
        };
        self.check_paths("settings", settings::restrictions(&settings).map(|(_, rule)| rule), &folder);
        settings::adapt(&mut settings, &folder)
            .map_err(|(key, why)| Refusal::bad_param(format!("settings.{key}"), why))?;
        if let Some(mode) = settings::default_mode(&settings) {
            let is_other = permission_mode(mode, self.config.allow_bypass)? != self.config.permission_mode;
            if is_other && self.config.options.permission_mode.is_none() {
                self.warnings.push(Warning::ignored("settings.permissions.defaultMode", MODE_IS_AN_OPTION));
            }
        }
        if self.offline {
            settings.keys().try_for_each(|key| check_offline("settings", key, offline::setting_reaches_account))?;
            let mut names = settings::variable_names(&settings);
            names.try_for_each(|name| check_offline("settings.env", name, offline::reaches_account))?;
        }
        self.warnings.extend(review(&settings).into_iter().map(|finding| warning_for("settings", finding)));
        settings::substitute_restrictions(&mut settings, &folder);
        Ok(settings)
    }

    /// Warns of a restriction such as `Read(/etc/**)`, whose path was most likely meant to start at the root.
    fn check_paths<'r>(&mut self, option: &str, mut rules: impl Iterator<Item = &'r str>, folder: &Path) {
        let seems_absolute = |first| Path::new("/").join(first).is_dir() && !folder.join(first).exists();
        if let Some(rule) = rules.find(|rule| rule_text::first_anchored_folder(rule).is_some_and(seems_absolute)) {
            let (rule, folder) = (json::prefix(rule, 300), folder.display());
            let problem = format!("the path in `{rule}` starts at {folder}; begin an absolute one with `//`");
            self.warnings.push(Warning::ignored(option, &problem));
        }
    }

    /// The user's own file is loaded unasked, so there only a mode that restricts is worth a notice.
    fn check_mode_of(&mut self, file: &str, settings: &Settings) {
        let options = &self.config.options;
        let matters = |mode: &str| is_restricting_mode(mode) || options.setting_sources.is_some();
        let is_lost = |mode: &str| matters(mode) && !["manual", self.config.permission_mode.name()].contains(&mode);
        if options.permission_mode.is_none() && settings::default_mode(settings).is_some_and(is_lost) {
            self.warnings.push(Warning::ignored(&format!("{file}.permissions.defaultMode"), MODE_IS_AN_OPTION));
        }
    }

    /// The deny and ask rules in those of the folder's settings files that the CLI does not load itself.
    fn project_rules(&mut self, config_dir: &Path) -> Result<Rules, Refusal> {
        let applies = self.config.options.project_restrictions != Some(false);
        let mut rules = Rules::new();
        for file in files::of_session(config_dir, self.cwd, &self.config.setting_sources()) {
            if !file.is_loaded && !applies {
                continue;
            }
            let name = file.path.strip_prefix(self.cwd).unwrap_or(&file.path).to_string_lossy();
            let findings = file.contents.iter().flat_map(review_restrictions);
            self.warnings.extend(findings.map(|finding| warning_for(&name, finding)));
            if file.is_loaded {
                file.contents.iter().for_each(|settings| self.check_mode_of(&name, settings));
                continue;
            }
            if let Some(flaw) = file.flaw() {
                return Err(Refusal::bad_param("project_restrictions", format!("{flaw}; mend that file")));
            }
            for (behavior, more) in file.restrictions() {
                rules.entry(behavior).or_default().extend(more);
            }
        }
        Ok(rules)
    }
}

/// The guards of the folder's settings that the session once loaded, and has come back without.
pub fn kept_guards(config: &Config, env: &Environment, cwd: &Path) -> Result<FolderGuards, Refusal> {
    let Some(kept) = &config.kept_guards else { return Ok(FolderGuards::default()) };
    let files = files::of_session(&config_dir(env), cwd, &config.setting_sources());
    let files = files.iter().filter(|file| kept.sources.iter().any(|source| source == file.source));
    let refuse = |flaw| Refusal::bad_param("setting_sources", format!("{flaw}; mend that file, or give this option"));
    let mut guards = FolderGuards::read(files, cwd, kept.trusts(cwd)).map_err(refuse)?;
    guards.drop_variables(credentials::variables().chain(credentials::route_variables()).chain(STORE_VARIABLES));
    Ok(guards)
}

/// `source` is the option or the file that holds the settings.
fn warning_for(source: &str, finding: Finding) -> Warning {
    match finding {
        Finding::Useless { path, flaw } => Warning::of_flaw(&format!("{source}.{path}"), &flaw),
        Finding::UnknownKey { path, key, known } => {
            let nearest = params::nearest(json::prefix(&key, 100), known).unwrap_or_default();
            let problem = format!("is no known key, so only a newer CLI could act on it; the nearest is `{nearest}`");
            Warning::ignored(&format!("{source}.{path}"), &problem)
        }
    }
}

/// Reads what a change of options names anew, and works out how the running CLI can be given the result.
pub fn review_change(request: &Reconfiguration, launcher: &Launcher) -> Result<Reviewed, Refusal> {
    let Reconfiguration { launched, current, wanted, given } = request;
    let (config, old_cwd) = (&*wanted.config, Path::new(wanted.cwd.as_deref().unwrap_or_default()));
    let has = |names: &[&str]| names.iter().any(|name| given.contains(name));
    let new_cwd = config.options.cwd.as_ref().filter(|_| has(&["cwd"])).map(|cwd| directory("cwd", cwd)).transpose()?;
    // With `worktree`, the option `cwd` names the repository, and not where the session runs.
    let repository = config.options.worktree.as_ref().and_then(|_| worktree::repository_of(old_cwd));
    let new_cwd = new_cwd.filter(|cwd| cwd != old_cwd && repository.is_none_or(|root| !cwd.starts_with(root)));
    let (cwd, env) = (new_cwd.as_deref().unwrap_or(old_cwd), launcher.environment_of(&wanted.place())?);
    if config_dir(&env) != config_dir(&launcher.environment_of(&current.place())?) {
        return Err(Refusal::bad_param("env", "names another config directory than the one that holds the session"));
    }
    let mut resolver = Resolver { config, cwd, offline: launcher.offline, warnings: Vec::new() };
    if has(&["hooks", "env", "extra_args"]) {
        resolver.check_hooks(&env)?;
    }
    let resolved_of = |state: &DurableState| state.resolved.as_deref().cloned().unwrap_or_default();
    let mut resolved = resolved_of(current);
    if new_cwd.is_some() || has(&["setting_sources", "project_restrictions"]) {
        resolved.project_rules = resolver.project_rules(&config_dir(&env))?;
    }
    if new_cwd.is_some() {
        resolved.guards = config.kept_guards.is_some().then(|| kept_guards(config, &env, cwd)).transpose()?;
    }
    if has(&["plugin_dirs"]) {
        let folders = resolver.directories("plugin_dirs", &config.options.plugin_dirs)?;
        resolved.plugins = plugins::read(folders, &mut resolver.warnings);
    }
    if has(&["add_dirs"]) {
        resolved.add_dirs = resolver.directories("add_dirs", &config.options.add_dirs)?;
    }
    if has(&["settings"]) {
        resolved.settings = resolver.settings()?;
    }
    let as_settings = |config: &Config, resolved: &Resolved, approvals: &[String]| {
        let mut all = resolved.settings.clone();
        settings::add_option_rules(&mut all, config.rule_lists(), cwd, |_| true);
        settings::add_rules(&mut all, ALLOW, approvals, cwd);
        settings::add_directories(&mut all, &resolved.add_dirs);
        shells::add_twins(&mut all);
        all
    };
    let at_launch = as_settings(&launched.config, &resolved_of(launched), &[]);
    let now = as_settings(&current.config, &resolved_of(current), &current.host_tools.approvals());
    let approvals = wanted.host_tools.approvals();
    let is_pinned = |name: &str| config.options.env.as_ref().is_some_and(|env| env.contains_key(name));
    let mut change = SettingsChange::new(&at_launch, &now, &as_settings(config, &resolved, &approvals), is_pinned);
    // A CLI keeps the approvals that it started with. That matters only if some tool may still have the name.
    let is_used = |name: &String| has(&["mcp_servers"]) || wanted.host_tools.full_names().any(|tool| tool == *name);
    change.needs_new_cli |=
        launched.host_tools.approvals().iter().any(|name| !approvals.contains(name) && is_used(name));
    let mut lists = config.rule_lists().into_iter().zip(launched.config.rule_lists());
    change.needs_new_cli |=
        lists.any(|(new, old)| new.iter().any(|rule| !rule_text::fits_settings(rule) && !old.contains(rule)));
    let separation = |state: &DurableState, settings| launcher.separation(&state.config, &env, settings);
    if separation(launched, &at_launch) != separation(wanted, &resolved.settings) {
        // The running CLI is told nothing, since it would send its credential to a new address.
        change = SettingsChange { needs_new_cli: true, ..SettingsChange::default() };
    }
    let (warnings, cwd) = (resolver.warnings, new_cwd.as_ref().map(|cwd| cwd.to_string_lossy().into_owned()));
    Ok(Reviewed { resolved, warnings, change, cwd })
}

pub fn check_offline(path: &str, name: &str, reaches_account: fn(&str) -> bool) -> Result<(), Refusal> {
    if reaches_account(name) {
        return Err(Refusal::bad_param(
            format!("{path}.{name}"),
            "could reach a real account, so --offline refuses it",
        ));
    }
    Ok(())
}

pub fn directory(param: &str, path: &Path) -> Result<PathBuf, Refusal> {
    let refuse =
        |why: String| Refusal::bad_param(param, format!("{} {why}; give an existing directory", path.display()));
    let real =
        crate::process::paths::canonicalize(path).map_err(|error| refuse(format!("can't be opened ({error})")))?;
    if real.is_dir() { Ok(real) } else { Err(refuse("is a file".into())) }
}
