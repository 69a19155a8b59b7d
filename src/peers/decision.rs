//! What to do with a message, given its peer's state.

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
pub enum SendDecision {
    Send,
    Wait(&'static str),
    GiveUp(&'static str),
}

pub fn decide(peer: PeerState, priority: PeerPriority) -> SendDecision {
    use PeerStatus::{Busy, Idle, Shell, Unknown, Waiting};
    match (peer, priority) {
        (PeerState::Exited, _) => SendDecision::GiveUp("the peer exited"),
        (PeerState::Cleared, _) => SendDecision::GiveUp("the peer left that conversation for another"),
        (PeerState::Unreadable, _) => SendDecision::Wait("the peer's record can't be read"),
        (PeerState::Live(Idle | Shell), _) | (_, PeerPriority::Now) => SendDecision::Send,
        (PeerState::Live(Busy), PeerPriority::Next) => SendDecision::Send,
        (PeerState::Live(Busy), PeerPriority::Later) => SendDecision::Wait("the peer is busy"),
        // A message queued behind an approval would start a turn just when the user has said no.
        (PeerState::Live(Waiting), _) => SendDecision::Wait("the peer waits for an approval"),
        (PeerState::Live(Unknown), _) => {
            SendDecision::Wait("the peer's status is unknown, so it may wait for an approval")
        }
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
            let decisions =
                [PeerPriority::Next, PeerPriority::Later, PeerPriority::Now].map(|p| match decide(peer, p) {
                    SendDecision::Send => "send",
                    SendDecision::Wait(_) => "wait",
                    SendDecision::GiveUp(_) => "give up",
                });
            assert_eq!(decisions, next_later_now, "{peer:?}");
        }
    }
}
