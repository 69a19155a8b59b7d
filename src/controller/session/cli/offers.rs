//! Tells the host when what the session offers has changed.

use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::json::Raw;
use crate::wire::events::{CommandsUpdated, Event};

/// The CLI has listed its commands, as it does when they change and as each new CLI starts.
pub fn note_commands(parts: &mut Parts, commands: Raw, cx: &mut Context) {
    if parts.cli_info.note_commands(commands.clone(), &mut cx.lists) && parts.lifecycle.is_ready() {
        cx.emit(Event::CommandsUpdated(CommandsUpdated { session_id: parts.id, commands }));
    }
}
