//! All that must survive a CLI. A sleep, a crash and a restart each hand this one value to the next CLI.

use std::path::PathBuf;
use std::sync::Arc;

use uuid::Uuid;

use super::config::{Config, HostTools};
use super::grants::Grants;
use super::resolved::Resolved;
use crate::claude::link::choices::DEFAULT_MODEL;
use crate::store::ForkPoint;
use crate::wire::options::PermissionMode;

/// It is plain data, and a launch reads nothing else of its session. While a CLI runs, change a member only once
/// that CLI has confirmed or reported the change.
#[derive(Clone)]
pub struct DurableState {
    /// The session's options: its settings, rules, MCP servers, hooks and budget.
    pub config: Arc<Config>,
    /// What the options name, once the first launch has read it.
    pub resolved: Option<Arc<Resolved>>,
    pub beginning: Beginning,
    pub transcript_id: Uuid,
    /// The transcript has to exist, since turns were saved in it.
    pub has_conversation: bool,
    /// Where a fork's conversation is, until the CLI writes it under `transcript_id`.
    pub inherited: Option<ForkPoint>,
    /// A CLI could not fork at that point, so the sidecar copies the conversation for the next to resume.
    pub needs_own_copy: bool,
    /// Known once a CLI was launched.
    pub cwd: Option<String>,
    /// Where the CLI works instead. It is launched in `cwd`, and goes back into its worktree by itself.
    pub worktree: Option<String>,
    /// The model and the effort as the user chose them. `None` leaves the choice to the CLI.
    pub chosen_model: Option<String>,
    pub chosen_effort: Option<String>,
    /// The user turned it on with `/effort ultracode`.
    pub ultracode: bool,
    /// The model in use, by its full id once a CLI has named it.
    pub model: Option<String>,
    permission_mode: String,
    /// The mode that an approved plan returns to.
    mode_before_plan: Option<String>,
    pub title: Option<String>,
    /// The rules and folders that the user granted while the session ran.
    pub grants: Grants,
    pub host_tools: Arc<HostTools>,
    /// Since this start or resume.
    pub spent_usd: f64,
    /// A CLI could not open its settings in memory, so the next gets files.
    pub needs_named_files: bool,
}

/// How a session came to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Beginning {
    New,
    Resume,
    Fork { source: Uuid, before_turn: Option<Uuid> },
}

/// Where an open session's conversation is stored.
#[derive(Clone)]
pub struct Transcript {
    pub id: Uuid,
    pub cwd: Option<PathBuf>,
    /// The conversation, until the CLI writes it under this id at the first prompt.
    pub inherited: Option<ForkPoint>,
    pub config: Arc<Config>,
    pub resolved: Option<Arc<Resolved>>,
}

impl DurableState {
    /// `inherited` is what the source of a fork inherited itself, in case it has no transcript yet.
    pub fn new(id: Uuid, beginning: Beginning, inherited: Option<ForkPoint>, config: Config, tools: HostTools) -> Self {
        Self {
            beginning,
            transcript_id: id,
            has_conversation: false,
            inherited,
            needs_own_copy: false,
            cwd: None,
            worktree: None,
            resolved: None,
            ultracode: false,
            mode_before_plan: None,
            chosen_model: config.options.model.clone(),
            chosen_effort: config.options.effort.map(|effort| effort.name().to_owned()),
            model: config.options.model.clone(),
            permission_mode: config.permission_mode.name().to_owned(),
            title: config.options.title.as_ref().map(|title| title.trim().to_owned()),
            grants: Grants::default(),
            host_tools: Arc::new(tools),
            spent_usd: 0.0,
            needs_named_files: false,
            config: Arc::new(config),
        }
    }

    pub fn transcript(&self) -> Transcript {
        Transcript {
            id: self.transcript_id,
            cwd: self.cwd.as_ref().map(PathBuf::from),
            inherited: self.inherited.clone(),
            config: self.config.clone(),
            resolved: self.resolved.clone(),
        }
    }

    /// The conversation goes on in a transcript that is not written yet.
    pub fn move_to(&mut self, transcript_id: Uuid, inherited: Option<ForkPoint>) {
        (self.transcript_id, self.has_conversation, self.inherited) = (transcript_id, false, inherited);
        self.needs_own_copy = false;
    }

    /// Takes in the transcript that the CLI says it writes to. `/clear` moves the conversation to a new one.
    pub fn follow_transcript(&mut self, reported: Option<Uuid>) {
        if let Some(id) = reported.filter(|id| *id != self.transcript_id) {
            self.move_to(id, None);
            if matches!(self.beginning, Beginning::Fork { .. }) {
                self.beginning = Beginning::Resume;
            }
        }
    }

    pub fn permission_mode(&self) -> &str {
        &self.permission_mode
    }

    pub fn set_permission_mode(&mut self, mode: String) {
        if mode != self.permission_mode {
            let before = std::mem::replace(&mut self.permission_mode, mode);
            let is_plan = self.permission_mode == PermissionMode::Plan.name();
            self.mode_before_plan = Some(before).filter(|before| is_plan && before != PermissionMode::Default.name());
        }
    }

    /// A CLI that starts in plan mode leaves it for `default`. So it starts in the mode before, and is then switched.
    pub fn mode_at_launch(&self) -> &str {
        self.mode_before_plan.as_deref().unwrap_or(&self.permission_mode)
    }

    /// A resumed CLI would go back to the model of the last reply, so even a chosen default has to be named.
    pub fn model_at_launch(&self) -> Option<&str> {
        self.chosen_model.as_deref().map(|chosen| match &self.model {
            Some(model) if chosen == DEFAULT_MODEL => model,
            _ => chosen,
        })
    }

    /// The folder as the host is told it.
    pub fn working_folder(&self) -> &str {
        self.worktree.as_deref().or(self.cwd.as_deref()).unwrap_or_default()
    }

    pub fn follow_folder(&mut self, folder: String) {
        self.worktree = Some(folder).filter(|folder| Some(folder) != self.cwd.as_ref());
    }

    /// The model as the host is told it.
    pub fn model_name(&self) -> String {
        self.model.clone().unwrap_or_else(|| DEFAULT_MODEL.into())
    }

    pub fn cost_usd(&self) -> f64 {
        rounded_usd(self.spent_usd)
    }

    pub fn remaining_budget_usd(&self) -> Option<f64> {
        self.config.options.max_budget_usd.map(|budget| budget - self.cost_usd())
    }
}

/// Drops the noise that sums of binary fractions gather.
pub fn rounded_usd(usd: f64) -> f64 {
    (usd * 1e10).round() / 1e10
}
