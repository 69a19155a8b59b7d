//! The folders and the environment of an offline CLI, and the names that would lead out of them.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::claude::files::config::{CONFIG_DIR_VAR, config_dir};
use crate::process::environment::Environment;

/// All that is taken from the sidecar's own environment: what shells need, and what Windows needs to start a program.
const KEPT: &[&str] = &[
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "SHELL",
    "USER",
    "LOGNAME",
    "CLAUDE_CODE_GIT_BASH_PATH",
    "COMSPEC",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "WINDIR",
];

const SWITCHED_ON: &[&str] = &[
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    // Without it, the `env` of a settings file could name another address or key.
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
];

const URL_VAR: &str = "ANTHROPIC_BASE_URL";
const LOGIN_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", LOGIN_TOKEN];

const HOME_VARS: &[&str] = if cfg!(windows) { &["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] } else { &["HOME"] };
const TEMP_VARS: &[&str] = if cfg!(windows) { &["TMPDIR", "TEMP", "TMP"] } else { &["TMPDIR"] };

/// A socket's path holds about 100 bytes. With no room for its own, the CLI uses a folder shared with the real CLIs.
const MAX_TEMP_PATH_BYTES: usize = 56;

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("can't create the folder {} for --offline: {}", .0.display(), .1)]
    Create(PathBuf, io::Error),
    #[error("--offline-dir {} holds a real Claude Code config; name a folder that is only for offline runs", .0.display())]
    RealConfig(PathBuf),
}

pub struct Folders {
    throwaway: TempDir,
    home: PathBuf,
}

impl Folders {
    pub fn create(kept_home: Option<&Path>, inherited: &Environment) -> Result<Self, FolderError> {
        let parent = short_temp_dir();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let throwaway =
            builder.prefix("offline-").tempdir_in(&parent).map_err(|error| FolderError::Create(parent, error))?;
        let home = match kept_home {
            Some(dir) => checked_home(dir, inherited)?,
            None => throwaway.path().join("home"),
        };
        for dir in [home.join(".claude"), throwaway.path().join("tmp")] {
            std::fs::create_dir_all(&dir).map_err(|error| FolderError::Create(dir, error))?;
        }
        Ok(Self { throwaway, home })
    }

    pub fn environment(&self, inherited: &Environment, url: &str) -> Environment {
        let mut sealed = Environment::default();
        for (name, value) in KEPT.iter().filter_map(|name| Some((name, inherited.get(name)?))) {
            sealed.set(name, value);
        }
        for name in SWITCHED_ON {
            sealed.set(name, "1");
        }
        for name in HOME_VARS {
            sealed.set(name, &self.home);
        }
        for name in TEMP_VARS {
            sealed.set(name, self.throwaway.path().join("tmp"));
        }
        sealed.set(CONFIG_DIR_VAR, self.home.join(".claude"));
        sealed.set("XDG_RUNTIME_DIR", self.throwaway.path());
        sealed.set(URL_VAR, url);
        sealed
    }
}

/// The same sealed environment, but with what is kept taken from another host's variables. Only a daemon has such.
#[cfg(unix)]
pub fn reseal(sealed: &Environment, host: &Environment) -> Environment {
    let mut sealed = sealed.clone();
    sealed.umask = host.umask;
    for name in KEPT {
        match host.get(name) {
            Some(value) => sealed.set(name, value),
            None => sealed.remove(name),
        }
    }
    sealed
}

fn short_temp_dir() -> PathBuf {
    let usual = std::env::temp_dir();
    let fits = usual.is_absolute() && usual.as_os_str().len() <= MAX_TEMP_PATH_BYTES;
    if fits || cfg!(windows) { usual } else { "/tmp".into() }
}

fn checked_home(dir: &Path, inherited: &Environment) -> Result<PathBuf, FolderError> {
    let home = std::fs::create_dir_all(dir).and_then(|()| std::path::absolute(dir));
    let home = home.map_err(|error| FolderError::Create(dir.into(), error))?;
    if is_real_config(&home.join(".claude"), inherited) {
        return Err(FolderError::RealConfig(dir.into()));
    }
    Ok(home)
}

/// `inherited` are the sidecar's own variables.
pub fn is_real_config(folder: &Path, inherited: &Environment) -> bool {
    let config = resolved(folder);
    let mut real = inherited.home().map(|home| home.join(".claude")).into_iter().chain([config_dir(inherited)]);
    real.any(|real| resolved(&real) == config) || config.join(".credentials.json").exists()
}

/// Whether a session may set this variable although it holds a credential. The CLI sends it to the scripted model.
pub fn is_key(env_name: &str) -> bool {
    KEYS.contains(&env_name)
}

/// Lets a CLI with a key of its own reach the scripted model: the run's key goes into the address.
pub fn admit_any_key(env: &mut Environment, sealed: &Environment) {
    if let Some((url, key)) = sealed.get(URL_VAR).zip(KEYS.iter().find_map(|name| sealed.get(name))) {
        env.set(URL_VAR, [url, key].join("/".as_ref()));
        // The CLI would also show this one to the account's own servers, so it must never be a real one.
        if env.get(LOGIN_TOKEN).is_some() {
            env.set(LOGIN_TOKEN, key);
        }
    }
}

/// The path without links, also where its last part doesn't exist yet.
fn resolved(path: &Path) -> PathBuf {
    let through_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(through_parent).unwrap_or_else(|| path.into())
}

/// Whether this variable could lead the CLI away from the scripted model, or to real credentials or config.
pub fn reaches_account(env_name: &str) -> bool {
    const NAMES: &[&str] =
        &["HOME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "CLOUDSDK_CONFIG"];
    const PREFIXES: &[&str] = &["XDG_", "AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "CLOUD_ML_", "VERTEX_", "OTEL_"];
    // The CLI gains variables with each release, so its own are judged by the words in them.
    const CLI_WORDS: &[&str] = &[
        "AUTH",
        "OAUTH",
        "TOKEN",
        "KEY",
        "CREDENTIALS",
        "CERT",
        "URL",
        "HOST",
        "SOCKET",
        "PROXY",
        "PROVIDER",
        "PROFILE",
        "CONFIG",
        "SETTINGS",
        "REMOTE",
        "TELEMETRY",
        "GATEWAY",
        "BEDROCK",
        "VERTEX",
        "FOUNDRY",
        "MANTLE",
        "AWS",
        "GOOGLE",
    ];
    let name = env_name.to_ascii_uppercase();
    let has_word = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    NAMES.contains(&&*name)
        || SWITCHED_ON.contains(&&*name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.ends_with("_PROXY")
        || (has_word(&["ANTHROPIC"]) && !has_word(&["MODEL", "LOG", "BETAS"]))
        || (has_word(&["CLAUDE"]) && has_word(CLI_WORDS))
}

/// The same for a key of `settings`. The names in its `env` are for [`reaches_account`].
pub fn setting_reaches_account(settings_key: &str) -> bool {
    ["aws", "gcp", "forceLogin", "forceRemote"].iter().any(|prefix| settings_key.starts_with(prefix))
        || ["Helper", "Helpers", "AuthRefresh"].iter().any(|suffix| settings_key.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_lead_out_are_known() {
        let leading_out = "ANTHROPIC_BASE_URL ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_UNIX_SOCKET \
            CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY \
            CLAUDE_CONFIG_DIR CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC \
            https_proxy ALL_PROXY HOME XDG_RUNTIME_DIR AWS_PROFILE";
        let harmless = "PATH MY_APP_TOKEN ANTHROPIC_MODEL ANTHROPIC_LOG CLAUDE_CODE_MAX_OUTPUT_TOKENS \
            CLAUDE_CODE_MAX_RETRIES CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";
        leading_out.split(' ').for_each(|name| assert!(reaches_account(name), "{name}"));
        harmless.split(' ').for_each(|name| assert!(!reaches_account(name), "{name}"));
        assert_eq!(["apiKeyHelper", "awsAuthRefresh", "model"].map(setting_reaches_account), [true, true, false]);
    }

    #[test]
    fn the_real_config_is_refused_by_any_path() {
        let root = tempfile::tempdir().unwrap();
        let mut inherited = Environment::default();
        HOME_VARS.iter().for_each(|name| inherited.set(name, root.path().join("home")));
        inherited.set(CONFIG_DIR_VAR, root.path().join("work/.claude"));
        std::fs::create_dir_all(root.path().join("other/.claude")).unwrap();
        std::fs::write(root.path().join("other/.claude/.credentials.json"), "{}").unwrap();
        let refused =
            |dir: &str| matches!(checked_home(&root.path().join(dir), &inherited), Err(FolderError::RealConfig(_)));
        assert_eq!(["home", "work", "home/../work", "other", "fresh"].map(refused), [true, true, true, true, false]);
    }
}
