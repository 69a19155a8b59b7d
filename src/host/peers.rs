//! The ops on profiles and other running sessions.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard};

use crate::blocking::blocking;
use crate::controller::OwnCli;
use crate::controller::driver::Driver;
use crate::environment::Environment;
use crate::peers::directory::{self, Located};
use crate::peers::{Courier, check_platform, profiles, rename};
use crate::wire::error::Refusal;
use crate::wire::events::Event;
use crate::wire::ops::SessionOp;
use crate::wire::peers::*;
use crate::wire::session::Rename;

pub struct Peers {
    driver: Rc<Driver>,
    env: Arc<Environment>,
    pub courier: Courier,
    /// Lookups take turns, so that messages keep their order.
    lookup_turn: Mutex<()>,
}

impl Peers {
    pub fn new(driver: Rc<Driver>) -> Rc<Self> {
        let (env, reporter) = (Arc::new(driver.launcher().env.clone()), driver.clone());
        let report = move |receipts: Vec<PeerReceipt>| {
            reporter
                .write(|frames| receipts.into_iter().for_each(|receipt| frames.event(&Event::PeerReceipt(receipt))));
            reporter.flush();
        };
        Rc::new(Self { driver, courier: Courier::new(env.clone(), Rc::new(report)), env, lookup_turn: Mutex::new(()) })
    }

    pub async fn profiles(self: Rc<Self>) -> Result<ProfileListResult, Refusal> {
        self.look_up(profiles::list).await.map(|(found, _)| found)
    }

    pub async fn list(self: Rc<Self>, params: PeerListParams) -> Result<PeerListResult, Refusal> {
        let ((found, temp_root), _) =
            self.look_up(move |env| Ok((directory::list(env, &params)?, directory::temp_root(env)))).await?;
        let describe = |peer: Located| {
            let own = self.own(&peer).is_some();
            directory::describe(peer, own, &temp_root)
        };
        Ok(PeerListResult { peers: found.into_iter().map(describe).collect() })
    }

    /// The message is checked at once, and accepted in the poll that yields its response.
    pub fn send(
        self: Rc<Self>,
        params: PeerSendParams,
    ) -> Result<impl Future<Output = Result<PeerSendResult, Refusal>>, Refusal> {
        check_platform()?;
        let (message, to) = (self.courier.admit(&params)?, params.to);
        Ok(async move {
            let (peer, _turn) = self.look_up(move |env| directory::find(env, &to)).await?;
            if self.own(&peer).is_some_and(|own| !own.accepts_messages) {
                return Err(peer.unreachable("this sidecar started it without `accept_peer_messages`"));
            }
            let msg_id = message.id;
            self.courier.send(peer, message).map(|()| PeerSendResult { msg_id })
        })
    }

    pub async fn rename(self: Rc<Self>, params: PeerRenameParams) -> Result<PeerRenameResult, Refusal> {
        let name = rename::clean_name(&params.name)?;
        let (peer, _) = self.look_up(move |env| directory::find(env, &params.to)).await?;
        match self.own(&peer) {
            Some(own) => {
                let params =
                    Rename { session_id: Some(own.session_id.to_string()), title: name.clone(), profile: None };
                self.driver.request(SessionOp::Rename(params)).await?;
            }
            None => rename::ask(&peer, &name).await?,
        }
        Ok(PeerRenameResult { name: rename::outcome(peer, &name).await? })
    }

    /// No later lookup starts until the guard is dropped.
    async fn look_up<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Environment) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<(T, MutexGuard<'_, ()>), Refusal> {
        let (turn, env) = (self.lookup_turn.lock().await, self.env.clone());
        Ok((blocking(move || work(&env)).await?, turn))
    }

    /// Behind a wrapper that doesn't `exec`, the CLI has a pid that we don't know, so its session's id counts too.
    fn own(&self, peer: &Located) -> Option<OwnCli> {
        self.driver.controller().clis().find(|cli| {
            cli.pid == peer.record.identity.pid || peer.is_sole_holder && cli.transcript_id == peer.record.session_id
        })
    }
}
