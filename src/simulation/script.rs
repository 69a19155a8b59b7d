//! What the simulated CLI's model does in a turn, as the frames of the real CLI.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::dice::Dice;

pub enum Act {
    Say(Value),
    /// A control request. Nothing follows until it is answered.
    Ask(Value),
    /// Steers are taken in here.
    ToolBoundary,
    StartTask {
        tool_id: String,
        is_agent: bool,
    },
    /// Members of the turn's result.
    Outcome(Value),
}

pub struct Script<'a> {
    dice: &'a mut Dice,
    /// For a subagent: the call that launched it, and its task.
    owner: Option<(&'a str, &'a str)>,
    acts: VecDeque<Act>,
}

impl<'a> Script<'a> {
    pub fn turn(dice: &mut Dice) -> VecDeque<Act> {
        let mut script = Script { dice, owner: None, acts: VecDeque::new() };
        match script.dice.below(14) {
            0 => script.command(),
            1 => script.api_failure(),
            _ => script.replies(),
        }
        script.acts
    }

    pub fn subagent(dice: &'a mut Dice, tool_id: &'a str, task_id: &'a str) -> VecDeque<Act> {
        let mut script = Script { dice, owner: Some((tool_id, task_id)), acts: VecDeque::new() };
        script.replies();
        script.acts
    }

    fn id(&mut self, kind: &str) -> String {
        format!("{kind}_{:x}", self.dice.roll())
    }

    fn say(&mut self, mut frame: Value) {
        frame["parent_tool_use_id"] = json!(self.owner.map(|(tool_id, _)| tool_id));
        self.acts.push_back(Act::Say(frame));
    }

    fn stream(&mut self, message: &str, event: Value) {
        if self.owner.is_none() {
            self.say(json!({ "type": "stream_event", "api_message_id": message, "event": event }));
        }
    }

    fn block(&mut self, message: &str, block: Value) {
        let uuid = self.id("block");
        self.say(json!({ "type": "assistant", "uuid": uuid, "message": { "id": message, "content": [block] } }));
    }

    fn command(&mut self) {
        let message = json!({ "id": self.id("msg"), "model": "<synthetic>", "content": "output" });
        let uuid = self.id("block");
        self.say(json!({ "type": "assistant", "uuid": uuid, "message": message }));
        self.acts.push_back(Act::Outcome(json!({ "num_turns": 0, "local_command": "cost" })));
    }

    fn api_failure(&mut self) {
        let status = [401, 529, 429, 429][self.dice.below(4)];
        if status == 429 {
            let limit = json!({ "status": "rejected", "resetsAt": 4_102_444_800_u64 });
            self.say(json!({ "type": "rate_limit_event", "rate_limit_info": limit }));
        }
        for attempt in 0..self.dice.below(5) {
            self.say(json!({ "type": "system", "subtype": "api_retry", "attempt": attempt, "error_status": status }));
        }
        self.say(json!({ "type": "assistant", "error": "unknown", "api_error_status": status, "message": {} }));
        let outcome = json!({ "is_error": true, "terminal_reason": "api_error", "api_error_status": status });
        self.acts.push_back(Act::Outcome(outcome));
    }

    fn replies(&mut self) {
        for rounds_left in (0..=self.dice.below(3)).rev() {
            if self.dice.one_in(8) {
                self.abandoned_reply();
            }
            let message = self.begin_message();
            let prose = self.dice.below(3);
            for index in 0..prose {
                self.prose(&message, index);
            }
            let calls = if rounds_left == 0 { 0 } else { 1 + self.dice.below(2) };
            let calls: Vec<_> = (prose..prose + calls).map(|index| self.call(&message, index)).collect();
            self.stream(&message, json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }));
            for (id, name) in calls {
                self.run(&id, name);
            }
            self.acts.extend((rounds_left > 0 && self.owner.is_none()).then_some(Act::ToolBoundary));
        }
    }

    fn begin_message(&mut self) -> String {
        let message = self.id("msg");
        self.stream(&message, json!({ "type": "message_start", "message": { "id": message } }));
        message
    }

    fn abandoned_reply(&mut self) {
        let message = self.begin_message();
        self.stream(&message, json!({ "type": "content_block_delta", "index": 0, "delta": { "text": "never mi" } }));
        let (stop, abandoned) = (json!({ "type": "message_stop" }), json!({ "from_block_index": 0 }));
        self.say(
            json!({ "type": "stream_event", "api_message_id": message, "event": stop, "abandoned_blocks": abandoned }),
        );
    }

    fn prose(&mut self, message: &str, index: usize) {
        let kind = if self.dice.one_in(4) { "thinking" } else { "text" };
        let pieces = [format!("é{index} "), "語\u{2028}".into()];
        for piece in pieces.iter().take(self.dice.below(6)) {
            self.stream(message, json!({ "type": "content_block_delta", "index": index, "delta": { kind: piece } }));
        }
        self.block(message, json!({ "type": kind, kind: pieces.concat() }));
    }

    fn call(&mut self, message: &str, index: usize) -> (String, &'static str) {
        let names = ["Read", "Write", "Bash", "mcp__sidecar__lookup", "StructuredOutput", "Agent", "Agent"];
        let name = names[self.dice.below(if self.owner.is_some() { 4 } else { names.len() })];
        let block = json!({ "type": "tool_use", "id": self.id("toolu"), "name": name, "input": {} });
        self.stream(message, json!({ "type": "content_block_start", "index": index, "content_block": block }));
        self.stream(
            message,
            json!({ "type": "content_block_delta", "index": index, "delta": { "partial_json": "{}" } }),
        );
        self.block(message, block.clone());
        (block["id"].as_str().unwrap().into(), name)
    }

    fn run(&mut self, id: &str, name: &str) {
        let mut about = json!({ "tool_name": name, "tool_use_id": id, "agent_id": self.owner.map(|(_, task)| task) });
        if self.dice.one_in(4) {
            self.acts.push_back(Act::Ask(json!({ "subtype": "hook_callback", "callback_id": "0", "input": about })));
        }
        about["subtype"] = "can_use_tool".into();
        let act = match name {
            "Write" => Some(Act::Ask(about)),
            "Bash" | "Agent" => Some(Act::StartTask { tool_id: id.into(), is_agent: name == "Agent" }),
            "mcp__sidecar__lookup" => {
                let params = json!({ "name": "lookup", "_meta": { "claudecode/toolUseId": id } });
                let message = json!({ "id": self.dice.roll(), "method": "tools/call", "params": params });
                Some(Act::Ask(json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": message })))
            }
            _ => self.dice.one_in(4).then(|| Act::Ask(json!({ "subtype": "elicitation", "mcp_server_name": "m" }))),
        };
        self.acts.extend(act);
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": "done" });
        self.say(json!({ "type": "user", "message": { "content": [result] } }));
    }
}
