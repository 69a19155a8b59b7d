//! The checks of `input.submit` that need no session. `flows::input` does the rest.

use crate::controller::context::QueuedBytes;
use crate::controller::session::commands::Command;
use crate::controller::session::parts::queue::Prompt;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::{Mode, Submit};

const MAX_QUEUED_BYTES: usize = 256 << 20;

pub fn command(params: &Submit, queued_bytes: &QueuedBytes) -> Result<Command, Refusal> {
    let content = params.checked_content()?;
    let reservation = queued_bytes.reserve(content.get().len(), MAX_QUEUED_BYTES).ok_or_else(|| {
        Refusal::new(ErrorCode::LimitReached, "256 MiB of input is queued; wait for some turns to start")
    })?;
    let (steer, literal) = (params.mode == Some(Mode::Steer), params.literal == Some(true));
    Ok(Command::Submit {
        turn_id: params.turn_id,
        prompt: Prompt { content, steer, literal, _reservation: reservation },
    })
}
