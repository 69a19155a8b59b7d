//! `session.read`.

use uuid::Uuid;

use crate::claude::link::control::Request;
use crate::claude::link::prompt;
use crate::controller::context::Context;
use crate::controller::session::cli::process::SHORT_TIMEOUT;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::mcp_watch;
use crate::controller::session::turn::queue::QueuedPrompt;
use crate::json;
use crate::wire::input::Mode;
use crate::wire::ops::Response;
use crate::wire::state::{OpenRequest, QueuedMode, QueuedTurn, SessionDetails};

const MAX_QUEUED_TEXT_BYTES: usize = 64 << 10;

pub fn command() -> QueuedCommand {
    QueuedCommand::new(Needs::Nothing, Access::Passive, |parts, cx| {
        if !parts.cli.is_up() {
            return respond(parts, cx);
        }
        Next::ask_within(Some(SHORT_TIMEOUT), &Request::McpStatus, |answer, parts, cx| {
            if let Ok(answer) = answer {
                mcp_watch::note_status(parts, answer, cx);
            }
            respond(parts, cx)
        })
    })
}

fn respond(parts: &Parts, cx: &Context) -> Progress {
    let pending = parts.tools.requests.iter(cx).map(|(id, open)| OpenRequest {
        id,
        op: open.request.op().into(),
        params: json::raw(&open.request),
    });
    Next::respond(Response::Read(SessionDetails {
        state: parts.state(),
        offers: parts.cli.info.offers(),
        pending: pending.collect(),
        grants: parts.durable.grants.as_options(parts.durable.permission_mode()),
        queued_turns: parts
            .turns
            .queue
            .prompts()
            .filter(|(id, _)| Some(*id) != parts.turns.pause.turn_id())
            .map(|(turn_id, prompt)| queued_turn(turn_id, prompt))
            .collect(),
        quota: parts.usage.meters.quota.clone(),
    }))
}

fn queued_turn(turn_id: Uuid, prompt: &QueuedPrompt) -> QueuedTurn {
    let (text, attachments) = prompt::text_of(&prompt.content, MAX_QUEUED_TEXT_BYTES + 1);
    QueuedTurn {
        turn_id,
        text: json::prefix(&text, MAX_QUEUED_TEXT_BYTES).to_owned(),
        mode: match prompt.mode {
            Mode::Queue => None,
            Mode::Steer => Some(QueuedMode::Steer),
            Mode::Context => Some(QueuedMode::Context),
        },
        attachments: Some(attachments).filter(|count| *count > 0),
        truncated: (text.len() > MAX_QUEUED_TEXT_BYTES).then_some(true),
    }
}
