//! What goes into the pure controller, and what comes out.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::chores::{Chore, ChoreId, Product, Recalled};
use super::durable::{DurableState, Place};
use super::host_request::HostRequest;
use super::pending::Pending;
use super::resolved::{Resolved, Warning};
use super::shared_lists::SharedLists;
use crate::claude::files::locations::Locations;
use crate::claude::tools::patch::FileChange;
use crate::store::record::Note;
use crate::store::record::memory::Restrictions;
use crate::store::{LastTurn, LeftOff, SavedCost, SessionId, TranscriptId};
use crate::timeline::item::QUEUED;
use crate::timeline::known::Known;
use crate::timeline::live::Fact;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::Event;
use crate::wire::ops::Response;
use crate::wire::requests::Request;
use crate::wire::state::Todo;

/// Names a session for as long as the process lives. A session id can be opened again; a key is never reused.
pub type Key = u64;

/// Names one request to the controller, and so where its response goes. Only the hub knows which host is behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Caller {
    Request(u64),
    /// The session of this key, which waits for the copy that makes it a fork.
    Fork(Key),
}

impl Caller {
    pub fn number(self) -> Option<u64> {
        if let Self::Request(number) = self { Some(number) } else { None }
    }
}

/// The host's response to one of our requests: its `result` as JSON, or the message of its `error`.
pub type Answer<'a> = Result<&'a str, String>;

/// One timeline. Sessions in different stores may have the same id, and must not see each other's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Topic {
    pub store: u64,
    pub session_id: Uuid,
}

/// What the controller has to tell. The hub addresses it, and a front end encodes it.
pub enum Output {
    Response(Caller, Result<Box<Response>, Refusal>),
    /// This start, resume or open has made a session, which is not ready yet.
    Began(Caller, Key, SessionId),
    Event(Event),
    Request {
        id: u64,
        request: Request,
    },
    /// For the session's own timeline, which takes it out.
    Fact(Box<Fact>),
    /// For the followers of this timeline.
    Item(Topic, Event),
    /// The response that comes next has the page from which the caller follows.
    Follow {
        caller: Caller,
        topic: Topic,
        only: bool,
    },
    Unfollow {
        caller: Caller,
        session_id: Uuid,
    },
}

/// What the runtime reports about one session.
pub enum Report<'a> {
    Launched(Box<Launched>),
    LaunchFailed(Refusal),
    LookedUp(Result<Box<Found>, Refusal>),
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
    pub found: Found,
    /// Of the transcript that the CLI takes up.
    pub last_turn: LastTurn,
}

/// What the files say about a session's plan.
pub struct Found {
    pub cwd: String,
    /// The stored title, on resume.
    pub title: Option<String>,
    /// A CLI takes up a stored conversation.
    pub resumed: bool,
    /// Another sidecar may have gone on in a new transcript while the session slept.
    pub transcript_id: Option<TranscriptId>,
    pub resolved: Arc<Resolved>,
    pub warnings: Vec<Warning>,
    /// As in a `Topic`.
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
    /// Those that the CLI loads.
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
    Launch(Box<Plan>),
    /// Make the checks of a launch, and start no process. Answered by `LookedUp`.
    LookUp(Box<Plan>),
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
        change: FileChange,
    },
    /// Answered by a `FileLeftOut` for each such file.
    CheckMentions(Box<Mentions>),
    /// Answered by `Todos`.
    ReadTodos(Place),
    /// Answered by `Shells`.
    ListShells(Place),
    /// End every process that is left. A fork that did not start `discards` its copy. Answered by `Released`.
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
pub struct Plan {
    pub state: DurableState,
    /// No stored session may have its id.
    pub is_new: bool,
    /// What the record had when this sidecar last read or wrote it. Another may have had the session since.
    pub known_restrictions: Option<Restrictions>,
    pub queued: Vec<Uuid>,
}

/// Shared by all sessions: the time, the effects of the current call, and the one registry of requests to the host.
#[derive(Default)]
pub struct Context {
    /// Since the process began.
    pub now: Duration,
    /// The time of day at which `now` was 0, in microseconds since 1970. It moves when the machine has slept.
    pub began_at: u64,
    pub outputs: Vec<Output>,
    /// How many of the outputs a timeline has seen, and room for it to work on the others.
    pub shown: usize,
    pub spare_outputs: Vec<Output>,
    /// The hub removes a timeline when its last follower leaves.
    pub followed: HashMap<Topic, Known>,
    pub actions: Vec<(Key, Action)>,
    /// The open requests to the host, each with its session.
    pub host_requests: Pending<(Key, HostRequest)>,
    /// The host can no longer answer.
    pub host_gone: bool,
    /// A request may have to wait for a host, as in a daemon.
    pub hosts_come_and_go: bool,
    /// A session closes once its work is done.
    pub draining: bool,
    /// Ids to hand out before any random one, so that a run can be repeated.
    pub scripted_ids: VecDeque<Uuid>,
    /// The ids handed out since the runtime last took them.
    pub drawn_ids: Vec<Uuid>,
    pub lists: SharedLists,
    /// For the forks of these keys, which the controller hands them to.
    pub copies: Vec<(Key, Result<Recalled, Refusal>)>,
    last_chore: ChoreId,
}

impl Context {
    pub fn emit(&mut self, event: Event) {
        self.outputs.push(Output::Event(event));
    }

    pub fn tell(&mut self, fact: Fact) {
        self.outputs.push(Output::Fact(Box::new(fact)));
    }

    pub fn emit_item(&mut self, topic: Topic, event: Event) {
        if !matches!(event, Event::ItemDelta(_)) {
            self.followed.get_mut(&topic).into_iter().for_each(|known| known.note_event(&event));
        }
        self.outputs.push(Output::Item(topic, event));
    }

    /// In microseconds since 1970.
    pub fn clock(&self) -> u64 {
        self.began_at.saturating_add(self.now.as_micros() as u64) % QUEUED
    }

    pub fn respond(&mut self, caller: Caller, response: Response) {
        self.conclude(caller, Ok(response));
    }

    pub fn refuse(&mut self, caller: Caller, refusal: Refusal) {
        self.conclude(caller, Err(refusal));
    }

    pub fn conclude(&mut self, caller: Caller, outcome: Result<Response, Refusal>) {
        match (caller, outcome) {
            (Caller::Fork(key), Err(refusal)) => self.copies.push((key, Err(refusal))),
            (_, outcome) => self.outputs.push(Output::Response(caller, outcome.map(Box::new))),
        }
    }

    pub fn request(&mut self, id: u64, request: Request) {
        self.outputs.push(Output::Request { id, request });
    }

    pub fn act(&mut self, key: Key, action: Action) {
        self.actions.push((key, action));
    }

    pub fn begin_chore(&mut self, key: Key, chore: Chore) -> ChoreId {
        self.last_chore += 1;
        self.act(key, Action::Do(self.last_chore, chore));
        self.last_chore
    }

    pub fn new_id(&mut self) -> Uuid {
        let id = self.scripted_ids.pop_front().unwrap_or_else(Uuid::new_v4);
        self.drawn_ids.push(id);
        id
    }
}

/// The bytes of input and requests that wait in all sessions together.
#[derive(Default)]
pub struct QueuedBytes(Rc<Cell<usize>>);

/// Its bytes count until it is dropped. The default has none.
#[derive(Default)]
pub struct Reservation(Rc<Cell<usize>>, usize);

impl QueuedBytes {
    pub const LIMIT: usize = 256 << 20;

    pub fn reserve(&self, bytes: usize) -> Result<Reservation, Refusal> {
        if self.0.get() + bytes > Self::LIMIT {
            let message = "256 MiB of input and requests is queued; wait for some turns to start, or for some answers";
            return Err(Refusal::new(ErrorCode::LimitReached, message));
        }
        self.0.set(self.0.get() + bytes);
        Ok(Reservation(self.0.clone(), bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.set(self.0.get() - self.1);
    }
}
