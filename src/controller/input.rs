//! All that the controller can be fed.

use uuid::Uuid;

use super::context::{Answer, Caller, Key, Report};
use crate::store::SessionId;
use crate::wire::ops::{Op, SessionOp};
use crate::wire::options::{Open, Resume, Start};
use crate::wire::stored::HistoryParams;

pub enum Input<'a> {
    Start(Caller, Box<Start>),
    Resume(Caller, Box<Resume>),
    Open(Caller, Box<Open>),
    Request(Caller, SessionOp),
    History(Caller, HistoryParams),
    /// A list or an import.
    AllSessions(Caller, Op),
    /// The store says that this id, which the next request names, is a transcript of that session.
    Alias(Uuid, SessionId),
    Cancel {
        request: Caller,
        /// The open requests that go by the id which the host named.
        targets: Vec<Caller>,
    },
    Answer(u64, Answer<'a>),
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
