//! `session.context`.

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::wire::ops::Response;
use crate::wire::session::ContextUsage;

pub fn command() -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Shared, |_, _| {
        Next::ask(&Request::GetContextUsage, |answer, _, _| {
            let answers::TokenCounts { tokens, max_tokens, is_guessed, categories } = answers::context_usage(answer?);
            let max_context_guessed = is_guessed.then_some(true);
            Next::respond(Response::Context(ContextUsage { tokens, max_tokens, max_context_guessed, categories }))
        })
    })
}
