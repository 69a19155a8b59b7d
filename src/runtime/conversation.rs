//! Decides from the store whether a launch begins, resumes or forks a conversation. It blocks.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::locks::check_not_live;
use crate::claude::launch::Conversation;
use crate::controller::context::Plan;
use crate::controller::durable::Beginning;
use crate::process::environment::Environment;
use crate::transcripts::{ForkPoint, LastTurn, Store};
use crate::wire::error::{ErrorCode, Refusal};

/// What the store knows of the conversation to take up.
pub struct Stored {
    pub conversation: Conversation,
    pub cwd: Option<PathBuf>,
    pub title: Option<String>,
    pub inherited: Option<ForkPoint>,
}

pub fn find_conversation(plan: &Plan, cwd: Option<&Path>, env: &Environment) -> Result<Stored, Refusal> {
    let (store, id) = (Store::new(env), plan.state.transcript_id);
    let inheriting = store.clone().inheriting(plan.state.inherited.clone());
    let resume = || {
        // This comes first, since a dying CLI may have yet to write the transcript.
        check_not_live(env, id)?;
        let summary = store.summary(id, cwd)?;
        if let Some(Err(refusal)) = cwd.map(|cwd| store.note_resumed_in(id, cwd)) {
            tracing::warn!("session {id} won't be listed under its new directory: {refusal}");
        }
        Ok(Stored {
            conversation: Conversation::Resume { id },
            cwd: summary.cwd,
            title: summary.title,
            inherited: inheriting.still_inherited(id, cwd)?.cloned(),
        })
    };
    if let Some(point) = plan.state.inherited.as_ref().filter(|_| plan.state.needs_own_copy)
        && store.locate(id, cwd)?.is_none()
    {
        store.store_fork(point, id, cwd)?;
    }
    let must_exist = plan.state.has_conversation || plan.state.beginning == Beginning::Resume && !plan.is_wake;
    match (store.locate(id, cwd)?, plan.state.beginning) {
        _ if must_exist => resume(),
        (Some(_), _) if plan.is_wake || plan.state.needs_own_copy => resume(),
        (Some(_), _) => {
            let message = format!("a stored session has the id {id} already; resume it, or choose another id");
            Err(Refusal::new(ErrorCode::SessionInUse, message))
        }
        (None, Beginning::Fork { source, before_turn }) if !plan.is_wake => {
            let point = match before_turn {
                Some(turn) => inheriting.cut_before(source, cwd, turn)?.kept,
                None => inheriting.fork_point(source, cwd)?,
            };
            fork_at(point, id, cwd, &store)
        }
        (None, _) => match plan.state.inherited.clone() {
            Some(point) => fork_at(point, id, cwd, &store),
            None => Ok(Stored { conversation: Conversation::New { id }, cwd: None, title: None, inherited: None }),
        },
    }
}

/// A transcript that can't be read that far is left to the CLI.
pub fn last_turn(conversation: &Conversation, cwd: &Path, env: &Environment) -> LastTurn {
    let Conversation::Resume { id } = conversation else { return LastTurn::Ended };
    Store::new(env).last_turn(*id, Some(cwd)).unwrap_or_default()
}

fn fork_at(point: ForkPoint, id: Uuid, cwd: Option<&Path>, store: &Store) -> Result<Stored, Refusal> {
    let (source, summary) = (point.source, store.summary(point.source, cwd)?);
    // The source may change while the CLI starts, so the record is named. But in the middle of a turn the newest may be
    // a tool call with no result yet, which the CLI drops and so can't be given.
    let is_mid_turn = !matches!(store.last_turn(source, cwd)?, LastTurn::Ended);
    let is_left_to_cli = is_mid_turn && point.resume_at == store.fork_point(source, cwd)?.resume_at;
    let conversation = match point.resume_at.clone() {
        None => Conversation::New { id },
        resume_at => Conversation::Fork { source, id, resume_at: resume_at.filter(|_| !is_left_to_cli) },
    };
    Ok(Stored { conversation, cwd: summary.cwd, title: summary.title, inherited: Some(point) })
}
