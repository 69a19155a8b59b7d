//! The variables that a session's CLI and its files go by: the host's, then the config directory, then the session's
//! own. All of it may block.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::address::Address;
use super::prepare::{Launcher, folder_of};
use super::resolve::check_offline;
use crate::claude::launch::credentials::{self, Brought, HELPER_SETTING, Separation};
use crate::claude::launch::locate::{CONFIG_DIR_VAR, config_dir};
use crate::claude::launch::minimum;
use crate::claude::settings::project::read_json;
use crate::claude::settings::{self, Settings};
use crate::controller::config::Config;
use crate::controller::durable::Place;
use crate::offline;
use crate::peers::profiles;
use crate::process::environment::{Environment, HostEnvironment};
use crate::process::paths::real_path;
use crate::wire::error::Refusal;

impl Launcher {
    /// For a request about a session that is not open.
    pub fn environment_at(&self, host: Option<&HostEnvironment>, address: &Address) -> Result<Environment, Refusal> {
        self.with_own_variables(self.with_folder(host, address)?, address)
    }

    pub fn environment_of(&self, place: &Place) -> Result<Environment, Refusal> {
        let mut env = self.inherited_by(place)?;
        // An offline environment is a minimum already, and the rest of it is the seal.
        if place.config.options.inherit_env == Some(false) && !self.offline {
            minimum::reduce(&mut env);
        }
        self.with_own_variables(env, &Address::of_options(&place.config.options))
    }

    /// The host's variables, with the config directory that the session's options name.
    pub(super) fn inherited_by(&self, Place { config, resolved, .. }: &Place) -> Result<Environment, Refusal> {
        match resolved.as_ref().and_then(|resolved| resolved.profile_env.clone()) {
            Some(env) => Ok(env),
            None => self.with_folder(config.host.as_deref(), &Address::of_options(&config.options)),
        }
    }

    /// Whether a request may mean this open session. One that names no config directory reaches those that were opened
    /// from its host's, wherever they are stored.
    pub(super) fn reaches(&self, host: Option<&HostEnvironment>, address: &Address, open: &Place) -> bool {
        let [default, openers] = [host, open.config.host.as_deref()].map(|host| config_dir(self.variables(host)));
        if !address.names_folder() && address.variables.is_none() && default == openers {
            return true;
        }
        let Ok(asked) = self.environment_at(host, address).map(|env| real_config_dir(&env)) else { return false };
        let names_none = !address.names_folder() && asked == real_path(&default);
        names_none && asked == real_path(&openers)
            || self.environment_of(open).is_ok_and(|env| real_config_dir(&env) == asked)
    }

    fn with_folder(&self, host: Option<&HostEnvironment>, address: &Address) -> Result<Environment, Refusal> {
        let mut env = profiles::environment(self.variables(host), address.profile)?;
        let Some(given) = address.config_dir else { return Ok(env) };
        let folder = real_path(&folder_of(host).join(given));
        let names_another = address.variables.is_some_and(|variables| variables.contains_key(CONFIG_DIR_VAR));
        let problem = match given {
            _ if address.profile.is_some() => "can't be used with `profile`; drop one of them",
            _ if names_another => "can't be used with CLAUDE_CONFIG_DIR in `env`; drop one of them",
            _ if given.as_os_str().is_empty() => "is blank; give a directory or leave it out",
            _ if given.to_string_lossy().contains('\0') => "holds a NUL character",
            _ if given.starts_with("~") => "begins with `~`, which is not expanded; give the whole path",
            _ if folder.ancestors().any(Path::is_file) => "is a file or lies in one; give a directory",
            _ if self.offline && offline::is_real_config(&folder, &self.search_env) => {
                "holds a real Claude Code config, so --offline refuses it"
            }
            _ if folder == real_config_dir(&env) => return Ok(env),
            _ => {
                env.remove(CONFIG_DIR_VAR);
                // Naming `~/.claude` outright would move the CLI's `~/.claude.json` into it.
                if folder != real_config_dir(&env) {
                    env.set(CONFIG_DIR_VAR, folder);
                }
                return Ok(env);
            }
        };
        Err(Refusal::bad_param("config_dir", problem))
    }

    fn with_own_variables(&self, mut env: Environment, address: &Address) -> Result<Environment, Refusal> {
        for (name, value) in address.variables.into_iter().flatten() {
            if self.offline && !offline::is_key(name) {
                check_offline("env", name, offline::reaches_account)?;
            }
            match value {
                Some(value) => env.set(name, value),
                None => env.remove(name),
            }
        }
        Ok(env)
    }

    /// Takes from a CLI's variables what its session must not get, and overrides the settings files that would bring it
    /// back. `settings` are those of the option.
    pub(super) fn withhold(&self, config: &Config, cwd: &Path, env: &mut Environment, settings: &mut Settings) {
        let given = config.options.env.iter().flatten();
        let mut withheld: Vec<&str> = given.filter(|(_, value)| value.is_none()).map(|(name, _)| &**name).collect();
        let sources = config.setting_sources();
        let folder_files = settings::FOLDER_FILES.into_iter().filter(|(source, _)| sources.contains(source));
        let (separation, mut placeholder) = (self.separation(config, env, settings), None);
        if separation.is_none() && self.has_own_folder(config, env) && !self.offline {
            // The CLI reads files again while it runs, and no file of a user may send the sidecar's credential elsewhere.
            for name in credentials::addresses() {
                let address = env.get(name).unwrap_or_default().to_string_lossy();
                settings::object(settings, "env").entry(name).or_insert(address.into());
            }
        }
        if separation.is_none() && withheld.is_empty() {
            return;
        }
        let user_file = user_settings(config, env);
        if let Some(separation) = separation {
            withheld.extend(separation.withheld);
            placeholder = separation.placeholder;
            if !self.has_own_folder(config, env) && user_file[HELPER_SETTING].is_string() {
                settings.entry(HELPER_SETTING).or_insert("".into());
            }
            if self.offline {
                offline::admit_any_key(env, self.variables(config.host.as_deref()));
            }
        }
        let files: Vec<_> = folder_files.map(|(_, name)| read_json(&cwd.join(name))).chain([user_file]).collect();
        let variables = settings::object(settings, "env");
        for name in withheld {
            env.remove(name);
            variables.remove(name);
            if files.iter().any(|file| file["env"].get(name).is_some()) {
                variables.insert(name.into(), "".into());
            }
        }
        if let Some((name, value)) = placeholder {
            env.set(name, value);
            variables.insert(name.into(), value.into());
        }
    }

    /// `None` for a session that goes by the sidecar's credential.
    pub(super) fn separation(&self, config: &Config, env: &Environment, settings: &Settings) -> Option<Separation> {
        let (mut sidecars, mut brought) = (self.variables(config.host.as_deref()).clone(), Brought::default());
        let has_helper = |helper: Option<&Value>| helper.and_then(Value::as_str).is_some_and(|it| !it.is_empty());
        let user_file = user_settings(config, env);
        // An offline CLI takes no credential from files.
        if self.has_own_folder(config, env) && !self.offline {
            add_variables(&mut brought.variables, credentials::global_config(env).get("env"));
            add_variables(&mut brought.variables, user_file.get("env"));
            brought.has_login = has_helper(user_file.get(HELPER_SETTING)) || credentials::has_login(env);
        } else {
            add_variables(&mut sidecars, user_file.get("env"));
        }
        brought.has_login |= has_helper(settings.get(HELPER_SETTING));
        add_variables(&mut brought.variables, settings.get("env"));
        for (name, value) in config.options.env.iter().flatten() {
            brought.variables.set(name, value.as_deref().unwrap_or_default());
        }
        brought.separation_from(&sidecars)
    }

    fn has_own_folder(&self, config: &Config, env: &Environment) -> bool {
        let hosts = self.variables(config.host.as_deref());
        config_dir(env) != config_dir(hosts) && real_config_dir(env) != real_config_dir(hosts)
    }
}

fn real_config_dir(env: &Environment) -> PathBuf {
    real_path(&config_dir(env))
}

/// Null if the session does not load them.
fn user_settings(config: &Config, env: &Environment) -> Value {
    let is_loaded = config.setting_sources().contains(&"user");
    if is_loaded { read_json(&config_dir(env).join("settings.json")) } else { Value::Null }
}

fn add_variables(env: &mut Environment, of_settings: Option<&Value>) {
    for (name, value) in of_settings.and_then(Value::as_object).into_iter().flatten() {
        env.set(name, value.as_str().map_or_else(|| value.to_string(), String::from));
    }
}
