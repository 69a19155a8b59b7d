//! One request, with setters for its optional params.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::handle::Handle;
use crate::link::read;
use crate::{BoxFuture, Error, Result};

/// An op of the protocol. [`op`](crate::op) has a type for each.
pub trait Op: 'static {
    const NAME: &'static str;
    type Result: DeserializeOwned;
}

/// Params as they are gathered. One that is no JSON fails the request, so that a setter need not fail.
#[derive(Clone, Default)]
pub struct Params {
    members: Map<String, Value>,
    mistake: Option<Error>,
}

impl Params {
    pub fn set(&mut self, name: &str, value: impl Serialize) {
        match serde_json::to_value(value) {
            Ok(value) => drop(self.members.insert(name.into(), value)),
            Err(error) => self.mistake = Some(Error::Usage(format!("`{name}` can't be sent as JSON: {error}"))),
        }
    }

    pub fn finish(self) -> Result<Value> {
        self.mistake.map_or(Ok(self.members.into()), Err)
    }
}

/// A request that is sent when it is awaited. Dropping that future sends `request.cancel`.
///
/// ```no_run
/// # use claude_sidecar_client::{Result, Session, Turn};
/// # async fn example(session: Session, turn: Turn) -> Result<()> {
/// let preview = session.rewind(turn.id()).files(true).dry_run(true).await?;
/// println!("{:?} would change", preview.files_changed);
/// # Ok(()) }
/// ```
#[must_use = "a request is only sent when it is awaited"]
pub struct Call<O> {
    handle: Handle,
    params: Params,
    op: PhantomData<fn() -> O>,
}

impl<O> Clone for Call<O> {
    fn clone(&self) -> Self {
        Self { params: self.params.clone(), ..Self::new(&self.handle) }
    }
}

impl<O> Call<O> {
    pub(crate) fn new(handle: &Handle) -> Self {
        Self { handle: handle.clone(), params: Params::default(), op: PhantomData }
    }

    pub(crate) fn into_parts(self) -> Result<(Handle, Value)> {
        Ok((self.handle, self.params.finish()?))
    }

    /// Sets any param by its name, such as one that a later sidecar adds.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.params.set(name, value);
        self
    }
}

impl<O: Op> IntoFuture for Call<O> {
    type Output = Result<O::Result>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { read(O::NAME, &self.handle.request(O::NAME, self.params.finish()?).await?) })
    }
}
