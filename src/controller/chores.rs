//! Work on files that the controller gives the runtime. Each chore is answered by one `Report::Done`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::durable::{DurableState, Place};
use super::resolved::{Resolved, Warning};
use crate::changes::{CallEnding, Reach};
use crate::claude::instructions::InstructionFile;
use crate::claude::settings::change::SettingsChange;
use crate::claude::tools::patch::Layout;
use crate::process::environment::HostEnvironment;
use crate::store::record::memory::Memory;
use crate::store::{Cut, CutPoint, TranscriptId, Unfinished};
use crate::timeline::page::Window;
use crate::wire::changes::{FileChange, ReadChanges, RevertChanges, Reverted};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, Response};

/// Counts from 1, across all sessions.
pub type ChoreId = u64;

pub enum Chore {
    /// Waits until no other CLI has the session, and reads its record. Gives `Recalled`.
    Recall {
        place: Place,
        wants_unfinished: bool,
    },
    /// Gives the fork's `Recalled`.
    Fork(Box<ForkChore>),
    /// Gives `Unfinished`.
    ReadUnfinished(Place),
    /// Gives `Cut`.
    FindCut {
        place: Place,
        before_turn: Uuid,
    },
    /// Stores the conversation up to `point` as the session's next transcript.
    ReplaceTranscript {
        place: Place,
        point: CutPoint,
        id: TranscriptId,
    },
    /// Waits until the transcript shows it. The error says why it never did.
    Await(Place, AwaitedWrite),
    /// Ends once the wall clock has reached `time`, and `at_least` has passed.
    WaitUntil {
        time: jiff::Timestamp,
        at_least: Duration,
    },
    /// Gives the `Layout` of a file that is about to be changed.
    ReadLayout(PathBuf),
    /// Gives the `Instructions` that go with these files.
    FindInstructions {
        state: Box<DurableState>,
        paths: Vec<PathBuf>,
    },
    /// Gives `Reviewed`.
    Review(Box<Reconfiguration>),
    /// Gives the `Text` at the end of a command's output.
    ReadOutputEnd(PathBuf),
    /// Serves a host's request from the store. Gives its `Response`, or for a timeline a `Window`.
    Serve(Box<StoreRequest>),
    Changes(Box<ChangesChore>),
}

/// The CLI writes its transcript about 0.1 s late, and says nothing when it has, or when it can't.
pub enum AwaitedWrite {
    Prompt(Uuid),
    /// The model's message with this uuid.
    Reply(String),
    /// A conversation that no longer ends with this record.
    RewindFrom(Option<String>),
}

pub struct ChangesChore {
    pub place: Place,
    /// Where the agent works now, and the other folders that it was given.
    pub folder: PathBuf,
    pub further: Vec<PathBuf>,
    pub work: ChangesWork,
}

/// `Read` and `Revert` give the `Response` of their op.
pub enum ChangesWork {
    /// Gives `Captured`, with the summary of this turn.
    Capture(Capture, Option<Uuid>),
    Read(ReadChanges),
    Revert(RevertChanges),
    /// Reverts these turns and all after them. Gives `Reverted`.
    Rewind {
        turns: Vec<Uuid>,
        is_dry_run: bool,
    },
}

pub enum Capture {
    Begin {
        call: String,
        turn: Option<Uuid>,
        reach: Reach,
    },
    End {
        call: String,
        ending: CallEnding,
    },
    /// Looks at what the commands that still run have done.
    CatchUp,
    /// The CLI has ended.
    Rest,
    /// Finds the reverts that the model has to be told of.
    News,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Captured {
    pub summary: Option<(Uuid, Vec<FileChange>)>,
    /// The summaries that have grown since their turns ended, through work in the background.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub of_earlier_turns: Vec<(Uuid, Vec<FileChange>)>,
    /// The paths that the news is about.
    pub reverted: Vec<String>,
}

pub struct ForkChore {
    pub source: Place,
    /// What the source has now, if it is open.
    pub memory: Option<Memory>,
    /// The source is open, and has had no prompt.
    pub may_be_empty: bool,
    pub before_turn: Option<Uuid>,
    pub fork: Place,
    pub fork_key: u64,
}

pub struct StoreRequest {
    pub op: Op,
    /// `None` for a list or an import.
    pub session: Option<Place>,
    pub is_open: bool,
    /// The environment of the host that asks. `None` stands for the sidecar's own.
    pub host: Option<Arc<HostEnvironment>>,
}

/// A change of options, for the runtime to review.
pub struct Reconfiguration {
    /// What the running CLI started with.
    pub launched: DurableState,
    pub current: DurableState,
    pub wanted: DurableState,
    /// The options whose files and folders are to be read anew.
    pub given: Vec<&'static str>,
}

#[derive(Default)]
pub struct Reviewed {
    pub resolved: Resolved,
    pub warnings: Vec<Warning>,
    pub change: SettingsChange,
    /// The session's folder, if that is another now.
    pub cwd: Option<String>,
}

/// What the store has of a session that opens.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Recalled {
    pub is_stored: bool,
    /// The transcript that the session goes on in. `None` stands for its first.
    pub transcript_id: Option<TranscriptId>,
    /// For a fork: where it runs.
    pub cwd: Option<PathBuf>,
    pub memory: Memory,
    pub may_lack_restrictions: bool,
    /// The turns that were open when it last ended.
    pub open_turns: Vec<Uuid>,
    /// Those of them that never started.
    pub queued_turns: Vec<Uuid>,
    /// The turns that are over. A host that sends one of these prompts again must not have it run twice.
    pub ended_turns: Vec<Uuid>,
    /// Its newest turn ended with an error. The transcript alone may show that as a turn that was cut.
    pub has_failed: bool,
    pub unfinished: Unfinished,
    /// The transcript of a fork that is not to be stored.
    pub unsaved_copy: Option<PathBuf>,
}

macro_rules! products {
    ($($variant:ident($type:ty),)+) => {
        /// What a chore gives.
        pub enum Product {
            $($variant(Box<$type>),)+
        }

        $(impl From<$type> for Product {
            fn from(value: $type) -> Self {
                Self::$variant(Box::new(value))
            }
        }

        impl TryFrom<Product> for $type {
            type Error = Refusal;

            fn try_from(product: Product) -> Result<Self, Refusal> {
                match product {
                    Product::$variant(value) => Ok(*value),
                    _ => Err(Refusal::new(ErrorCode::Internal, "a step got the result of another step")),
                }
            }
        })+
    };
}

products! {
    Nothing(()),
    Recalled(Recalled),
    Unfinished(Unfinished),
    Cut(Cut),
    Layout(Layout),
    Instructions(Vec<InstructionFile>),
    Captured(Captured),
    Reverted(Reverted),
    Reviewed(Reviewed),
    Response(Response),
    Window(Window),
    Text(String),
}
