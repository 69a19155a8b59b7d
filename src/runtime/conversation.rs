//! Decides from the store whether a launch begins, resumes or forks a conversation. It blocks.

use std::path::{Path, PathBuf};

use super::locks::check_not_live;
use crate::claude::launch::Conversation;
use crate::controller::context::Plan;
use crate::controller::durable::Beginning;
use crate::process::environment::Environment;
use crate::store::{ForkPoint, LastTurn, Purpose, Store};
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
    let fork = |point: ForkPoint| {
        let resume_at = store.last_loaded_record(&point, cwd)?;
        if let Some(record) = &resume_at
            && (plan.state.needs_own_copy
                || store.is_moved_by_compaction(&point, record, cwd)?
                || store.has_deferred_since(&point, cwd)?)
        {
            if !plan.state.config.persists() {
                let message = "since the fork's point, its source was rewound, was compacted or deferred a call, so the \
                               fork needs a stored copy; drop `persist: false`, or fork the source as it is now";
                return Err(Refusal::new(ErrorCode::Unsupported, message));
            }
            store.store_copy(&point, id, cwd, Purpose::Fork)?;
            return resume();
        }
        // The source may change while the CLI starts, so the record is always named.
        let conversation = match resume_at {
            Some(resume_at) => Conversation::Fork { source: point.source, id, resume_at },
            None => Conversation::New { id },
        };
        let summary = store.summary(point.source, cwd)?;
        Ok(Stored { conversation, cwd: summary.cwd, title: summary.title, inherited: Some(point) })
    };
    let must_exist = plan.state.has_conversation || plan.state.beginning == Beginning::Resume && !plan.is_wake;
    match (store.locate(id, cwd)?, plan.state.beginning) {
        _ if must_exist => resume(),
        (Some(_), _) if plan.is_wake || plan.state.needs_own_copy => resume(),
        (Some(_), _) => {
            let message = format!("a stored session has the id {id} already; resume it, or choose another id");
            Err(Refusal::new(ErrorCode::SessionInUse, message))
        }
        (None, Beginning::Fork { source, before_turn }) if !plan.is_wake && !plan.state.needs_own_copy => {
            match before_turn {
                Some(turn) => fork(inheriting.cut_before(source, cwd, turn)?.kept),
                None => fork(inheriting.fork_point(source, cwd)?),
            }
        }
        (None, _) => match plan.state.inherited.clone() {
            Some(point) => fork(point),
            None => Ok(Stored { conversation: Conversation::New { id }, cwd: None, title: None, inherited: None }),
        },
    }
}

/// A transcript that can't be read that far is left to the CLI.
pub fn last_turn(conversation: &Conversation, cwd: &Path, env: &Environment) -> LastTurn {
    // The CLI takes a fork's deferred call from the source as that is now, so a start since the point counts too.
    let Some(id) = conversation.taken_up() else { return LastTurn::Ended };
    Store::new(env).last_turn(id, Some(cwd)).unwrap_or_default()
}
