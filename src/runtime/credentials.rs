//! Whose credential a CLI gets, and where it may send it. All of it may block.
//!
//! A credential or a gateway can come from the session, from its project's settings or from the sidecar. The first of
//! these that brings one is used, and the CLI gets no credential of the others.

use std::path::Path;

use serde_json::Value;

use super::Launcher;
use super::environment::real_config_dir;
use crate::claude::files::config::{self, config_dir, read_json};
use crate::claude::launch::credentials::{self, Brought, HELPER_SETTING, Separation};
use crate::claude::settings::{self, Settings, files};
use crate::controller::config::Config;
use crate::offline;
use crate::process::environment::Environment;
use crate::process::paths::real_path;
use crate::wire::error::Refusal;

impl Launcher {
    /// Takes from a CLI's variables what its session must not get, and overrides the settings files that would bring it
    /// back. `settings` are those of the option.
    pub(super) fn withhold(
        &self,
        config: &Config,
        cwd: &Path,
        env: &mut Environment,
        settings: &mut Settings,
    ) -> Result<(), Refusal> {
        let (user_file, has_own_folder) = (user_settings(config, env), self.has_own_folder(config, env));
        let loads_project = settings::FOLDER_FILES.iter().any(|(source, _)| config.setting_sources().contains(source));
        let project = if loads_project { project_settings(config, env, cwd) } else { Value::Null };
        // An offline CLI takes no credential and no address from files.
        let files_may_redirect = (has_own_folder || loads_project) && !self.offline;
        let mut separation = self.separation(config, env, settings);
        let mut route = Vec::new();
        if files_may_redirect {
            let mut in_effect = env.clone();
            add_variables(&mut in_effect, config::global_config(env).get("env"));
            add_variables(&mut in_effect, user_file.get("env"));
            add_sessions_variables(&mut in_effect, config, settings);
            if separation.is_none() {
                separation = follow_project(&project, config, &mut in_effect, settings);
            } else {
                let mut sessions = Environment::default();
                add_variables(&mut sessions, user_file.get("env").filter(|_| has_own_folder));
                add_sessions_variables(&mut sessions, config, settings);
                check_one_address(&sessions, &project, &in_effect)?;
            }
            separation.iter().flat_map(|it| &it.withheld).for_each(|name| in_effect.remove(name));
            route = credentials::route(&in_effect);
        }
        let given = config.options.env.iter().flatten();
        let mut withheld: Vec<&str> = given.filter(|(_, value)| value.is_none()).map(|(name, _)| &**name).collect();
        if let Some(separation) = &separation {
            withheld.extend(&separation.withheld);
            if [&user_file, &project].into_iter().any(|file| file[HELPER_SETTING].is_string()) {
                let own_helper = user_file[HELPER_SETTING].as_str().filter(|_| has_own_folder);
                settings.entry(HELPER_SETTING).or_insert(own_helper.unwrap_or_default().into());
            }
            if self.offline {
                offline::admit_any_key(env, self.variables(config.host.as_deref()));
            }
        }
        let mut in_files = Environment::default();
        [&user_file, &project].into_iter().for_each(|file| add_variables(&mut in_files, file.get("env")));
        for name in withheld {
            env.remove(name);
            settings::object(settings, "env").remove(name);
            if in_files.get(name).is_some() {
                settings::object(settings, "env").insert(name.into(), "".into());
            }
        }
        if let Some((name, value)) = separation.and_then(|it| it.placeholder) {
            env.set(name, value);
            settings::object(settings, "env").insert(name.into(), value.into());
        }
        // The CLI reads its files again while it runs, and none of them may send the credential elsewhere.
        for (name, value) in route {
            settings::object(settings, "env").insert(name.into(), value.into());
        }
        Ok(())
    }

    /// `None` for a session that brings no credential and no gateway itself.
    pub(super) fn separation(&self, config: &Config, env: &Environment, settings: &Settings) -> Option<Separation> {
        let (mut sidecars, mut brought) = (self.variables(config.host.as_deref()).clone(), Brought::default());
        let user_file = user_settings(config, env);
        // An offline CLI takes no credential from files.
        if self.has_own_folder(config, env) && !self.offline {
            add_variables(&mut brought.variables, config::global_config(env).get("env"));
            add_variables(&mut brought.variables, user_file.get("env"));
            brought.has_login = is_helper(user_file.get(HELPER_SETTING)) || credentials::has_login(env);
        } else {
            add_variables(&mut sidecars, user_file.get("env"));
        }
        brought.has_login |= is_helper(settings.get(HELPER_SETTING));
        add_sessions_variables(&mut brought.variables, config, settings);
        brought.separation_from(&sidecars)
    }

    fn has_own_folder(&self, config: &Config, env: &Environment) -> bool {
        let hosts = self.variables(config.host.as_deref());
        config_dir(env) != config_dir(hosts) && real_config_dir(env) != real_config_dir(hosts)
    }
}

/// A session's own credential may be meant for its project's gateway or for the sidecar's address, and a wrong guess would
/// give it away.
fn check_one_address(sessions: &Environment, project: &Value, in_effect: &Environment) -> Result<(), Refusal> {
    let mut projects = Environment::default();
    add_variables(&mut projects, project.get("env"));
    let is_chosen = credentials::route_variables().any(|name| sessions.vars().any(|(given, _)| given == name));
    let differs = |name: &&str| projects.get(name).is_some_and(|value| Some(value) != in_effect.get(name));
    let Some(name) = credentials::route_variables().find(differs).filter(|_| !is_chosen) else { return Ok(()) };
    let problem = "is set by the project's settings, and the session has a credential of its own; set it here too, to \
                   where that credential belongs, or to null for Anthropic";
    Err(Refusal::bad_param(format!("env.{name}"), problem))
}

/// Lays the project's variables over those in effect. If it brings a credential or a gateway, its credential is copied
/// into `settings`, since the CLI would fall back on the sidecar's if the project's file lost it.
fn follow_project(
    project: &Value,
    config: &Config,
    in_effect: &mut Environment,
    settings: &mut Settings,
) -> Option<Separation> {
    let (mut sessions, mut brought) = (Environment::default(), Brought::default());
    add_sessions_variables(&mut sessions, config, settings);
    add_variables(&mut brought.variables, project.get("env"));
    brought.variables.retain(|name| sessions.vars().all(|(overriding, _)| overriding != name));
    brought.has_login = is_helper(project.get(HELPER_SETTING)) && !settings.contains_key(HELPER_SETTING);
    let separation = brought.separation_from(in_effect);
    brought.variables.vars().for_each(|(name, value)| in_effect.set(name, value));
    if separation.is_some() {
        for (name, value) in credentials::variables().filter_map(|name| Some((name, brought.variables.get(name)?))) {
            settings::object(settings, "env").insert(name.into(), value.to_string_lossy().into());
        }
        settings.extend(brought.has_login.then(|| (HELPER_SETTING.into(), project[HELPER_SETTING].clone())));
    }
    separation
}

/// Null if the session does not load them.
fn user_settings(config: &Config, env: &Environment) -> Value {
    let is_loaded = config.setting_sources().contains(&"user");
    if is_loaded { read_json(&config_dir(env).join("settings.json")) } else { Value::Null }
}

/// The variables and the key helper that the project's loaded files set between them.
fn project_settings(config: &Config, env: &Environment, cwd: &Path) -> Value {
    let (folder, sources, mut merged) = (config_dir(env), config.setting_sources(), Settings::new());
    let users = sources.contains(&"user").then(|| real_path(&folder.join("settings.json")));
    let files = files::of_session(&folder, cwd, &sources).into_iter();
    for mut file in files.filter(|it| it.is_loaded && Some(real_path(&it.path)) != users).flat_map(|it| it.contents) {
        settings::object(&mut merged, "env").append(settings::object(&mut file, "env"));
        merged.extend(file.remove_entry(HELPER_SETTING));
    }
    merged.into()
}

fn is_helper(setting: Option<&Value>) -> bool {
    setting.and_then(Value::as_str).is_some_and(|command| !command.is_empty())
}

/// Those of the options `settings` and `env`.
fn add_sessions_variables(env: &mut Environment, config: &Config, settings: &Settings) {
    add_variables(env, settings.get("env"));
    for (name, value) in config.options.env.iter().flatten() {
        env.set(name, value.as_deref().unwrap_or_default());
    }
}

fn add_variables(env: &mut Environment, of_settings: Option<&Value>) {
    for (name, value) in of_settings.and_then(Value::as_object).into_iter().flatten() {
        env.set(name, value.as_str().map_or_else(|| value.to_string(), String::from));
    }
}
