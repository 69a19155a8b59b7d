//! A host that sends whatever it may, at any moment.

use serde_json::{Value, json};
use uuid::Uuid;

use super::dice::Dice;
use super::rig::Rig;

pub struct Host {
    pub sessions: usize,
    turns: Vec<Uuid>,
    /// How many of the rig's frames it has looked through for requests.
    read: usize,
    asks: Vec<Value>,
}

pub fn session_id(number: usize) -> Uuid {
    Uuid::from_u64_pair(0xa, number as u64)
}

impl Host {
    pub fn new(sessions: usize) -> Self {
        Self { sessions, turns: Vec::new(), read: 0, asks: Vec::new() }
    }

    pub fn open(&mut self, number: usize, rig: &mut Rig, dice: &mut Dice) {
        let mut params = json!({ "session_id": session_id(number), "tools": tools(), "elicitation": true });
        params["hooks"] = json!([{ "event": "PreToolUse" }]);
        let rare = json!({
            "persist": false, "deltas": false, "accept_peer_messages": true, "max_budget_usd": 0.02, "raw_events": true,
            "output_schema": { "type": "object" },
        });
        let rare = rare.as_object().unwrap().iter().filter(|_| dice.one_in(8));
        for (name, value) in rare {
            params[name] = value.clone();
        }
        params["wait_for_quota"] = dice.one_in(2).into();
        params["checkpoints"] = params["persist"].is_null().into();
        let op = ["session.resume", "session.open", "session.start", "session.start"][dice.below(4)];
        if op == "session.open" {
            params["continue_turn"] = dice.one_in(2).into();
        }
        if op == "session.resume" && dice.one_in(3) {
            params["new_session_id"] = params["session_id"].take();
            (params["session_id"], params["fork"]) = (json!(session_id(dice.below(self.sessions))), true.into());
        }
        if op == "session.resume" && dice.one_in(3) {
            params["asleep"] = true.into();
        }
        rig.request(op, params);
    }

    pub fn request(&mut self, rig: &mut Rig, dice: &mut Dice) {
        let number = dice.below(self.sessions);
        let recent_turn = dice.pick(self.turns.iter().rev().take(4).copied());
        let (op, mut params) = match dice.below(42) {
            0..=13 => {
                self.turns.push(Uuid::from_u64_pair(0xb, rig.new_id()));
                let mode = if dice.one_in(3) { "steer" } else { "queue" };
                ("input.submit", json!({ "text": "go", "mode": mode, "turn_id": self.turns.last() }))
            }
            14..=17 => {
                let named = recent_turn.filter(|_| dice.one_in(2));
                ("turn.interrupt", json!({ "turn_id": named, "stop_tasks": dice.one_in(3) }))
            }
            18 => ("session.close", json!({})),
            19 | 20 => return self.open(number, rig, dice),
            21 | 22 => {
                let id = dice.pick(rig.promises.open_requests().map(|request| request["id"].clone()));
                rig.request("request.cancel", json!({ "id": id.unwrap_or(1.into()) }));
                return;
            }
            23 => (["session.read", "session.context", "session.wake"][dice.below(3)], json!({})),
            24 => ("session.rename", json!({ "title": "a title" })),
            25 if dice.one_in(2) => {
                ("session.configure", json!({ "effort": "low", "thinking": {}, "mcp_servers": {} }))
            }
            25 => ("model.set", json!({ "model": "opus", "effort": dice.one_in(2).then_some("low") })),
            26 => ("permission.set", json!({ "permission_mode": "plan" })),
            27 => ("tools.set", json!({ "tools": if dice.one_in(3) { json!([]) } else { tools() } })),
            28 => {
                let task = rig.frames.iter().rev().find_map(|frame| frame["params"]["task_id"].as_str());
                ("task.stop", json!({ "task_id": task.unwrap_or("none") }))
            }
            29 => ("side.ask", json!({ "question": "why?", "timeout_ms": dice.one_in(2).then_some(100) })),
            30 => ("cli.control", json!({ "request": { "subtype": "get_usage" } })),
            31 | 32 => ("session.history", json!({})),
            33 => (["session.delete", "session.tag"][dice.below(2)], json!({})),
            34 => ("session.list", json!({})),
            35 if dice.one_in(2) => ("session.import", json!({ "path": "a.tar" })),
            35 => ("session.configure", json!({ "env": {} })),
            37.. => ("timeline.read", json!({ "follow": true, "limit": 10_000 })),
            _ => {
                let (turn, files, dry_run) = (recent_turn.unwrap_or_default(), dice.one_in(2), dice.one_in(4));
                ("session.rewind", json!({ "before_turn": turn, "files": files, "dry_run": dry_run }))
            }
        };
        if !["session.list", "session.import"].contains(&op) {
            params["session_id"] = json!(session_id(number));
        }
        rig.request(op, params);
    }

    /// Answers one request, which may have been withdrawn. Returns false if there is none.
    pub fn answer(&mut self, rig: &mut Rig, dice: &mut Dice) -> bool {
        self.asks.extend(rig.frames[self.read..].iter().filter(|frame| frame["kind"] == "request").cloned());
        self.read = rig.frames.len();
        let Some(ask) = dice.pick(0..self.asks.len()).map(|position| self.asks.remove(position)) else { return false };
        let (member, value) = match (ask["op"].as_str(), dice.below(8)) {
            (_, 0) => ("error", json!({ "code": "internal", "message": "no" })),
            (_, 1) => ("result", json!("malformed")),
            (Some("permission.request"), 2) => ("result", json!({ "behavior": "deny", "interrupt": true })),
            (Some("permission.request"), _) => ("result", json!({ "behavior": "allow" })),
            (Some("elicitation.request"), _) => ("result", json!({ "action": "accept" })),
            _ => ("result", json!({})),
        };
        let response = json!({ "kind": "response", "id": ask["id"], member: value });
        for _ in 0..if dice.one_in(8) { 2 } else { 1 } {
            rig.host(&response);
        }
        true
    }
}

fn tools() -> Value {
    json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }])
}
