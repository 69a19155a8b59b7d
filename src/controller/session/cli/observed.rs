//! What the running CLI's output has shown of it. The next CLI starts with none of this.

use jiff::Timestamp;
use uuid::Uuid;

use super::waiting_hooks::WaitingHooks;
use crate::claude::link::model_choice::ModelChoice;
use crate::controller::actions::Surveyed;
use crate::controller::durable::DurableState;
use crate::controller::session::recent_ids::RecentIds;

#[derive(Default)]
pub struct Observed {
    /// Whether it says that it has work. `None` until it has said either.
    busy: Option<bool>,
    /// It reports each input's progress by uuid.
    pub tracks_input: bool,
    /// Input that it echoed outside any turn, as it does with a duplicate that it drops.
    pub stray_echo: Option<Uuid>,
    /// The model that it says it uses. After a fallback it really uses another.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What the prompt that it got last would choose, if that is a slash command.
    pub choice: Option<ModelChoice>,
    pub launched_with: Option<Box<DurableState>>,
    pub surveyed: Box<Surveyed>,
    pub hooks: WaitingHooks,
    /// Its rules or settings are no longer the session's.
    pub is_outdated: bool,
    /// It was sent the external MCP servers, and from then on removes each one that a later list leaves out.
    pub was_sent_servers: bool,
    /// The API refuses its requests until then. It says so once, and not with each refusal.
    pub limit_resets_at: Option<Timestamp>,
    /// The error of a failed result that it printed before it was up.
    pub startup_error: String,
    /// How many lines it has printed that are no frames.
    pub noise_lines: u32,
    pub is_compacting: bool,
    /// It has answered a query for files, or has had the time to.
    pub has_file_index: bool,
    /// The uuids of the messages that its last compaction kept. It prints some of them again.
    kept_by_compaction: Vec<String>,
    seen_assistant_ids: RecentIds,
}

impl Observed {
    pub fn note_busy(&mut self, busy: bool) {
        self.busy = Some(busy);
        self.is_compacting &= busy;
    }

    pub fn says_busy(&self) -> bool {
        self.busy == Some(true)
    }

    pub fn says_idle(&self) -> bool {
        self.busy == Some(false)
    }

    pub fn note_compaction(&mut self, kept: Vec<String>) {
        (self.kept_by_compaction, self.is_compacting) = (kept, false);
        self.hooks.forget_instructions();
    }

    pub fn has_seen_assistant(&self, uuid: &str) -> bool {
        self.seen_assistant_ids.contains(uuid) || self.kept_by_compaction.iter().any(|kept| kept == uuid)
    }

    /// Returns whether this `assistant` frame is new, and no repeat of an earlier one.
    pub fn note_assistant(&mut self, uuid: &str) -> bool {
        let is_new = !self.has_seen_assistant(uuid);
        if is_new {
            self.seen_assistant_ids.remember(uuid.to_owned());
        }
        is_new
    }
}
