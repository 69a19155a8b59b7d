//! The calls that are being watched, the captures that are due, and what waits for those.

use std::collections::VecDeque;
use std::path::PathBuf;

use uuid::Uuid;

use crate::changes::Reach;
use crate::controller::chores::{Capture, ChoreId};
use crate::wire::changes::FileChange;

#[derive(Default)]
pub struct Captures {
    pub calls: Vec<WatchedCall>,
    /// They run one at a time, in this order.
    due: VecDeque<(Capture, AfterCapture)>,
    running: Option<(ChoreId, AfterCapture)>,
    /// What the CLI said meanwhile. So no hook of the host, and no end of a turn, comes before its capture.
    held: VecDeque<HeldOutput>,
    /// What the running turn has changed so far.
    summary: Option<(Uuid, Vec<FileChange>)>,
    /// The runtime has a tracker for this CLI.
    pub has_tracker: bool,
    /// A CLI in bare mode calls no hook.
    pub has_heard_hook: bool,
    /// Whether there may be a revert that the model has not heard of. `None` until the store has been asked.
    pub has_news: Option<bool>,
    /// The turn whose last capture has been made.
    pub caught_up: Option<Uuid>,
}

pub struct WatchedCall {
    pub tool_id: String,
    pub tool_name: String,
    pub turn: Option<Uuid>,
    /// `None` if it can't write with the input that it has now.
    pub reach: Option<Reach>,
    /// Where its command starts.
    pub cwd: PathBuf,
    /// A workflow's calls are not open while they run.
    pub was_open: bool,
    pub stage: CallStage,
}

#[derive(PartialEq, Eq)]
pub enum CallStage {
    Running,
    AwaitingLeave,
    /// It goes on as this task.
    InBackground(String),
}

/// What the CLI gets once a capture is over.
pub enum AfterCapture {
    None,
    Line(Vec<u8>),
    /// The news of reverts, for the hook request of this id.
    News(String),
}

pub enum HeldOutput {
    Line(String),
    Exit(String),
}

impl Captures {
    pub fn are_pending(&self) -> bool {
        self.running.is_some() || !self.due.is_empty()
    }

    pub fn add(&mut self, capture: Capture, answer: AfterCapture) {
        self.has_tracker |= matches!(capture, Capture::Begin { .. });
        self.due.push_back((capture, answer));
    }

    pub fn start_next(&mut self, start: impl FnOnce(Capture) -> ChoreId) {
        if self.running.is_none() {
            self.running = self.due.pop_front().map(|(capture, answer)| (start(capture), answer));
        }
    }

    /// `None` for a chore that is no capture.
    pub fn finish(&mut self, chore: ChoreId) -> Option<AfterCapture> {
        self.running.take_if(|(id, _)| *id == chore).map(|(_, answer)| answer)
    }

    pub fn is_running(&self, chore: ChoreId) -> bool {
        self.running.as_ref().is_some_and(|(id, _)| *id == chore)
    }

    pub fn hold(&mut self, output: HeldOutput) {
        self.held.push_back(output);
    }

    /// For what turns out to need a capture first.
    pub fn put_back(&mut self, output: HeldOutput) {
        self.held.push_front(output);
    }

    pub fn release(&mut self) -> Option<HeldOutput> {
        if self.are_pending() { None } else { self.held.pop_front() }
    }

    pub fn note_summary(&mut self, summary: Option<(Uuid, Vec<FileChange>)>) {
        self.summary = summary.or(self.summary.take());
    }

    pub fn take_summary(&mut self, turn: Uuid) -> Vec<FileChange> {
        self.summary.take_if(|(id, _)| *id == turn).map(|(_, changes)| changes).unwrap_or_default()
    }

    pub fn call(&mut self, tool_id: Option<&str>) -> Option<&mut WatchedCall> {
        self.calls.iter_mut().find(|call| Some(&*call.tool_id) == tool_id)
    }
}
