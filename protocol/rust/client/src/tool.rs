//! Functions that the model can call.

use std::any::Any;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::BoxError;
use crate::handlers::Callback;
use crate::wire::{OutputBlock, ToolCall};

/// A failure that a tool expects. The model is told of it, and it is not reported to the host.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(String);

impl ToolError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// Return it from a tool to give the model images as well as text.
#[derive(Clone, Debug, Serialize)]
pub struct Content(pub Vec<OutputBlock>);

/// A function that the model can call. It is approved, unless it is marked to [`ask`](Tool::ask).
///
/// ```
/// use claude_sidecar_client::{Tool, ToolError};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Order {
///     /// As it is named in the catalogue.
///     item: String,
///     count: u32,
/// }
///
/// let order = Tool::new("order", "Orders more of an item.", |Order { item, count }| async move {
///     if count > 100 {
///         return Err(ToolError::new("Order at most 100.").into());
///     }
///     Ok(format!("Ordered {count} {item}"))
/// })
/// .ask();
/// ```
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) definition: Value,
    run: Callback<ToolCall>,
}

impl Tool {
    /// The name starts with a lower-case letter. Arguments that are no `Input` go back to the model, and never reach
    /// `run`. The model gets a returned string as it is, and anything else as JSON. If the call is withdrawn, as by an
    /// interrupt, the future is dropped.
    pub fn new<Input, Output, Answer>(
        name: &str,
        description: &str,
        run: impl Fn(Input) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Output: Serialize + 'static,
        Answer: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        Self::with_call(name, description, move |input, _| run(input))
    }

    /// The same, for a function that also takes the call, which has the ids of its session, its turn and itself.
    pub fn with_call<Input, Output, Answer>(
        name: &str,
        description: &str,
        run: impl Fn(Input, ToolCall) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        Input: DeserializeOwned + JsonSchema,
        Output: Serialize + 'static,
        Answer: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        let run: Callback<ToolCall> = Arc::new(move |call| {
            let answer = match parse(call.arguments.get()) {
                Ok(input) => Ok(run(input, call)),
                Err(problem) => Err(ToolError(format!("Invalid arguments for {}: {problem}", call.tool.tool_name))),
            };
            Box::pin(async move { Ok(json!({ "content": content(answer?.await?)? })) })
        });
        let input_schema = schemars::schema_for!(Input);
        let definition =
            json!({ "name": name, "description": description, "input_schema": input_schema, "approved": true });
        Self { name: name.into(), definition, run }
    }

    /// Each call goes to the session's permission callback first.
    pub fn ask(mut self) -> Self {
        self.definition["approved"] = json!(false);
        self
    }

    /// It changes nothing, so calls may run side by side.
    pub fn read_only(mut self) -> Self {
        self.definition["read_only"] = json!(true);
        self
    }

    /// Shows the model this JSON Schema in place of that of the input's type, as for a `serde_json::Value`.
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.definition["input_schema"] = schema;
        self
    }

    pub(crate) async fn answer(&self, call: ToolCall) -> Result<Value, BoxError> {
        match (self.run)(call).await {
            Err(error) if error.is::<ToolError>() => Ok(json!({ "content": error.to_string(), "is_error": true })),
            outcome => outcome,
        }
    }
}

/// Reads what the model wrote, or names the member that is wrong.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| error.to_string())
}

fn content<Output: Serialize + 'static>(output: Output) -> serde_json::Result<Value> {
    Ok(match serde_json::to_value(&output)? {
        blocks if (&output as &dyn Any).is::<Content>() => blocks,
        plain @ (Value::String(_) | Value::Null) => plain,
        other => other.to_string().into(),
    })
}
