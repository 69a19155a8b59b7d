//! Serves the ops on stored sessions. All of it blocks.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::address::Address;
use super::launcher::{folder_of, session_at};
use super::{Launcher, locks};
use crate::controller::chores::StoreRequest;
use crate::controller::durable::Place;
use crate::peers::registry;
use crate::process::environment::Environment;
use crate::store::record::Depth;
use crate::store::{SessionId, SessionStore, Store};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::peers::PeerStatus;
use crate::wire::session::Done;
use crate::wire::stored::{Exported, ImportParams, Imported};

/// The session that a request on the store means, in the config directory that it means.
pub struct NamedSession {
    pub env: Environment,
    pub id: SessionId,
    /// `None` unless it is open here.
    pub open: Option<Place>,
}

impl NamedSession {
    pub fn of(launcher: &Launcher, request: &StoreRequest) -> Result<Self, Refusal> {
        let (host, address) = (request.host.as_deref(), Address::of(&request.op));
        // A request that leaves out the id can still name another config directory than that of the open session.
        let open = request.session.clone().filter(|place| request.is_open && launcher.reaches(host, &address, place));
        let env = match &open {
            Some(place) => launcher.environment_of(place)?,
            None => launcher.environment_at(host, &address)?,
        };
        Ok(Self { env, id: request.session.as_ref().map(|place| place.id).unwrap_or_default(), open })
    }

    /// `cwd` is where the request says that a closed session ran.
    pub fn files(&self, cwd: Option<&Path>, depth: Depth) -> SessionStore {
        match &self.open {
            Some(place) => session_at(&self.env, place, place.cwd.as_deref(), depth),
            None => Store::new(&self.env).session(self.id, cwd, depth),
        }
    }
}

pub fn serve(launcher: &Launcher, request: StoreRequest, cancel: &CancellationToken) -> Result<Response, Refusal> {
    let named = NamedSession::of(launcher, &request)?;
    let (env, id, open, StoreRequest { op, host, .. }) = (&named.env, named.id, &named.open, request);
    let (labelled, done) = (|| named.files(None, Depth::Places), |()| Done {});
    match op {
        Op::List(params) => Store::new(env).list(&params, cancel).map(Response::List),
        Op::Import(params) => import(env, &params, folder_of(host.as_deref())).map(Response::Import),
        Op::History(params) => {
            let session = named.files(params.cwd.as_deref(), Depth::Places);
            let page = session.history(&params, cancel)?;
            if page.messages.is_empty() && open.is_none() {
                session.require_stored()?;
            }
            Ok(Response::History(page))
        }
        Op::Session(SessionOp::Rename(params)) => {
            labelled().rename(params.title.trim()).map(done).map(Response::Rename)
        }
        Op::Session(SessionOp::Tag(params)) => {
            labelled().tag(params.tag.unwrap_or_default().trim()).map(done).map(Response::Tag)
        }
        Op::Session(SessionOp::Archive(params)) => {
            labelled().set_archived(params.archived).map(done).map(Response::Archive)
        }
        Op::Session(SessionOp::Delete(_)) if open.is_some() => {
            Err(Refusal::new(ErrorCode::SessionInUse, "the session is open; close it first"))
        }
        Op::Session(SessionOp::Delete(_)) => delete(env, id).map(done).map(Response::Delete),
        Op::Session(SessionOp::Export(params)) => match open {
            Some(place) => named.files(None, Depth::Whole).export(place.cwd.as_deref(), &params.path),
            None => export(env, id, &params.path),
        }
        .map(Response::Export),
        op => Err(Refusal::new(ErrorCode::Internal, format!("{} is not served from the store", op.name()))),
    }
}

pub fn delete(env: &Environment, id: SessionId) -> Result<(), Refusal> {
    let _locks = locks::lock_unused(env, id)?;
    Store::new(env).session(id, None, Depth::Places).delete()
}

/// Exports a session that is not open in this process.
pub fn export(env: &Environment, id: SessionId, path: &Path) -> Result<Exported, Refusal> {
    let session = Store::new(env).session(id, None, Depth::Whole);
    let holder = registry::holder(env, session.record.current().0)?;
    if holder.is_some_and(|cli| matches!(cli.status, PeerStatus::Busy | PeerStatus::Waiting)) {
        let message = "a turn of the session runs or waits; interrupt it, or wait for its end";
        return Err(Refusal::new(ErrorCode::SessionBusy, message));
    }
    session.export(None, path)
}

/// `env` is that of the profile.
pub fn import(env: &Environment, params: &ImportParams, default_cwd: &Path) -> Result<Imported, Refusal> {
    if let Some(cwd) = params.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        return Err(Refusal::bad_param("cwd", format!("{} is no directory; give an existing one", cwd.display())));
    }
    Store::new(env).import(&params.path, params.cwd.as_deref(), default_cwd, |id| locks::lock_unused(env, id))
}
