//! Follows one session's events, and hands them to whatever waits for them.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use uuid::Uuid;

use crate::handlers::Handlers;
use crate::wire::{State, Status, TurnCompleted};
use crate::{Error, Event, Result};

/// The tasks that end by themselves. A shell may run for ever, as a dev server does.
const AGENT_TASKS: [&str; 2] = ["agent", "workflow"];

type EventSender = mpsc::UnboundedSender<Result<Event>>;
pub type EventReceiver = mpsc::UnboundedReceiver<Result<Event>>;

/// What the handles of one turn share.
pub struct TurnRecord {
    pub id: Uuid,
    pub timed_out: AtomicBool,
    events: Mutex<Option<EventReceiver>>,
    end: watch::Sender<Option<Result<TurnCompleted>>>,
}

impl TurnRecord {
    /// A turn that never began.
    pub fn failed(id: Uuid, error: Error) -> Arc<Self> {
        let turn = OpenTurn::new(id);
        let record = turn.record.clone();
        turn.finish(Err(error));
        record
    }

    pub fn take_events(&self) -> EventReceiver {
        lock(&self.events).take().unwrap_or_else(|| {
            let (sender, receiver) = mpsc::unbounded_channel();
            let mistake = "a turn's events can be read only once; use the session's `events` as well";
            let _ = sender.send(Err(Error::Usage(mistake.into())));
            receiver
        })
    }

    pub fn is_done(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub async fn end(&self) -> Result<TurnCompleted> {
        let end = self.end.subscribe().wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.unwrap_or(Err(Error::Closed))
    }
}

struct OpenTurn {
    record: Arc<TurnRecord>,
    events: EventSender,
}

impl OpenTurn {
    fn new(id: Uuid) -> Self {
        let (events, receiver) = mpsc::unbounded_channel();
        let end = watch::Sender::new(None);
        let record = TurnRecord { id, timed_out: false.into(), events: Mutex::new(Some(receiver)), end };
        Self { record: Arc::new(record), events }
    }

    fn finish(self, end: Result<TurnCompleted>) {
        if let Err(error) = &end {
            let _ = self.events.send(Err(error.clone()));
        }
        self.record.end.send_replace(Some(end));
    }
}

pub struct Progress {
    pub state: State,
    /// The turn that runs, or else the last one that ran.
    pub current: Option<Arc<TurnRecord>>,
    pub is_closed: bool,
    failure: Option<Error>,
    turns: HashMap<Uuid, OpenTurn>,
    streams: Vec<EventSender>,
    /// Each gets the end of every turn.
    collectors: Vec<mpsc::UnboundedSender<TurnCompleted>>,
}

impl Progress {
    fn begin(&mut self, turn_id: Uuid) {
        self.current = Some(self.turns.entry(turn_id).or_insert_with(|| OpenTurn::new(turn_id)).record.clone());
    }

    fn fail_turns(&mut self, error: &Error) {
        self.turns.drain().for_each(|(_, turn)| turn.finish(Err(error.clone())));
    }

    fn is_working(&self) -> bool {
        let has_agents = self.state.tasks.iter().any(|task| AGENT_TASKS.iter().any(|kind| json!(task.kind) == *kind));
        !self.turns.is_empty() || has_agents || !matches!(self.state.status, Status::Idle | Status::Asleep)
    }
}

pub struct Tracker {
    pub id: Uuid,
    handlers: Mutex<Handlers>,
    progress: watch::Sender<Progress>,
}

impl Tracker {
    pub fn new(state: State, handlers: Handlers) -> Self {
        // A resume that goes on with a cut or deferred turn has it queued.
        let (id, running) = (state.session_id, state.turn_id.or(state.queued.first().copied()));
        let mut progress = Progress {
            state,
            current: None,
            is_closed: false,
            failure: None,
            turns: HashMap::new(),
            streams: Vec::new(),
            collectors: Vec::new(),
        };
        if let Some(turn_id) = running {
            progress.begin(turn_id);
        }
        Self { id, handlers: Mutex::new(handlers), progress: watch::Sender::new(progress) }
    }

    /// As in the sidecar, what the new `open` gave in its `params` replaces the old, and the rest stays.
    pub fn open_again(&self, state: State, given: Handlers, params: &Value) {
        self.handlers().replace(given, params);
        self.progress.send_modify(|progress| {
            if let Some(turn_id) = state.turn_id.or(state.queued.first().copied()) {
                progress.begin(turn_id);
            }
            progress.state = state;
        });
    }

    pub fn handlers(&self) -> MutexGuard<'_, Handlers> {
        lock(&self.handlers)
    }

    pub fn progress(&self) -> watch::Ref<'_, Progress> {
        self.progress.borrow()
    }

    /// Follows a turn that the host is about to submit.
    pub fn track(&self, turn_id: Uuid) -> Result<Arc<TurnRecord>> {
        let mut record = Err(Error::Usage(format!("the turn {turn_id} is still open; give a new UUID, or none")));
        self.progress.send_modify(|progress| {
            if progress.is_closed {
                record = Err(progress.failure.clone().unwrap_or(Error::Closed));
            } else if !progress.turns.contains_key(&turn_id) {
                record = Ok(progress.turns.entry(turn_id).or_insert(OpenTurn::new(turn_id)).record.clone());
            }
        });
        record
    }

    pub fn events(&self) -> EventReceiver {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.progress.send_modify(|progress| match &progress.failure {
            Some(error) => drop(sender.send(Err(error.clone()))),
            None if progress.is_closed => {}
            None => progress.streams.push(sender),
        });
        receiver
    }

    /// The ends of all turns from now on.
    pub fn ends(&self) -> mpsc::UnboundedReceiver<TurnCompleted> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.progress.send_modify(|progress| progress.collectors.push(sender));
        receiver
    }

    pub async fn settled(&self) -> Result<()> {
        let mut changes = self.progress.subscribe();
        let progress = changes.wait_for(|progress| progress.is_closed || !progress.is_working()).await;
        progress.ok().and_then(|progress| progress.failure.clone()).map_or(Ok(()), Err)
    }

    pub fn deliver(&self, event: &Event, turn_id: Option<Uuid>) {
        self.progress.send_if_modified(|progress| {
            if let Event::TurnStarted(started) = event {
                progress.begin(started.turn_id);
            }
            progress.streams.retain(|stream| stream.send(Ok(event.clone())).is_ok());
            if let Some(turn) = turn_id.and_then(|id| progress.turns.get(&id)) {
                let _ = turn.events.send(Ok(event.clone()));
            }
            match event {
                Event::SessionReady(state) | Event::SessionUpdated(state) => progress.state = state.clone(),
                Event::TurnCompleted(end) => {
                    progress.collectors.retain(|ends| ends.send(end.clone()).is_ok());
                    if let Some(turn) = progress.turns.remove(&end.turn_id) {
                        turn.finish(Ok(end.clone()));
                    }
                }
                _ => return false,
            }
            true
        });
    }

    pub fn fail_turn(&self, turn_id: Uuid, error: Error) {
        self.progress.send_modify(|progress| {
            if let Some(turn) = progress.turns.remove(&turn_id) {
                turn.finish(Err(error));
            }
        });
    }

    /// Goes on from this state, after a gap in the events.
    pub fn lose_events(&self, state: State) {
        self.progress.send_modify(|progress| {
            progress.state = state;
            progress.fail_turns(&Error::EventsLost);
        });
    }

    pub fn end(&self, failure: Option<Error>) {
        self.progress.send_modify(|progress| {
            progress.fail_turns(failure.as_ref().unwrap_or(&Error::Closed));
            for stream in progress.streams.drain(..) {
                if let Some(error) = &failure {
                    let _ = stream.send(Err(error.clone()));
                }
            }
            progress.is_closed = true;
            progress.failure = failure;
        });
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
