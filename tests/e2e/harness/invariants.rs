//! The promises of the protocol that hold in every dialogue.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::dialogue::Dialogue;

type Verdict = Result<(), String>;

/// How far the sidecar got to finish.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Ending {
    /// It was killed, or the host stopped reading.
    Cut,
    /// It ended what was open, but may have left requests unread.
    Closed,
    /// It read all of stdin.
    Whole,
}

pub fn check(dialogue: &Dialogue, ending: Ending) -> Verdict {
    let mut open = Open::default();
    for request in dialogue.sent.iter().filter(|frame| frame["kind"] != "response") {
        let id = if request["id"].is_string() || request["id"].is_i64() { &request["id"] } else { continue };
        open.requests.entry(id.to_string()).or_default().push(text(&request["op"]));
    }
    for (index, frame) in dialogue.received.iter().enumerate() {
        let verdict = match text(&frame["kind"]) {
            "response" => open.response(frame, dialogue.received.get(index + 1), dialogue.sent_unreadable),
            "event" => open.event(text(&frame["op"]), &frame["params"]),
            "request" => open.request(frame),
            _ => Err("a frame of no known kind".into()),
        };
        verdict.map_err(|broken| format!("{broken}: {:.600}", frame.to_string()))?;
    }
    let unanswered: Vec<_> = open.requests.iter().filter(|(_, ops)| !ops.is_empty()).collect();
    ensure(ending < Ending::Whole || unanswered.is_empty(), &format!("no response to {unanswered:?}"))?;
    let unended: Vec<_> =
        open.turns.keys().chain(&open.tools).chain(&open.tool_deltas).chain(open.blocks.keys()).collect();
    ensure(
        ending < Ending::Closed || unended.is_empty(),
        &format!("these turns, tools or blocks never end: {unended:?}"),
    )
}

#[derive(Default)]
struct Open<'a> {
    /// The ops of the host's requests, by id.
    requests: HashMap<String, Vec<&'a str>>,
    /// Whether each has started.
    turns: HashMap<&'a str, bool>,
    tools: HashSet<&'a str>,
    tool_deltas: HashSet<&'a str>,
    /// The deltas so far.
    blocks: HashMap<&'a str, String>,
    /// The ids of turns, tools and blocks.
    ended: HashSet<&'a str>,
    sidecar_requests: u64,
    cancelled: HashSet<u64>,
}

impl<'a> Open<'a> {
    fn response(&mut self, frame: &'a Value, next: Option<&Value>, may_be_unasked: bool) -> Verdict {
        let succeeded = frame.get("result").is_some();
        ensure(succeeded != frame.get("error").is_some(), "a response needs either a result or an error")?;
        let op = self.requests.get_mut(&frame["id"].to_string()).and_then(Vec::pop);
        let of_unknown_request =
            op.is_none() && (may_be_unasked || !frame["id"].is_string() && frame["id"].as_i64().unwrap_or(0) == 0);
        ensure(op.is_some() || of_unknown_request, "a response to no open request")?;
        let accepts_turn = frame["result"].as_object().is_some_and(|result| result.keys().eq(["turn_id"]));
        if accepts_turn {
            let turn = text(&frame["result"]["turn_id"]);
            self.ended.remove(turn);
            ensure(self.turns.insert(turn, false).is_none(), "a turn was accepted twice")?;
        }
        let opens_session = succeeded && matches!(op, Some("session.start" | "session.resume"));
        ensure(!opens_session || next.is_none_or(|next| next["op"] == "session.ready"), "session.ready is not next")
    }

    fn request(&mut self, frame: &'a Value) -> Verdict {
        self.sidecar_requests += 1;
        ensure(frame["id"] == self.sidecar_requests, "the sidecar's ids don't count from 1")?;
        let params = &frame["params"];
        ensure(params["session_id"].is_string(), "a request with no session_id")?;
        ensure(
            params["tool_id"].as_str().is_none_or(|tool| self.tools.contains(tool)),
            "a request about no open tool",
        )?;
        self.within_turn(params)
    }

    fn event(&mut self, op: &str, params: &'a Value) -> Verdict {
        ensure(op == "peer.receipt" || params["session_id"].is_string(), "an event with no session_id")?;
        let (turn, tool, block) = (text(&params["turn_id"]), text(&params["tool_id"]), text(&params["message_id"]));
        match op {
            "session.ready" | "session.updated" | "task.updated" => return Ok(()),
            "turn.started" => {
                let accepted = self.turns.insert(turn, true);
                let expected = (params["origin"] == "host").then_some(false);
                ensure(
                    accepted == expected && !self.ended.contains(turn),
                    "a turn starts twice, or before its response",
                )?;
            }
            "turn.completed" => {
                ensure(self.turns.remove(turn).is_some(), "the end of no open turn")?;
                return self.end(turn);
            }
            "message.delta" | "thinking.delta" => {
                ensure(!self.ended.contains(block), "a delta after its block's end")?;
                self.blocks.entry(block).or_default().push_str(text(&params["text"]));
            }
            "message.completed" | "thinking.completed" => {
                ensure(self.blocks.remove(block).is_none_or(|sum| params["text"] == sum), "the deltas don't add up")?;
                self.end(block)?;
            }
            "message.discarded" => {
                ensure(self.blocks.remove(block).is_some(), "no open block to discard")?;
                self.end(block)?;
            }
            "tool.delta" => {
                ensure(!self.tools.contains(tool) && !self.ended.contains(tool), "a delta after its tool's start")?;
                self.tool_deltas.insert(tool);
            }
            "tool.discarded" => {
                ensure(self.tool_deltas.remove(tool), "no tool deltas to discard")?;
                self.end(tool)?;
            }
            "tool.started" => {
                self.tool_deltas.remove(tool);
                ensure(self.tools.insert(tool) && !self.ended.contains(tool), "a tool starts twice")?;
            }
            "tool.completed" => {
                ensure(self.tools.remove(tool), "the end of no open tool")?;
                self.end(tool)?;
            }
            "request.cancelled" => {
                let id = params["id"].as_u64().filter(|id| (1..=self.sidecar_requests).contains(id));
                ensure(id.is_some_and(|id| self.cancelled.insert(id)), "no open request to withdraw")?;
            }
            _ => {}
        }
        self.within_turn(params)
    }

    fn within_turn(&self, params: &Value) -> Verdict {
        let Some(turn) = params["turn_id"].as_str() else { return Ok(()) };
        let outlives_turn = params["parent_tool_id"].is_string() && self.ended.contains(turn);
        ensure(self.turns.contains_key(turn) || outlives_turn, "a frame of a turn that is not open")
    }

    fn end(&mut self, id: &'a str) -> Verdict {
        ensure(self.ended.insert(id), "a second end")
    }
}

fn ensure(holds: bool, broken: &str) -> Verdict {
    if holds { Ok(()) } else { Err(broken.into()) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
