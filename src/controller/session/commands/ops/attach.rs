//! `session.open`, for a session that is open already.

use super::configure;
use super::option_change::Asked;
use crate::controller::chores::Chore;
use crate::controller::context::Context;
use crate::controller::session::commands::{Access, Command, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::controller::session::turn::continuing;
use crate::store::Unfinished;
use crate::wire::ops::Response;
use crate::wire::options::Options;
use crate::wire::state::{Opened, OpenedHow};

pub fn attach(options: Options, continues: bool) -> Command {
    let then = if continues { go_on } else { respond };
    Command::Queued(QueuedCommand::new(Needs::NoStartup, Access::Exclusive, move |parts, cx| {
        configure::apply(options, Asked::WhatDiffers, Box::new(then), parts, cx)
    }))
}

fn go_on(parts: &mut Parts, cx: &mut Context) -> Progress {
    let is_at_work =
        |parts: &Parts| parts.turns.current.is_some() || !parts.turns.queue.is_empty() || parts.lifecycle.is_closing();
    if is_at_work(parts) || !parts.durable.config.persists() {
        return respond(parts, cx);
    }
    Next::perform(Chore::ReadUnfinished(parts.durable.place()), move |unfinished: Unfinished, parts, cx| {
        if !is_at_work(parts) {
            if unfinished.has_deferred_call && parts.cli.is_asleep() {
                parts.cli.restart_after_exit();
            }
            continuing::go_on(parts, unfinished, cx);
        }
        respond(parts, cx)
    })
}

fn respond(parts: &mut Parts, _: &mut Context) -> Progress {
    Next::respond(Response::Open(Opened { state: parts.state(), how: OpenedHow::Attached, seq: None }))
}
