//! All that the controller can be fed.

use super::context::{Key, Report};
use crate::wire::frame::{Answer, HostFrame, RequestId};
use crate::wire::ops::{Op, SessionOp};
use crate::wire::options::{Resume, Start};

pub enum Input<'a> {
    Start(RequestId, Box<Start>),
    Resume(RequestId, Box<Resume>),
    Request(RequestId, SessionOp),
    Cancel {
        request: RequestId,
        target: RequestId,
    },
    Answer(RequestId, Answer<'a>),
    Report(Key, Report<'a>),
    /// The time has reached `deadline`.
    Tick,
    /// The host is gone, so its requests are denied or failed. Sessions stay open for the messages on their way.
    HostLeft,
    /// The host is gone: finish what it submitted, then close.
    Drain,
    Shutdown,
    /// Shutdown's time is up: end every session on the wire now.
    Abandon,
}

impl<'a> Input<'a> {
    /// For a frame that is known to be meant for the sessions, as in a recording.
    pub fn from_host(frame: HostFrame<'a>) -> Option<Self> {
        Some(match frame {
            HostFrame::Request { id, op, params } => match Op::read(&op?, params).ok()? {
                Op::Start(start) => Self::Start(id, start),
                Op::Resume(resume) => Self::Resume(id, resume),
                Op::Cancel(cancel) => Self::Cancel { request: id, target: cancel.id },
                Op::Session(op) => Self::Request(id, op),
                _ => return None,
            },
            HostFrame::Response { id, answer } => Self::Answer(id, answer),
            HostFrame::BadKind { .. } => return None,
        })
    }
}
