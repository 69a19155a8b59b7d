//! Follows one session's events, and hands them to whatever waits for them.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use uuid::Uuid;

use crate::handlers::Handlers;
use crate::wire::{State, Status, TurnCompleted};
use crate::{Error, Event, Result};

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

/// Takes the end of all that one prompt sets off.
type Work = oneshot::Sender<Result<TurnCompleted>>;

pub struct Progress {
    pub state: State,
    /// The turn that runs, or else the last one that ran.
    pub current: Option<Arc<TurnRecord>>,
    pub is_closed: bool,
    failure: Option<Error>,
    turns: HashMap<Uuid, OpenTurn>,
    streams: Vec<EventSender>,
    works: HashMap<Uuid, Work>,
}

impl Progress {
    fn begin(&mut self, turn_id: Uuid) {
        self.current = Some(self.turns.entry(turn_id).or_insert_with(|| OpenTurn::new(turn_id)).record.clone());
    }

    fn fail_turns(&mut self, error: &Error) {
        self.turns.drain().for_each(|(_, turn)| turn.finish(Err(error.clone())));
        self.works.drain().for_each(|(_, work)| drop(work.send(Err(error.clone()))));
    }

    fn is_working(&self) -> bool {
        !self.turns.is_empty()
            || !self.state.working.is_empty()
            || !matches!(self.state.status, Status::Idle | Status::Asleep)
    }
}

pub struct Tracker {
    pub id: Uuid,
    /// The `profile` or `config_dir` with which it was opened.
    pub place: Vec<(&'static str, Value)>,
    handlers: Mutex<Handlers>,
    progress: watch::Sender<Progress>,
}

impl Tracker {
    pub fn new(state: State, handlers: Handlers, params: &Value) -> Self {
        // A resume that goes on with a cut or deferred turn has it queued.
        let (id, running) = (state.session_id, state.turn_id.or(state.queued.first().copied()));
        let mut progress = Progress {
            state,
            current: None,
            is_closed: false,
            failure: None,
            turns: HashMap::new(),
            streams: Vec::new(),
            works: HashMap::new(),
        };
        if let Some(turn_id) = running {
            progress.begin(turn_id);
        }
        let place = ["profile", "config_dir"].into_iter().filter_map(|name| Some((name, params.get(name)?.clone())));
        Self { id, place: place.collect(), handlers: Mutex::new(handlers), progress: watch::Sender::new(progress) }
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

    /// The end of the work of a turn that is tracked and not yet submitted.
    pub fn work_of(&self, turn_id: Uuid) -> oneshot::Receiver<Result<TurnCompleted>> {
        let (whole, receiver) = oneshot::channel();
        self.progress.send_modify(|progress| {
            if progress.turns.contains_key(&turn_id) {
                progress.works.insert(turn_id, whole);
            }
        });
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
                // No `session.updated` follows when only the meters move.
                Event::UsageUpdated(usage) => {
                    let state = &mut progress.state;
                    (state.cost_usd, state.total_cost_usd) = (usage.cost_usd, usage.total_cost_usd);
                    state.context_tokens = Some(usage.context_tokens);
                    state.max_context_tokens = usage.max_context_tokens;
                    state.cost_guessed = usage.cost_guessed;
                    state.max_context_guessed = usage.max_context_guessed;
                }
                Event::WorkCompleted(end) => {
                    if let Some(work) = progress.works.remove(&end.turn_id) {
                        let _ = work.send(Ok(end.clone()));
                    }
                }
                Event::TurnCompleted(end) => {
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
            if let Some(work) = progress.works.remove(&turn_id) {
                let _ = work.send(Err(error.clone()));
            }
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

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
