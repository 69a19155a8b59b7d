//! One session's tools, hooks and callbacks.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::driver::EventObserver;
use crate::link::read;
use crate::wire::{CallbackKind, Elicitation, HookCall, PermissionRequest, ToolCall};
use crate::{BoxError, BoxFuture, Error, Result, Tool};

/// An async function of the host, whose answer is JSON already.
pub type Callback<Input> = Arc<dyn Fn(Input) -> BoxFuture<Result<Value, BoxError>> + Send + Sync>;

pub fn callback<Input, Output: 'static, Answer>(
    function: impl Fn(Input) -> Answer + Send + Sync + 'static,
    encode: fn(Output) -> Result<Value, BoxError>,
) -> Callback<Input>
where
    Answer: Future<Output = Result<Output, BoxError>> + Send + 'static,
{
    Arc::new(move |input| {
        let answer = function(input);
        Box::pin(async move { encode(answer.await?) })
    })
}

/// The answer to a permission request. `true` and `false` convert into one.
#[derive(Clone, Debug)]
pub struct Decision(pub(crate) Value);

impl Decision {
    pub fn allow() -> Self {
        true.into()
    }

    /// Denies the call, and tells the model why.
    pub fn deny(message: impl Into<String>) -> Self {
        Self::from(false).message(message)
    }

    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0[name] = json!(value);
        self
    }
}

impl From<bool> for Decision {
    fn from(is_allowed: bool) -> Self {
        Self(json!({ "behavior": if is_allowed { "allow" } else { "deny" } }))
    }
}

/// A function that runs at one of Claude Code's hook events.
///
/// ```
/// use claude_sidecar_client::{Hook, Options};
/// use serde_json::json;
///
/// let guard = Hook::new("PreToolUse", |input| async move {
///     let deletes = input["tool_input"]["command"].as_str().is_some_and(|command| command.contains("rm "));
///     Ok(deletes.then(|| json!({ "decision": "block", "reason": "Delete nothing." })))
/// });
/// let options = Options::new().hook(guard.matcher("Bash"));
/// ```
#[derive(Clone)]
pub struct Hook {
    pub(crate) definition: Value,
    run: Callback<Value>,
}

impl Hook {
    /// The function takes Claude Code's hook input. It gives its hook output, or `()` or `None` to change nothing.
    pub fn new<Output, Answer>(event: &str, run: impl Fn(Value) -> Answer + Send + Sync + 'static) -> Self
    where
        Output: Serialize + 'static,
        Answer: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        let run = callback(run, |output| match serde_json::to_value(output)? {
            Value::Null => Ok(json!({})),
            output @ Value::Object(_) => Ok(output),
            other => Err(format!("a hook must give an object or nothing, not {other}").into()),
        });
        Self { definition: json!({ "event": event }), run }
    }

    /// Tool names joined by `|`, or a regular expression. Default: all.
    pub fn matcher(mut self, matcher: &str) -> Self {
        self.definition["matcher"] = json!(matcher);
        self
    }

    /// How long the CLI waits for the answer.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition["timeout_ms"] = json!(u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX));
        self
    }
}

#[derive(Clone, Default)]
pub struct Handlers {
    pub tools: Vec<Tool>,
    pub hooks: Vec<Hook>,
    pub on_permission: Option<Callback<PermissionRequest>>,
    pub on_elicitation: Option<Callback<Elicitation>>,
    pub on_event: Option<EventObserver>,
}

impl Handlers {
    /// Takes what `params` name, and keeps the rest.
    pub fn replace(&mut self, given: Self, params: &Value) {
        if params["tools"].is_array() {
            self.tools = given.tools;
        }
        if params["hooks"].is_array() {
            self.hooks = given.hooks;
        }
        self.on_permission = given.on_permission.or(self.on_permission.take());
        self.on_elicitation = given.on_elicitation.or(self.on_elicitation.take());
        self.on_event = given.on_event.or(self.on_event.take());
    }

    /// Tells a daemon which requests this host can answer.
    pub fn declare(&self, params: &mut Value) {
        let kinds = [
            (CallbackKind::Permission, self.on_permission.is_some()),
            (CallbackKind::Tool, !self.tools.is_empty()),
            (CallbackKind::Hook, !self.hooks.is_empty()),
            (CallbackKind::Elicitation, self.on_elicitation.is_some()),
        ];
        params["callbacks"] = kinds.into_iter().filter(|(_, has)| *has).map(|(kind, _)| json!(kind)).collect();
        self.define(params);
    }

    /// Tells the sidecar of the tools and hooks.
    pub fn define(&self, params: &mut Value) {
        if !self.tools.is_empty() {
            params["tools"] = self.tools.iter().map(|tool| tool.definition.clone()).collect();
        }
        if !self.hooks.is_empty() {
            params["hooks"] = self.hooks.iter().map(|hook| hook.definition.clone()).collect();
        }
    }

    pub async fn answer(&self, op: &str, params: &RawValue) -> Result<Value, BoxError> {
        match (op, &self.on_permission, &self.on_elicitation) {
            ("permission.request", Some(decide), _) => decide(read(op, params)?).await,
            ("permission.request", None, _) => Ok(Decision::from(false).0),
            ("elicitation.request", _, Some(fill)) => fill(read(op, params)?).await,
            ("tool.call", ..) => {
                let call: ToolCall = read(op, params)?;
                let tool = self.tools.iter().rfind(|tool| tool.name == call.tool.tool_name);
                tool.ok_or("the host has no such tool")?.answer(call).await
            }
            ("hook.call", ..) => {
                let call: HookCall = read(op, params)?;
                let hook = self.hooks.get(call.hook).filter(|hook| hook.definition["event"] == call.event);
                let hook = hook.ok_or("to attach, give the hooks that the session was started with, in their order")?;
                (hook.run)(read(op, &call.input)?).await
            }
            _ => Err(Error::Usage(format!("the host has no callback for {op}")).into()),
        }
    }
}
