//! A daemon's hosts, which come and go at random. What each is sent is compared with the whole stream, as seen by the
//! rig's own connection, which never leaves and only watches.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::dice::Dice;
use super::promises::{Verdict, ensure, text};
use crate::hub::{ConnectionId, Hub, Route};
use crate::wire::ops::Op;

#[derive(Default)]
pub struct Visitors {
    hosts: BTreeMap<ConnectionId, Visitor>,
    /// Each session's events.
    streams: BTreeMap<String, Vec<Value>>,
    /// The ids of the requests that some host has been sent.
    sent: BTreeSet<u64>,
}

#[derive(Default)]
struct Visitor {
    /// The params of its attaches and detaches, by the request's id.
    asked: Vec<Value>,
    views: BTreeMap<String, View>,
}

/// What a host has been sent of one session since it attached.
struct View {
    watches: bool,
    /// `None` if the attach was not complete.
    after_seq: Option<u64>,
    events: Vec<Value>,
    requests: BTreeSet<u64>,
}

impl Visitors {
    pub fn step(&mut self, hub: &mut Hub, session: &str, dice: &mut Dice) -> String {
        let host = match dice.pick(self.hosts.keys().copied()) {
            Some(host) if self.hosts.len() > 2 || !dice.one_in(3) => host,
            _ => hub.connect(),
        };
        let newest = self.streams.get(session).and_then(|stream| stream.last()).map_or(0, seq_of);
        let (op, params) = match dice.below(6) {
            0 => {
                hub.disconnect(host);
                self.hosts.remove(&host);
                return format!("{host:?} leaves");
            }
            1 => ("session.detach", json!({ "session_id": session })),
            _ => {
                let after_seq = dice.one_in(2).then(|| (newest + 1).saturating_sub(dice.below(12) as u64));
                ("session.attach", json!({ "session_id": session, "after_seq": after_seq, "watch": dice.one_in(4) }))
            }
        };
        self.request(hub, host, op, params)
    }

    /// Brings a host to a session whose requests have nobody to answer them. Returns false if there is none.
    pub fn attend(&mut self, hub: &mut Hub) -> bool {
        let unattended = open_requests(hub).find(|(id, ..)| self.holders(*id).next().is_none());
        let Some((_, session, _)) = unattended.filter(|(_, session, _)| hub.controller.find(Some(session)).is_ok())
        else {
            return false;
        };
        let host = hub.connect();
        self.request(hub, host, "session.attach", json!({ "session_id": session }));
        true
    }

    fn request(&mut self, hub: &mut Hub, host: ConnectionId, op: &str, params: Value) -> String {
        let asked = &mut self.hosts.entry(host).or_default().asked;
        asked.push(params.clone());
        let read = Op::read(op, Some(&crate::json::raw(&params))).unwrap();
        match hub.route(host, (asked.len() as u64 - 1).into(), read) {
            Route::Job(caller, Op::Attach(params)) => hub.attach(caller, params),
            Route::Job(caller, Op::Detach(params)) => hub.detach(caller, params),
            _ => unreachable!("the hub serves {op}"),
        }
        format!("{host:?}> {op} {params}")
    }

    pub fn holders(&self, id: u64) -> impl Iterator<Item = ConnectionId> {
        let holds = move |visitor: &Visitor| visitor.views.values().any(|view| view.requests.contains(&id));
        self.hosts.iter().filter(move |(_, visitor)| holds(visitor)).map(|(host, _)| *host)
    }

    pub fn rig_was_sent(&mut self, event: &Value) -> Verdict {
        let stream = self.streams.entry(text(&event["params"]["session_id"]).into()).or_default();
        let last = stream.last().map_or(0, seq_of);
        let begins_life = event["op"] == "session.ready";
        if begins_life {
            stream.clear();
        }
        stream.push(event.clone());
        ensure(seq_of(event) == last + 1 || begins_life && seq_of(event) > last, "seq has a gap, or goes back")
    }

    pub fn was_sent(&mut self, host: ConnectionId, frame: &Value) -> Verdict {
        let Some(Visitor { asked, views }) = self.hosts.get_mut(&host) else { return Ok(()) };
        let (id, params, result) = (frame["id"].as_u64().unwrap_or(0), &frame["params"], &frame["result"]);
        if frame["kind"] == "response" {
            let asked = &asked[id as usize];
            let session = text(&asked["session_id"]).to_owned();
            if let Some(complete) = result["complete"].as_bool() {
                let after_seq = asked["after_seq"].as_u64().filter(|_| complete);
                let watches = asked["watch"] == true;
                views.insert(session, View { watches, after_seq, events: Vec::new(), requests: BTreeSet::new() });
            } else if result.is_object() {
                views.remove(&session);
            }
            return Ok(());
        }
        let session = text(&params["session_id"]);
        let view = views.get_mut(session).ok_or("a frame for a host that is not attached")?;
        if frame["kind"] == "request" {
            ensure(!view.watches && view.requests.insert(id), "a request for a watcher, or twice for one host")?;
            let is_repeat = !self.sent.insert(id) && runs_code(text(&frame["op"]));
            return ensure((params["redelivered"] == true) == is_repeat, "`redelivered` is wrong");
        }
        let last_seq = view.events.last().and_then(|last| last["params"]["seq"].as_u64());
        ensure(last_seq < params["seq"].as_u64(), "an event is doubled or out of order")?;
        view.events.push(frame.clone());
        if frame["op"] == "session.closed" {
            views.remove(session);
        }
        Ok(())
    }

    /// Holds whenever all deliveries have been taken.
    pub fn all_are_up_to_date(&self, hub: &Hub) -> Verdict {
        let views = || self.hosts.values().flat_map(|visitor| &visitor.views);
        for (session, view) in views() {
            let stream = &self.streams[session];
            match view.after_seq {
                Some(seq) => {
                    ensure(seq == 0 || seq >= seq_of(&stream[0]), "a position from an earlier life is accepted")?;
                    let later = stream.iter().filter(|event| seq_of(event) > seq);
                    ensure(view.events.iter().eq(later), "a complete attach lost or changed an event")?;
                }
                None => ensure(open_work(&view.events) == open_work(stream), "the turn so far draws another panel")?,
            }
        }
        for (id, session, op) in open_requests(hub) {
            let answerers = views().filter(|(its, view)| **its == session && !view.watches).count();
            let wanted = if runs_code(op) { answerers.min(1) } else { answerers };
            ensure(self.holders(id).count() == wanted, "a request is with too few hosts, or too many")?;
        }
        Ok(())
    }
}

fn seq_of(event: &Value) -> u64 {
    event["params"]["seq"].as_u64().unwrap()
}

fn runs_code(op: &str) -> bool {
    matches!(op, "tool.call" | "hook.call")
}

/// The id, the session and the op of each.
fn open_requests(hub: &Hub) -> impl Iterator<Item = (u64, String, &'static str)> {
    let requests = hub.controller.cx.host_requests.iter();
    requests.map(|(id, (_, open))| (id, text(&json!(open.request)["session_id"]).into(), open.request.op()))
}

/// What a panel would show as running: the turn, the tool calls, and the blocks with their text so far.
fn open_work(events: &[Value]) -> BTreeMap<(&str, &str), String> {
    let mut open = BTreeMap::<_, String>::new();
    for event in events {
        let (params, (subject, step)) = (&event["params"], text(&event["op"]).split_once('.').unwrap_or_default());
        let id = match subject {
            "turn" => ("turn", text(&params["turn_id"])),
            "tool" => ("tool", text(&params["tool_id"])),
            "message" | "thinking" => ("block", text(&params["message_id"])),
            _ => continue,
        };
        match step {
            "started" => _ = open.insert(id, params["input"].to_string()),
            "delta" => *open.entry(id).or_default() += text(params.get("text").unwrap_or(&params["partial_json"])),
            "completed" | "discarded" => _ = open.remove(&id),
            _ => {}
        }
    }
    open
}
