//! The state of the connection to one editor.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::future::poll_fn;
use std::path::PathBuf;
use std::rc::Rc;

use serde::Deserialize;
use tokio::sync::Notify;
use tokio::task::{spawn_local, unconstrained};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::AcpFlags;
use super::account::Account;
use super::client::Client;
use super::engine::Engine;
use super::rpc::{Result, RpcError};
use super::session::AcpSession;
use crate::claude::launch::gateway::Gateway;
use crate::process::environment::Environment;
use crate::store::Store;

pub struct Agent {
    pub client: Rc<Client>,
    pub engine: Engine,
    pub flags: AcpFlags,
    pub sessions: RefCell<HashMap<Uuid, Rc<AcpSession>>>,
    /// What withdraws each of the engine's open requests.
    pub asks: RefCell<HashMap<u64, CancellationToken>>,
    pub account: Account,
    pub gateway: RefCell<Option<Gateway>>,
    /// Trusted from the editor. Claude Code keeps that too, but never for the home folder.
    pub trusted_folders: RefCell<HashSet<PathBuf>>,
    pub open_calls: Cell<usize>,
    pub open_bytes: Cell<usize>,
    pub answered: Notify,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionParams {
    pub session_id: String,
}

impl Agent {
    /// Sends what the work has caused whenever it waits.
    pub fn flushing<W: Future<Output = ()>>(&self, work: W) -> impl Future<Output = ()> + Unpin + use<W> {
        let (runtime, mut work) = (self.engine.runtime.clone(), Box::pin(unconstrained(work)));
        poll_fn(move |context| {
            let progress = work.as_mut().poll(context);
            runtime.flush();
            progress
        })
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        spawn_local(self.flushing(work));
    }

    /// What a CLI runs in, before a session's own options.
    pub fn env(&self) -> &Environment {
        &self.engine.runtime.launcher().env
    }

    pub fn store(&self) -> Store {
        Store::new(self.env())
    }

    pub fn session(&self, id: &str) -> Result<Rc<AcpSession>> {
        self.sessions.borrow().get(&self.resolve(id)?).cloned().ok_or_else(|| RpcError::unknown_session(id))
    }

    /// A client may have kept the id of a later transcript, which an earlier release listed as a session.
    pub fn resolve(&self, name: &str) -> Result<Uuid> {
        let id = session_id(name)?;
        let is_open = self.sessions.borrow().contains_key(&id);
        Ok(if is_open { id } else { self.store().resolve(id).0 })
    }

    pub fn route(&self, id: Uuid) -> Option<Rc<AcpSession>> {
        self.sessions.borrow().get(&id).cloned()
    }
}

pub fn session_id(id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| RpcError::unknown_session(id))
}
