//! The live sessions of all profiles, and finding one by its address. All of it blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::liveness::{self, Liveness};
use super::profiles::{self, Profile};
use super::{registry, socket};
use crate::claude::files::registry::RegistryRecord;
use crate::claude::files::temp_dir;
use crate::claude::link::peer_message::{self, PROTOCOL as PEER_PROTOCOL};
use crate::process::environment::Environment;
use crate::process::paths::real_path;
use crate::store;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::peers::{Peer, PeerCompatibility, PeerListParams};

/// A shorter start of an id is more likely a mistyped name.
const MIN_ID_PREFIX: usize = 4;

/// One real `sessions` folder, which profiles may share by symlink.
pub struct Registry {
    pub dir: PathBuf,
    /// A record doesn't say which of these is its own. The current one comes first.
    pub profiles: Vec<Profile>,
}

#[derive(Clone)]
pub struct LivePeer {
    pub record: RegistryRecord,
    pub profile: String,
    /// False if only its pid could be checked.
    pub is_verified: bool,
    /// No other live record of the registry has its session id.
    pub is_sole_holder: bool,
    pub registry: Arc<Registry>,
}

impl LivePeer {
    /// Its socket, or why it takes no messages from us.
    pub fn socket(&self) -> Result<&Path, String> {
        socket::check_platform().map_err(|refusal| refusal.message)?;
        match (self.record.protocol, &self.record.socket) {
            (Some(PEER_PROTOCOL), Some(socket)) if socket.is_absolute() => Ok(socket),
            (Some(PEER_PROTOCOL), _) => {
                Err("it declares no message socket, as without `accept_peer_messages`, with --bare or in an old Claude Code".into())
            }
            (Some(other), _) => {
                Err(format!("it declares peer protocol {other}, and this release knows {PEER_PROTOCOL}"))
            }
            (None, _) => Err("it declares no peer protocol; a newer Claude Code does".into()),
        }
    }

    pub fn reachable_socket(&self) -> Result<&Path, Refusal> {
        self.socket().map_err(|reason| self.unreachable(&reason))
    }

    pub fn unreachable(&self, reason: &str) -> Refusal {
        Refusal::new(ErrorCode::PeerUnreachable, format!("{} can't be reached: {reason}", self.label()))
    }

    fn label(&self) -> String {
        format!("{:?} (pid:{})", self.record.name, self.record.identity.pid)
    }
}

pub fn list(env: &Environment, params: &PeerListParams) -> Result<Vec<LivePeer>, Refusal> {
    let profiles = profiles::discover(env)?;
    params.profile.as_deref().map(|name| profiles::named(&profiles, name)).transpose()?;
    let query = params.query.as_deref().unwrap_or_default().to_lowercase();
    let matches = |LivePeer { record, .. }: &LivePeer| {
        [&record.name, &record.cwd, &record.session_id.to_string()].iter().any(|t| t.to_lowercase().contains(&query))
    };
    let peers = live(&registries(profiles), params.profile.as_deref())?;
    Ok(peers.into_iter().filter(matches).collect())
}

pub fn find(env: &Environment, to: &str) -> Result<LivePeer, Refusal> {
    let profiles = profiles::discover(env)?;
    let scope = to.split_once('/').map(|(name, rest)| profiles::named(&profiles, name).map(|_| (name, rest)));
    let registries = registries(profiles);
    let mut found = match scope {
        Some(Ok((profile, address))) => select(live(&registries, Some(profile))?, address),
        _ => Vec::new(),
    };
    if found.is_empty() {
        // A name may hold a slash too.
        found = select(live(&registries, None)?, to);
    }
    if found.len() > 1 {
        return Err(ambiguous(to, &found));
    }
    found.pop().ok_or_else(|| match scope {
        Some(Err(unknown_profile)) => unknown_profile,
        _ => Refusal::new(ErrorCode::UnknownPeer, format!("no running session matches {to:?}; peer.list shows them")),
    })
}

fn registries(mut profiles: Vec<Profile>) -> Vec<Arc<Registry>> {
    profiles.sort_by_key(|profile| !profile.current);
    let mut registries: Vec<Registry> = Vec::new();
    for profile in profiles {
        let dir = real_path(&crate::claude::files::registry::dir(&profile.config_dir));
        match registries.iter_mut().find(|registry| registry.dir == dir) {
            Some(shared) => shared.profiles.push(profile),
            None => registries.push(Registry { dir, profiles: vec![profile] }),
        }
    }
    registries.into_iter().map(Arc::new).collect()
}

fn live(registries: &[Arc<Registry>], only: Option<&str>) -> Result<Vec<LivePeer>, Refusal> {
    let mut peers = Vec::new();
    for registry in registries {
        if let Some(profile) = registry.profiles.iter().find(|profile| only.is_none_or(|name| profile.name == name)) {
            let records = registry::live(&registry.dir)?;
            peers.extend(records.iter().map(|record| LivePeer {
                record: record.clone(),
                is_verified: liveness::check(&record.identity) == Liveness::Verified,
                profile: profile.name.clone(),
                is_sole_holder: records.iter().filter(|other| other.session_id == record.session_id).count() == 1,
                registry: registry.clone(),
            }));
        }
    }
    Ok(peers)
}

/// The matches of the first kind of address that has any.
fn select(mut peers: Vec<LivePeer>, address: &str) -> Vec<LivePeer> {
    let wanted = comparable(address);
    let kinds: [&dyn Fn(&RegistryRecord) -> bool; 4] = [
        &|record| wanted == format!("pid:{}", record.identity.pid),
        &|record| wanted == record.session_id.to_string(),
        // A session named `pid:7` must not get what was meant for a process that has exited.
        &|record| !wanted.is_empty() && !wanted.starts_with("pid:") && wanted == comparable(&record.name),
        &|record| wanted.len() >= MIN_ID_PREFIX && record.session_id.to_string().starts_with(&wanted),
    ];
    let kind = kinds.into_iter().find(|matches| peers.iter().any(|peer| matches(&peer.record)));
    peers.retain(|peer| kind.is_some_and(|matches| matches(&peer.record)));
    peers
}

fn comparable(name: &str) -> String {
    peer_message::visible(name).to_lowercase().replace(' ', "-")
}

fn ambiguous(to: &str, found: &[LivePeer]) -> Refusal {
    let labels: Vec<String> = found.iter().map(LivePeer::label).collect();
    let candidate = |LivePeer { record, profile, .. }: &LivePeer| {
        let RegistryRecord { identity, session_id, name, cwd, .. } = record;
        json!({ "pid": identity.pid, "session_id": session_id, "name": name, "profile": profile, "cwd": cwd })
    };
    let message = format!("{to:?} matches {}; address one as pid:N", labels.join(" and "));
    Refusal::new(ErrorCode::AmbiguousPeer, message)
        .with_data(json!({ "candidates": found.iter().map(candidate).collect::<Vec<_>>() }))
}

pub fn describe(peer: LivePeer, own: bool, temp_root: &Path) -> Peer {
    let mut reasons: Vec<String> = peer.socket().err().into_iter().collect();
    let LivePeer { record, profile, is_verified, .. } = peer;
    let compatible =
        PeerCompatibility { messaging: reasons.is_empty(), scratchpad: !record.cwd.is_empty(), liveness: is_verified };
    let mut scratchpad_dir = PathBuf::new();
    if compatible.scratchpad {
        scratchpad_dir = temp_dir::scratchpad(temp_root, &store::slug(record.cwd.as_ref()), record.session_id);
    } else {
        reasons.push("it declares no cwd, so its scratchpad can't be placed".into());
    }
    if !compatible.liveness {
        reasons.push("its start time could not be checked, so another process may have its pid by now".into());
    }
    Peer {
        pid: record.identity.pid,
        session_id: record.session_id,
        name: record.name,
        profile,
        cwd: record.cwd,
        status: record.status,
        version: record.version.unwrap_or_else(|| "unknown".into()),
        own,
        scratchpad_dir: scratchpad_dir.to_string_lossy().into_owned(),
        compatible,
        reasons,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::files::registry::ProcessIdentity;
    use crate::wire::peers::PeerStatus;

    fn peer(pid: u32, id_start: &str, name: &str) -> LivePeer {
        let record = RegistryRecord {
            identity: ProcessIdentity { pid, ..Default::default() },
            is_embedded: false,
            session_id: format!("{id_start:0<32}").parse().unwrap(),
            name: name.into(),
            cwd: String::new(),
            version: None,
            status: PeerStatus::Idle,
            protocol: None,
            socket: None,
        };
        LivePeer {
            record,
            profile: String::new(),
            is_sole_holder: true,
            is_verified: true,
            registry: Arc::new(Registry { dir: PathBuf::new(), profiles: vec![] }),
        }
    }

    #[test]
    fn an_address_is_a_pid_then_an_id_then_a_name_then_the_start_of_an_id() {
        let peers =
            [peer(1, "cafe1", "My  Äpp"), peer(2, "cafe2", "pid:9"), peer(3, "beef", "cafe1"), peer(4, "beef", "")];
        for (address, pids) in [
            ("pid:2", &[2][..]),
            ("pid:9", &[]),
            ("CAFE2000-0000-0000-0000-000000000000", &[2]),
            ("beef0000-0000-0000-0000-000000000000", &[3, 4]),
            (" my-ä\u{200b}pp", &[1]),
            ("cafe1", &[3]),
            ("cafe", &[1, 2]),
            ("caf", &[]),
            ("", &[]),
        ] {
            let found: Vec<u32> = select(peers.to_vec(), address).iter().map(|p| p.record.identity.pid).collect();
            assert_eq!(found, pids, "{address:?}");
        }
    }
}
