//! What a record keeps of a session's options. It holds no secret: no `env`, no MCP server, and no other settings.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::claude::settings::rules::{ALLOW, ASK, DENY};
use crate::claude::settings::{self, Rules, Settings, rule_text};
use crate::wire::configure::Thinking;
use crate::wire::options::{PermissionMode, SettingSource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Memory {
    pub restrictions: Restrictions,
    pub choices: Choices,
    pub rights: Rights,
    /// The title that the host gave as an option. The CLI stores it late, and once it has, only the transcript's counts.
    pub title: Option<String>,
    /// Where its CLIs kept temporary files on this machine. A delete may remove the session's own from there.
    pub temp_bases: BTreeSet<PathBuf>,
}

/// What narrows the model's rights. Every resume and fork brings it back.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Restrictions {
    pub disallowed_tools: Vec<String>,
    pub builtin_tools: Option<Vec<String>>,
    pub skills: Option<Vec<String>>,
    pub ask_all: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<NonZeroU32>,
    /// Each start or resume may spend this much anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_budget_usd: Option<f64>,
    /// `plan` or `dontAsk`.
    pub mode: Option<String>,
    /// The deny and ask rules of `settings`.
    pub settings_rules: Rules,
    pub sandbox: Option<Value>,
    /// The session's folder, if those two spell out paths in it. Where it moves, they cover the new folder too.
    pub folder: Option<PathBuf>,
    /// The deny and ask rules that answers added.
    pub granted_rules: Rules,
    /// `setting_sources` left out the user's settings, and so their allow rules.
    pub skips_user_settings: bool,
    /// The tools of the session's own agent, if `agents` declared it. The declaration may hold secrets, and is not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_tools: Option<AgentTools>,
    /// `inherit_env` was false.
    pub skips_inherited_env: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_guards: Option<ProjectGuards>,
}

/// The session loaded its folder's settings. Where it comes back without those, their guards still hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct ProjectGuards {
    /// `project`, `local` or both.
    pub sources: Vec<String>,
    /// The folder that the host trusted to run its hooks. An import has none.
    pub trusted: Option<PathBuf>,
}

impl ProjectGuards {
    pub fn trusts(&self, cwd: &Path) -> bool {
        self.trusted.as_ref().is_some_and(|folder| cwd == folder || cwd.starts_with(folder.join(".claude/worktrees")))
    }
}

/// What the user chose. Every resume and fork brings it back.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Choices {
    pub model: Option<String>,
    pub fallback_model: Option<String>,
    pub effort: Option<String>,
    pub ultracode: bool,
    pub thinking: Option<Thinking>,
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    pub plan_mode_instructions: Option<String>,
    pub project_instructions: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track_changes: Option<bool>,
    pub wait_for_quota: Option<bool>,
}

/// What widens the model's rights. Only `session.open` brings it back, and it never leaves the machine.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Rights {
    /// In plan mode, the mode that an approved plan returns to. It is never `bypassPermissions`.
    pub mode: Option<String>,
    pub allowed_tools: Vec<String>,
    pub add_dirs: Vec<PathBuf>,
    /// The allow rules and the further folders of `settings`.
    pub settings_rules: Vec<String>,
    pub settings_dirs: Vec<String>,
    pub granted_rules: Vec<String>,
    pub granted_dirs: Vec<PathBuf>,
    pub setting_sources: Option<Vec<SettingSource>>,
    /// An agent of the settings, which has tools and a mode of its own.
    pub agent: Option<String>,
    pub checkpoints: bool,
    pub skips_project_restrictions: bool,
}

impl Memory {
    /// Adds what the session's settings had, where `settings` have nothing of the kind. `cwd` is where it runs now.
    pub fn fill_in(&self, settings: &mut Settings, cwd: &Path) {
        let Self { restrictions, rights, .. } = self;
        let old_cwd = restrictions.folder.as_deref().filter(|old| *old != cwd);
        for (behavior, rules) in restrictions.settings_rules.iter().filter(|(it, _)| [DENY, ASK].contains(&it.as_str()))
        {
            let moved = rules.iter().filter_map(|rule| rule_text::moved(rule, old_cwd?, cwd));
            settings::fill_in_rules(settings, behavior, &rules.iter().cloned().chain(moved).collect::<Vec<_>>());
        }
        if let Some(mut sandbox) = restrictions.sandbox.clone() {
            old_cwd.inspect(|old| settings::cover_moved_paths(&mut sandbox, old, cwd));
            settings.entry(settings::SANDBOX).or_insert(sandbox);
        }
        settings::fill_in_rules(settings, ALLOW, &rights.settings_rules);
        settings::fill_in_directories(settings, &rights.settings_dirs);
    }
}

impl Restrictions {
    /// The same with nothing left that could widen rights here.
    pub fn distrusted(mut self) -> Self {
        self.mode = self.mode.filter(|mode| is_restricting_mode(mode));
        self.sandbox = self.sandbox.as_ref().map(settings::restricting_part_of_sandbox);
        self.project_guards.iter_mut().for_each(|guards| guards.trusted = None);
        self
    }
}

pub fn is_restricting_mode(mode: &str) -> bool {
    [PermissionMode::Plan, PermissionMode::DontAsk].iter().any(|it| it.name() == mode)
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentTools {
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<String>,
}
