//! The wake-ups and cron jobs that the CLI has yet to run. They end with the CLI, so they keep the session awake.

use jiff::Timestamp;

use crate::claude::tools::schedule::ScheduleChange;

struct ScheduledJob {
    id: String,
    last_run: Option<Timestamp>,
}

#[derive(Default)]
pub struct Schedule(Vec<ScheduledJob>);

impl Schedule {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&mut self, change: ScheduleChange) {
        match change {
            ScheduleChange::Added { id, last_run } => {
                self.0.retain(|job| job.id != id);
                self.0.push(ScheduledJob { id, last_run });
            }
            ScheduleChange::Removed { ids } => self.0.retain(|job| !ids.contains(&job.id)),
        }
    }

    /// The CLI doesn't say which job began a turn. One that was due before a turn of the CLI's own has been run.
    pub fn note_own_turn(&mut self, time: Timestamp) {
        self.0.retain(|job| job.last_run.is_none_or(|due| due > time));
    }

    /// Returns whether any job is lost.
    pub fn forget_cli(&mut self) -> bool {
        !std::mem::take(&mut self.0).is_empty()
    }
}
