//! What opens a session, and what starts a turn. The setters for the protocol's own members are generated.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::call::Params;
use crate::handlers::{Handlers, callback};
use crate::wire::{Elicitation, ElicitationResult, InputBlock, PermissionRequest};
use crate::{BoxError, Decision, Event, Hook, Result, Tool};

/// The options of a session: those of the protocol under their own names, and functions for tools and hooks.
#[must_use]
pub struct Options<Output = Value> {
    params: Params,
    handlers: Handlers,
    output: PhantomData<fn() -> Output>,
}

impl Options {
    pub fn new() -> Self {
        Self { params: Params::default(), handlers: Handlers::default(), output: PhantomData }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl<Output> Clone for Options<Output> {
    fn clone(&self) -> Self {
        Self { params: self.params.clone(), handlers: self.handlers.clone(), output: PhantomData }
    }
}

impl<Output> Options<Output> {
    /// Adds a function that the model can call.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.handlers.tools.push(tool);
        self
    }

    /// Adds a hook.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.handlers.hooks.push(hook);
        self
    }

    /// Asks the model to answer each turn with a `Typed`, which becomes the result's `output`.
    ///
    /// ```no_run
    /// # async fn example() -> claude_sidecar_client::Result<()> {
    /// use claude_sidecar_client::{Options, run};
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Report {
    ///     degrees: i32,
    /// }
    ///
    /// let report: Option<Report> = run("Weather in Oslo?", Options::new().output::<Report>()).await?.output;
    /// # Ok(()) }
    /// ```
    pub fn output<Typed: JsonSchema>(self) -> Options<Typed> {
        Options { params: self.params, handlers: self.handlers, output: PhantomData }
            .with("output_schema", schemars::schema_for!(Typed))
    }

    /// Decides each call that asks, with a `bool` or a [`Decision`]. Without it, whatever asks is denied.
    pub fn on_permission<Choice, Answer>(
        mut self,
        decide: impl Fn(PermissionRequest) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        Choice: Into<Decision> + 'static,
        Answer: Future<Output = Result<Choice, BoxError>> + Send + 'static,
    {
        self.handlers.on_permission = Some(callback(decide, |choice: Choice| Ok(choice.into().0)));
        self
    }

    /// Fills the forms of MCP servers.
    pub fn on_elicitation<Answer>(mut self, fill: impl Fn(Elicitation) -> Answer + Send + Sync + 'static) -> Self
    where
        Answer: Future<Output = Result<ElicitationResult, BoxError>> + Send + 'static,
    {
        self.handlers.on_elicitation = Some(callback(fill, |result| Ok(json!(result))));
        self.with("elicitation", true)
    }

    /// Sees every event of the session, from the first. No frame is read while it runs, so it must not block.
    pub fn on_event(mut self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.handlers.on_event = Some(Arc::new(observe));
        self
    }

    /// Sets any member by its name, such as one that a later sidecar adds.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.params.set(name, value);
        self
    }

    /// The params that open a session, and what answers its requests.
    pub(crate) fn into_parts(self) -> Result<(Value, Handlers)> {
        let mut params = self.params.finish()?;
        self.handlers.define(&mut params);
        Ok((params, self.handlers))
    }
}

/// What the user says. Text and lists of blocks convert into one.
#[derive(Clone)]
#[must_use]
pub struct Prompt {
    pub(crate) params: Params,
    pub(crate) timeout: Option<Duration>,
}

impl Prompt {
    /// Interrupts the work after this long. It then fails with [`Error::Timeout`](crate::Error::Timeout), which tells
    /// how far it got.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets any member by its name, such as one that a later sidecar adds.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.params.set(name, value);
        self
    }

    fn of(name: &str, value: impl Serialize) -> Self {
        Self { params: Params::default(), timeout: None }.with(name, value)
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self::of("text", text)
    }
}

impl From<&String> for Prompt {
    fn from(text: &String) -> Self {
        Self::of("text", text)
    }
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self::of("text", text)
    }
}

impl From<Vec<InputBlock>> for Prompt {
    fn from(blocks: Vec<InputBlock>) -> Self {
        Self::of("content", blocks)
    }
}
