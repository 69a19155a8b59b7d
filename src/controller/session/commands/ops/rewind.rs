//! `session.rewind`: find the cut, cut the conversation, take back the changes to files.
//! The steps that can be refused come before those that change anything.
//!
//! The CLI can't undo a compaction in place: it refuses after a resume, and otherwise forgets the rewind at the next
//! one. Then what is kept is stored as a new transcript, and a new CLI resumes that.

use std::path::Path;
use std::time::Duration;

use uuid::Uuid;

use super::changes;
use super::files::busy;
use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::controller::chores::{AwaitedWrite, ChangesWork, Chore};
use crate::controller::context::Context;
use crate::controller::session::changes::capturing;
use crate::controller::session::cli::cli_end;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::store::{Checkpoint, Cut, TranscriptId};
use crate::timeline::fact::Fact;
use crate::wire::changes::Reverted;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::NoticeCode;
use crate::wire::ops::Response;
use crate::wire::session::{Rewind, Rewound};

/// After a resume, the CLI may run a brief turn of its own, in which it notes the tasks that were cut.
const RETRIES: u32 = 30;
const RETRY_AFTER: Duration = Duration::from_millis(100);

pub fn command(params: Rewind) -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Exclusive, |parts, _| find_cut(params, RETRIES, parts)).checked_on_arrival(
        |parts| {
            if parts.turns.running().is_some() || !parts.turns.queue.is_empty() { Err(busy()) } else { Ok(()) }
        },
    )
}

fn retry(params: Rewind, retries: u32) -> Progress {
    if retries == 0 {
        return Err(busy());
    }
    Next::wait_until(|_| false, RETRY_AFTER, move |_, parts, _| find_cut(params, retries - 1, parts))
}

fn find_cut(params: Rewind, retries: u32, parts: &Parts) -> Progress {
    let (config, with_files) = (&parts.durable.config, params.files == Some(true));
    if !config.persists() {
        let message = "a rewind needs a transcript; start the session with `persist` on";
        return Err(Refusal::new(ErrorCode::Unsupported, message));
    }
    if with_files && !config.tracks_changes() {
        return Err(Refusal::bad_param("files", "needs a session with the option `checkpoints` or `track_changes`"));
    }
    if parts.turns.current.is_some() {
        return retry(params, retries);
    }
    let chore = Chore::FindCut { place: parts.durable.place(), before_turn: params.before_turn };
    Next::perform(chore, move |cut: Cut, parts, cx| {
        if with_files && cut.checkpoint == Checkpoint::Missing {
            let message = "changes are taken back by whole turns, not from a steer on; name the turn that it joined";
            return Err(Refusal::new(ErrorCode::Unsupported, message));
        }
        if with_files && parts.tasks.tracked.subagents_have_work() {
            return Err(changes::busy());
        }
        let dry_run = params.dry_run == Some(true);
        let copies = !dry_run && cut.undoes_compaction;
        let target = Some(cut.target.parse().unwrap_or(params.before_turn)).filter(|_| !dry_run && !copies);
        let rewinding = Rewinding { params, retries, cut, dry_run, copies, target, reverted: None };
        rewinding.check_can_restart(parts)?;
        rewinding.cut_conversation(parts, cx)
    })
}

struct Rewinding {
    params: Rewind,
    retries: u32,
    cut: Cut,
    dry_run: bool,
    /// What is kept goes into a new transcript, for a new CLI.
    copies: bool,
    /// The first message to remove, if the running CLI cuts the conversation itself.
    target: Option<Uuid>,
    reverted: Option<Reverted>,
}

impl Rewinding {
    fn check_can_restart(&self, parts: &Parts) -> Result<(), Refusal> {
        if self.copies && (parts.turns.current.is_some() || !parts.tasks.tracked.are_over()) {
            let message = "this rewind restarts the CLI, which would end its tasks; stop them, or wait for their end";
            return Err(Refusal::new(ErrorCode::SessionBusy, message));
        }
        Ok(())
    }

    fn cut_conversation(self, parts: &mut Parts, cx: &mut Context) -> Progress {
        let Some(target_message_uuid) = self.target else { return self.restore_files(parts, cx) };
        let last_seen = self.cut.last_user_message.clone();
        let request =
            Request::RewindConversation { target_message_uuid, last_seen_user_message_uuid: last_seen.as_deref() };
        Next::ask(&request, |answer, parts, cx| {
            let answer = answer?;
            if answers::rewind_met_work(answer) {
                return retry(self.params, self.retries);
            }
            answers::rewound_conversation(answer).map_err(refused)?;
            self.restore_files(parts, cx)
        })
    }

    fn restore_files(mut self, parts: &mut Parts, cx: &mut Context) -> Progress {
        if self.params.files != Some(true) {
            return self.await_store(parts, cx);
        }
        let work = ChangesWork::Rewind { turns: self.cut.removed_turns.clone(), is_dry_run: self.dry_run };
        changes::once_captured(parts, cx, |parts, _| {
            Next::perform(capturing::chore(parts, work), |mut reverted: Reverted, parts, cx| {
                let folder = Path::new(parts.durable.working_folder());
                let whole = |path: &String| folder.join(path).components().collect::<std::path::PathBuf>();
                reverted.restored = reverted.restored.iter().map(|it| whole(it).to_string_lossy().into()).collect();
                if let Some(first) = reverted.conflicts.first().filter(|_| !self.dry_run) {
                    let message =
                        format!("The rewind left some files as they are, such as {}. {}", first.path, first.message);
                    parts.notice(NoticeCode::Info, &message, None, cx);
                }
                self.reverted = Some(reverted);
                self.await_store(parts, cx)
            })
        })
    }

    fn await_store(self, parts: &mut Parts, cx: &mut Context) -> Progress {
        let place = parts.durable.place();
        if self.copies {
            let (id, point) = (TranscriptId(cx.new_id()), self.cut.kept.clone());
            return Next::perform(Chore::ReplaceTranscript { place, point, id }, move |(), parts, cx| {
                let message = "the rewind undoes a compaction, so the session goes on in a new transcript";
                parts.notice(NoticeCode::Info, message, None, cx);
                parts.durable.follow_transcript(Some(id));
                cli_end::restart(parts, cx);
                self.finish(cx)
            });
        }
        match self.target {
            Some(_) => {
                Next::perform(Chore::Await(place, AwaitedWrite::RewindFrom(self.cut.leaf.clone())), |(), _, cx| {
                    self.finish(cx)
                })
            }
            None => self.finish(cx),
        }
    }

    fn finish(mut self, cx: &mut Context) -> Progress {
        if !self.dry_run {
            cx.tell(Fact::Rewound(std::mem::take(&mut self.cut.removed_items)));
        }
        let (has_files, Cut { removed_turns, text, .. }) = (self.reverted.is_some(), self.cut);
        let Reverted { restored: files_changed, conflicts, not_covered, undo_id } = self.reverted.unwrap_or_default();
        let (conflicts, not_covered) = (has_files.then_some(conflicts), has_files.then_some(not_covered));
        Next::respond(Response::Rewind(Rewound { removed_turns, text, files_changed, conflicts, not_covered, undo_id }))
    }
}

fn refused(why: String) -> Refusal {
    Refusal::new(ErrorCode::CliFailed, format!("the CLI did not rewind: {why}"))
}
