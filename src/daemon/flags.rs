//! The flags that belong to a daemon as a whole, so that a host can't get another sidecar than it asked for.

#![cfg_attr(not(unix), allow(dead_code, reason = "there is no daemon there"))]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::wire::error::{ErrorCode, Refusal};

/// Leaving one of these out is a choice too. For any other, a host that leaves it out takes what the daemon has.
const MUST_BE_EQUAL: [&str; 3] = ["--offline", "--allow-bypass", "--shell-env"];

/// The value of each given flag, empty for a switch. As plain text, a later release's flag is refused by its name.
#[derive(Default, Deserialize, Serialize)]
pub struct DaemonFlags(pub BTreeMap<String, String>);

impl DaemonFlags {
    /// Checks what a host was started with against these, the flags of the daemon `name`.
    pub fn check(&self, host: &Self, name: &str) -> Result<(), Refusal> {
        let mut compared = MUST_BE_EQUAL.into_iter().chain(host.0.keys().map(String::as_str));
        let Some(flag) = compared.find(|flag| self.0.get(*flag) != host.0.get(*flag)) else { return Ok(()) };
        let message = format!(
            "the daemon `{name}` was started {}, and this host {}; give the same flags, use another name, \
             or run `claude-sidecar daemon stop {name}`",
            self.describe(flag),
            host.describe(flag)
        );
        Err(Refusal::new(ErrorCode::DaemonMismatch, message).with_data(json!({ "flag": flag })))
    }

    fn describe(&self, flag: &str) -> String {
        match self.0.get(flag) {
            None => format!("without {flag}"),
            Some(value) if value.is_empty() => format!("with {flag}"),
            Some(value) => format!("with {flag}={value}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_refused_by_its_name() {
        let flags =
            |pairs: &[(&str, &str)]| DaemonFlags(pairs.iter().map(|&(flag, it)| (flag.into(), it.into())).collect());
        let daemon = flags(&[("--offline", ""), ("--linger", "5")]);
        let refused =
            |host| daemon.check(&flags(host), "work").err().map(|refusal| refusal.data.unwrap()["flag"].take());

        assert_eq!(refused(&[("--offline", "")]), None);
        assert_eq!(refused(&[("--offline", ""), ("--linger", "5")]), None);
        assert_eq!(refused(&[]).unwrap(), "--offline");
        assert_eq!(refused(&[("--offline", "/script.json")]).unwrap(), "--offline");
        assert_eq!(refused(&[("--offline", ""), ("--linger", "6")]).unwrap(), "--linger");
        assert_eq!(refused(&[("--offline", ""), ("--of-a-later-release", "")]).unwrap(), "--of-a-later-release");
    }
}
