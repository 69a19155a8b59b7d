//! A request on stored sessions sees the effect of the requests before it, though they all run side by side.
//!
//! Each open request that changes what is stored is noted here. A later one waits only for those that concern it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Runtime;
use crate::controller::Input;
use crate::controller::context::Caller;
use crate::controller::durable::{Beginning, DurableState};
use crate::wire::ops::SessionOp;

/// Which stored sessions a request reads or changes.
#[derive(Clone, Copy)]
pub enum Subject {
    Session(Uuid),
    /// A list, or an import, whose session is not known before its file is read.
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    /// It stores nothing, but gives a new session its history.
    Fork,
    /// A rewind, rename or close of an open session. It may need a launch, so no launch can wait for it.
    OfOpenSession,
    /// Work on files that waits for one of those.
    FilesAfterSession,
    Files,
}

struct Change {
    subject: Subject,
    kind: ChangeKind,
    done: CancellationToken,
}

#[derive(Default)]
pub struct OpenChanges(RefCell<BTreeMap<Caller, Change>>);

/// The changes that a request must wait for.
pub struct EarlierChanges(Vec<(ChangeKind, CancellationToken)>);

impl EarlierChanges {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The kind of a change to files that waits for these.
    pub fn kind_of_follower(&self) -> ChangeKind {
        if self.0.iter().all(|(kind, _)| *kind == ChangeKind::Files) {
            ChangeKind::Files
        } else {
            ChangeKind::FilesAfterSession
        }
    }

    pub async fn done(self) {
        for (_, done) in self.0 {
            done.cancelled().await;
        }
    }
}

impl Runtime {
    pub(super) fn note_change(&self, caller: Caller, subject: Subject, kind: ChangeKind) {
        self.changes.0.borrow_mut().insert(caller, Change { subject, kind, done: CancellationToken::new() });
    }

    /// Gives a request to the sessions, and notes it if it changes what is stored.
    pub(super) fn feed_request(&self, input: Input) {
        let change = match &input {
            Input::Resume(caller, resume) if resume.fork == Some(true) => {
                Some((*caller, resume.new_session_id.map(|id| id.to_string()), ChangeKind::Fork))
            }
            Input::Request(caller, op @ (SessionOp::Rewind(_) | SessionOp::Rename(_) | SessionOp::Close(_))) => {
                Some((*caller, op.session_id().map(String::from), ChangeKind::OfOpenSession))
            }
            _ => None,
        };
        let Some((caller, id, kind)) = change else { return self.feed(input) };
        let find = || self.controller().transcript(id.as_deref()).ok();
        // A session that closes can't be found afterwards, and a fork can't be found before.
        let before = find().filter(|_| kind != ChangeKind::Fork);
        self.feed(input);
        if let Some(transcript) = before.or_else(find) {
            self.note_change(caller, Subject::Session(transcript.id), kind);
        }
    }

    pub(super) fn changes_before(&self, subject: Subject) -> EarlierChanges {
        // An open session also goes by the id of its present transcript.
        let present = |id: Uuid| self.controller().transcript(Some(&id.to_string())).map_or(id, |open| open.id);
        let concerns = |change: &Change| match (subject, change.subject) {
            (Subject::All, _) => change.kind != ChangeKind::Fork,
            (_, Subject::All) => true,
            (Subject::Session(one), Subject::Session(other)) => one == other || present(one) == present(other),
        };
        let changes = self.changes.0.borrow();
        EarlierChanges(changes.values().filter(|it| concerns(it)).map(|it| (it.kind, it.done.clone())).collect())
    }

    /// What the first launch of a session has to wait for, if anything, such as the import that it was sent behind.
    pub(super) fn first_launch_wait(self: &Rc<Self>, state: &DurableState) -> Option<impl Future<Output = ()> + use<>> {
        let stored_id = match state.beginning {
            Beginning::Fork { source, .. } => source,
            Beginning::New | Beginning::Resume => state.transcript_id,
        };
        let mut earlier = self.changes_before(Subject::Session(stored_id));
        earlier.0.retain(|(kind, _)| *kind == ChangeKind::Files);
        let writer = self.controller().find(Some(&stored_id.to_string())).ok();
        let (runtime, prompted) = (self.clone(), writer.filter(|key| self.fresh_prompt(*key).is_some()));
        (!earlier.is_empty() || prompted.is_some()).then_some(async move {
            earlier.done().await;
            if let Some(key) = prompted {
                runtime.await_prompt(key).await;
            }
        })
    }

    pub(super) fn forget_answered_changes(&self) {
        let hub = self.hub.borrow();
        self.changes.0.borrow_mut().retain(|caller, change| {
            if !hub.is_open(*caller) {
                change.done.cancel();
            }
            !change.done.is_cancelled()
        });
    }
}
