//! Asking another session to take a name. It never answers, so its record tells the outcome.

use std::time::{Duration, Instant};

use super::delivery::refresh;
use super::directory::LivePeer;
use super::queue::Observation;
use super::socket;
use crate::blocking::blocking;
use crate::claude::link::peer_message;
use crate::wire::error::Refusal;

/// Only a terminal session obeys, and the others show no sign of refusing.
const RENAME_WAIT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);
const MAX_NAME_CHARS: usize = 200;

/// The name to ask for: one line, with nothing that could steer the peer's terminal.
pub fn clean_name(name: &str) -> Result<String, Refusal> {
    let name = peer_message::visible(name);
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(Refusal::bad_param("name", format!("give 1 to {MAX_NAME_CHARS} visible characters")));
    }
    Ok(name)
}

pub async fn ask(peer: &LivePeer, name: &str) -> Result<(), Refusal> {
    socket::check_platform()?;
    let (path, line) = (peer.reachable_socket()?, peer_message::rename(peer.record.session_id, name));
    let sent = async { socket::write(socket::connect(path).await?, &line).await }.await;
    sent.map_err(|error| peer.unreachable(&format!("its socket failed: {error}")))
}

/// The name that a peer ends up with, once asked to take `name`. `peer` is from before the request.
pub async fn outcome(mut peer: LivePeer, name: &str) -> Result<String, Refusal> {
    let (before, deadline) = (peer.record.name.clone(), Instant::now() + RENAME_WAIT);
    while before != name && peer.record.name == before && Instant::now() < deadline {
        tokio::time::sleep(PAUSE).await;
        let reread = move || match refresh(&mut peer) {
            Observation::Exited => Err(peer.unreachable("it exited")),
            _ => Ok(peer),
        };
        peer = blocking(reread).await?;
    }
    Ok(peer.record.name)
}
