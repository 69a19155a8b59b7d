//! `session.rename`, for an open session.

use crate::claude::link::control::Request;
use crate::controller::config;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::session::{Done, Rename};

pub fn command(params: Rename) -> Result<QueuedCommand, Refusal> {
    config::check_name("title", &params.title)?;
    Ok(QueuedCommand::new(Needs::Cli, Access::Exclusive, move |_, _| {
        let title = params.title.trim().to_owned();
        Next::ask(&Request::RenameSession { title: params.title.trim() }, |answer, parts, _| {
            answer?;
            parts.durable.title = Some(title);
            Next::respond(Response::Rename(Done {}))
        })
    }))
}
