//! The routing decision: what to do with a message, given its peer's state.

use crate::wire::peers::{PeerPriority, PeerStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerState {
    Live(PeerStatus),
    /// The process runs, but its record can't be read just now.
    Unreadable,
    /// The process runs, and has left the conversation that the message was for.
    Cleared,
    Exited,
}

/// Waiting and giving up carry the reason that a receipt gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Send,
    Wait(&'static str),
    GiveUp(&'static str),
}

pub fn route(peer: PeerState, priority: PeerPriority) -> Route {
    use PeerStatus::{Busy, Idle, Shell, Unknown, Waiting};
    match (peer, priority) {
        (PeerState::Exited, _) => Route::GiveUp("the peer exited"),
        (PeerState::Cleared, _) => Route::GiveUp("the peer left that conversation for another"),
        (PeerState::Unreadable, _) => Route::Wait("the peer's record can't be read"),
        (PeerState::Live(Idle | Shell), _) | (_, PeerPriority::Now) => Route::Send,
        (PeerState::Live(Busy), PeerPriority::Next) => Route::Send,
        (PeerState::Live(Busy), PeerPriority::Later) => Route::Wait("the peer is busy"),
        // A message queued behind an approval would start a turn just when the user has said no.
        (PeerState::Live(Waiting), _) => Route::Wait("the peer waits for an approval"),
        (PeerState::Live(Unknown), _) => Route::Wait("the peer's status is unknown, so it may wait for an approval"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_state_and_priority() {
        for (peer, next_later_now) in [
            (PeerState::Live(PeerStatus::Idle), ["send", "send", "send"]),
            (PeerState::Live(PeerStatus::Shell), ["send", "send", "send"]),
            (PeerState::Live(PeerStatus::Busy), ["send", "wait", "send"]),
            (PeerState::Live(PeerStatus::Waiting), ["wait", "wait", "send"]),
            (PeerState::Live(PeerStatus::Unknown), ["wait", "wait", "send"]),
            (PeerState::Unreadable, ["wait"; 3]),
            (PeerState::Cleared, ["give up"; 3]),
            (PeerState::Exited, ["give up"; 3]),
        ] {
            let routes = [PeerPriority::Next, PeerPriority::Later, PeerPriority::Now].map(|p| match route(peer, p) {
                Route::Send => "send",
                Route::Wait(_) => "wait",
                Route::GiveUp(_) => "give up",
            });
            assert_eq!(routes, next_later_now, "{peer:?}");
        }
    }
}
