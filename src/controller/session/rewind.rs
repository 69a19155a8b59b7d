//! `session.rewind`: find the cut, list the files, cut the conversation, restore the files.

use serde_json::value::RawValue;

use super::Session;
use super::admission::Ticket;
use super::calls::{CallError, Then};
use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::context::{Action, Context};
use crate::transcripts::Cut;
use crate::wire::error::{ErrorCode, Refusal};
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
        self.reply(ticket, Err::<(), _>(refusal), cx);
    }

    pub(super) fn cut_found(&mut self, cut: Result<Box<Cut>, Refusal>, cx: &mut Context) {
        let Some(rewinding) = self.rewinding.as_mut().filter(|rewinding| rewinding.step == Step::FindCut) else {
            return;
        };
        match cut {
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
        match outcome {
            Ok(()) => self.continue_rewind(cx),
            Err(refusal) => self.abandon_rewind(refusal, cx),
        }
    }

    fn continue_rewind(&mut self, cx: &mut Context) {
        let Some(Rewinding { ticket, params, step, cut: Some(cut), files_changed }) = self.rewinding.take() else {
            return;
        };
        let (files, for_real) = (params.files == Some(true), params.dry_run != Some(true));
        let steps =
            [(Step::ListFiles, files), (Step::CutConversation, for_real), (Step::RestoreFiles, files && for_real)];
        let Some((step, _)) = steps.into_iter().find(|(next, wanted)| *next > step && *wanted) else {
            return self.reply(
                ticket,
                Ok(Rewound { removed_turns: cut.removed_turns, text: cut.text, files_changed }),
                cx,
            );
        };
        let last_seen = cut.last_user_message.clone();
        let target = cut.target.parse().unwrap_or(params.before_turn);
        let request = match step {
            Step::CutConversation => Request::RewindConversation {
                target_message_uuid: target,
                last_seen_user_message_uuid: last_seen.as_deref(),
            },
            _ => Request::RewindFiles { user_message_id: target, dry_run: step == Step::ListFiles },
        };
        self.rewinding = Some(Rewinding { ticket, params, step, cut: Some(cut), files_changed });
        self.call(&request, Then::Rewind, cx);
    }

    pub(super) fn abandon_rewind(&mut self, refusal: Refusal, cx: &mut Context) {
        if let Some(rewinding) = self.rewinding.take() {
            self.reply(rewinding.ticket, Err::<(), _>(refusal), cx);
        }
    }
}
