//! The checks of `input.submit` that need no session. `flows::input` does the rest.

use crate::claude::prompt;
use crate::controller::context::QueuedBytes;
use crate::controller::session::commands::Command;
use crate::controller::session::parts::queue::Prompt;
use crate::wire::error::Refusal;
use crate::wire::input::{Mode, Submit};

pub fn command(mut params: Submit, queued_bytes: &QueuedBytes) -> Result<Command, Refusal> {
    let mut content = params.checked_content()?;
    if params.literal != Some(true) && params.content.as_mut().is_some_and(prompt::move_commands_last) {
        content = params.checked_content()?;
    }
    let reservation = queued_bytes.reserve(content.get().len())?;
    let (steer, literal) = (params.mode == Some(Mode::Steer), params.literal == Some(true));
    Ok(Command::Submit {
        turn_id: params.turn_id,
        prompt: Prompt { content, steer, literal, _reservation: reservation },
    })
}
