//! One handler for each op on an open session. A handler checks its params, and returns the command that does the rest.

mod attach;
mod background;
mod changes;
mod configure;
mod context;
mod control;
mod files;
mod mcp;
mod model;
mod option_change;
mod permission_mode;
mod read;
mod rename;
mod rewind;
mod side_ask;
mod stop_task;
mod submit;
mod suggest_files;
pub mod timeline;
mod tools;
mod wake;

pub use self::attach::attach;
pub use self::files::{fork, on_files};
use super::Command;
use crate::controller::queued_bytes::QueuedBytes;
use crate::json;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::SessionOp;

/// A request up to this size does not count toward the queued bytes, so it passes even when those are used up.
const SMALL_REQUEST_BYTES: usize = 1024;

/// What is refused here is refused at once, even while the session is starting.
pub fn command(op: SessionOp, allow_bypass: bool, queued_bytes: &QueuedBytes) -> Result<Command, Refusal> {
    let bytes = if matches!(op, SessionOp::Submit(_)) { 0 } else { json::raw(&op).get().len() };
    let command = match op {
        SessionOp::Submit(params) => return submit::command(params, queued_bytes),
        SessionOp::Interrupt(params) => {
            return Ok(Command::Interrupt { turn_id: params.turn_id, stop_tasks: params.stop_tasks == Some(true) });
        }
        SessionOp::Close(_) => return Ok(Command::Close),
        SessionOp::Tag(_) | SessionOp::Archive(_) | SessionOp::Delete(_) | SessionOp::Export(_) => {
            return Err(Refusal::new(ErrorCode::Internal, "this op works on files, and was routed past them"));
        }
        SessionOp::ReadChanges(params) => changes::read(params),
        SessionOp::RevertChanges(params) => changes::revert(params)?,
        SessionOp::Configure(params) => configure::command(params),
        SessionOp::Background(params) => background::command(params),
        SessionOp::Context(_) => context::command(),
        SessionOp::Control(params) => control::command(params)?,
        SessionOp::McpList(_) => mcp::list(),
        SessionOp::McpLogin(params) => mcp::login(params),
        SessionOp::McpReconnect(params) => mcp::reconnect(params),
        SessionOp::Read(_) => read::command(),
        SessionOp::Rename(params) => rename::command(params)?,
        SessionOp::Rewind(params) => rewind::command(params),
        SessionOp::SetModel(params) => model::command(params)?,
        SessionOp::SetPermission(params) => permission_mode::command(params, allow_bypass)?,
        SessionOp::SetTools(params) => tools::command(params)?,
        SessionOp::SideAsk(params) => side_ask::command(params)?,
        SessionOp::StopTask(params) => stop_task::command(params),
        SessionOp::SuggestFiles(params) => suggest_files::command(params)?,
        SessionOp::Wake(_) => wake::command(),
    };
    Ok(Command::Queued(if bytes > SMALL_REQUEST_BYTES {
        command.holding(queued_bytes.reserve(bytes)?)
    } else {
        command
    }))
}
