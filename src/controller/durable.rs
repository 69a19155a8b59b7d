//! All that must survive a CLI. A sleep, a crash and a restart each hand this one value to the next CLI.

use std::path::PathBuf;
use std::sync::Arc;

use uuid::Uuid;

use super::config::{Config, HostTools};
use super::grants::Grants;
use crate::transcripts::ForkPoint;

/// It is plain data, and a launch reads nothing else of its session. While a CLI runs, change a member only once
/// that CLI has confirmed or reported the change.
#[derive(Clone)]
pub struct DurableState {
    /// The session's options: its settings, rules, MCP servers, hooks and budget.
    pub config: Arc<Config>,
    pub beginning: Beginning,
    pub transcript_id: Uuid,
    /// The transcript has to exist, since turns were saved in it.
    pub has_conversation: bool,
    /// Where a fork's conversation is, until the CLI writes it under `transcript_id`.
    pub inherited: Option<ForkPoint>,
    /// Known once a CLI was launched.
    pub cwd: Option<String>,
    /// The model and the effort as the user chose them. `None` leaves the choice to the CLI.
    pub chosen_model: Option<String>,
    pub chosen_effort: Option<String>,
    /// The model in use, by its full id once a CLI has named it.
    pub model: Option<String>,
    pub permission_mode: String,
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
}

impl DurableState {
    /// `inherited` is what the source of a fork inherited itself, in case it has no transcript yet.
    pub fn new(id: Uuid, beginning: Beginning, inherited: Option<ForkPoint>, config: Config, tools: HostTools) -> Self {
        Self {
            beginning,
            transcript_id: id,
            has_conversation: false,
            inherited,
            cwd: None,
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
        }
    }

    /// The conversation goes on in a transcript that is not written yet.
    pub fn move_to(&mut self, transcript_id: Uuid, inherited: Option<ForkPoint>) {
        (self.transcript_id, self.has_conversation, self.inherited) = (transcript_id, false, inherited);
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

    /// The model as the host is told it.
    pub fn model_name(&self) -> String {
        self.model.clone().unwrap_or_else(|| "default".into())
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
