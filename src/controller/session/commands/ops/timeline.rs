//! `timeline.read` and `timeline.unfollow`, for a session that is open or not.

use std::sync::Arc;

use super::files::is_open;
use crate::controller::chores::{Chore, StoreRequest};
use crate::controller::context::{Caller, Output, Topic};
use crate::controller::session::commands::{Access, Command, Needs, Next, QueuedCommand};
use crate::process::environment::HostEnvironment;
use crate::timeline::live::Live;
use crate::timeline::page::{self, PageRequest, Window};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, Response};
use crate::wire::session::Done;
use crate::wire::timeline::TimelineParams;

const MAX_FOLLOWED: usize = 1024;

/// The session keeps its live items while the store is read. So the page is whole at the moment of the response,
/// however late the CLI writes, and the events go on from there.
pub fn read(caller: Caller, params: TimelineParams, host: Option<Arc<HostEnvironment>>) -> Result<Command, Refusal> {
    let (wanted, follows, only) = (PageRequest::of(&params)?, params.follow == Some(true), params.only == Some(true));
    if only && !follows {
        return Err(Refusal::bad_param("only", "needs `follow`"));
    }
    Ok(Command::Queued(QueuedCommand::new(Needs::Files, Access::Shared, move |parts, _| {
        let (op, session) = (Op::Timeline(params), Some(parts.durable.place()));
        let request = StoreRequest { op, session, is_open: is_open(parts), host };
        Next::perform(Chore::Serve(Box::new(request)), move |window: Window, parts, cx| {
            let topic = Topic { store: window.store, session_id: parts.id };
            if follows && cx.followed.len() >= MAX_FOLLOWED && !cx.followed.contains_key(&topic) {
                let message = "1,024 sessions are followed; send `timeline.unfollow` for some";
                return Err(Refusal::new(ErrorCode::LimitReached, message));
            }
            parts.show(cx);
            if window.is_of_open_session {
                parts.timeline.note_store(window.store);
            }
            let (nothing, is_own) = (Live::default(), parts.timeline.topic() == Some(topic));
            let page = page::cut(parts.id, window, if is_own { &parts.timeline.live } else { &nothing }, &wanted);
            if follows {
                cx.followed.entry(topic).or_default();
                cx.outputs.push(Output::Follow { caller, topic, only });
            }
            if let Some(known) = cx.followed.get_mut(&topic) {
                known.note_page(&page, wanted.before == u64::MAX);
            }
            Next::respond(Response::Timeline(page))
        })
    })))
}

/// It waits for the reads before it, so that none of them begins to follow afterwards.
pub fn unfollow(caller: Caller) -> Command {
    Command::Queued(QueuedCommand::new(Needs::Files, Access::Exclusive, move |parts, cx| {
        cx.outputs.push(Output::Unfollow { caller, session_id: parts.id });
        Next::respond(Response::Unfollow(Done {}))
    }))
}
