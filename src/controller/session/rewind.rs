//! `session.rewind`: find the cut, list the files, cut the conversation, restore the files.
//!
//! The CLI can't undo a compaction in place: it refuses after a resume, and otherwise forgets the rewind at the next
//! one. Then, and in a fork that has no transcript yet, the CLI is replaced by one that forks at the cut.

use serde_json::value::RawValue;

use super::Session;
use super::admission::Ticket;
use super::calls::{CallError, Then};
use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::context::{Action, Beginning, Context};
use crate::transcripts::{Checkpoint, Cut};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::NoticeCode;
use crate::wire::ops::Response;
use crate::wire::session::{Rewind, Rewound};

pub struct Rewinding {
    ticket: Ticket,
    params: Rewind,
    step: Step,
    cut: Option<Box<Cut>>,
    files_changed: Vec<String>,
}

/// The steps that can be refused come before those that change anything.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
enum Step {
    FindCut,
    ListFiles,
    CutConversation,
    RestoreFiles,
    AwaitStore,
}

pub fn busy() -> Refusal {
    Refusal::new(ErrorCode::SessionBusy, "a turn runs or waits; interrupt it, or wait for its end")
}

impl Session {
    pub(super) fn begin_rewind(&mut self, ticket: Ticket, params: Rewind, cx: &mut Context) {
        let refusal = if !self.config.persists() {
            Refusal::new(ErrorCode::Unsupported, "a rewind needs a transcript; start the session with `persist` on")
        } else if params.files == Some(true) && self.config.options.checkpoints != Some(true) {
            Refusal::bad_param("files", "needs a session with the `checkpoints` option")
        } else if self.turn.is_some() {
            busy()
        } else {
            self.act(Action::FindCut { transcript: self.transcript(), before_turn: params.before_turn }, cx);
            self.rewinding =
                Some(Rewinding { ticket, params, step: Step::FindCut, cut: None, files_changed: Vec::new() });
            return;
        };
        self.reply(ticket, Err(refusal), cx);
    }

    pub(super) fn cut_found(&mut self, cut: Result<Box<Cut>, Refusal>, cx: &mut Context) {
        let Some(rewinding) = self.rewinding.as_mut().filter(|rewinding| rewinding.step == Step::FindCut) else {
            return;
        };
        match cut {
            Ok(cut) if rewinding.params.files == Some(true) && cut.checkpoint == Checkpoint::Missing => {
                let message = "files are saved only where a turn starts, not at a steer; name the turn that it joined";
                self.abandon_rewind(Refusal::new(ErrorCode::Unsupported, message), cx);
            }
            Ok(cut) => {
                rewinding.cut = Some(cut);
                self.continue_rewind(cx);
            }
            Err(refusal) => self.abandon_rewind(refusal, cx),
        }
    }

    pub(super) fn rewind_answered(&mut self, answer: Result<&RawValue, CallError>, cx: &mut Context) {
        let Some(rewinding) = &mut self.rewinding else { return };
        let refused = |why| Refusal::new(ErrorCode::CliFailed, format!("the CLI did not rewind: {why}"));
        let outcome = answer.map_err(CallError::into_refusal).and_then(|answer| match rewinding.step {
            Step::CutConversation => answers::rewound_conversation(answer).map_err(refused),
            Step::ListFiles => {
                answers::rewound_files(answer).map(|files| rewinding.files_changed = files).map_err(refused)
            }
            _ => answers::rewound_files(answer).map(drop).map_err(refused),
        });
        self.rewind_step_done(outcome, cx);
    }

    pub(super) fn rewind_step_done(&mut self, outcome: Result<(), Refusal>, cx: &mut Context) {
        match outcome {
            Ok(()) => self.continue_rewind(cx),
            Err(refusal) => self.abandon_rewind(refusal, cx),
        }
    }

    fn continue_rewind(&mut self, cx: &mut Context) {
        let Some(Rewinding { ticket, params, step, cut: Some(cut), files_changed }) = self.rewinding.take() else {
            return;
        };
        let for_real = params.dry_run != Some(true);
        let forks = for_real && (cut.undoes_compaction || cut.kept.source != self.transcript_id());
        if forks && step < Step::RestoreFiles && (self.turn.is_some() || !self.tasks.are_over()) {
            let message = "this rewind restarts the CLI, which would end its tasks; stop them, or wait for their end";
            return self.reply(ticket, Err(Refusal::new(ErrorCode::SessionBusy, message)), cx);
        }
        let checkpoint = match &cut.checkpoint {
            Checkpoint::At(prompt) if params.files == Some(true) => prompt.parse().ok(),
            _ => None,
        };
        let in_place = Some(cut.target.parse().unwrap_or(params.before_turn)).filter(|_| for_real && !forks);
        let steps = [
            (Step::ListFiles, checkpoint),
            (Step::CutConversation, in_place),
            (Step::RestoreFiles, checkpoint.filter(|_| for_real)),
            (Step::AwaitStore, in_place),
        ];
        let Some((step, Some(target))) = steps.into_iter().find(|(next, target)| *next > step && target.is_some())
        else {
            if forks {
                self.fork_at(&cut, cx);
            }
            let rewound = Rewound { removed_turns: cut.removed_turns, text: cut.text, files_changed };
            return self.reply(ticket, Ok(Response::Rewind(rewound)), cx);
        };
        let (last_seen, leaf) = (cut.last_user_message.clone(), cut.leaf.clone());
        self.rewinding = Some(Rewinding { ticket, params, step, cut: Some(cut), files_changed });
        let request = match step {
            Step::AwaitStore => return self.act(Action::AwaitCut { transcript: self.transcript(), leaf }, cx),
            Step::CutConversation => Request::RewindConversation {
                target_message_uuid: target,
                last_seen_user_message_uuid: last_seen.as_deref(),
            },
            _ => Request::RewindFiles { user_message_id: target, dry_run: step == Step::ListFiles },
        };
        self.call(&request, Then::Rewind, cx);
    }

    fn fork_at(&mut self, cut: &Cut, cx: &mut Context) {
        let mut transcript_id = self.transcript_id();
        if cut.kept.source == transcript_id {
            transcript_id = cx.new_id();
            let message = "the rewind undoes a compaction, so the session goes on in a new transcript";
            self.notice(NoticeCode::Info, message, None, cx);
        }
        self.facts.move_to(transcript_id, Some(cut.kept.clone()));
        self.beginning = Beginning::Resume;
        self.restart_cli(cx);
    }

    pub(super) fn abandon_rewind(&mut self, refusal: Refusal, cx: &mut Context) {
        if let Some(rewinding) = self.rewinding.take() {
            self.reply(rewinding.ticket, Err(refusal), cx);
        }
    }
}
