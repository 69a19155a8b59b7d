//! Many users on one sidecar: what each session gets, and what it must not.

mod config_dirs;
mod credentials;
mod variables;
mod worktrees;

use crate::harness::*;

/// One turn in the session of this state.
#[track_caller]
fn turn_in(sidecar: &mut Sidecar, state: &Value, text: &str) -> Value {
    let submitted = sidecar.call("input.submit", json!({ "session_id": state["session_id"], "text": text }));
    sidecar.completed(submitted["turn_id"].as_str().unwrap())
}

/// A prompt whose answer is what this call returns.
fn result_of(call: Value) -> String {
    script(json!([call, "{{tool_result}}"]))
}
