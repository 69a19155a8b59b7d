//! The checks of `input.submit` that need no session. `turn/input.rs` does the rest.

use crate::claude::link::prompt;
use crate::controller::queued_bytes::QueuedBytes;
use crate::controller::session::commands::Command;
use crate::controller::session::turn::queue::QueuedPrompt;
use crate::wire::error::Refusal;
use crate::wire::input::{Mode, Submit};

pub fn command(mut params: Submit, queued_bytes: &QueuedBytes) -> Result<Command, Refusal> {
    let mode = params.mode.unwrap_or(Mode::Queue);
    // The CLI would run a slash command even in input that is only to be stored, and `/compact` calls the model.
    let literal = params.literal == Some(true) || mode == Mode::Context;
    let mut content = params.checked_content()?;
    if !literal && params.content.as_mut().is_some_and(prompt::move_commands_last) {
        content = params.checked_content()?;
    }
    let reservation = queued_bytes.reserve(content.get().len())?;
    Ok(Command::Submit {
        turn_id: params.turn_id,
        prompt: QueuedPrompt { content, mode, literal, _reservation: reservation },
    })
}
