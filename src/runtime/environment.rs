//! The variables that a session's CLI and its files go by: the host's, then the config directory, then the session's
//! own. All of it may block.

use std::path::{Path, PathBuf};

use super::address::Address;
use super::launcher::{Launcher, folder_of};
use super::resolve::check_offline;
use crate::claude::files::config::{CONFIG_DIR_VAR, config_dir};
use crate::claude::launch::minimal_env;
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
            minimal_env::reduce(&mut env);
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
}

pub(super) fn real_config_dir(env: &Environment) -> PathBuf {
    real_path(&config_dir(env))
}
