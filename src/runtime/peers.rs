//! The ops on profiles and other running sessions.

use std::collections::HashSet;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard};

use crate::blocking::blocking;
use crate::claude::files::temp_dir;
use crate::controller::OwnCli;
use crate::peers::directory::{self, LivePeer};
use crate::peers::{Messenger, check_platform, profiles, rename};
use crate::process::environment::Environment;
use crate::runtime::Runtime;
use crate::wire::error::Refusal;
use crate::wire::events::Event;
use crate::wire::ops::SessionOp;
use crate::wire::peers::*;
use crate::wire::session::Rename;

/// Some CLIs never register, so each is waited for once, and no longer than this.
const REGISTRATION_WAIT: Duration = Duration::from_secs(3);
const REGISTRATION_POLL: Duration = Duration::from_millis(20);

/// The pids of our CLIs that have registered, or have had their time to.
type SettledPids = HashSet<u32>;

pub struct Peers {
    pub messenger: Messenger,
    /// Lookups take turns, so that messages keep their order.
    lookup_turn: Mutex<SettledPids>,
}

impl Peers {
    pub fn new(runtime: Weak<Runtime>) -> Self {
        let report = move |receipts: Vec<PeerReceipt>| {
            let Some(runtime) = runtime.upgrade() else { return };
            for receipt in receipts {
                runtime.aside(|hub| hub.publish(Event::PeerReceipt(receipt)));
            }
            runtime.flush();
        };
        Self { messenger: Messenger::new(Rc::new(report)), lookup_turn: Mutex::default() }
    }
}

pub async fn profiles(env: Arc<Environment>) -> Result<ProfileListResult, Refusal> {
    blocking(move || profiles::list(&env)).await
}

pub async fn list(
    runtime: Rc<Runtime>,
    env: Arc<Environment>,
    params: PeerListParams,
) -> Result<PeerListResult, Refusal> {
    let ((found, temp_root), _) =
        look_up(&runtime, &env, move |env| Ok((directory::list(env, &params)?, temp_dir::root(env)))).await?;
    let describe = |peer: LivePeer| {
        let own = own(&runtime, &peer).is_some();
        directory::describe(peer, own, &temp_root)
    };
    Ok(PeerListResult { peers: found.into_iter().map(describe).collect() })
}

/// The message is checked at once, and accepted in the poll that yields its response.
pub fn send(
    runtime: Rc<Runtime>,
    env: Arc<Environment>,
    params: PeerSendParams,
) -> Result<impl Future<Output = Result<PeerSendResult, Refusal>>, Refusal> {
    check_platform()?;
    let (message, to) = (runtime.peers.messenger.admit(&params)?, params.to);
    Ok(async move {
        let (peer, _turn) = look_up(&runtime, &env, move |env| directory::find(env, &to)).await?;
        if own(&runtime, &peer).is_some_and(|own| !own.accepts_messages) {
            return Err(peer.unreachable("this sidecar started it without `accept_peer_messages`"));
        }
        let msg_id = message.id;
        runtime.peers.messenger.send(env, peer, message).map(|()| PeerSendResult { msg_id })
    })
}

pub async fn rename(
    runtime: Rc<Runtime>,
    env: Arc<Environment>,
    params: PeerRenameParams,
) -> Result<PeerRenameResult, Refusal> {
    let name = rename::clean_name(&params.name)?;
    let (peer, _) = look_up(&runtime, &env, move |env| directory::find(env, &params.to)).await?;
    match own(&runtime, &peer) {
        Some(own) => {
            let params = Rename {
                session_id: Some(own.session_id.to_string()),
                title: name.clone(),
                profile: None,
                config_dir: None,
            };
            runtime.call(SessionOp::Rename(params)).await?;
        }
        None => rename::ask(&peer, &name).await?,
    }
    Ok(PeerRenameResult { name: rename::outcome(peer, &name).await? })
}

/// No later lookup starts until the guard is dropped.
async fn look_up<'a, T: Send + 'static>(
    runtime: &'a Runtime,
    env: &Arc<Environment>,
    work: impl FnOnce(&Environment) -> Result<T, Refusal> + Send + 'static,
) -> Result<(T, MutexGuard<'a, SettledPids>), Refusal> {
    let (mut turn, env) = (runtime.peers.lookup_turn.lock().await, env.clone());
    await_own_records(runtime, &env, &mut turn).await?;
    Ok((blocking(move || work(&env)).await?, turn))
}

/// A CLI may write its record only after it has answered `initialize`, when the host already knows its session.
/// The status comes with a second write.
async fn await_own_records(
    runtime: &Runtime,
    env: &Arc<Environment>,
    awaited: &mut SettledPids,
) -> Result<(), Refusal> {
    let running = || runtime.controller().clis().filter(|cli| cli.is_up).map(|cli| cli.pid).collect();
    let (ours, began): (SettledPids, _) = (running(), Instant::now());
    let mut missing = &ours - awaited;
    while !missing.is_empty() && began.elapsed() < REGISTRATION_WAIT {
        let (env, all) = (env.clone(), PeerListParams { profile: None, query: None });
        let found = blocking(move || directory::list(&env, &all)).await?;
        let whole = found.iter().filter(|peer| !matches!(peer.record.status, PeerStatus::Unknown));
        let registered = whole.filter_map(|peer| own(runtime, peer)).map(|cli| cli.pid).collect();
        missing = &(&missing & &running()) - &registered;
        if !missing.is_empty() {
            tokio::time::sleep(REGISTRATION_POLL).await;
        }
    }
    *awaited = ours;
    Ok(())
}

/// Behind a wrapper that doesn't `exec`, the CLI has a pid that we don't know, so its session's id counts too.
fn own(runtime: &Runtime, peer: &LivePeer) -> Option<OwnCli> {
    runtime.controller().clis().find(|cli| {
        cli.pid == peer.record.identity.pid || peer.is_sole_holder && cli.transcript_id == peer.record.session_id
    })
}
