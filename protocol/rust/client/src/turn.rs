//! One prompt and all that it causes.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::handle::{Handle, Reply};
use crate::outcome::{check, with_output};
use crate::tracker::TurnRecord;
use crate::wire::{TurnCompleted, TurnStatus};
use crate::{BoxFuture, Events, Result, Text, TurnResult};

/// One prompt and all that it causes. Await it for the result, after reading its text or its events if you like.
///
/// Dropping the future that awaits it interrupts the turn, as `tokio::time::timeout` and `select!` do. Dropping the
/// turn itself, or one of its streams, does not.
pub struct Turn<Output = Value> {
    handle: Handle,
    session_id: Uuid,
    record: Arc<TurnRecord>,
    output: PhantomData<fn() -> Output>,
}

impl<Output> Clone for Turn<Output> {
    fn clone(&self) -> Self {
        Self::new(&self.handle, self.session_id, self.record.clone())
    }
}

impl<Output> Turn<Output> {
    pub(crate) fn new(handle: &Handle, session_id: Uuid, record: Arc<TurnRecord>) -> Self {
        Self { handle: handle.clone(), session_id, record, output: PhantomData }
    }

    pub fn id(&self) -> Uuid {
        self.record.id
    }

    pub fn is_done(&self) -> bool {
        self.record.is_done()
    }

    /// Ends this turn and no other. Await the turn to learn how far it got.
    pub fn interrupt(&self) {
        if !self.is_done() {
            self.handle.send("turn.interrupt", self.target(), Reply::Ignore);
        }
    }

    /// Every event of the turn, up to `turn.completed`, whatever its status. Use this or [`text`](Self::text), once.
    pub fn events(&self) -> Events {
        Events::new(self.record.take_events(), &self.handle)
    }

    /// The answer as it is written. It can't take back a block that the CLI discards; the events tell of that.
    pub fn text(&self) -> Text {
        let record = self.record.clone();
        Text::new(self.events(), Box::pin(async move { checked_end(&record).await.map(drop) }))
    }

    pub(crate) fn interrupt_after(&self, timeout: Duration) {
        let turn: Turn = Turn::new(&self.handle, self.session_id, self.record.clone());
        self.handle.runtime.spawn(async move {
            if tokio::time::timeout(timeout, turn.record.end()).await.is_err() {
                turn.record.timed_out.store(true, Ordering::Relaxed);
                turn.interrupt();
            }
        });
    }

    fn target(&self) -> Value {
        json!({ "session_id": self.session_id, "turn_id": self.id() })
    }
}

impl<Output: DeserializeOwned + 'static> IntoFuture for Turn<Output> {
    type Output = Result<TurnResult<Output>>;
    type IntoFuture = BoxFuture<Result<TurnResult<Output>>>;

    fn into_future(self) -> Self::IntoFuture {
        let interrupt = self.handle.on_drop("turn.interrupt", self.target());
        Box::pin(async move {
            let end = checked_end(&self.record).await;
            interrupt.disarm();
            with_output(end?)
        })
    }
}

async fn checked_end(record: &TurnRecord) -> Result<TurnCompleted> {
    let end = record.end().await?;
    let timed_out = end.status == TurnStatus::Interrupted && record.timed_out.load(Ordering::Relaxed);
    check(end, timed_out)
}
