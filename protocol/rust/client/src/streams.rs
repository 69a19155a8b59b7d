//! Events and text, as they come.

use std::collections::HashSet;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::handle::Handle;
use crate::{BoxFuture, Event, Result};

pub async fn next<S: Stream + Unpin>(stream: &mut S) -> Option<S::Item> {
    std::future::poll_fn(|context| Pin::new(&mut *stream).poll_next(context)).await
}

impl Event {
    pub(crate) fn unknown(op: &str, params: &RawValue) -> Self {
        Self::Unknown { op: op.into(), params: params.to_owned() }
    }
}

/// A stream of the events of a turn or a session. If it is cut short, its last item is the error.
///
/// ```no_run
/// # use claude_sidecar_client::{Event, Result, Session};
/// # async fn example(session: Session) -> Result<()> {
/// let mut events = session.send("Fix the build").events();
/// while let Some(event) = events.next().await {
///     match event? {
///         Event::MessageDelta(delta) => print!("{}", delta.text),
///         Event::ToolStarted(call) => println!("[{}]", call.tool.tool_name),
///         _ => {}
///     }
/// }
/// # Ok(()) }
/// ```
#[must_use]
pub struct Events {
    events: mpsc::UnboundedReceiver<Result<Event>>,
    _keeps_the_sidecar: Handle,
}

impl Events {
    pub(crate) fn new(events: mpsc::UnboundedReceiver<Result<Event>>, handle: &Handle) -> Self {
        Self { events, _keeps_the_sidecar: handle.clone() }
    }

    pub async fn next(&mut self) -> Option<Result<Event>> {
        next(self).await
    }
}

impl Stream for Events {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.events.poll_recv(context)
    }
}

/// A stream of a turn's answer in pieces, with a blank line between its blocks and nothing of subagents. If the turn
/// fails, its last item is the error.
#[must_use]
pub struct Text {
    events: Events,
    begun: HashSet<String>,
    /// The first piece of a block, which follows the blank line.
    held: Option<String>,
    outcome: Option<BoxFuture<Result<()>>>,
}

impl Text {
    pub(crate) fn new(events: Events, outcome: BoxFuture<Result<()>>) -> Self {
        Self { events, begun: HashSet::new(), held: None, outcome: Some(outcome) }
    }

    pub async fn next(&mut self) -> Option<Result<String>> {
        next(self).await
    }
}

impl Stream for Text {
    type Item = Result<String>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        if let Some(piece) = self.held.take() {
            return Poll::Ready(Some(Ok(piece)));
        }
        while let Some(event) = ready!(self.events.events.poll_recv(context)) {
            let (id, piece) = match event {
                Ok(Event::MessageDelta(block)) => (block.message_id, block.text),
                Ok(Event::MessageCompleted(block))
                    if block.scope.parent_tool_id.is_none() && !self.begun.contains(&block.message_id) =>
                {
                    (block.message_id, block.text)
                }
                Ok(_) => continue,
                Err(error) => {
                    self.outcome = None;
                    return Poll::Ready(Some(Err(error)));
                }
            };
            if piece.is_empty() {
                continue;
            }
            if self.begun.insert(id) && self.begun.len() > 1 {
                self.held = Some(piece);
                return Poll::Ready(Some(Ok("\n\n".into())));
            }
            return Poll::Ready(Some(Ok(piece)));
        }
        let Some(outcome) = &mut self.outcome else { return Poll::Ready(None) };
        let outcome = ready!(outcome.as_mut().poll(context));
        self.outcome = None;
        Poll::Ready(outcome.err().map(Err))
    }
}
