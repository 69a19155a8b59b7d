//! A CLI that keeps the real one's orderings: it merges input, starts turns by itself, and lags behind what it is told.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::dice::Dice;
use super::promises::text;
use super::script::{Act, Script};

#[derive(Default)]
pub struct SimulatedCli {
    pub stdin: VecDeque<Value>,
    pub stdout: VecDeque<Value>,
    pub has_ended: bool,
    /// Each input's uuid, and whether it may join a running turn.
    waiting: Vec<(Value, bool)>,
    turn: Option<SimulatedTurn>,
    tasks: Vec<SimulatedTask>,
    /// Ended tasks that the model has not been told of.
    news: Vec<String>,
    is_busy: bool,
}

#[derive(Default)]
struct Work {
    acts: VecDeque<Act>,
    waits_for: Option<Value>,
}

struct SimulatedTurn {
    inputs: Vec<Value>,
    work: Work,
    result: Value,
}

struct SimulatedTask {
    id: String,
    is_agent: bool,
    work: Work,
}

impl SimulatedCli {
    /// Does one thing. Returns false if there is none.
    pub fn step(&mut self, dice: &mut Dice) -> bool {
        let turn_can_go_on = match &self.turn {
            Some(turn) => turn.work.waits_for.is_none(),
            None => !self.waiting.is_empty() || !self.news.is_empty(),
        };
        let task = dice.pick((0..self.tasks.len()).filter(|task| self.tasks[*task].work.waits_for.is_none()));
        let can_read = !self.stdin.is_empty();
        match () {
            () if self.has_ended => return false,
            () if can_read && (!dice.one_in(3) || !turn_can_go_on && task.is_none()) => self.read(dice),
            () if turn_can_go_on && (task.is_none() || !dice.one_in(5)) => self.advance_turn(dice),
            () => match task {
                Some(task) => self.advance_task(task, dice),
                None => return false,
            },
        }
        self.set_busy(self.turn.is_some() || self.tasks.iter().any(|task| task.is_agent));
        true
    }

    fn set_busy(&mut self, busy: bool) {
        if std::mem::replace(&mut self.is_busy, busy) != busy {
            self.system("session_state_changed", json!({ "state": if busy { "running" } else { "idle" } }));
        }
    }

    fn system(&mut self, subtype: &str, members: Value) {
        self.stdout.push_back(merged(json!({ "type": "system", "subtype": subtype }), members));
    }

    fn progress(&mut self, input: &Value, state: &str) {
        self.stdout.push_back(json!({ "type": "command_lifecycle", "command_uuid": input, "state": state }));
    }

    fn read(&mut self, dice: &mut Dice) {
        let line = self.stdin.pop_front().unwrap();
        match text(&line["type"]) {
            "user" => {
                self.progress(&line["uuid"], "queued");
                self.waiting.push((line["uuid"].clone(), line["priority"] == "next"));
            }
            "control_request" => self.obey(&line["request_id"], &line["request"], dice),
            "control_response" => {
                let id = &line["response"]["request_id"];
                let tasks = self.tasks.iter_mut().map(|task| &mut task.work);
                for work in tasks {
                    work.waits_for.take_if(|ask| ask["request_id"] == *id);
                }
                let Some(turn) = &mut self.turn else { return };
                let was_asked = turn.work.waits_for.take_if(|ask| ask["request_id"] == *id).is_some();
                let answer = &line["response"]["response"];
                if was_asked && answer["decision"] == "block" {
                    turn.work.acts.truncate(1);
                    turn.work.acts.push_back(Act::Outcome(json!({ "num_turns": 0 })));
                } else if was_asked && answer["interrupt"] == true {
                    self.abort_turn();
                }
            }
            _ => {}
        }
    }

    fn obey(&mut self, id: &Value, request: &Value, dice: &mut Dice) {
        let answer = json!({
            "applied": { "model": "claude-test" }, "response": "an answer", "rewound": true, "canRewind": true,
            "user_output_styles_dir": "styles",
        });
        let response = json!({ "subtype": "success", "request_id": id, "response": answer });
        self.stdout.push_back(json!({ "type": "control_response", "response": response }));
        match text(&request["subtype"]) {
            "interrupt" if request["cancel_queued"] == true => {
                self.news.clear();
                self.cancel_waiting(|_| true);
                self.abort_turn();
            }
            "interrupt" => self.abort_turn(),
            "cancel_async_message" => self.cancel_waiting(|input| *input == request["message_uuid"]),
            "stop_task" => {
                let task = self.tasks.iter().position(|task| task.id == request["task_id"]);
                if let Some(task) = task {
                    self.end_task(task, "stopped");
                }
            }
            "end_session" => {
                self.abort_turn();
                self.has_ended = true;
            }
            "initialize" | "mcp_message" | "mcp_set_servers" => {
                let message = json!({ "id": 1, "method": "tools/list" });
                self.ask(json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": message }), dice);
            }
            _ => {}
        }
    }

    fn ask(&mut self, request: Value, dice: &mut Dice) -> Value {
        let line =
            json!({ "type": "control_request", "request_id": format!("ask_{:x}", dice.roll()), "request": request });
        self.stdout.push_back(line.clone());
        line
    }

    fn withdraw(&mut self, work: Work, dice: &mut Dice) {
        let Some(ask) = work.waits_for else { return };
        if ask["request"]["subtype"] == "mcp_message" {
            let params = json!({ "requestId": ask["request"]["message"]["id"] });
            let message = json!({ "method": "notifications/cancelled", "params": params });
            self.ask(json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": message }), dice);
        } else {
            self.stdout.push_back(json!({ "type": "control_cancel_request", "request_id": ask["request_id"] }));
        }
    }

    fn cancel_waiting(&mut self, is_wanted: impl Fn(&Value) -> bool) {
        let cancelled: Vec<_> = self.waiting.extract_if(.., |(input, _)| is_wanted(input)).collect();
        for (input, _) in &cancelled {
            self.progress(input, "cancelled");
        }
    }

    fn take_in(&mut self, joins: bool) -> Vec<Value> {
        let taken: Vec<_> = self.waiting.extract_if(.., |input| input.1 == joins).map(|(input, _)| input).collect();
        for input in &taken {
            self.progress(input, "started");
            self.stdout.push_back(json!({ "type": "user", "uuid": input, "isReplay": true, "message": {} }));
        }
        taken
    }

    fn begin_turn(&mut self, dice: &mut Dice) {
        self.set_busy(true);
        let has_steer = self.waiting.iter().any(|(_, joins)| *joins);
        let mut result = json!({ "type": "result", "subtype": "success", "result": "the answer", "num_turns": 1 });
        let (inputs, prompt) = if self.news.is_empty() || has_steer {
            (self.take_in(has_steer), "a prompt".to_owned())
        } else {
            result["origin"] = json!({ "kind": "task-notification" });
            let news = self.news.drain(..).map(|id| format!("<task-notification><task-id>{id}</task-id>"));
            (Vec::new(), news.collect())
        };
        let mut acts = Script::turn(dice);
        acts.push_front(Act::Say(json!({ "type": "system", "subtype": "init", "user_message_uuids": inputs })));
        acts.push_front(Act::Ask(
            json!({ "subtype": "hook_callback", "callback_id": "gate", "input": { "prompt": prompt } }),
        ));
        self.turn = Some(SimulatedTurn { inputs, work: Work { acts, waits_for: None }, result });
    }

    fn advance_turn(&mut self, dice: &mut Dice) {
        let Some(mut turn) = self.turn.take() else { return self.begin_turn(dice) };
        match turn.work.acts.pop_front() {
            None => return self.end_turn(turn, "completed"),
            Some(Act::ToolBoundary) => {
                self.news.clear();
                turn.inputs.extend(self.take_in(true));
            }
            Some(Act::Outcome(members)) => turn.result = merged(turn.result, members),
            Some(act) => turn.work.waits_for = self.act(act, dice),
        }
        self.turn = Some(turn);
    }

    fn act(&mut self, act: Act, dice: &mut Dice) -> Option<Value> {
        match act {
            Act::Say(frame) => self.stdout.push_back(frame),
            Act::Ask(request) => return Some(self.ask(request, dice)),
            Act::StartTask { tool_id, is_agent } => {
                let (id, kind) = (format!("task_{tool_id}"), if is_agent { "local_agent" } else { "local_bash" });
                self.system("task_started", json!({ "task_id": id, "tool_use_id": tool_id, "task_type": kind }));
                let acts = if is_agent { Script::subagent(dice, &tool_id, &id) } else { VecDeque::new() };
                self.tasks.push(SimulatedTask { id, is_agent, work: Work { acts, waits_for: None } });
            }
            Act::ToolBoundary | Act::Outcome(_) => {}
        }
        None
    }

    fn abort_turn(&mut self) {
        let Some(mut turn) = self.turn.take() else { return };
        self.withdraw(std::mem::take(&mut turn.work), &mut Dice(0));
        let aborted =
            json!({ "subtype": "error_during_execution", "is_error": true, "terminal_reason": "aborted_tools" });
        turn.result = merged(turn.result, aborted);
        self.end_turn(turn, "cancelled");
    }

    fn end_turn(&mut self, turn: SimulatedTurn, state: &str) {
        let spent = json!({ "claude-test": { "inputTokens": 10, "costUSD": 0.01 } });
        let members = json!({ "user_message_uuids": turn.inputs, "model_usage_since_last_result": spent });
        self.stdout.push_back(merged(turn.result, members));
        for input in &turn.inputs {
            self.progress(input, state);
        }
    }

    fn advance_task(&mut self, task: usize, dice: &mut Dice) {
        match self.tasks[task].work.acts.pop_front() {
            Some(act) => self.tasks[task].work.waits_for = self.act(act, dice),
            None => self.end_task(task, "completed"),
        }
    }

    fn end_task(&mut self, task: usize, status: &str) {
        let task = self.tasks.remove(task);
        self.withdraw(task.work, &mut Dice(0));
        self.system("task_updated", json!({ "task_id": task.id, "patch": { "status": status } }));
        self.system("task_notification", json!({ "task_id": task.id, "status": status }));
        self.news.extend((task.is_agent || status == "completed").then_some(task.id));
    }
}

fn merged(mut frame: Value, members: Value) -> Value {
    for (name, value) in members.as_object().into_iter().flatten() {
        frame[name] = value.clone();
    }
    frame
}
