//! The commands whose output the host is shown, and the search for one that the CLI has not named yet.
//!
//! The CLI names a foreground command's task only after 3 s, but its output file has that name from the start. A new
//! file is taken for a call's only if no other command can have made it.

use std::collections::HashSet;

use crate::claude::tools::shell_output::{Cursor, Tail};
use crate::controller::durable::Place;
use crate::controller::session::cli::process::{ControlFailure, ControlResult};
use crate::wire::events::{Scope, ShellOutput};

#[derive(Default)]
pub struct Shell {
    pub task_id: String,
    pub tool_id: String,
    scope: Scope,
    cursor: Cursor,
    /// The CLI has said whose task it is.
    is_named: bool,
    /// The CLI has answered a poll, so we have read of each call that it began before the file was found.
    is_confirmed: bool,
    /// The CLI keeps no output for it.
    is_refused: bool,
    in_background: bool,
    /// The open control request for its output, and whether that is its last.
    poll: Option<(u64, bool)>,
}

/// What a listing of the output files is for.
enum ListingPurpose {
    /// To learn which files are no running command's.
    Baseline,
    /// To find the file of this call.
    Search(String),
}

#[derive(Default)]
pub struct Shells {
    /// The transcript that the CLI started with, which names the folder. `None` while there is no CLI.
    folder: Option<Place>,
    watched: Vec<Shell>,
    /// The files that no call can claim any more.
    old_files: HashSet<String>,
    /// Each file that is not among the old ones is of a call that is still open.
    has_baseline: bool,
    /// The open calls that may run a command, and have no known task.
    unmatched: Vec<String>,
    listing: Option<ListingPurpose>,
    /// A call has ended unmatched since the listing began, so the listing may miss its file or mistake it.
    listing_is_outdated: bool,
}

impl Shells {
    pub fn note_launch(&mut self, folder: Option<Place>) {
        *self = Self { folder, listing: self.listing.take(), listing_is_outdated: true, ..Self::default() };
    }

    pub fn forget_cli(&mut self) {
        self.note_launch(None);
    }

    pub fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    pub fn is_watching(&self) -> bool {
        self.watched.iter().any(|shell| !shell.is_refused)
    }

    pub fn has_task_for(&self, tool_id: &str) -> bool {
        self.watched.iter().any(|shell| shell.tool_id == tool_id)
    }

    /// The CLI says that this task is that call's.
    pub fn note_named(&mut self, task_id: &str, tool_id: &str, scope: Scope, in_background: bool) {
        self.watched.retain(|shell| shell.is_named || (shell.task_id == task_id) == (shell.tool_id == tool_id));
        if !self.watched.iter().any(|shell| shell.task_id == task_id) {
            self.watch(task_id, tool_id, scope);
        }
        for shell in self.watched.iter_mut().filter(|shell| shell.task_id == task_id) {
            (shell.is_named, shell.in_background) = (true, in_background);
        }
    }

    fn watch(&mut self, task_id: &str, tool_id: &str, scope: Scope) {
        self.old_files.insert(task_id.into());
        self.unmatched.retain(|unmatched| unmatched != tool_id);
        self.watched.push(Shell { task_id: task_id.into(), tool_id: tool_id.into(), scope, ..Shell::default() });
    }

    /// Takes in the open calls that may run a command and have no known task.
    pub fn note_unmatched(&mut self, tool_ids: Vec<String>) {
        if self.unmatched.iter().any(|earlier| !tool_ids.contains(earlier)) {
            self.distrust_files();
        }
        if !tool_ids.is_empty() {
            // A file that was seen before we read of this call may be this call's.
            let before = self.watched.len();
            self.watched.retain(|shell| shell.is_named || shell.is_confirmed);
            if self.watched.len() < before {
                self.distrust_files();
            }
        }
        self.unmatched = tool_ids;
    }

    /// A command that we did not follow may have left a file.
    pub fn distrust_files(&mut self) {
        (self.has_baseline, self.listing_is_outdated) = (false, true);
    }

    pub fn only_unmatched(&self) -> Option<&str> {
        if let [tool_id] = &self.unmatched[..] { Some(tool_id) } else { None }
    }

    /// The folder to list, if the old files are not known.
    pub fn begin_baseline(&mut self) -> Option<Place> {
        if self.has_baseline { None } else { self.begin_listing(ListingPurpose::Baseline) }
    }

    /// The folder to list, to find this call's file.
    pub fn begin_search(&mut self, tool_id: &str) -> Option<Place> {
        if self.has_baseline { self.begin_listing(ListingPurpose::Search(tool_id.into())) } else { None }
    }

    fn begin_listing(&mut self, listing: ListingPurpose) -> Option<Place> {
        let folder = self.folder.clone().filter(|_| self.listing.is_none())?;
        (self.listing, self.listing_is_outdated) = (Some(listing), false);
        Some(folder)
    }

    /// `candidate` is the one call that can have made a new file, if there is just one.
    pub fn finish_listing(&mut self, task_ids: Vec<String>, candidate: Option<(String, Scope)>) {
        match (self.listing.take().filter(|_| !self.listing_is_outdated), candidate) {
            (Some(ListingPurpose::Baseline), _) => {
                self.old_files.extend(task_ids);
                self.has_baseline = true;
            }
            (Some(ListingPurpose::Search(wanted)), Some((tool_id, scope))) if wanted == tool_id => {
                let new: Vec<_> = task_ids.iter().filter(|task_id| !self.old_files.contains(*task_id)).collect();
                if let [task_id] = new[..] {
                    self.watch(task_id, &tool_id, scope);
                }
            }
            _ => {}
        }
    }

    /// Forgets the foreground commands that are over. Their `tool.completed` has the output.
    pub fn drop_ended(&mut self, is_known: impl Fn(&Shell) -> bool) {
        self.watched.retain(|shell| shell.in_background || is_known(shell));
    }

    /// Asks for the output of each command that is due. `ask` returns the id of its control request. A background
    /// command that is over is asked for once more.
    pub fn poll(&mut self, all_are_due: bool, runs: impl Fn(&Shell) -> bool, mut ask: impl FnMut(&str) -> u64) {
        for shell in self.watched.iter_mut().filter(|shell| shell.poll.is_none()) {
            let is_last = !runs(shell);
            let is_due = if is_last { shell.in_background } else { all_are_due && !shell.is_refused };
            if is_due {
                shell.poll = Some((ask(&shell.task_id), is_last));
            }
        }
    }

    /// Takes in the answer to a poll, or the lack of one.
    pub fn finish_poll(
        &mut self,
        request_id: u64,
        answer: ControlResult,
        runs: impl Fn(&Shell) -> bool,
    ) -> Option<ShellOutput> {
        let position = self.watched.iter().position(|shell| shell.poll.is_some_and(|(id, _)| id == request_id))?;
        let shell = &mut self.watched[position];
        let (_, is_last) = shell.poll.take()?;
        shell.is_confirmed |= answer.is_ok();
        shell.is_refused = matches!(answer, Err(ControlFailure::Refused(_)));
        let tail = answer.ok().filter(|_| shell.in_background || runs(shell)).map(Tail::read);
        let output = tail.and_then(|tail| shell.cursor.advance(&tail, is_last)).map(|piece| ShellOutput {
            scope: shell.scope.clone(),
            tool_id: shell.tool_id.clone(),
            text: piece.text,
            skipped_bytes: Some(piece.skipped_bytes).filter(|bytes| *bytes > 0),
        });
        if is_last {
            self.watched.remove(position);
        }
        output
    }
}
