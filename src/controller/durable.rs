//! All that must survive a CLI. A sleep, a crash and a restart each hand this one value to the next CLI.

use std::path::PathBuf;
use std::sync::Arc;

use super::config::{Config, HostTools};
use super::granted::Granted;
use super::resolved::Resolved;
use crate::claude::files::locations::Locations;
use crate::claude::link::model_choice::DEFAULT_MODEL;
use crate::store::{SessionId, TranscriptId};
use crate::wire::options::{Effort, PermissionMode};

/// It is plain data, and a launch reads nothing else of its session. While a CLI runs, change a member only once
/// that CLI has confirmed or reported the change.
#[derive(Clone)]
pub struct DurableState {
    /// The session's options: its settings, rules, MCP servers, hooks and budget.
    pub config: Arc<Config>,
    /// What the options name, once the first launch has read it.
    pub resolved: Option<Arc<Resolved>>,
    pub id: SessionId,
    pub transcript_id: TranscriptId,
    /// The transcripts that the session has left behind since it opened.
    pub earlier_transcripts: Vec<TranscriptId>,
    /// The transcript has to exist, since turns were saved in it.
    pub has_conversation: bool,
    /// The transcript of a fork that is not to be stored.
    pub unsaved_copy: Option<PathBuf>,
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
    pub grants: Granted,
    pub host_tools: Arc<HostTools>,
    /// What the turns have cost since this start or resume.
    pub spent_usd: f64,
    pub locations: Locations,
}

/// Where a session is stored.
#[derive(Clone)]
pub struct Place {
    pub id: SessionId,
    pub transcript_id: TranscriptId,
    pub unsaved_copy: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    pub config: Arc<Config>,
    pub resolved: Option<Arc<Resolved>>,
    pub locations: Locations,
}

impl DurableState {
    pub fn new(id: SessionId, config: Config, tools: HostTools) -> Self {
        Self {
            id,
            transcript_id: id.first_transcript(),
            earlier_transcripts: Vec::new(),
            has_conversation: false,
            unsaved_copy: None,
            cwd: None,
            worktree: None,
            resolved: None,
            ultracode: false,
            mode_before_plan: None,
            chosen_model: config.options.model.clone(),
            chosen_effort: config.options.effort.and_then(chosen_effort),
            model: config.options.model.clone(),
            permission_mode: config.permission_mode.name().to_owned(),
            title: config.options.title.as_ref().map(|title| title.trim().to_owned()),
            grants: Granted::default(),
            host_tools: Arc::new(tools),
            spent_usd: 0.0,
            locations: Locations::default(),
            config: Arc::new(config),
        }
    }

    pub fn place(&self) -> Place {
        Place {
            id: self.id,
            transcript_id: self.transcript_id,
            unsaved_copy: self.unsaved_copy.clone(),
            cwd: self.cwd.as_ref().map(PathBuf::from),
            config: self.config.clone(),
            resolved: self.resolved.clone(),
            locations: self.locations.clone(),
        }
    }

    /// The conversation goes on in this transcript, as after `/clear`. It may not be written yet.
    pub fn follow_transcript(&mut self, id: Option<TranscriptId>) {
        if let Some(id) = id.filter(|id| *id != self.transcript_id) {
            self.earlier_transcripts.push(std::mem::replace(&mut self.transcript_id, id));
            self.has_conversation = false;
        }
    }

    pub fn has_had(&self, transcript: TranscriptId) -> bool {
        self.transcript_id == transcript || self.earlier_transcripts.contains(&transcript)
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

pub fn chosen_effort(effort: Effort) -> Option<String> {
    (effort != Effort::Default).then(|| effort.name().to_owned())
}

/// Drops the noise that sums of binary fractions gather.
pub fn rounded_usd(usd: f64) -> f64 {
    (usd * 1e10).round() / 1e10
}
