//! The ops on stored sessions, as work for a blocking thread.

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::jobs::FileWork;
use crate::controller::check_name;
use crate::peers::profiles;
use crate::runtime::{Launcher, Runtime};
use crate::transcripts::Store;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::SessionOp;
use crate::wire::session::{Done, Rename};
use crate::wire::stored::{HistoryPage, HistoryParams, ListParams, SessionPage};

fn store(launcher: &Launcher, profile: Option<&str>) -> Result<Store, Refusal> {
    Ok(Store::new(&profiles::environment(&launcher.env, profile)?))
}

pub fn history(runtime: &Runtime, mut params: HistoryParams) -> Result<impl FileWork<HistoryPage>, Refusal> {
    let launcher = runtime.launcher().clone();
    let open = runtime.controller().transcript(params.session_id.map(|id| id.to_string()).as_deref());
    let id = open.as_ref().map(|open| open.id).or_else(|refusal| params.session_id.ok_or_else(|| refusal.clone()))?;
    Ok(move |cancel: &CancellationToken| {
        let Some(open) =
            open.ok().filter(|open| params.profile.is_none() || params.profile == open.config.options.profile)
        else {
            return store(&launcher, params.profile.as_deref())?.history(id, &params, cancel);
        };
        params.cwd = params.cwd.or(open.cwd.clone());
        match launcher.store_of(&open)?.history(id, &params, cancel) {
            // The CLI writes no transcript before the first prompt.
            Err(refusal) if refusal.code == ErrorCode::UnknownSession && params.tool_id.is_none() => {
                Ok(HistoryPage::default())
            }
            outcome => outcome,
        }
    })
}

pub fn list(runtime: &Runtime, params: ListParams) -> impl FileWork<SessionPage> {
    let launcher = runtime.launcher().clone();
    move |cancel: &CancellationToken| store(&launcher, params.profile.as_deref())?.list(&params, cancel)
}

/// Whether this is a session's op that works on a stored session too, and it names none that is open.
pub fn serves(runtime: &Runtime, op: &SessionOp) -> bool {
    let id = op.session_id();
    matches!(op, SessionOp::Rename(_)) && id.is_some() && runtime.controller().transcript(id).is_err()
}

pub fn rename(runtime: &Runtime, params: Rename) -> Result<impl FileWork<Done>, Refusal> {
    check_name("title", &params.title)?;
    let id: Uuid =
        params.session_id.unwrap_or_default().parse().map_err(|error| Refusal::bad_param("session_id", error))?;
    let launcher = runtime.launcher().clone();
    Ok(move |_: &CancellationToken| {
        store(&launcher, params.profile.as_deref())?.rename(id, params.title.trim()).map(|()| Done {})
    })
}
