//! What the request that made a session asked for, and how far the session has come toward its first CLI.

use crate::controller::chores::ChoreId;
use crate::store::Unfinished;
use crate::wire::ops::Response;
use crate::wire::options::Options;
use crate::wire::state::{Opened, OpenedHow, State};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OpeningOp {
    #[default]
    Start,
    Resume,
    Fork,
    Open,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OpeningStep {
    /// Another session with its id, or an import, comes first.
    #[default]
    InLine,
    /// Waits for its record. A fork has no chore of its own, and gets that with its copy.
    Recalling(Option<ChoreId>),
    /// It knows its options, and its files can be worked on.
    Prepared,
}

#[derive(Default)]
pub struct Opening {
    pub op: OpeningOp,
    pub step: OpeningStep,
    /// It starts no CLI until something needs one.
    pub is_asleep: bool,
    /// It goes on with what was cut.
    pub continues: bool,
    /// No stored session has its id.
    pub is_new: bool,
    /// The options as the host gave them, until the record has filled in the rest.
    pub given: Option<Box<Options>>,
    pub unfinished: Unfinished,
    /// It is a fork, and its copy is stored.
    pub has_copy: bool,
}

impl Opening {
    pub fn new(op: OpeningOp) -> Self {
        let step = if op == OpeningOp::Fork { OpeningStep::Recalling(None) } else { OpeningStep::InLine };
        Self { op, step, is_new: op == OpeningOp::Start, ..Self::default() }
    }

    pub fn response(&self, state: State) -> Response {
        let how = if self.is_new { OpenedHow::Started } else { OpenedHow::Resumed };
        match self.op {
            OpeningOp::Start => Response::Start(state),
            OpeningOp::Resume | OpeningOp::Fork => Response::Resume(state),
            OpeningOp::Open => Response::Open(Opened { state, how, seq: None }),
        }
    }
}
