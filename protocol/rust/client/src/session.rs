//! One conversation. Its methods for plain ops are generated.

use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::generated::STORED_OPS;
use crate::handle::{Handle, Joined, Reply};
use crate::outcome::{check, with_output};
use crate::tracker::{Tracker, TurnRecord};
use crate::wire::{OpenedHow, State, TurnCompleted};
use crate::{Call, Error, Events, Op, Prompt, Result, Tool, Turn, TurnResult, op};

/// One conversation. It stays open until it is closed or its sidecar ends, and its clones are the same session.
pub struct Session<Output = Value> {
    handle: Handle,
    tracker: Arc<Tracker>,
    how: OpenedHow,
    output: PhantomData<fn() -> Output>,
}

impl<Output> Clone for Session<Output> {
    fn clone(&self) -> Self {
        Self::new(&self.handle, Joined { tracker: self.tracker.clone(), how: self.how })
    }
}

impl<Output> Session<Output> {
    pub(crate) fn new(handle: &Handle, Joined { tracker, how }: Joined) -> Self {
        Self { handle: handle.clone(), tracker, how, output: PhantomData }
    }

    /// Whether the call that gave this started the session, resumed it or attached to it.
    pub fn how(&self) -> OpenedHow {
        self.how
    }

    pub fn id(&self) -> Uuid {
        self.tracker.id
    }

    /// The state as of the last event: `status`, `model`, `tasks` and the rest.
    pub fn state(&self) -> State {
        self.tracker.progress().state.clone()
    }

    pub fn is_closed(&self) -> bool {
        self.tracker.progress().is_closed
    }

    /// The turn that runs, or else the last one that ran, whoever started it.
    pub fn turn(&self) -> Option<Turn<Output>> {
        self.tracker.progress().current.clone().map(|record| Turn::new(&self.handle, self.id(), record))
    }

    /// Submits a prompt at once. If it is refused, the turn fails with the refusal.
    pub fn send(&self, prompt: impl Into<Prompt>) -> Turn<Output> {
        let prompt = prompt.into();
        let timeout = prompt.timeout;
        let record =
            self.submit(prompt, drop).map_or_else(|error| TurnRecord::failed(Uuid::nil(), error), |sent| sent.0);
        let turn = Turn::new(&self.handle, self.id(), record);
        if let Some(timeout) = timeout {
            turn.interrupt_after(timeout);
        }
        turn
    }

    /// Sends a prompt, waits for the agents that it starts too, and gives one result for it all. The prompt's timeout
    /// stops all the work, and so does dropping this future.
    pub async fn run(&self, prompt: impl Into<Prompt>) -> Result<TurnResult<Output>>
    where
        Output: DeserializeOwned,
    {
        let prompt = prompt.into();
        let timeout = prompt.timeout.unwrap_or(std::time::Duration::MAX);
        let stop = self.handle.on_drop("turn.interrupt", json!({ "session_id": self.id(), "stop_tasks": true }));
        let mut work = pin!(self.run_to_the_end(prompt));
        let (whole, timed_out) = match tokio::time::timeout(timeout, &mut work).await {
            Ok(whole) => {
                stop.disarm();
                (whole?, false)
            }
            Err(_) => {
                drop(stop);
                (work.await?, true)
            }
        };
        with_output(check(whole, timed_out)?)
    }

    /// Waits until no turn runs or waits, and the subagents and the turns that they cause are over.
    pub async fn settled(&self) -> Result<()> {
        self.tracker.settled().await
    }

    /// Every event from now until the session closes, those of background work too.
    pub fn events(&self) -> Events {
        Events::new(self.tracker.events(), &self.handle)
    }

    /// All that a screen shows of this session. Await it for the newest page, or go on with `live`.
    pub fn timeline(&self) -> Call<op::TimelineRead> {
        self.call()
    }

    /// The conversation so far. Await it for the newest page, or go on with `oldest_first` or `newest_first`.
    pub fn history(&self) -> Call<op::SessionHistory> {
        self.call()
    }

    /// Replaces the session's tools, for queued turns too.
    pub async fn set_tools(&self, tools: impl IntoIterator<Item = Tool>) -> Result<()> {
        let tools: Vec<_> = tools.into_iter().collect();
        let definitions: Vec<_> = tools.iter().map(|tool| &tool.definition).collect();
        let before = self.tracker.handlers().tools.clone();
        // The model may call a new tool before the response is read.
        self.tracker.handlers().tools.extend(tools.clone());
        let outcome = self.call::<op::ToolsSet>().with("tools", definitions).await;
        self.tracker.handlers().tools = if outcome.is_ok() { tools } else { before };
        outcome.map(drop)
    }

    /// Leaves a daemon's session, which goes on without this host.
    pub async fn detach(&self) -> Result<()> {
        self.handle.request("session.detach", json!({ "session_id": self.id() })).await.map(drop)
    }

    /// Ends the session, unless it has ended. Open turns end as `interrupted`, and it stays stored.
    pub async fn close(&self) -> Result<()> {
        if self.is_closed() {
            return Ok(());
        }
        match self.call::<op::SessionClose>().await {
            Err(error) if !self.is_closed() && !matches!(error, Error::Exit(_)) => Err(error),
            _ => Ok(()),
        }
    }

    pub(crate) fn call<O: Op>(&self) -> Call<O> {
        let place = self.tracker.place.iter().filter(|_| STORED_OPS.contains(&O::NAME));
        place.fold(Call::new(&self.handle).with("session_id", self.id()), |call, (name, value)| call.with(name, value))
    }

    /// `prepare` gets the turn's id before any event of it can come.
    fn submit<T>(&self, prompt: Prompt, prepare: impl FnOnce(Uuid) -> T) -> Result<(Arc<TurnRecord>, T)> {
        let mut params = prompt.with("session_id", self.id()).params.finish()?;
        // The id is ours, so that the turn is known before its response, and can be sent again after a lost link.
        let turn_id = match params.get("turn_id") {
            Some(id) => serde_json::from_value(id.clone()).map_err(|_| Error::Usage("`turn_id` is no UUID".into()))?,
            None => Uuid::new_v4(),
        };
        params["turn_id"] = json!(turn_id);
        let sent = (self.tracker.track(turn_id)?, prepare(turn_id));
        let tracker = self.tracker.clone();
        let reply = move |outcome: Result<_>| outcome.map_or_else(|error| tracker.fail_turn(turn_id, error), drop);
        self.handle.send("input.submit", params, Reply::Result(Box::new(reply)));
        Ok(sent)
    }

    async fn run_to_the_end(&self, prompt: Prompt) -> Result<TurnCompleted> {
        let (record, work) = self.submit(prompt, |turn_id| self.tracker.work_of(turn_id))?;
        match work.await {
            Ok(whole) => whole,
            // The session ended before the prompt went out, and the turn has the reason.
            Err(_) => record.end().await,
        }
    }
}
