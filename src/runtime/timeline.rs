//! Reads a timeline from the store, and watches the files of the followed sessions that run elsewhere or not at all.
//!
//! It looks at the files' sizes and times. That works alike on every system and on a network drive, and needs no
//! descriptor for each session.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::stored::NamedSession;
use super::{Launcher, Runtime};
use crate::blocking::blocking;
use crate::claude::files::config::config_dir;
use crate::claude::files::registry::{self as registry_files, ProcessIdentity};
use crate::controller::chores::StoreRequest;
use crate::controller::context::Topic;
use crate::controller::{Input, Rereading};
use crate::peers::liveness::{self, Liveness};
use crate::peers::registry;
use crate::process::environment::Environment;
use crate::store::record::Depth;
use crate::store::{SessionId, Store};
use crate::timeline::page::{MAX_LIMIT, PageRequest, Window};
use crate::wire::error::Refusal;
use crate::wire::timeline::TimelineParams;

/// A write shows within 250 ms, the reading included.
const LOOK_GAP: Duration = Duration::from_millis(150);

/// Where a followed session is stored.
pub struct WatchedSession {
    env: Environment,
    id: SessionId,
    cwd: Option<PathBuf>,
}

/// What the files were like just before they were last read.
#[derive(Default)]
struct Sight {
    files: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
    /// The CLI that was at work then. One that is killed writes nothing.
    process: Option<ProcessIdentity>,
}

struct Watch {
    source: Arc<WatchedSession>,
    /// `None` if the files have to be read whatever they are like.
    sight: Option<Arc<Sight>>,
    is_reading: bool,
}

#[derive(Default)]
pub struct Watches {
    all: RefCell<HashMap<Topic, Watch>>,
    is_looking: Cell<bool>,
}

fn stamp(path: &PathBuf) -> Option<(u64, SystemTime)> {
    let file = fs::metadata(path).ok()?;
    Some((file.len(), file.modified().ok()?))
}

impl Sight {
    fn has_changed(&self) -> bool {
        self.files.iter().any(|(path, seen)| stamp(path) != *seen)
            || self.process.as_ref().is_some_and(|process| liveness::check(process) == Liveness::Dead)
    }
}

/// Also gives what to watch, if the request follows a session that can be stored. It blocks.
pub fn read(
    launcher: &Launcher,
    request: &StoreRequest,
    params: &TimelineParams,
    cancel: &CancellationToken,
) -> Result<(Window, Option<WatchedSession>), Refusal> {
    let named = NamedSession::of(launcher, request)?;
    let (session, NamedSession { env, id, open }) = (named.files(params.cwd.as_deref(), Depth::Places), named);
    let (open, cwd) = (open.as_ref(), open.as_ref().map_or(&params.cwd, |place| &place.cwd).clone());
    let holder = || registry::holder(&env, session.record.current().0).ok().flatten();
    let window = session.timeline(&PageRequest::of(params)?, 0, &holder, cancel)?.window;
    // A terminal's session has no transcript before its first prompt.
    if window.items.is_empty() && open.is_none() && holder().is_none() {
        session.require_stored()?;
    }
    let is_watched = params.follow == Some(true) && open.is_none_or(|place| place.config.persists());
    Ok((Window { is_of_open_session: open.is_some(), ..window }, is_watched.then_some(WatchedSession { env, id, cwd })))
}

/// A file that the last reading did not know of counts as changed, since it may have been written during this one.
fn reread(source: &WatchedSession, back_to: u64, earlier: Option<&Sight>) -> Result<(Window, Sight), Refusal> {
    let known = earlier.into_iter().flat_map(|sight| &sight.files);
    let mut stamps: HashMap<_, _> = known.map(|(path, _)| (path, stamp(path))).collect();
    let session = Store::new(&source.env).session(source.id, source.cwd.as_deref(), Depth::Places);
    let holder = || registry::holder(&source.env, session.record.current().0).ok().flatten();
    let mut reading = session.timeline(&PageRequest::newest(MAX_LIMIT), back_to, &holder, &CancellationToken::new())?;
    let process = reading.runs.then(holder).flatten().map(|cli| cli.identity);
    let registry = registry_files::dir(&config_dir(&source.env));
    reading.files.extend(process.as_ref().map(|process| registry_files::file(&registry, process.pid)));
    // Something runs and no CLI is known, as while another sidecar starts one: look again until that is settled.
    let is_unsettled = reading.runs && process.is_none();
    let seen =
        |path: &PathBuf| stamps.remove(path).filter(|_| !is_unsettled).unwrap_or(Some((0, SystemTime::UNIX_EPOCH)));
    let stamps: Vec<_> = reading.files.iter().map(seen).collect();
    Ok((reading.window, Sight { files: reading.files.into_iter().zip(stamps).collect(), process }))
}

impl Runtime {
    /// Call it just before the controller gets the page that begins the following.
    pub(super) fn watch(self: &Rc<Self>, store: u64, source: WatchedSession) {
        let (topic, mut all) = (Topic { store, session_id: source.id.0 }, self.watches.all.borrow_mut());
        let is_reading = all.get(&topic).is_some_and(|watch| watch.is_reading);
        all.insert(topic, Watch { source: Arc::new(source), sight: None, is_reading });
        if !self.watches.is_looking.replace(true) {
            spawn_local(self.clone().look_at_watched());
        }
    }

    async fn look_at_watched(self: Rc<Self>) {
        while !self.watches.all.borrow().is_empty() {
            tokio::time::sleep(LOOK_GAP).await;
            let due = self.due_watches();
            if due.is_empty() {
                continue;
            }
            let has_changed =
                |(_, sight): &(Topic, Option<Arc<Sight>>)| sight.as_ref().is_none_or(|it| it.has_changed());
            let changed = blocking(move || Ok(due.into_iter().filter(has_changed).collect::<Vec<_>>())).await;
            for (topic, _) in changed.unwrap_or_default() {
                spawn_local(self.clone().read_again(topic));
            }
        }
        self.watches.is_looking.set(false);
    }

    /// Also ends the watches that nobody follows any more.
    fn due_watches(&self) -> Vec<(Topic, Option<Arc<Sight>>)> {
        let (controller, mut all) = (self.controller(), self.watches.all.borrow_mut());
        all.retain(|topic, _| controller.cx.followed.contains_key(topic));
        let due = all.iter().filter(|(topic, watch)| !watch.is_reading && controller.rereading(**topic).is_some());
        due.map(|(topic, watch)| (*topic, watch.sight.clone())).collect()
    }

    async fn read_again(self: Rc<Self>, topic: Topic) {
        let begin = |watch: &mut Watch| {
            (!std::mem::replace(&mut watch.is_reading, true)).then(|| (watch.source.clone(), watch.sight.take()))
        };
        let Some((source, earlier)) = self.watches.all.borrow_mut().get_mut(&topic).and_then(begin) else { return };
        let (_place, plan) = (self.chores.rereadings.acquire().await, self.controller().rereading(topic));
        let read = match plan {
            Some(Rereading { back_to, .. }) => {
                blocking(move || reread(&source, back_to, earlier.as_deref())).await.ok()
            }
            None => None,
        };
        let is_current = self.controller().rereading(topic).map(|now| now.version) == plan.map(|it| it.version);
        let (window, sight) = read.filter(|_| is_current).unzip();
        if let Some(watch) = self.watches.all.borrow_mut().get_mut(&topic) {
            (watch.is_reading, watch.sight) = (false, sight.map(Arc::new));
        }
        if let Some((plan, window)) = plan.zip(window) {
            self.feed(Input::Reread(Box::new((plan, window))));
            self.flush();
        }
    }
}
