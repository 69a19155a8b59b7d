//! What all sessions share while an input is handled, and the outputs that they leave for the hub.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::actions::Action;
use super::chores::{Chore, ChoreId, Recalled};
use super::host_request::HostRequest;
use super::pending::Pending;
use super::shared_lists::SharedLists;
use crate::store::SessionId;
use crate::timeline::fact::Fact;
use crate::timeline::followers::FollowedItems;
use crate::timeline::item::QUEUED;
use crate::wire::error::Refusal;
use crate::wire::events::Event;
use crate::wire::ops::Response;
use crate::wire::requests::Request;

/// Names a session for as long as the process lives. A session id can be opened again; a key is never reused.
pub type Key = u64;

/// Names one request to the controller, and so where its response goes. Only the hub knows which host is behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Caller {
    Request(u64),
    /// The session of this key, which waits for the copy that makes it a fork.
    Fork(Key),
}

impl Caller {
    pub fn number(self) -> Option<u64> {
        if let Self::Request(number) = self { Some(number) } else { None }
    }
}

/// The host's response to one of our requests: its `result` as JSON, or the message of its `error`.
pub type HostAnswer<'a> = Result<&'a str, String>;

/// One timeline. Sessions in different stores may have the same id, and must not see each other's items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Topic {
    pub store: u64,
    pub session_id: Uuid,
}

/// What the controller has to tell. The hub addresses it, and a front end encodes it.
pub enum Output {
    Response(Caller, Result<Box<Response>, Refusal>),
    /// This start, resume or open has made a session, which is not ready yet.
    Began(Caller, Key, SessionId),
    Event(Event),
    Request {
        id: u64,
        request: Request,
    },
    /// The session's own timeline takes this out of the outputs, so the hub never sees it.
    Fact(Box<Fact>),
    /// For the followers of this timeline.
    Item(Topic, Event),
    /// The response that comes next has the page from which the caller follows.
    Follow {
        caller: Caller,
        topic: Topic,
        only: bool,
    },
    Unfollow {
        caller: Caller,
        session_id: Uuid,
    },
}

/// Shared by all sessions: the time, the effects of the current call, and the one registry of requests to the host.
#[derive(Default)]
pub struct Context {
    /// The time since the process began.
    pub now: Duration,
    /// The time of day at which `now` was 0, in microseconds since 1970. It moves when the machine has slept.
    pub began_at: u64,
    pub outputs: Vec<Output>,
    /// How many of the outputs a timeline has seen.
    pub shown: usize,
    /// An empty buffer that a timeline reuses, so that a delta costs no allocation.
    pub spare_outputs: Vec<Output>,
    /// The hub removes a timeline when its last follower leaves.
    pub followed: BTreeMap<Topic, FollowedItems>,
    pub actions: Vec<(Key, Action)>,
    /// The open requests to the host, each with its session.
    pub host_requests: Pending<(Key, HostRequest)>,
    /// The host can no longer answer.
    pub host_gone: bool,
    /// A request may have to wait for a host, as in a daemon.
    pub hosts_come_and_go: bool,
    /// A session closes once its work is done.
    pub draining: bool,
    /// Ids to hand out before any random one, so that a run can be repeated.
    pub scripted_ids: VecDeque<Uuid>,
    /// The ids handed out since the runtime last took them.
    pub drawn_ids: Vec<Uuid>,
    pub lists: SharedLists,
    /// The copies that have been made, each with the key of the fork that waits for it.
    pub copies: Vec<(Key, Result<Recalled, Refusal>)>,
    last_chore: ChoreId,
}

impl Context {
    pub fn emit(&mut self, event: Event) {
        self.outputs.push(Output::Event(event));
    }

    pub fn tell(&mut self, fact: Fact) {
        self.outputs.push(Output::Fact(Box::new(fact)));
    }

    pub fn emit_item(&mut self, topic: Topic, event: Event) {
        if !matches!(event, Event::ItemDelta(_)) {
            self.followed.get_mut(&topic).into_iter().for_each(|known| known.note_event(&event));
        }
        self.outputs.push(Output::Item(topic, event));
    }

    /// In microseconds since 1970.
    pub fn clock(&self) -> u64 {
        self.began_at.saturating_add(self.now.as_micros() as u64) % QUEUED
    }

    pub fn respond(&mut self, caller: Caller, response: Response) {
        self.conclude(caller, Ok(response));
    }

    pub fn refuse(&mut self, caller: Caller, refusal: Refusal) {
        self.conclude(caller, Err(refusal));
    }

    pub fn conclude(&mut self, caller: Caller, outcome: Result<Response, Refusal>) {
        match (caller, outcome) {
            (Caller::Fork(key), Err(refusal)) => self.copies.push((key, Err(refusal))),
            (_, outcome) => self.outputs.push(Output::Response(caller, outcome.map(Box::new))),
        }
    }

    pub fn request(&mut self, id: u64, request: Request) {
        self.outputs.push(Output::Request { id, request });
    }

    pub fn act(&mut self, key: Key, action: Action) {
        self.actions.push((key, action));
    }

    pub fn begin_chore(&mut self, key: Key, chore: Chore) -> ChoreId {
        self.last_chore += 1;
        self.act(key, Action::Do(self.last_chore, chore));
        self.last_chore
    }

    pub fn new_id(&mut self) -> Uuid {
        let id = self.scripted_ids.pop_front().unwrap_or_else(Uuid::new_v4);
        self.drawn_ids.push(id);
        id
    }
}
