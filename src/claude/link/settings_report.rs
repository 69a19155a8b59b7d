//! What the CLI says of the settings that it has loaded.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::Fields;
use crate::process::environment::Environment;

const FOLDER_SOURCE: &str = "projectSettings";

/// The answer to `get_settings`.
pub struct SettingsReport<'a>(Fields<'a>);

/// One ill-typed value makes the CLI ignore its whole file, and start all the same.
pub struct SettingsError {
    pub file: String,
    /// Empty if the whole file is at fault.
    pub path: String,
    pub message: String,
}

pub enum SandboxWish {
    None,
    IfAvailable,
    Required,
}

impl SettingsError {
    pub fn flaw(&self) -> String {
        if self.path.is_empty() { self.message.clone() } else { format!("`{}`: {}", self.path, self.message) }
    }
}

impl<'a> SettingsReport<'a> {
    pub fn read(answer: &'a RawValue) -> Self {
        Self(Fields::of(answer))
    }

    /// The first error of each file. That of our own settings, which are in no `.json` file, comes first.
    pub fn errors(&self) -> Vec<SettingsError> {
        let read = |error: &Fields| SettingsError {
            file: error.string("file"),
            path: error.string("path"),
            message: error.string("message"),
        };
        let mut errors: Vec<_> = self.0.objects("errors").iter().map(read).collect();
        errors.sort_by_key(|error| error.file.ends_with(".json"));
        errors.dedup_by(|next, first| next.file == first.file);
        errors
    }

    fn source(&self, name: &str) -> Option<Fields<'a>> {
        self.0.objects("sources").into_iter().find(|source| source.is("source", name))
    }

    pub fn has_source(&self, name: &str) -> bool {
        self.source(name).is_some()
    }

    pub fn has_allow_rules_of_folder(&self) -> bool {
        let rules = |source: Fields| source.object("settings").object("permissions").get::<Vec<Value>>("allow");
        self.source(FOLDER_SOURCE).and_then(rules).is_some_and(|rules| !rules.is_empty())
    }

    pub fn may_have_ask_rules(&self) -> bool {
        let rules = self.0.object("effective").object("permissions").get::<Vec<Value>>("ask");
        !self.0.has("effective") || rules.is_some_and(|rules| !rules.is_empty())
    }

    pub fn sandbox(&self) -> SandboxWish {
        let sandbox = self.0.object("effective").object("sandbox");
        match (sandbox.flag("enabled"), sandbox.get("failIfUnavailable")) {
            (false, _) => SandboxWish::None,
            (true, Some(false)) => SandboxWish::IfAvailable,
            (true, _) => SandboxWish::Required,
        }
    }

    /// The variables that any of the settings set.
    pub fn variables(&self) -> Environment {
        let (mut env, set) = (Environment::default(), self.0.object("effective").get::<BTreeMap<String, Value>>("env"));
        for (name, value) in set.into_iter().flatten() {
            env.set(name, value.as_str().unwrap_or_default());
        }
        env
    }
}

/// Why the sandbox does not run, from `get_sandbox_dialog`.
pub fn why_no_sandbox(answer: &RawValue) -> Option<String> {
    let answer = Fields::of(answer);
    let reason = || answer.get("unavailable_reason").unwrap_or_else(|| "the CLI gave no reason".into());
    (answer.get("enabled") == Some(false)).then(reason)
}

/// From `list_permission_rules`.
pub fn lacks_allow_rules_of_folder(answer: &RawValue) -> bool {
    let state = Fields::of(answer).object("state");
    let is_of_folder = |rule: &Fields| rule.is("source", FOLDER_SOURCE) && rule.is("behavior", "allow");
    state.has("rules") && !state.flag("managedOnly") && !state.objects("rules").iter().any(is_of_folder)
}
