//! The first steps of a session: it gets its turn, reads its record, and starts from what it had.

use serde_json::json;

use super::core::Session;
use super::opening::{OpeningOp, OpeningStep};
use crate::controller::actions::Action;
use crate::controller::chores::{Chore, Recalled};
use crate::controller::context::Context;
use crate::controller::remembered;
use crate::controller::resolved::Warning;
use crate::store::record::memory::Rights;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::NoticeCode;
use crate::wire::options::PermissionMode;

impl Session {
    /// Nothing is ahead of it in its line any more.
    pub fn take_turn(&mut self, cx: &mut Context) {
        let parts = &mut self.parts;
        if parts.opening.op == OpeningOp::Start || parts.lifecycle.pending_start().is_none() {
            return self.prepared(cx);
        }
        let wants_unfinished = parts.opening.continues && parts.opening.op == OpeningOp::Open;
        let chore = cx.begin_chore(parts.key, Chore::Recall { place: parts.durable.place(), wants_unfinished });
        parts.opening.step = OpeningStep::Recalling(Some(chore));
    }

    pub fn recalled(&mut self, recalled: Result<Recalled, Refusal>, cx: &mut Context) {
        let is_wanted = self.parts.lifecycle.pending_start().is_some();
        self.parts.opening.has_copy = self.parts.opening.op == OpeningOp::Fork && recalled.is_ok();
        if is_wanted && let Err(refusal) = recalled.and_then(|recalled| self.take_up(recalled)) {
            self.fail_start(refusal, cx);
        }
        self.prepared(cx);
    }

    fn take_up(&mut self, recalled: Recalled) -> Result<(), Refusal> {
        let Recalled { is_stored, mut memory, may_lack_restrictions, .. } = recalled;
        let (parts, mut warnings) = (&mut self.parts, Vec::new());
        let (opening, id) = (&mut parts.opening, parts.durable.id);
        if opening.op == OpeningOp::Resume && !is_stored {
            let message = format!("no session {id} is stored; a session is stored from its first prompt on");
            return Err(Refusal::new(ErrorCode::UnknownSession, message));
        }
        opening.is_new = opening.op == OpeningOp::Open && !is_stored;
        let mut given = *opening.given.take().unwrap_or_default();
        given.cwd = given.cwd.or(recalled.cwd);
        // A fork's title is in its copy of the transcript.
        memory.title.take_if(|_| opening.op == OpeningOp::Fork);
        // A resume goes without the stored rights. They stay in the record for the next open, unless it gains its own.
        if opening.op == OpeningOp::Resume && !remembered::names_rights(&given) {
            memory.rights = Rights::default();
        }
        let written = (opening.op != OpeningOp::Fork && !may_lack_restrictions).then(|| memory.clone());
        if opening.op != OpeningOp::Open || may_lack_restrictions {
            memory.rights = Rights::default();
        }
        if may_lack_restrictions {
            let is_dont_ask = |mode: &Option<String>| mode.as_deref() == Some(PermissionMode::DontAsk.name());
            memory.restrictions.mode.take_if(|mode| mode == PermissionMode::DontAsk.name());
            memory.restrictions.ask_all = !is_dont_ask(&given.permission_mode);
            warnings.push(damage_warning(given.ask_all.unwrap_or(memory.restrictions.ask_all)));
        }
        parts.durable = remembered::state_from(&parts.durable, given, memory, &mut warnings)?;
        parts.durable.follow_transcript(recalled.transcript_id);
        parts.durable.unsaved_copy = recalled.unsaved_copy;
        // They take the place of those about the given options alone.
        parts.warnings = warnings;
        if is_stored {
            recalled.ended_turns.into_iter().for_each(|id| _ = parts.turns.queue.use_id(id));
            parts.files.record.take_up(
                written,
                parts.durable.transcript_id,
                recalled.open_turns,
                recalled.queued_turns,
            );
        }
        // The host has asked for a paused turn to go on by itself, so that needs no `continue_turn`.
        let is_open = opening.op == OpeningOp::Open;
        let waits = is_open && recalled.unfinished.paused.is_some() && parts.durable.config.waits_for_quota();
        opening.continues = waits || opening.continues && (is_open || !recalled.has_failed);
        if is_open && opening.continues {
            opening.unfinished = recalled.unfinished;
        }
        let needs_cli = !waits && !opening.unfinished.is_empty();
        opening.is_asleep &= !opening.is_new && parts.durable.config.may_sleep() && !needs_cli;
        Ok(())
    }

    fn prepared(&mut self, cx: &mut Context) {
        let opening = &mut self.parts.opening;
        (opening.step, opening.given) = (OpeningStep::Prepared, None);
        if opening.is_asleep && self.parts.lifecycle.pending_start().is_some() {
            cx.act(self.parts.key, Action::LookUp(Box::new(self.plan())));
        }
        self.commands.admit_work_on_files(self.is_passing());
    }
}

fn damage_warning(asks_all: bool) -> Warning {
    let effect = match asks_all {
        true => {
            "So every tool call asks first. To end that, open the session with its restrictions and `ask_all: false`."
        }
        false => "Only those that were given now are sure to hold.",
    };
    let message = format!("The session's record is damaged, and may have lost restrictions. {effect}");
    Warning { code: NoticeCode::RecordDamaged, message, data: json!({ "ask_all": asks_all }) }
}
