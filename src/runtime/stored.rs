//! The ops on stored sessions. Each waits for the changes before it, and then works on a blocking thread.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::jobs::{FileJob, FileWork, Lane};
use super::ordering::Subject;
use super::prepare::folder_of;
use super::{Launcher, Runtime, locks};
use crate::controller::check_name;
use crate::controller::context::{Caller, Key};
use crate::controller::durable::Transcript;
use crate::peers::{profiles, registry};
use crate::process::environment::{Environment, HostEnvironment};
use crate::store::Store;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Response, SessionOp};
use crate::wire::peers::PeerStatus;
use crate::wire::session::{Done, Target};
use crate::wire::state::Status;
use crate::wire::stored::{Exported, HistoryPage, HistoryParams, ImportParams, Imported, ListParams};

/// The session that a request names, open or stored.
struct Named {
    /// Its transcript's.
    id: Uuid,
    key: Option<Key>,
    open: Option<Transcript>,
    profile: Option<String>,
}

impl Named {
    fn find(runtime: &Runtime, id: Option<&str>, profile: Option<String>) -> Result<Self, Refusal> {
        let key = runtime.controller().find(id).ok();
        match (runtime.controller().transcript(id), id) {
            (Ok(open), _) => {
                let is_meant = profile.is_none() || profile == open.config.options.profile;
                Ok(Self { id: open.id, key: key.filter(|_| is_meant), open: is_meant.then_some(open), profile })
            }
            (Err(_), Some(id)) => {
                let id = id.parse().map_err(|error| Refusal::bad_param("session_id", error))?;
                Ok(Self { id, key: None, open: None, profile })
            }
            (Err(refusal), None) => Err(refusal),
        }
    }

    /// The same session after a wait, in which a rewind or `/clear` may have given it another transcript. It is not
    /// found by its id again: once a later request has closed it, that id means its first transcript.
    fn after_wait(self, runtime: &Runtime) -> Self {
        match self.key.and_then(|key| runtime.controller().transcript_of(key)) {
            Some(open) => Self { id: open.id, open: Some(open), ..self },
            None => self,
        }
    }

    fn cwd(&self) -> Option<&Path> {
        self.open.as_ref()?.cwd.as_deref()
    }

    fn environment(&self, launcher: &Launcher, host: Option<&HostEnvironment>) -> Result<Environment, Refusal> {
        match &self.open {
            Some(open) => launcher.environment_of(open),
            None => profiles::environment(launcher.variables(host), self.profile.as_deref()),
        }
    }

    fn store(&self, env: &Environment) -> Store {
        Store::new(env).inheriting(self.open.as_ref().and_then(|open| open.inherited.clone()))
    }
}

/// Whether this session op is served from the store, and not by an open session.
pub fn serves(runtime: &Runtime, op: &SessionOp) -> bool {
    match op {
        SessionOp::Tag(_) | SessionOp::Archive(_) | SessionOp::Delete(_) | SessionOp::Export(_) => true,
        SessionOp::Rename(_) => op.session_id().is_some() && runtime.controller().transcript(op.session_id()).is_err(),
        _ => false,
    }
}

impl Runtime {
    pub(super) fn history(self: &Rc<Self>, caller: Caller, mut params: HistoryParams) -> Result<(), Refusal> {
        let (id, profile) = (params.session_id.map(|id| id.to_string()), params.profile.clone());
        self.on_session(caller, Lane::Read, id, profile, Response::History, move |named, env, cancel| {
            params.cwd = params.cwd.or(named.cwd().map(PathBuf::from));
            match named.store(env).history(named.id, &params, cancel) {
                // The CLI writes no transcript before the first prompt.
                Err(refusal)
                    if refusal.code == ErrorCode::UnknownSession
                        && named.open.is_some()
                        && params.tool_id.is_none() =>
                {
                    Ok(HistoryPage::default())
                }
                outcome => outcome,
            }
        })
    }

    pub(super) fn list(self: &Rc<Self>, caller: Caller, params: ListParams) -> Result<(), Refusal> {
        let lane =
            if params.query.as_ref().is_some_and(|query| !query.trim().is_empty()) { Lane::Search } else { Lane::Read };
        let (launcher, host) = (self.launcher.clone(), self.asking_host());
        let work = move |cancel: &CancellationToken| {
            let env = profiles::environment(launcher.variables(host.as_deref()), params.profile.as_deref())?;
            Store::new(&env).list(&params, cancel)
        };
        self.run_on_files(FileJob { caller, lane, subject: Subject::All }, async { Ok(work) }, Response::List)
    }

    pub(super) fn import(self: &Rc<Self>, caller: Caller, params: ImportParams) -> Result<(), Refusal> {
        let (launcher, host) = (self.launcher.clone(), self.asking_host());
        let work = move |_: &CancellationToken| {
            import(launcher.variables(host.as_deref()), &params, folder_of(host.as_deref()))
        };
        self.run_on_files(
            FileJob { caller, lane: Lane::Move, subject: Subject::All },
            async { Ok(work) },
            Response::Import,
        )
    }

    /// Serves an op for which `serves` is true.
    pub(super) fn change_stored(self: &Rc<Self>, caller: Caller, op: SessionOp) -> Result<(), Refusal> {
        let id = op.session_id().map(String::from);
        match op {
            SessionOp::Rename(params) => {
                check_name("title", &params.title)?;
                self.on_session(caller, Lane::Change, id, params.profile, Response::Rename, move |named, env, _| {
                    Store::new(env).rename(named.id, params.title.trim()).map(|()| Done {})
                })
            }
            SessionOp::Tag(params) => {
                let tag = params.tag.unwrap_or_default().trim().to_owned();
                if !tag.is_empty() {
                    check_name("tag", &tag)?;
                }
                self.on_session(caller, Lane::Change, id, params.profile, Response::Tag, move |named, env, _| {
                    Store::new(env).tag(named.id, &tag).map(|()| Done {})
                })
            }
            SessionOp::Archive(params) => {
                self.on_session(caller, Lane::Change, id, params.profile, Response::Archive, move |named, env, _| {
                    Store::new(env).set_archived(named.id, params.archived).map(|()| Done {})
                })
            }
            SessionOp::Delete(params) => self.delete(caller, id, params.profile),
            SessionOp::Export(params) => self.export(caller, id, params.profile, params.path),
            _ => Err(Refusal::new(ErrorCode::Internal, "the op was routed past the sessions")),
        }
    }

    fn delete(self: &Rc<Self>, caller: Caller, id: Option<String>, profile: Option<String>) -> Result<(), Refusal> {
        let first_found = Named::find(self, id.as_deref(), None)?.id;
        let (runtime, host, subject) = (self.clone(), self.asking_host(), Subject::Session(first_found));
        let prepare = async move {
            let named = Named::find(&runtime, Some(&id.unwrap_or(first_found.to_string())), profile)?;
            if named.open.is_some() || runtime.controller().has_fork_of(named.id) {
                let message = "the session is open, or a fork of it that has had no prompt yet; close that first";
                return Err(Refusal::new(ErrorCode::SessionInUse, message));
            }
            Ok(runtime.work_on(named, host, |named, env, _| {
                let _locks = locks::lock_unused(env, named.id)?;
                Store::new(env).delete(named.id).map(|()| Done {})
            }))
        };
        self.run_on_files(FileJob { caller, lane: Lane::Change, subject }, prepare, Response::Delete)
    }

    fn export(
        self: &Rc<Self>,
        caller: Caller,
        id: Option<String>,
        profile: Option<String>,
        path: PathBuf,
    ) -> Result<(), Refusal> {
        let named = Named::find(self, id.as_deref(), profile)?;
        let (runtime, host, subject) = (self.clone(), self.asking_host(), Subject::Session(named.id));
        let prepare = async move {
            let open_id = named.key.and_then(|key| runtime.controller().open_id(key));
            if let Some(id) = open_id
                && let Response::Read(details) =
                    *runtime.call(SessionOp::Read(Target { session_id: Some(id.to_string()) })).await?
                && !(matches!(details.state.status, Status::Idle | Status::Asleep) && details.state.queued.is_empty())
            {
                return Err(busy());
            }
            Ok(runtime.work_on(named.after_wait(&runtime), host, move |named, env, _| match named.open {
                Some(_) => named.store(env).export(named.id, named.cwd(), &path),
                None => export(env, named.id, &path),
            }))
        };
        self.run_on_files(FileJob { caller, lane: Lane::Move, subject }, prepare, Response::Export)
    }

    fn on_session<T: Send + 'static>(
        self: &Rc<Self>,
        caller: Caller,
        lane: Lane,
        id: Option<String>,
        profile: Option<String>,
        wrap: fn(T) -> Response,
        work: impl FnOnce(&Named, &Environment, &CancellationToken) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<(), Refusal> {
        let named = Named::find(self, id.as_deref(), profile)?;
        let (runtime, host, subject) = (self.clone(), self.asking_host(), Subject::Session(named.id));
        let prepare = async move {
            if let Some(key) = named.key {
                runtime.await_prompt(key).await;
            }
            Ok(runtime.work_on(named.after_wait(&runtime), host, work))
        };
        self.run_on_files(FileJob { caller, lane, subject }, prepare, wrap)
    }

    fn work_on<T, W>(&self, named: Named, host: Option<Arc<HostEnvironment>>, work: W) -> impl FileWork<T> + use<T, W>
    where
        W: FnOnce(&Named, &Environment, &CancellationToken) -> Result<T, Refusal> + Send + 'static,
    {
        let launcher = self.launcher.clone();
        move |cancel: &CancellationToken| work(&named, &named.environment(&launcher, host.as_deref())?, cancel)
    }
}

/// Exports a session that is not open in this process. It blocks.
pub fn export(env: &Environment, id: Uuid, path: &Path) -> Result<Exported, Refusal> {
    if registry::holder(env, id)?.is_some_and(|cli| matches!(cli.status, PeerStatus::Busy | PeerStatus::Waiting)) {
        return Err(busy());
    }
    Store::new(env).export(id, None, path)
}

/// It blocks.
pub fn import(env: &Environment, params: &ImportParams, default_cwd: &Path) -> Result<Imported, Refusal> {
    let env = profiles::environment(env, params.profile.as_deref())?;
    if let Some(cwd) = params.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        return Err(Refusal::bad_param("cwd", format!("{} is no directory; give an existing one", cwd.display())));
    }
    Store::new(&env).import(&params.path, params.cwd.as_deref(), default_cwd, |id| locks::lock_unused(&env, id))
}

fn busy() -> Refusal {
    Refusal::new(ErrorCode::SessionBusy, "a turn of the session runs or waits; interrupt it, or wait for its end")
}
