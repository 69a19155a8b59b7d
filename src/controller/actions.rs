//! What a session asks the runtime to do, and what the runtime reports in return.

use std::path::PathBuf;
use std::sync::Arc;

use uuid::Uuid;

use super::chores::{Chore, ChoreId, Product};
use super::durable::{DurableState, Place};
use super::resolved::{Resolved, Warning};
use crate::claude::files::locations::Locations;
use crate::claude::tools::patch::PlannedEdit;
use crate::store::record::Note;
use crate::store::record::memory::Restrictions;
use crate::store::{LastTurn, LeftOff, SavedCost, TranscriptId};
use crate::wire::error::Refusal;
use crate::wire::state::Todo;

/// What the runtime reports about one session.
pub enum Report<'a> {
    Launched(Box<Launched>),
    LaunchFailed(Refusal),
    LookedUp(Result<Box<Findings>, Refusal>),
    /// One line of the CLI's stdout.
    Line(&'a str),
    LineTooLong,
    /// The CLI's output waits for the host to read, so its deadlines wait too.
    Stalled,
    Resumed,
    /// Follows the CLI's last line. `why` is its exit status and the end of its stderr.
    Exited {
        why: String,
    },
    Done(ChoreId, Result<Product, Refusal>),
    /// The problem that kept a note out of the session's record.
    NotRecorded(String),
    Previewed {
        cli_request_id: String,
        patch: Option<String>,
    },
    /// The model does not get all of a file that the prompt of this turn names.
    FileLeftOut {
        turn_id: Uuid,
        warning: Box<Warning>,
    },
    /// The folder for temporary files that the running CLI has really got.
    TempBase(PathBuf),
    Todos(Vec<Todo>),
    /// The task ids of the shells that have an output file.
    Shells(Vec<String>),
    /// Another sidecar asks for the session, whose CLI is idle.
    WantedElsewhere,
    Released,
}

pub struct Launched {
    pub pid: u32,
    pub found: Findings,
    /// How the transcript ends that the CLI takes up.
    pub last_turn: LastTurn,
}

/// What the files say about a session's plan.
pub struct Findings {
    pub cwd: String,
    /// The stored title, on resume.
    pub title: Option<String>,
    /// A CLI takes up a stored conversation.
    pub resumed: bool,
    /// Another sidecar may have gone on in a new transcript while the session slept.
    pub transcript_id: Option<TranscriptId>,
    pub resolved: Arc<Resolved>,
    pub warnings: Vec<Warning>,
    /// Names the config directory that holds the session, as in a `Topic`.
    pub store: u64,
    pub left_off: LeftOff,
    pub carried: Carried,
    pub surveyed: Surveyed,
    /// Another sidecar stored these while the session slept. The CLI has them on top of those in the plan.
    pub newer_restrictions: Option<Box<Restrictions>>,
}

/// What lies around the session's folder at one launch.
#[derive(Default, serde::Deserialize, serde::Serialize)]
#[serde(default)]
pub struct Surveyed {
    /// The settings files that the CLI loads.
    pub settings_files: Vec<PathBuf>,
    /// Those of them that restrict nothing.
    pub dispensable: Vec<PathBuf>,
    /// The project's instructions that the CLI does not load itself, as the model is to get them.
    pub instructions: String,
    pub locations: Locations,
}

/// What a CLI takes over from the files of those before it.
pub struct Carried {
    /// The total that it goes on from. `None` for a new conversation.
    pub cost: Option<SavedCost>,
    /// `None` without the `todos` option.
    pub todos: Option<Vec<Todo>>,
}

/// The files that a prompt names with `@`.
pub struct Mentions {
    pub turn_id: Uuid,
    pub place: Place,
    /// Where the relative paths start.
    pub folder: PathBuf,
    pub paths: Vec<String>,
}

/// What a session wants the runtime to do.
pub enum Action {
    /// Answered by `LaunchFailed`, or by `Launched` and later `Exited`.
    Launch(Box<LaunchPlan>),
    /// Make the checks of a launch, and start no process. Answered by `LookedUp`.
    LookUp(Box<LaunchPlan>),
    Write(Vec<u8>),
    Signal(Signal),
    /// Answered by `Done`.
    Do(ChoreId, Chore),
    /// Nobody waits for this chore any more.
    GiveUp(ChoreId),
    /// Add these to the session's record, before any later action and before the host gets another frame.
    Note(Vec<Note>),
    /// Work out the patch for the CLI's permission request of this id. Answered by `Previewed`.
    Preview {
        cli_request_id: String,
        change: PlannedEdit,
    },
    /// Answered by a `FileLeftOut` for each such file.
    CheckMentions(Box<Mentions>),
    /// Answered by `Todos`.
    ReadTodos(Place),
    /// Answered by `Shells`.
    ListShells(Place),
    /// End every process that is left. `discards` is the copy of a fork that did not start. Answered by `Released`.
    Release {
        discards: Option<Place>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// When the CLI exits, leave its detached jobs running until the release.
    SpareDetached,
    CloseStdin,
    Terminate,
    Kill,
}

/// All that a CLI needs to take the session up where it stands.
#[derive(Clone)]
pub struct LaunchPlan {
    pub state: DurableState,
    /// No stored session may have its id.
    pub is_new: bool,
    /// What the record had when this sidecar last read or wrote it. Another sidecar may have changed them since.
    pub known_restrictions: Option<Restrictions>,
    pub queued: Vec<Uuid>,
}
