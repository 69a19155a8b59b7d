//! The prompts and waits that tests of turns share.

use serde_json::{Value, json};

use super::{Launch, Sidecar, bash, kill, script, wait_until};

/// What the scripted model reports for each call.
pub const TOKENS_PER_CALL: u64 = 1115;

/// A prompt whose answer is this text.
pub fn says(text: &str) -> String {
    script(json!([text]))
}

/// A Bash call that runs until `open(gate)`.
pub fn held_bash(gate: &str) -> Value {
    bash(&format!("touch {gate}.reached; until [ -e {gate} ]; do sleep 0.05; done"))
}

pub fn in_background(mut call: Value) -> Value {
    call["input"]["run_in_background"] = true.into();
    call
}

/// A call that launches a subagent, which gives these replies.
pub fn subagent(replies: Value, in_background: bool) -> Value {
    let input = json!({ "description": "helps", "prompt": script(replies), "run_in_background": in_background });
    json!({ "tool": "Agent", "input": input })
}

#[track_caller]
pub fn assert_answered(completed: &Value, text: &str) {
    assert_eq!((&completed["status"], &completed["text"]), (&json!("completed"), &json!(text)), "{completed}");
}

#[track_caller]
pub fn assert_failed(completed: &Value, code: &str) {
    assert_eq!((&completed["status"], &completed["error"]["code"]), (&json!("failed"), &json!(code)), "{completed}");
}

impl Launch {
    /// A session in which Bash needs no approval.
    #[track_caller]
    pub fn shell_session(self) -> Sidecar {
        self.session(json!({ "allowed_tools": ["Bash"] }))
    }
}

impl Sidecar {
    /// Waits until the `held_bash` of this gate runs.
    #[track_caller]
    pub fn reach(&self, gate: &str) {
        wait_until(&format!("the shell waits for {gate}"), || self.sandbox.path(&format!("{gate}.reached")).exists());
    }

    /// Lets a `held_bash` or a `wait_for` step go on.
    pub fn open(&self, gate: &str) {
        self.sandbox.write(gate, "");
    }

    /// Returns the steer's id.
    #[track_caller]
    pub fn steer(&mut self, text: impl AsRef<str>) -> String {
        let submitted = self.call("input.submit", json!({ "text": text.as_ref(), "mode": "steer" }));
        submitted["turn_id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn state(&mut self) -> Value {
        self.call("session.read", json!({}))
    }

    /// Kills the only session's CLI, and waits until the sidecar knows.
    #[track_caller]
    pub fn kill_cli(&mut self) {
        kill(self.state()["cli_pid"].as_u64().expect("a CLI runs").try_into().unwrap());
        self.notice("cliExited");
    }

    /// The oldest `session.updated` with this status that no wait took before.
    #[track_caller]
    pub fn status_becomes(&mut self, status: &str) -> Value {
        self.event_where("session.updated", |state| state["status"] == status)
    }

    #[track_caller]
    pub fn notice(&mut self, code: &str) -> Value {
        self.event_where("notice", |notice| notice["code"] == code)
    }

    /// The `turn.completed` of the next turn that the end of a task causes.
    #[track_caller]
    pub fn background_turn(&mut self) -> Value {
        let started = self.event_where("turn.started", |turn| turn["origin"] == "background");
        self.completed(started["turn_id"].as_str().unwrap())
    }

    /// One member of each of the `seen` frames.
    pub fn each(&self, op: &str, member: &str) -> Vec<Value> {
        self.seen(op).into_iter().map(|mut params| params[member].take()).collect()
    }

    /// The status in each `task.updated` that began or ended a task.
    pub fn task_statuses(&self) -> Vec<Value> {
        let updates = self.seen("task.updated").into_iter().filter(|task| task.get("activity").is_none());
        updates.map(|mut task| task["status"].take()).collect()
    }

    /// The messages of the model's newest request, as JSON text.
    #[track_caller]
    pub fn last_conversation(&self) -> String {
        self.sandbox.model_requests().last().expect("the model got a request")["messages"].to_string()
    }
}
