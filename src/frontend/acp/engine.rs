//! The sessions' side: typed requests to the runtime, each as a future.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::hub::ConnectionId;
use crate::json;
use crate::runtime::Runtime;
use crate::transport::lines::Line;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::RequestId;
use crate::wire::ops::{Call, Response, call};
use crate::wire::process::Cancel;
use crate::wire::session::Target;

type Outcome = Result<Box<Response>, Refusal>;

pub struct Engine {
    pub runtime: Rc<Runtime>,
    connection: ConnectionId,
    is_recorded: bool,
    last_id: Cell<u64>,
    waiting: RefCell<HashMap<RequestId, oneshot::Sender<Outcome>>>,
}

impl Engine {
    pub fn new(runtime: Rc<Runtime>, connection: ConnectionId, is_recorded: bool) -> Self {
        Self { runtime, connection, is_recorded, last_id: Cell::new(0), waiting: RefCell::default() }
    }

    /// The request is made now, not when the future is first polled, so requests keep the order of the calls.
    pub fn call<C: Call>(&self, params: C::Params) -> impl Future<Output = Result<C::Result, Refusal>> + use<C> {
        let op = C::op(params);
        self.last_id.set(self.last_id.get() + 1);
        let (id, (sender, outcome)) = (self.last_request(), oneshot::channel());
        self.waiting.borrow_mut().insert(id.clone(), sender);
        self.record(|| format!(r#"{{"kind":"request","id":{id},"op":"{}","params":{}}}"#, op.name(), json::raw(&op)));
        self.runtime.request(self.connection, id, op);
        async {
            let result = outcome.await.ok().transpose()?.and_then(|response| C::result(*response));
            result.ok_or_else(|| Refusal::new(ErrorCode::Internal, "a request got no response of its own"))
        }
    }

    pub fn last_request(&self) -> RequestId {
        self.last_id.get().into()
    }

    pub async fn cancel(&self, id: RequestId) {
        self.call::<call::Cancel>(Cancel { id }).await.ok();
    }

    pub fn complete(&self, id: &RequestId, outcome: Outcome) {
        if let Some(sender) = self.waiting.borrow_mut().remove(id) {
            sender.send(outcome).ok();
        }
    }

    pub fn answer(&self, id: u64, result: &impl Serialize) {
        let result = json::raw(result);
        self.record(|| format!(r#"{{"kind":"response","id":{id},"result":{result}}}"#));
        self.runtime.answer(&id.into(), Ok(result.get()));
    }

    /// A recording holds the frames that a native host would have sent, so it is masked and replayed like any other.
    fn record(&self, frame: impl FnOnce() -> String) {
        if self.is_recorded {
            self.runtime.record_host_line(&Line::Whole(frame().as_str().into()));
        }
    }
}

pub fn target(id: Uuid) -> Target {
    Target { session_id: Some(id.to_string()) }
}
