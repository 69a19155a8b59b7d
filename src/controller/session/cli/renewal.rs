//! Replaces a CLI whose rules or settings are no longer the session's, as soon as that loses nothing.

use super::cli_end;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;

/// Whether the CLI has something that would end with it.
pub fn cli_has_work(parts: &Parts) -> bool {
    let is_busy = parts.turns.current.is_some() || parts.turns.queue.has_sent() || !parts.tools.requests.is_empty();
    is_busy || !parts.tasks.tracked.are_over() || parts.cli_holds_what_would_be_lost()
}

/// Whether the CLI is about to be replaced, so that input has to wait for the next one.
pub fn is_due(parts: &Parts) -> bool {
    let can_go = || parts.cli.is_up() && parts.durable.config.persists() && !parts.lifecycle.is_closing();
    parts.cli.observed.is_outdated && can_go() && !cli_has_work(parts) && !parts.cli.awaits_command()
}

pub fn replace_outdated_cli(parts: &mut Parts, cx: &mut Context) {
    if is_due(parts) && !parts.cli.has_own_requests() && !parts.files.transcript.is_checking() {
        cli_end::restart(parts, cx);
    }
}
