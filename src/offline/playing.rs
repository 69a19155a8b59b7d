//! Plays the steps of a reply in the form of the Messages API, streamed or whole.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep;
use uuid::Uuid;

use super::model::ReplyPlan;
use super::step::{Deltas, Fault, ReplyStep, ReplyWait};

const FILE_POLL: Duration = Duration::from_millis(10);
const SIGNATURE: &str = "b2ZmbGluZQ==";

/// The connection is to drop, or the client has dropped it.
#[derive(Debug, thiserror::Error)]
#[error("the reply was cut")]
pub struct ReplyCut;

pub type Chunks = mpsc::Sender<Result<Bytes, ReplyCut>>;

pub async fn wait(wait: &ReplyWait) {
    match wait {
        ReplyWait::Delay(delay) => sleep(*delay).await,
        ReplyWait::File(path) => {
            while !path.exists() {
                sleep(FILE_POLL).await;
            }
        }
        ReplyWait::Forever => std::future::pending().await,
    }
}

pub fn error(status: u16, error_type: Option<&str>, message: &str) -> Value {
    let usual_type = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({ "type": "error", "error": { "type": error_type.unwrap_or(usual_type), "message": message } })
}

/// The reply as one message.
pub async fn whole(model: &str, plan: &ReplyPlan) -> Result<Value, ReplyCut> {
    let mut content = Vec::new();
    for step in &plan.steps {
        content.extend(empty_block(step));
        match (step, content.last_mut()) {
            (ReplyStep::Text(deltas) | ReplyStep::Thinking { deltas, .. } | ReplyStep::More(deltas), Some(block)) => {
                sleep(deltas.delay * deltas.repeat).await;
                let field = text_field(block);
                if let Value::String(text) = &mut block[field] {
                    text.push_str(&deltas.text.repeat(deltas.repeat as usize));
                }
            }
            (ReplyStep::Tool { input, .. }, Some(block)) => block["input"] = json!(input),
            (ReplyStep::Block { .. }, _) => {}
            (ReplyStep::Wait(until), _) => wait(until).await,
            _ => return Err(ReplyCut),
        }
    }
    let mut message = empty_message(model, plan);
    message["content"] = content.into();
    message["stop_reason"] = stop_reason(plan).into();
    message["stop_details"] = json!(plan.envelope.stop_details);
    message["usage"] = plan.envelope.final_usage();
    Ok(message)
}

/// The reply as server-sent events. A block stays open until the next one starts, so waits and faults fall inside it.
pub async fn stream(model: &str, plan: &ReplyPlan, chunks: &Chunks) -> Result<(), ReplyCut> {
    let mut stream = ReplyStream { chunks, index: 0, open: None };
    stream.send(json!({ "type": "message_start", "message": empty_message(model, plan) })).await?;
    for step in &plan.steps {
        if let Some(block) = empty_block(step) {
            stream.stop_block().await?;
            stream
                .send(json!({ "type": "content_block_start", "index": stream.index, "content_block": block }))
                .await?;
            stream.send(json!({ "type": "ping" })).await?;
            stream.open = Some(block);
        }
        match step {
            ReplyStep::Text(deltas) | ReplyStep::Thinking { deltas, .. } | ReplyStep::More(deltas) => {
                stream.text(deltas).await?
            }
            ReplyStep::Tool { input, .. } => {
                stream.delta(json!({ "type": "input_json_delta", "partial_json": input.get() })).await?;
            }
            ReplyStep::Block { deltas, .. } => {
                for delta in deltas {
                    stream.delta(delta.clone()).await?;
                }
            }
            ReplyStep::Envelope(_) | ReplyStep::Attempts(_) => {}
            ReplyStep::Wait(until) => wait(until).await,
            ReplyStep::Fail { fault: Fault::Error, .. } => return stream.send(error(529, None, "Overloaded")).await,
            ReplyStep::Fail { .. } => return Err(ReplyCut),
        }
    }
    stream.stop_block().await?;
    let delta =
        json!({ "stop_reason": stop_reason(plan), "stop_sequence": null, "stop_details": plan.envelope.stop_details });
    stream.send(json!({ "type": "message_delta", "delta": delta, "usage": plan.envelope.final_usage() })).await?;
    stream.send(json!({ "type": "message_stop" })).await
}

struct ReplyStream<'a> {
    chunks: &'a Chunks,
    index: usize,
    open: Option<Value>,
}

impl ReplyStream<'_> {
    async fn send(&self, event: Value) -> Result<(), ReplyCut> {
        let lines = format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        self.chunks.send(Ok(lines.into())).await.map_err(|_| ReplyCut)
    }

    async fn delta(&self, delta: Value) -> Result<(), ReplyCut> {
        self.send(json!({ "type": "content_block_delta", "index": self.index, "delta": delta })).await
    }

    async fn text(&self, deltas: &Deltas) -> Result<(), ReplyCut> {
        let field = self.open.as_ref().map_or("text", text_field);
        for _ in 0..deltas.repeat {
            if !deltas.delay.is_zero() {
                sleep(deltas.delay).await;
            }
            self.delta(json!({ "type": format!("{field}_delta"), field: deltas.text })).await?;
        }
        Ok(())
    }

    async fn stop_block(&mut self) -> Result<(), ReplyCut> {
        let Some(block) = self.open.take() else { return Ok(()) };
        if block["type"] == "thinking" {
            self.delta(json!({ "type": "signature_delta", "signature": SIGNATURE })).await?;
        }
        self.send(json!({ "type": "content_block_stop", "index": self.index })).await?;
        self.index += 1;
        Ok(())
    }
}

/// The block that this step starts.
fn empty_block(step: &ReplyStep) -> Option<Value> {
    match step {
        ReplyStep::Text(_) => Some(json!({ "type": "text", "text": "" })),
        ReplyStep::Thinking { .. } => Some(json!({ "type": "thinking", "thinking": "", "signature": SIGNATURE })),
        ReplyStep::Block { start, .. } => Some(start.clone().into()),
        ReplyStep::Tool { id, name, .. } => {
            let id = id.clone().unwrap_or_else(|| new_id("toolu"));
            Some(json!({ "type": "tool_use", "id": id, "name": name, "input": {} }))
        }
        ReplyStep::More(_)
        | ReplyStep::Wait(_)
        | ReplyStep::Fail { .. }
        | ReplyStep::Envelope(_)
        | ReplyStep::Attempts(_) => None,
    }
}

fn text_field(block: &Value) -> &'static str {
    if block["type"] == "thinking" { "thinking" } else { "text" }
}

fn empty_message(model: &str, plan: &ReplyPlan) -> Value {
    let id = plan.envelope.message_id.clone().unwrap_or_else(|| new_id("msg"));
    json!({
        "id": id, "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": plan.envelope.start_usage(),
    })
}

fn stop_reason(plan: &ReplyPlan) -> &str {
    let calls_a_tool = plan.steps.iter().filter_map(empty_block).any(|block| block["type"] == "tool_use");
    plan.envelope.stop.as_deref().unwrap_or(if calls_a_tool { "tool_use" } else { "end_turn" })
}

/// Random, since a conversation can go on in a later run.
fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}
