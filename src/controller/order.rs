//! A request to a session, after the checks that need no session.

use std::time::Duration;

use uuid::Uuid;

use super::config::{self, HostTools};
use super::context::{QueuedBytes, Reservation};
use crate::claude::flags;
use crate::json::{self, Fields, Raw};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::{Mode, Submit, is_blank};
use crate::wire::ops::SessionOp;
use crate::wire::options::{Effort, PermissionMode};
use crate::wire::session::{Rewind, SideAsk};

const MAX_QUEUED_BYTES: usize = 256 << 20;
const MAX_QUESTION_CHARS: usize = 8000;
const MAX_SIDE_HISTORY: usize = 20;
const SIDE_TIMEOUT: Duration = Duration::from_secs(120);

pub enum Order {
    Submit { turn_id: Option<Uuid>, prompt: Prompt },
    Interrupt { turn_id: Option<Uuid>, stop_tasks: bool },
    Close,
    Errand(Errand),
}

pub struct Prompt {
    pub content: Raw,
    pub steer: bool,
    pub literal: bool,
    _counted: Reservation,
}

/// A request that takes its turn behind the earlier ones.
pub enum Errand {
    Read,
    Context,
    Rename(String),
    Rewind(Rewind),
    SetModel { model: Option<String>, effort: Option<Effort> },
    SetPermission(PermissionMode),
    SetTools(HostTools),
    StopTask(String),
    SideAsk { question: String, history: Option<Raw>, timeout: Duration },
    Control(Raw),
}

impl Errand {
    pub fn needs_cli(&self) -> bool {
        !matches!(self, Self::Read | Self::SetPermission(_) | Self::SetTools(_) | Self::StopTask(_))
    }
}

impl Order {
    pub fn check(op: SessionOp, allow_bypass: bool, queued: &QueuedBytes) -> Result<Self, Refusal> {
        Ok(Self::Errand(match op {
            SessionOp::Submit(submit) => return check_submit(&submit, queued),
            SessionOp::Interrupt(params) => {
                return Ok(Self::Interrupt { turn_id: params.turn_id, stop_tasks: params.stop_tasks == Some(true) });
            }
            SessionOp::Close(_) => return Ok(Self::Close),
            SessionOp::Read(_) => Errand::Read,
            SessionOp::Context(_) => Errand::Context,
            SessionOp::Rename(params) => {
                config::check_name("title", &params.title)?;
                Errand::Rename(params.title.trim().to_owned())
            }
            SessionOp::Rewind(params) => Errand::Rewind(params),
            SessionOp::SetModel(params) => {
                params.model.iter().try_for_each(|model| config::check_name("model", model))?;
                Errand::SetModel { model: params.model, effort: params.effort }
            }
            SessionOp::SetPermission(params) => {
                Errand::SetPermission(config::permission_mode(&params.permission_mode, allow_bypass)?)
            }
            SessionOp::SetTools(params) => Errand::SetTools(HostTools::new(params.tools)?),
            SessionOp::StopTask(params) => Errand::StopTask(params.task_id),
            SessionOp::SideAsk(params) => check_side_question(params)?,
            SessionOp::Control(params) => check_control(params.request)?,
        }))
    }
}

fn check_submit(submit: &Submit, queued: &QueuedBytes) -> Result<Order, Refusal> {
    let content = submit.checked_content()?;
    let counted = queued.reserve(content.get().len(), MAX_QUEUED_BYTES).ok_or_else(|| {
        Refusal::new(ErrorCode::LimitReached, "256 MiB of input is queued; wait for some turns to start")
    })?;
    let (steer, literal) = (submit.mode == Some(Mode::Steer), submit.literal == Some(true));
    Ok(Order::Submit { turn_id: submit.turn_id, prompt: Prompt { content, steer, literal, _counted: counted } })
}

fn check_side_question(params: SideAsk) -> Result<Errand, Refusal> {
    if is_blank(&params.question) || params.question.chars().count() > MAX_QUESTION_CHARS {
        return Err(Refusal::bad_param("question", "must have 1 to 8,000 characters, and not be blank"));
    }
    let history = params.history.unwrap_or_default();
    if history.len() > MAX_SIDE_HISTORY {
        return Err(Refusal::bad_param("history", "has over 20 pairs; drop the oldest"));
    }
    for (index, pair) in history.iter().enumerate() {
        if let Some((member, _)) =
            [("question", &pair.question), ("response", &pair.response)].iter().find(|(_, text)| is_blank(text))
        {
            return Err(Refusal::bad_param(format!("history[{index}].{member}"), "is blank; leave the pair out"));
        }
    }
    Ok(Errand::SideAsk {
        question: params.question,
        history: (!history.is_empty()).then(|| json::raw(&history)),
        timeout: params.timeout_ms.map_or(SIDE_TIMEOUT, |milliseconds| Duration::from_millis(milliseconds.get())),
    })
}

fn check_control(request: Raw) -> Result<Errand, Refusal> {
    let fields = Fields::of(&request);
    let objection = match fields.text("subtype") {
        Some(subtype) => flags::request_objection(&subtype, &fields),
        None => Some("is required: `request` is an object with a `subtype`".into()),
    };
    objection.map_or(Ok(Errand::Control(request)), |objection| Err(Refusal::bad_param("request.subtype", objection)))
}
