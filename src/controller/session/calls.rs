//! Our control requests to the CLI, and what follows each answer.

use std::time::Duration;

use serde_json::value::RawValue;

use super::Session;
use super::admission::Ticket;
use super::link::Link;
use super::timers::Timer;
use crate::claude::control::{self, Request};
use crate::claude::frames::ControlError;
use crate::controller::context::{Action, Context};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::options::Effort;

const TIMEOUT: Duration = Duration::from_secs(60);
/// For answers that we can do without.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Call(Then);

pub enum Then {
    Nothing,
    Initialized,
    FirstSettings,
    /// A slash command may have changed the model or the effort.
    SettingsAfterCommand,
    Interrupted,
    SpendingBaseline,
    SpendingTotal,
    Rewind,
    Host(Ticket, Reply),
}

/// How an answer becomes the response to a host's request.
pub enum Reply {
    Read,
    Context,
    Done,
    SideAnswer,
    Raw,
    Renamed(String),
    ModelChanged { model: Option<String>, effort: Option<Effort> },
    EffortChanged(Effort),
    ModelRead,
    ModeChanged(&'static str),
    ToolsChanged,
}

pub enum CallError {
    Refused(ControlError),
    TimedOut,
    Lost(Refusal),
}

impl CallError {
    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(error) if error.is_unsupported() => {
                Refusal::new(ErrorCode::Unsupported, format!("this CLI can't do that: {}", error.message))
            }
            Self::Refused(error) => Refusal::new(ErrorCode::CliFailed, error.message),
            Self::TimedOut => Refusal::new(ErrorCode::Timeout, "the CLI did not answer within 60 s"),
            Self::Lost(refusal) => refusal,
        }
    }
}

impl Call {
    pub fn is_greeting(&self) -> bool {
        matches!(self.0, Then::Initialized | Then::FirstSettings)
    }

    pub fn is_read(&self) -> bool {
        matches!(self.0, Then::Host(_, Reply::Read))
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(self.0, Then::Interrupted)
    }

    /// Whether later requests and turns must wait, to see its effect.
    fn changes_session(&self) -> bool {
        match &self.0 {
            Then::SettingsAfterCommand => true,
            Then::Host(_, reply) => {
                !matches!(reply, Reply::Read | Reply::Context | Reply::Done | Reply::SideAnswer | Reply::Raw)
            }
            _ => false,
        }
    }

    fn timeout(&self) -> Option<Duration> {
        match self.0 {
            Then::Host(_, Reply::Read) | Then::SettingsAfterCommand => Some(SHORT_TIMEOUT),
            // These have deadlines of their own, or the host's `request.cancel`.
            Then::Host(_, Reply::SideAnswer | Reply::Raw)
            | Then::Initialized
            | Then::FirstSettings
            | Then::Interrupted => None,
            _ => Some(TIMEOUT),
        }
    }
}

impl Session {
    pub(super) fn write(&self, line: Vec<u8>, cx: &mut Context) {
        if self.link != Link::Asleep {
            self.act(Action::Write(line), cx);
        }
    }

    pub(super) fn call(&mut self, request: &Request, then: Then, cx: &mut Context) {
        let call = Call(then);
        let (timeout, is_awaited) = (call.timeout(), !matches!(call.0, Then::Nothing));
        let id = self.calls.register(call);
        if self.link == Link::Asleep {
            return self.call_answered(id, Err(self.lost("the CLI ended")), cx);
        }
        self.write(control::request(id, request), cx);
        match timeout {
            _ if !is_awaited => _ = self.calls.complete(id),
            Some(timeout) => self.timers.start(Timer::Call(id), cx.now, timeout),
            None => {}
        }
    }

    pub(super) fn is_changing(&self) -> bool {
        self.rewinding.is_some()
            || self.servers.is_relisting()
            || self.calls.iter().any(|(_, call)| call.changes_session())
    }

    /// Once the CLI is up, a start does not wait long for the model's name.
    pub(super) fn hurry_first_settings(&mut self, cx: &mut Context) {
        if let Some((id, _)) = self.calls.iter().find(|(_, call)| matches!(call.0, Then::FirstSettings)) {
            self.timers.start(Timer::Call(id), cx.now, SHORT_TIMEOUT);
        }
    }

    pub(super) fn call_answered(&mut self, id: u64, answer: Result<&RawValue, CallError>, cx: &mut Context) {
        let Some(Call(then)) = self.calls.complete(id) else { return };
        self.timers.stop(Timer::Call(id));
        match then {
            Then::Nothing | Then::Interrupted => {}
            Then::Initialized => self.initialized(answer, cx),
            Then::FirstSettings => self.first_settings_read(answer.ok(), cx),
            Then::SettingsAfterCommand => self.note_settings(answer.ok(), true),
            Then::SpendingBaseline => self.spending.note_baseline(answer.ok()),
            Then::SpendingTotal => self.spending.note_total(answer.ok()),
            Then::Rewind => self.rewind_answered(answer, cx),
            Then::Host(ticket, reply) => self.errand_answered(ticket, reply, answer, cx),
        }
    }

    /// A change that the CLI is already making can't be withdrawn.
    pub(super) fn withdraw_call(&mut self, is_wanted: impl Fn(&Ticket) -> bool, cx: &mut Context) -> Option<Ticket> {
        let is_match =
            |call: &Call| matches!(&call.0, Then::Host(ticket, _) if is_wanted(ticket)) && !call.changes_session();
        let (id, _) = self.calls.iter().find(|(_, call)| is_match(call))?;
        self.timers.stop(Timer::Call(id));
        self.write(control::withdrawal(id), cx);
        let Call(Then::Host(ticket, _)) = self.calls.complete(id)? else { return None };
        Some(ticket)
    }

    /// The CLI misses a withdrawal that comes before it has begun the work.
    pub(super) fn call_progressed(&mut self, id: u64, cx: &mut Context) {
        if self.calls.get(id).is_none() {
            self.write(control::withdrawal(id), cx);
        }
    }

    pub(super) fn fail_calls(&mut self, message: &str, cx: &mut Context) {
        for id in self.calls.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            self.call_answered(id, Err(self.lost(message)), cx);
        }
    }

    fn lost(&self, message: &str) -> CallError {
        CallError::Lost(if self.is_ending() {
            super::closing::closed_first()
        } else {
            Refusal::new(ErrorCode::CliFailed, message)
        })
    }
}
