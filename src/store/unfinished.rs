//! The work that a session had open when its last sidecar ended, from its record and its transcript together.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::error::AtPath;
use super::record::{Accepted, TurnRecord};
use super::session::SessionStore;
use super::transcript::last_turn::LastTurn;
use super::transcript::saved;
use crate::json::Raw;
use crate::wire::error::Refusal;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Unfinished {
    /// The transcript ends in the middle of a turn.
    pub has_cut_turn: bool,
    /// That turn's id, if the record knows it.
    pub cut_turn: Option<Uuid>,
    pub has_deferred_call: bool,
    /// The turn that waits for a usage limit, and until when, in seconds since 1970.
    pub paused: Option<(Uuid, i64)>,
    /// The prompts that the CLI never stored, in the order in which they were accepted.
    pub prompts: Vec<(Accepted, Raw)>,
}

impl Unfinished {
    pub fn is_empty(&self) -> bool {
        !self.has_cut_turn && !self.has_deferred_call && self.prompts.is_empty()
    }
}

impl SessionStore {
    /// Call it on a whole record, while no CLI is at work on the session.
    pub fn unfinished(&self) -> Result<Unfinished, Refusal> {
        let (record, folder, transcript) = (&self.record, self.folder(), self.transcript()?);
        // A steer that joined a turn can be lost with the turn's last moments.
        let joined_open_turn = |turn: &TurnRecord| {
            let joined = turn.end.as_ref().and_then(|end| record.turn(end.merged_into?));
            joined.is_some_and(TurnRecord::is_open)
        };
        let mut prompts = Vec::new();
        for turn in record.turns.iter().filter(|turn| turn.is_open() || joined_open_turn(turn)) {
            prompts.extend(turn.accepted.zip(folder.prompt(turn.id).at(&folder.path)?));
        }
        if let Some(path) = transcript.filter(|_| !prompts.is_empty()) {
            let stored = saved::stored_prompts(&path, prompts.iter().map(|(it, _)| it.turn_id).collect()).at(&path)?;
            prompts.retain(|(accepted, _)| !stored.contains(&accepted.turn_id));
        }
        let (last_turn, paused) = (self.last_turn(), record.paused_turn());
        let newest = paused.map(|(id, _)| id).or(record.last_started).and_then(|id| record.turn(id));
        // In the transcript, a paused turn looks like one that has failed.
        let is_unended = matches!(last_turn, LastTurn::Cut) || paused.is_some();
        let runs_anew = |turn: &TurnRecord| prompts.iter().any(|(accepted, _)| accepted.turn_id == turn.id);
        let has_cut_turn = is_unended && newest.is_none_or(|turn| turn.can_go_on() && !runs_anew(turn));
        Ok(Unfinished {
            has_cut_turn,
            cut_turn: newest.map(|turn| turn.id).filter(|_| has_cut_turn),
            has_deferred_call: matches!(last_turn, LastTurn::Deferred(_)),
            paused,
            prompts,
        })
    }
}
