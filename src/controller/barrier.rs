//! The two requests that concern all sessions. A list or an import sees each change that was asked for before it, and
//! a session that is asked for behind an import sees that import.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::actions::Action;
use super::chores::{Chore, ChoreId, Product, StoreRequest};
use super::context::{Caller, Context, Key};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Op;

/// The key of the barrier's own chores. Those of sessions count from 1.
pub const NO_SESSION: Key = 0;
const MAX_OPEN: usize = 4096;

/// A place in the order of the requests.
pub type Ticket = u64;

#[derive(Default)]
pub struct Barrier {
    last_ticket: Ticket,
    tickets: HashMap<Caller, Ticket>,
    /// The changes that have no response yet, imports included.
    changes: BTreeSet<Ticket>,
    imports: BTreeSet<Ticket>,
    waiting: VecDeque<(Ticket, Caller, StoreRequest)>,
    running: HashMap<ChoreId, Caller>,
}

impl Barrier {
    pub fn ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    pub fn note_change(&mut self, caller: Caller) -> Ticket {
        let ticket = self.ticket();
        self.tickets.insert(caller, ticket);
        self.changes.insert(ticket);
        ticket
    }

    /// Returns whether the request was an import.
    pub fn note_answered(&mut self, caller: Caller) -> bool {
        self.tickets.remove(&caller).is_some_and(|ticket| self.changes.remove(&ticket) && self.imports.remove(&ticket))
    }

    pub fn has_import_before(&self, ticket: Ticket) -> bool {
        self.imports.first().is_some_and(|import| *import < ticket)
    }

    pub fn has_import_after(&self, ticket: Ticket) -> bool {
        self.imports.last().is_some_and(|import| *import > ticket)
    }

    pub fn add(&mut self, caller: Caller, request: StoreRequest) -> Result<(), Refusal> {
        if self.waiting.len() + self.running.len() >= MAX_OPEN {
            return Err(Refusal::new(ErrorCode::LimitReached, "4,096 such requests are open; wait for some answers"));
        }
        let is_import = matches!(request.op, Op::Import(_));
        let ticket = if is_import { self.note_change(caller) } else { self.ticket() };
        self.imports.extend(is_import.then_some(ticket));
        self.waiting.push_back((ticket, caller, request));
        Ok(())
    }

    pub fn advance(&mut self, cx: &mut Context) {
        while self.waiting.front().is_some_and(|(ticket, ..)| self.changes.first().is_none_or(|first| first >= ticket))
            && let Some((_, caller, request)) = self.waiting.pop_front()
        {
            self.running.insert(cx.begin_chore(NO_SESSION, Chore::Serve(Box::new(request))), caller);
        }
    }

    pub fn done(&mut self, chore: ChoreId, product: Result<Product, Refusal>, cx: &mut Context) {
        if let Some(caller) = self.running.remove(&chore) {
            cx.conclude(caller, product.and_then(TryInto::try_into));
        }
    }

    /// Returns whether the request was found, and could still be taken back. An import never can.
    pub fn cancel(&mut self, caller: Caller, cx: &mut Context) -> bool {
        let is_list = !self.tickets.contains_key(&caller);
        is_list && self.refuse(|its| its == caller, "the host cancelled this request", cx)
    }

    pub fn abandon(&mut self, cx: &mut Context) {
        self.refuse(|_| true, "the sidecar shut down first", cx);
    }

    fn refuse(&mut self, is_wanted: impl Fn(Caller) -> bool, message: &str, cx: &mut Context) -> bool {
        let mut callers: Vec<_> =
            self.waiting.iter().map(|(_, caller, _)| *caller).filter(|it| is_wanted(*it)).collect();
        self.waiting.retain(|(_, caller, _)| !is_wanted(*caller));
        for (chore, caller) in self.running.extract_if(|_, caller| is_wanted(*caller)) {
            cx.act(NO_SESSION, Action::GiveUp(chore));
            callers.push(caller);
        }
        callers.sort();
        callers.iter().for_each(|caller| cx.refuse(*caller, Refusal::new(ErrorCode::Cancelled, message)));
        !callers.is_empty()
    }
}
