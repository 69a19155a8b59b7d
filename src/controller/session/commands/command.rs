//! What an op's handler is made of: a command, and the steps that lead to its response.

use std::time::Duration;

use uuid::Uuid;

use crate::claude::link::control::Request;
use crate::controller::chores::{Chore, Product};
use crate::controller::context::Context;
use crate::controller::queued_bytes::Reservation;
use crate::controller::session::cli::process::{CONTROL_TIMEOUT, ControlResult};
use crate::controller::session::parts::Parts;
use crate::controller::session::turn::queue::QueuedPrompt;
use crate::json::{self, Raw};
use crate::wire::error::Refusal;
use crate::wire::ops::Response;

/// A request to a session, after the checks that need no session.
pub enum Command {
    Submit {
        turn_id: Option<Uuid>,
        prompt: QueuedPrompt,
    },
    Interrupt {
        turn_id: Option<Uuid>,
        stop_tasks: bool,
    },
    Close,
    /// Any other op. It starts after the queued commands that came before it.
    Queued(QueuedCommand),
}

/// What has to hold before a command starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// A CLI that is up, or none. One that is starting has its `DurableState` already, and would miss a change.
    NoStartup,
    /// A CLI that is up. The command wakes a session that sleeps.
    Cli,
    /// Only the session's files. A close lets it finish. A shared command of this kind runs even while the
    /// session starts. An exclusive one waits until no other works on the files.
    Files,
}

/// What a running command means for the rest of the session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It only looks, and responds at once if no CLI is up. It keeps no session awake, and a close still answers it.
    Passive,
    /// Others run beside it, and the host can cancel it.
    Shared,
    /// Others run beside it, but it has an effect, so it can't be cancelled once it has started.
    Committed,
    /// It changes the session, so later commands and turns wait for it. Once it has started it can't be cancelled.
    /// A CLI that leaves such a change unanswered is ended, so that it can't carry the change out later.
    Exclusive,
}

pub struct QueuedCommand {
    pub(super) needs: Needs,
    pub(super) access: Access,
    pub timeout: Option<Duration>,
    pub(super) on_arrival: fn(&Parts) -> Result<(), Refusal>,
    pub(super) reservation: Option<Reservation>,
    pub(super) start: Box<Start>,
}

type Start = dyn FnOnce(&mut Parts, &mut Context) -> Progress;
pub(super) type OnAnswer = dyn FnOnce(ControlResult, &mut Parts, &mut Context) -> Progress;
pub(super) type OnDone = dyn FnOnce(Result<Product, Refusal>, &mut Parts, &mut Context) -> Progress;
pub(super) type Condition = dyn Fn(&Parts) -> bool;
pub(super) type OnCondition = dyn FnOnce(bool, &mut Parts, &mut Context) -> Progress;

impl QueuedCommand {
    pub fn new(
        needs: Needs,
        access: Access,
        start: impl FnOnce(&mut Parts, &mut Context) -> Progress + 'static,
    ) -> Self {
        Self { needs, access, timeout: None, on_arrival: |_| Ok(()), reservation: None, start: Box::new(start) }
    }

    /// The command is cancelled if it has no response this long after it arrived.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// A check that is made as the command joins the queue, and so before any later input is queued.
    pub fn checked_on_arrival(self, on_arrival: fn(&Parts) -> Result<(), Refusal>) -> Self {
        Self { on_arrival, ..self }
    }

    /// Its params count toward the limit on queued bytes until it has its response.
    pub fn holding(self, reservation: Reservation) -> Self {
        Self { reservation: Some(reservation), ..self }
    }
}

/// What each step of a command returns. An error is the command's response.
pub type Progress = Result<Next, Refusal>;

pub enum Next {
    Respond(Box<Response>),
    Ask {
        request: Raw,
        timeout: Option<Duration>,
        then: Box<OnAnswer>,
    },
    /// Its caller is a fork, which has been given its copy.
    End,
    Perform {
        chore: Box<Chore>,
        then: Box<OnDone>,
    },
    AwaitLaunch {
        then: Box<OnDone>,
    },
    WaitUntil {
        holds: Box<Condition>,
        timeout: Duration,
        then: Box<OnCondition>,
    },
}

impl Next {
    pub fn respond(response: Response) -> Progress {
        Ok(Self::Respond(Box::new(response)))
    }

    /// Sends the CLI a control request. `then` gets the answer, or why none came; `?` makes that the refusal.
    pub fn ask(
        request: &Request,
        then: impl FnOnce(ControlResult, &mut Parts, &mut Context) -> Progress + 'static,
    ) -> Progress {
        Self::ask_within(Some(CONTROL_TIMEOUT), request, then)
    }

    /// With no `timeout`, only the command's own timeout or the host's `request.cancel` ends the wait.
    pub fn ask_within(
        timeout: Option<Duration>,
        request: &Request,
        then: impl FnOnce(ControlResult, &mut Parts, &mut Context) -> Progress + 'static,
    ) -> Progress {
        Ok(Self::Ask { request: json::raw(request), timeout, then: Box::new(then) })
    }

    /// Gives the runtime a chore. `then` gets what comes of it; an error is the command's response.
    pub fn perform<T: TryFrom<Product, Error = Refusal>>(
        chore: Chore,
        then: impl FnOnce(T, &mut Parts, &mut Context) -> Progress + 'static,
    ) -> Progress {
        Ok(Self::Perform {
            chore: Box::new(chore),
            then: Box::new(|product, parts, cx| then(product?.try_into()?, parts, cx)),
        })
    }

    /// `then` learns whether the session's next CLI came up.
    pub fn await_launch(
        then: impl FnOnce(Result<(), Refusal>, &mut Parts, &mut Context) -> Progress + 'static,
    ) -> Progress {
        Ok(Self::AwaitLaunch { then: Box::new(|outcome, parts, cx| then(outcome.map(drop), parts, cx)) })
    }

    /// `then` gets true once the condition holds, and false if the time runs out or the CLI ends first.
    pub fn wait_until(
        holds: impl Fn(&Parts) -> bool + 'static,
        timeout: Duration,
        then: impl FnOnce(bool, &mut Parts, &mut Context) -> Progress + 'static,
    ) -> Progress {
        Ok(Self::WaitUntil { holds: Box::new(holds), timeout, then: Box::new(then) })
    }
}
