//! All that the controller can be fed.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::actions::Report;
use super::context::{Caller, HostAnswer, Key, Topic};
use crate::store::SessionId;
use crate::timeline::page::Window;
use crate::wire::ops::Op;

/// What the id in a request means in the config directory that the request is about.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Located {
    pub id: Uuid,
    /// The session that has this id there, or has had this transcript.
    pub session: SessionId,
    /// The open session with this id is another config directory's, so the request must not reach it.
    pub is_open_elsewhere: bool,
    /// In that case: the request's own directory has a session with this id too.
    pub is_stored: bool,
}

/// How a session's files are to be read again.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Rereading {
    pub topic: Topic,
    /// The order from which on items may have changed.
    pub back_to: u64,
    /// A reading is of no use once the followers have been told something newer.
    pub version: u64,
}

#[allow(clippy::large_enum_variant, reason = "an input is handled at once, and never stored")]
pub enum Input<'a> {
    /// A request that is about one session, or a list or an import.
    Request(Caller, Op),
    /// A new reading of a followed session's files.
    Reread(Box<(Rereading, Window)>),
    /// The time of day at which `now` was 0, in microseconds since 1970.
    Clock(u64),
    /// What the id in the next request stands for.
    Located(Located),
    Cancel {
        request: Caller,
        /// The open requests that go by the id which the host named.
        targets: Vec<Caller>,
    },
    Answer(u64, HostAnswer<'a>),
    /// Whether a daemon's host now has the hook call of this id.
    Attended(u64, bool),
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
