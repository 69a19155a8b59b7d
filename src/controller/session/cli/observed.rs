//! What the running CLI's output has shown of it. The next CLI starts with none of this.

use jiff::Timestamp;
use uuid::Uuid;

use super::lookups::Lookups;
use crate::claude::link::choices::Choice;
use crate::controller::context::Surveyed;
use crate::controller::durable::DurableState;
use crate::controller::session::recent::Recent;

#[derive(Default)]
pub struct Observed {
    /// Its own word on whether it has work, if it gives one.
    busy: Option<bool>,
    tracks_input: bool,
    stray_echo: Option<Uuid>,
    /// The model that it says it uses. After a fallback it really uses another.
    model: Option<String>,
    effort: Option<String>,
    /// What the prompt that it got last would choose, if that is a slash command.
    choice: Option<Choice>,
    launched_with: Option<Box<DurableState>>,
    surveyed: Box<Surveyed>,
    pub lookups: Lookups,
    /// Its rules or settings are no longer the session's.
    is_outdated: bool,
    /// It was sent the external MCP servers, and from then on removes each one that a later list leaves out.
    was_sent_servers: bool,
    /// The API refuses its requests until then. It says so once, and not with each refusal.
    limit_resets_at: Option<Timestamp>,
    startup_error: String,
    noise_lines: u32,
    is_compacting: bool,
    has_file_index: bool,
    /// The uuids of the messages that its last compaction kept. It prints some of them again.
    kept_by_compaction: Vec<String>,
    seen_assistant_ids: Recent,
}

/// How the settings that the CLI reports differ from those that it reported before.
pub struct ChangedSettings {
    pub model: bool,
    pub effort: bool,
}

impl Observed {
    pub fn note_limit(&mut self, resets_at: Option<Timestamp>) {
        self.limit_resets_at = resets_at;
    }

    pub fn limit_resets_at(&self) -> Option<Timestamp> {
        self.limit_resets_at
    }

    pub fn note_busy(&mut self, busy: bool) {
        self.busy = Some(busy);
        self.is_compacting &= busy;
    }

    /// An older CLI says neither this nor that it is idle.
    pub fn says_busy(&self) -> bool {
        self.busy == Some(true)
    }

    pub fn says_idle(&self) -> bool {
        self.busy == Some(false)
    }

    pub fn note_input_progress(&mut self) {
        self.tracks_input = true;
    }

    /// It reports each input's progress by uuid.
    pub fn tracks_input(&self) -> bool {
        self.tracks_input
    }

    pub fn note_stray_echo(&mut self, input: Uuid) {
        self.stray_echo = Some(input);
    }

    /// Input that it echoed outside any turn, as it does with a duplicate that it drops.
    pub fn stray_echo(&self) -> Option<Uuid> {
        self.stray_echo
    }

    pub fn take_stray_echo(&mut self) -> Option<Uuid> {
        self.stray_echo.take()
    }

    pub fn note_settings(&mut self, model: &str, effort: Option<&str>) -> ChangedSettings {
        let change =
            ChangedSettings { model: self.model.as_deref() != Some(model), effort: self.effort.as_deref() != effort };
        (self.model, self.effort) = (Some(model.to_owned()), effort.map(str::to_owned));
        change
    }

    /// Returns whether it has named no model or another one before.
    pub fn note_model(&mut self, model: &str) -> bool {
        self.model.replace(model.to_owned()).is_none_or(|before| before != model)
    }

    pub fn note_choice(&mut self, choice: Option<Choice>) {
        self.choice = choice;
    }

    pub fn choice(&self) -> Option<&Choice> {
        self.choice.as_ref()
    }

    pub fn take_choice(&mut self) -> Option<Choice> {
        self.choice.take()
    }

    pub fn note_launch(&mut self, state: DurableState, surveyed: Surveyed) {
        (self.launched_with, self.surveyed) = (Some(Box::new(state)), Box::new(surveyed));
    }

    pub fn surveyed(&self) -> &Surveyed {
        &self.surveyed
    }

    pub fn launched_with(&self) -> Option<&DurableState> {
        self.launched_with.as_deref()
    }

    pub fn note_outdated(&mut self) {
        self.is_outdated = true;
    }

    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    pub fn note_servers_sent(&mut self) {
        self.was_sent_servers = true;
    }

    pub fn was_sent_servers(&self) -> bool {
        self.was_sent_servers
    }

    /// It printed a failed result before it was up.
    pub fn note_startup_error(&mut self, error: String) {
        self.startup_error = error;
    }

    pub fn startup_error(&self) -> &str {
        &self.startup_error
    }

    /// Returns how many lines that are no frames it has printed, this one included.
    pub fn count_noise(&mut self) -> u32 {
        self.noise_lines = self.noise_lines.saturating_add(1);
        self.noise_lines
    }

    /// Returns whether this is news, since the CLI says so again while a long compaction runs.
    pub fn note_compaction_start(&mut self) -> bool {
        !std::mem::replace(&mut self.is_compacting, true)
    }

    pub fn note_file_index(&mut self) {
        self.has_file_index = true;
    }

    /// It has answered a query for files, or has had the time to.
    pub fn has_file_index(&self) -> bool {
        self.has_file_index
    }

    pub fn is_compacting(&self) -> bool {
        self.is_compacting
    }

    pub fn note_compaction_end(&mut self) {
        self.is_compacting = false;
    }

    pub fn note_compaction(&mut self, kept: Vec<String>) {
        self.kept_by_compaction = kept;
        self.lookups.forget_instructions();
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
