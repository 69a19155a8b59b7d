//! The variables that a session gets with `inherit_env: false`. `docs/many-users.md` lists them.

use crate::claude::files::config::CONFIG_DIR_VAR;
use crate::process::environment::Environment;

const EVERYWHERE: &[&str] = &[
    "PATH",
    "HOME",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    CONFIG_DIR_VAR,
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    // Dropping these would turn on traffic that the operator has turned off.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
];

const ON_WINDOWS: &[&str] = &[
    "APPDATA",
    "CLAUDE_CODE_GIT_BASH_PATH",
    "COMSPEC",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

pub fn reduce(env: &mut Environment) {
    env.retain(|name| EVERYWHERE.iter().chain(ON_WINDOWS.iter().filter(|_| cfg!(windows))).any(|kept| name == *kept));
}
