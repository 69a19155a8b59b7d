//! The protocol's promises, checked frame by frame. This is their only statement: the end-to-end harness includes
//! this file too, so it uses nothing else of the crate.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub type Verdict = Result<(), String>;

/// Every other event has a `session_id`.
const EVENTS_OF_NO_SESSION: [&str; 1] = ["peer.receipt"];
/// Holds the turns that were accepted with no `session_id` while the one session was still starting.
const UNNAMED: &str = "";

#[derive(Default)]
pub struct Promises {
    /// The host's unanswered requests, by id.
    requests: BTreeMap<String, Vec<Value>>,
    sessions: BTreeMap<String, SessionLedger>,
    /// The session of each transcript that a state has named.
    transcripts: BTreeMap<String, String>,
    last_ask: u64,
    /// The frames are those of a recording by a sidecar that had no `work.completed`.
    is_of_first_release: bool,
    /// What the very next frame has to be.
    due: Option<&'static str>,
    /// Inputs that the CLI must never get again.
    started: BTreeSet<String>,
}

#[derive(Default)]
struct SessionLedger {
    is_ready: bool,
    /// Whether each has started.
    turns: BTreeMap<String, bool>,
    ended_turns: BTreeMap<String, String>,
    /// The turns that no host began. Each has a `work.completed` unless it is part of other work.
    unasked_turns: BTreeSet<String>,
    /// The prompts whose turn has ended, and whose `work.completed` is still to come.
    open_work: BTreeSet<String>,
    /// These four hold the params of the frame that opened each, a block's with all its text so far.
    tools: BTreeMap<String, Value>,
    tool_drafts: BTreeMap<String, Value>,
    blocks: BTreeMap<String, Value>,
    asks: BTreeMap<u64, Value>,
    ended_tools: BTreeSet<String>,
    /// The calls that have launched a task.
    background_tools: BTreeSet<String>,
    ended_blocks: BTreeSet<String>,
    /// The completed blocks that were not retracted.
    standing_blocks: BTreeSet<String>,
}

impl Promises {
    pub fn host_sent(&mut self, frame: &Value) {
        if frame["kind"] == "request" {
            let mut request = frame.clone();
            if request["op"] == "turn.interrupt" {
                request["must_end"] = self.turns_hit_by(&request["params"]).into();
            }
            self.requests.entry(frame["id"].to_string()).or_default().push(request);
        } else if let Some(id) = frame["id"].as_u64() {
            self.sessions.values_mut().for_each(|session| _ = session.asks.remove(&id));
        }
    }

    fn turns_hit_by(&self, interrupt: &Value) -> Vec<String> {
        let (id, named) = (&interrupt["session_id"], interrupt["turn_id"].as_str());
        // The turns of a closing session are not those of the next one under its id.
        let is_closing =
            self.open_requests().any(|it| it["op"] == "session.close" && it["params"]["session_id"] == *id);
        let turns = self.sessions.get(text(id)).filter(|_| !is_closing).into_iter().flat_map(|it| it.turns.keys());
        turns.filter(|turn| named.is_none_or(|named| named == *turn)).cloned().collect()
    }

    pub fn cli_was_sent(&self, line: &Value) -> Verdict {
        ensure(line["type"] != "user" || !self.started.contains(text(&line["uuid"])), "started input is sent again")
    }

    pub fn sidecar_sent(&mut self, frame: &Value) -> Verdict {
        let (op, params) = (text(&frame["op"]), &frame["params"]);
        let due = self.due.take();
        ensure(due.is_none_or(|due| due == op), "another frame was due here")?;
        if frame["kind"] == "response" {
            return self.response(frame);
        }
        ensure(matches!(text(&frame["kind"]), "event" | "request"), "a frame of no known kind")?;
        let Some(id) = params["session_id"].as_str() else {
            return ensure(EVENTS_OF_NO_SESSION.contains(&op), "a frame with no session_id");
        };
        // A stored session can be followed too.
        if op.starts_with("item.") {
            return Ok(());
        }
        self.transcripts.extend(params["transcript_id"].as_str().map(|transcript| (transcript.into(), id.into())));
        if let Some(unnamed) = self.sessions.remove(UNNAMED) {
            self.sessions.entry(id.into()).or_default().turns.extend(unnamed.turns);
        }
        if op == "session.ready" {
            // A resume may have queued a turn of its own.
            let turns = &mut self.sessions.entry(id.into()).or_default().turns;
            turns.extend(params["queued"].as_array().into_iter().flatten().map(|turn| (text(turn).into(), false)));
            let was_ready = std::mem::replace(&mut self.sessions.entry(id.into()).or_default().is_ready, true);
            return ensure(due.is_some() && !was_ready, "session.ready follows no start, or the session is open");
        }
        // Input that an interrupt hurried past a slow start ends before its session is ready.
        let session = self.sessions.entry(id.into()).or_default();
        ensure(session.is_ready || matches!(op, "turn.completed" | "work.completed"), "a frame of no open session")?;
        if frame["kind"] == "request" {
            self.last_ask += 1;
            ensure(frame["id"] == self.last_ask, "the sidecar's ids don't count from 1")?;
            session.asks.insert(self.last_ask, params.clone());
            let tool = params["tool_id"].as_str();
            ensure(tool.is_none_or(|tool| session.tools.contains_key(tool)), "a request about no open tool")?;
            return session.within_turn(params);
        }
        match op {
            "session.closed" => return self.closed(id),
            "error" => self.due = Some("turn.completed"),
            "turn.completed" => ensure(due.is_some() == (params["status"] == "failed"), "an error needs a failure")?,
            _ => {}
        }
        if matches!(op, "turn.started" | "turn.completed") {
            self.started.insert(text(&params["turn_id"]).into());
        }
        session.event(op, params)
    }

    fn closed(&mut self, id: &str) -> Verdict {
        let mut session = self.sessions.remove(id).unwrap_or_default();
        let reopens = |request: &Value| {
            let params = &request["params"];
            matches!(text(&request["op"]), "session.start" | "session.resume" | "session.open")
                && params.get("new_session_id").unwrap_or(&params["session_id"]) == id
        };
        // Hurried input may be waiting for the next session under this id.
        if self.open_requests().any(reopens) {
            let (started, turns) = session.turns.into_iter().partition(|(_, started)| *started);
            self.sessions.insert(id.into(), SessionLedger { turns, ..SessionLedger::default() });
            session.turns = started;
        }
        ensure(self.is_of_first_release || session.open_work.is_empty(), "a prompt's work never ends")?;
        session.is_empty(|_| true, true)
    }

    fn response(&mut self, frame: &Value) -> Verdict {
        let has_one_outcome = frame.get("result").is_some() != frame.get("error").is_some();
        ensure(has_one_outcome, "a response needs either a result or an error")?;
        let key = frame["id"].to_string();
        let request = self.requests.get_mut(&key).and_then(Vec::pop).ok_or("a response to no open request")?;
        if self.requests[&key].is_empty() {
            self.requests.remove(&key);
        }
        let Some(result) = frame.get("result") else { return Ok(()) };
        let named = text(&request["params"]["session_id"]).parse().ok().map(|id: uuid::Uuid| id.to_string());
        let only_session = || self.sessions.iter().find(|(_, session)| session.is_ready).map(|(id, _)| id.clone());
        let named = named.map(|id| self.transcripts.get(&id).cloned().unwrap_or(id));
        let id = named.or_else(only_session).unwrap_or(UNNAMED.into());
        match text(&request["op"]) {
            "hello" => self.is_of_first_release = result["sidecar"]["version"] == "0.1.0",
            "session.open" if result["how"] == "attached" => {
                // It may have queued what the session had left open.
                let turns = &mut self.sessions.entry(text(&result["session_id"]).into()).or_default().turns;
                for turn in result["queued"].as_array().into_iter().flatten() {
                    turns.entry(text(turn).into()).or_default();
                }
            }
            "session.start" | "session.resume" | "session.open" => self.due = Some("session.ready"),
            "input.submit" => {
                let turn = text(&result["turn_id"]);
                self.started.remove(turn);
                let is_new = self.sessions.entry(id).or_default().turns.insert(turn.into(), false).is_none();
                ensure(is_new, "a turn is accepted twice")?;
            }
            "turn.interrupt" => {
                let ended = |turn| self.sessions.get(&id)?.ended_turns.get(text(turn)).map(String::as_str);
                let mut listed = result["interrupted"].as_array().into_iter().flatten();
                ensure(listed.all(|turn| ended(turn) == Some("interrupted")), "a listed turn was not interrupted")?;
                let is_open = |turn| self.sessions.get(&id).is_some_and(|it| it.turns.contains_key(text(turn)));
                let mut hit = request["must_end"].as_array().into_iter().flatten();
                ensure(!hit.any(is_open), "the interrupt is answered before its turns' ends")?;
            }
            "session.close" => {
                ensure(self.sessions.get(&id).is_none_or(|session| !session.is_ready), "session.closed is missing")?
            }
            _ => {}
        }
        Ok(())
    }

    pub fn open_requests(&self) -> impl Iterator<Item = &Value> {
        self.requests.values().flatten()
    }

    pub fn no_turn_or_request_is_open(&self) -> Verdict {
        ensure(self.due.is_none(), "a frame that was due never came")?;
        self.open_requests().try_for_each(|request| Err(format!("no response to {request}")))?;
        self.sessions.values().try_for_each(|session| session.is_empty(|_| false, true))
    }

    pub fn nothing_is_open(&self) -> Verdict {
        self.no_turn_or_request_is_open()?;
        self.sessions_have_nothing_open()
    }

    pub fn sessions_have_nothing_open(&self) -> Verdict {
        self.sessions.values().try_for_each(|session| session.is_empty(|_| true, true))
    }
}

impl SessionLedger {
    fn event(&mut self, op: &str, params: &Value) -> Verdict {
        let [turn, tool] = ["turn_id", "tool_id"].map(|name| text(&params[name]).to_owned());
        let block = format!("{turn} {} {}", params["parent_tool_id"], params["message_id"]);
        match op {
            "session.updated" => return Ok(()),
            "work.completed" => {
                let may_end = self.ended_turns.contains_key(&turn) && self.unasked_turns.remove(&turn);
                return ensure(self.open_work.remove(&turn) || may_end, "work ends twice, or before its turn");
            }
            "task.updated" => {
                // A `tool.call` whose call went to the background is now the task's.
                for ask in self.asks.values_mut().filter(|ask| ask["tool_id"] == tool && ask["arguments"].is_object()) {
                    ask["parent_tool_id"] = ask["tool_id"].take();
                }
                self.background_tools.insert(tool);
                return Ok(());
            }
            "shell.output" => {
                let is_known = self.tools.contains_key(&tool) || self.background_tools.contains(&tool);
                return ensure(is_known, "output of no running command");
            }
            "turn.started" => {
                ensure(!self.turns.values().any(|started| *started), "two turns run at once")?;
                let is_new = !self.ended_turns.contains_key(&turn);
                if matches!(text(&params["origin"]), "background" | "peer") {
                    self.unasked_turns.insert(turn.clone());
                }
                let accepted = self.turns.insert(turn, true).is_some();
                let fits_origin = params["origin"] == "resume" || accepted == (params["origin"] == "host");
                ensure(is_new && fits_origin, "a turn starts twice, or unaccepted")?;
            }
            "turn.completed" => {
                let started = self.turns.remove(&turn).ok_or("the end of no open turn")?;
                let runs = |turn| self.turns.get(turn) == Some(&true);
                ensure(params["status"] != "merged" || !started && runs(text(&params["merged_into"])), "a bad merge")?;
                if let Some(deferred) = params["deferred"]["tool_id"].as_str() {
                    self.ended_tools.remove(deferred);
                }
                if !self.unasked_turns.contains(&turn) {
                    self.open_work.insert(turn.clone());
                }
                self.ended_turns.insert(turn.clone(), text(&params["status"]).into());
                return self.is_empty(|open| open["turn_id"] == turn && open["parent_tool_id"].is_null(), false);
            }
            "message.delta" | "thinking.delta" => {
                ensure(!self.ended_blocks.contains(&block), "a delta after its block's end")?;
                match self.blocks.get_mut(&block).map(|open| &mut open["text"]) {
                    Some(Value::String(sum)) => sum.push_str(text(&params["text"])),
                    _ => _ = self.blocks.insert(block, params.clone()),
                }
            }
            "message.completed" | "thinking.completed" => {
                let streamed = self.blocks.remove(&block);
                ensure(streamed.is_none_or(|sum| sum["text"] == params["text"]), "the deltas don't add up")?;
                self.standing_blocks.insert(block.clone());
                ensure(self.ended_blocks.insert(block), "a block ends twice")?;
            }
            "message.retracted" => ensure(self.standing_blocks.remove(&block), "no completed block to retract")?,
            "message.discarded" => {
                ensure(self.blocks.remove(&block).is_some() && self.ended_blocks.insert(block), "no block to discard")?
            }
            "tool.delta" => {
                let has_started = self.tools.contains_key(&tool) || self.ended_tools.contains(&tool);
                ensure(!has_started, "a delta after its tool's start")?;
                self.tool_drafts.insert(tool, params.clone());
            }
            "tool.discarded" => ensure(self.tool_drafts.remove(&tool).is_some(), "no tool deltas to discard")?,
            "tool.started" => {
                self.tool_drafts.remove(&tool);
                let is_new = !self.ended_tools.contains(&tool) && self.tools.insert(tool, params.clone()).is_none();
                ensure(is_new, "a tool starts twice")?;
            }
            "tool.completed" => {
                ensure(self.asks.values().all(|ask| ask["tool_id"] != tool), "a request outlives its tool")?;
                ensure(self.tools.remove(&tool).is_some() && self.ended_tools.insert(tool), "the end of no open tool")?;
            }
            "request.cancelled" => {
                let ask = params["id"].as_u64().and_then(|id| self.asks.remove(&id));
                ensure(ask.is_some(), "no open request to withdraw")?;
            }
            _ => {}
        }
        self.within_turn(params)
    }

    fn within_turn(&self, params: &Value) -> Verdict {
        let Some(turn) = params["turn_id"].as_str() else { return Ok(()) };
        let outlives_turn = params["parent_tool_id"].is_string() && self.ended_turns.contains_key(turn);
        ensure(self.turns.contains_key(turn) || outlives_turn, "a frame of a turn that is not open")
    }

    fn is_empty(&self, counts: impl Fn(&Value) -> bool, turns_count: bool) -> Verdict {
        self.turns.keys().filter(|_| turns_count).try_for_each(|turn| Err(format!("turn {turn} never ends")))?;
        let open = [&self.tools, &self.tool_drafts, &self.blocks].into_iter().flat_map(BTreeMap::values);
        open.chain(self.asks.values())
            .filter(|open| counts(open))
            .try_for_each(|open| Err(format!("left open: {open}")))
    }
}

pub fn ensure(holds: bool, broken: &str) -> Verdict {
    if holds { Ok(()) } else { Err(broken.into()) }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
