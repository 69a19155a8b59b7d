//! Runs the host's tools, hooks and callbacks, and makes responses of what they give.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::{self, AbortHandle, JoinSet};
use uuid::Uuid;

use crate::handlers::Handlers;
use crate::link::{Frame, Ids};
use crate::{BoxError, CallbackError, Event};

/// Tells the host of a callback that failed.
#[derive(Clone)]
pub struct Reporter(pub Arc<dyn Fn(CallbackError) + Send + Sync>);

impl Default for Reporter {
    fn default() -> Self {
        Self(Arc::new(|error| eprintln!("claude-sidecar: {error}")))
    }
}

impl Reporter {
    /// Calls an observer, whose panic must not end the task that reads the sidecar.
    pub fn observe(&self, subject: &str, observer: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(observer)) {
            self.report(subject, panic_error(panic));
        }
    }

    fn report(&self, subject: &str, source: BoxError) {
        // If the reporter panics too, the panic hook has told of it.
        let _ = catch_unwind(AssertUnwindSafe(|| self.0(CallbackError { subject: subject.into(), source })));
    }
}

fn panic_error(panic: Box<dyn Any + Send>) -> BoxError {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", message.unwrap_or("no message")).into()
}

/// A request of the sidecar. It is kept until its work ends, since a daemon asks again if the answer was lost.
struct Asked {
    ids: Ids,
    subject: String,
    task: AbortHandle,
    response: Option<Value>,
}

impl Drop for Asked {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub struct Callbacks {
    asked: HashMap<u64, Asked>,
    running: JoinSet<Result<Value, BoxError>>,
    request_ids: HashMap<task::Id, u64>,
    reporter: Reporter,
}

impl Callbacks {
    pub fn new(reporter: Reporter) -> Self {
        Self { asked: HashMap::new(), running: JoinSet::new(), request_ids: HashMap::new(), reporter }
    }

    /// Starts the callback for a request. A repeated one never runs twice, and gives its response if it has one.
    pub fn begin(&mut self, id: u64, frame: Frame, handlers: Handlers) -> Option<&Value> {
        if self.asked.contains_key(&id) {
            return self.asked[&id].response.as_ref();
        }
        let ids = frame.ids();
        let subject = ids.tool_name.as_ref().map_or(frame.op.clone(), |name| format!("{} ({name})", frame.op));
        let task = self.running.spawn(async move { handlers.answer(&frame.op, frame.params()).await });
        self.request_ids.insert(task.id(), id);
        self.asked.insert(id, Asked { ids, subject, task, response: None });
        None
    }

    /// Gives `None` at once if no callback runs. No response is lost if this is dropped.
    pub async fn next_response(&mut self) -> Option<Value> {
        loop {
            let (task, outcome) = match self.running.join_next_with_id().await? {
                Ok((task, outcome)) => (task, outcome),
                Err(error) => (error.id(), Err(error.try_into_panic().map_or_else(Into::into, panic_error))),
            };
            let Some(id) = self.request_ids.remove(&task) else { continue };
            let Some(asked) = self.asked.get_mut(&id) else { continue };
            let mut response = json!({ "kind": "response", "id": id });
            match outcome {
                Ok(result) => response["result"] = result,
                Err(error) => {
                    response["error"] = json!({ "code": "internal", "message": error.to_string() });
                    self.reporter.report(&asked.subject, error);
                }
            }
            asked.response = Some(response.clone());
            return Some(response);
        }
    }

    /// Drops the callback of a withdrawn request, and the answers that can't be asked for again.
    pub fn note(&mut self, event: &Event, ids: &Ids) {
        match event {
            Event::RequestCancelled(cancelled) => drop(self.asked.remove(&cancelled.id)),
            Event::ToolCompleted(_) | Event::TurnCompleted(_) => self.asked.retain(|_, asked| {
                asked.response.is_none() || asked.ids.session_id != ids.session_id || asked.ids.tool_id != ids.tool_id
            }),
            _ => {}
        }
    }

    /// The answers that a lost link may have swallowed.
    pub fn responses(&self) -> impl Iterator<Item = &Value> {
        self.asked.values().filter_map(|asked| asked.response.as_ref())
    }

    /// Drops the callbacks of a session's other requests.
    pub fn keep_only(&mut self, session_id: Uuid, open: &[u64]) {
        self.asked.retain(|id, asked| asked.ids.session_id != Some(session_id) || open.contains(id));
    }
}
