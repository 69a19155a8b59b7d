//! What a session needs from the store before it has a CLI: its record, a fork's copy, and the checks of a launch.

use std::path::Path;
use std::rc::Rc;

use super::Runtime;
use super::launcher::{folder_of, given_cwd};
use super::locks::check_not_live;
use super::prepare::id_in_use;
use super::resolve::directory;
use crate::blocking::blocking;
use crate::controller::actions::{LaunchPlan, Report};
use crate::controller::chores::{ForkChore, Recalled};
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::process::PassingFolder;
use crate::process::environment::Environment;
use crate::store::record::{Depth, SessionRecord, TurnRecord};
use crate::store::{Fork, Store};
use crate::wire::error::{ErrorCode, Refusal};

impl Runtime {
    pub(super) async fn recall(&self, key: Key, place: Place, wants_unfinished: bool) -> Result<Recalled, Refusal> {
        let (_lock, launcher) = (self.lock_session(key, place.clone()).await?, self.launcher.clone());
        blocking(move || recall(&launcher.environment_of(&place)?, &place, wants_unfinished)).await
    }

    pub(super) async fn fork(&self, chore: ForkChore) -> Result<Recalled, Refusal> {
        let (key, launcher) = (chore.fork_key, self.launcher.clone());
        let _lock = self.lock_session(key, chore.fork.clone()).await?;
        let no_folder = |error| Refusal::new(ErrorCode::Internal, format!("can't copy the session: {error}"));
        let unsaved =
            if chore.fork.config.persists() { None } else { Some(PassingFolder::new().await.map_err(no_folder)?) };
        let (recalled, unsaved) = blocking(move || {
            let unsaved_in = unsaved.as_ref().map(PassingFolder::path);
            Ok((fork(&launcher.environment_of(&chore.fork)?, chore, unsaved_in)?, unsaved))
        })
        .await?;
        self.with_holdings(key, |holdings| holdings.unsaved_copy = unsaved);
        Ok(recalled)
    }

    /// For a session that opens asleep.
    pub(super) async fn look_up(self: Rc<Self>, key: Key, mut plan: Box<LaunchPlan>) {
        let (_place, launcher) = (self.chores.openings.acquire().await, self.launcher.clone());
        if self.holdings.borrow().contains_key(&key) {
            // Boxed, so that the sessions that wait for their place don't each hold its state.
            let entered = Box::pin(super::worktrees::enter(&launcher, &mut plan)).await;
            let found =
                blocking(move || entered.and_then(|()| launcher.look_up(&plan))).await.map(|(found, record)| {
                    self.with_holdings(key, |holdings| holdings.record = Some(record));
                    Box::new(found)
                });
            self.report(key, Report::LookedUp(found));
        }
    }
}

fn recall(env: &Environment, place: &Place, wants_unfinished: bool) -> Result<Recalled, Refusal> {
    let (store, id, cwd) = (Store::new(env), place.id, place.config.options.cwd.as_deref());
    let owner = store.resolve(id.0);
    if owner != id {
        let message = format!("{id} has just become a transcript of the session {owner}; ask again");
        return Err(Refusal::new(ErrorCode::UnknownSession, message));
    }
    let session = store.session(id, cwd, Depth::Whole);
    // This comes first, since a dying CLI may have yet to write the transcript.
    check_not_live(env, &[session.record.current()])?;
    if !session.is_stored()? {
        return Ok(Recalled::default());
    }
    let wants_unfinished = wants_unfinished || session.record.paused_turn().is_some();
    let unfinished = wants_unfinished.then(|| session.unfinished()).transpose()?.unwrap_or_default();
    let has_newer_title = session.record.memory.title.is_some() && session.summary()?.title.is_some();
    let mut record = readable(session.record)?;
    record.memory.title.take_if(|_| has_newer_title);
    let open = || record.turns.iter().filter(|turn| turn.is_open());
    let mut recalled = Recalled {
        is_stored: true,
        transcript_id: Some(record.current()),
        open_turns: open().map(|turn| turn.id).collect(),
        ended_turns: record.turns.iter().filter(|it| it.end.is_some() && !it.can_go_on()).map(|it| it.id).collect(),
        queued_turns: open().filter(|turn| turn.origin.is_none()).map(|turn| turn.id).collect(),
        has_failed: record.last_started.and_then(|id| record.turn(id)).is_some_and(TurnRecord::has_failed),
        may_lack_restrictions: record.may_lack_restrictions,
        memory: record.memory,
        unfinished,
        ..Recalled::default()
    };
    // A folder that is gone would stop the launch.
    let rights = &mut recalled.memory.rights;
    [&mut rights.add_dirs, &mut rights.granted_dirs].into_iter().for_each(|all| all.retain(|folder| folder.is_dir()));
    Ok(recalled)
}

/// `unsaved_in` gets the copy, if the fork is not to be stored.
fn fork(env: &Environment, chore: ForkChore, unsaved_in: Option<&Path>) -> Result<Recalled, Refusal> {
    let ForkChore { source: place, fork: Place { id, config, .. }, before_turn, .. } = &chore;
    let store = Store::new(env);
    if store.resolve(id.0) != *id || store.session(*id, None, Depth::Places).is_stored()? {
        return Err(id_in_use(&chore.fork));
    }
    let given = given_cwd(&chore.fork)?;
    let source = store.session(place.id, place.cwd.as_deref().or(given.as_deref()), Depth::Whole);
    let mut source = source.known_to_have(place.transcript_id, None);
    if !chore.may_be_empty {
        source.require_stored()?;
    }
    let ran_in = source.summary()?.cwd.or(place.cwd.clone());
    let cwd =
        given.map_or_else(|| directory("cwd", ran_in.as_deref().unwrap_or(folder_of(config.host.as_deref()))), Ok)?;
    source.record = readable(source.record)?;
    let may_lack_restrictions = chore.memory.is_none() && source.record.may_lack_restrictions;
    let memory = chore.memory.clone().unwrap_or_else(|| source.record.memory.clone());
    let restrictions = &memory.restrictions;
    let copy = source.fork(&Fork { id: *id, before_turn: *before_turn, cwd: &cwd, restrictions, unsaved_in })?;
    let (is_stored, unsaved_copy) = (copy.is_some(), copy.filter(|_| unsaved_in.is_some()));
    Ok(Recalled { is_stored, cwd: Some(cwd), memory, may_lack_restrictions, unsaved_copy, ..Recalled::default() })
}

/// A newer record may hold restrictions that this release would not apply.
fn readable(record: SessionRecord) -> Result<SessionRecord, Refusal> {
    let Some(version) = record.newer_version else { return Ok(record) };
    let message = format!("the session's record has the newer format version {version}; update claude-sidecar");
    Err(Refusal::new(ErrorCode::Unsupported, message))
}
