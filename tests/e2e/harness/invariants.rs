//! Holds a finished dialogue to the protocol's promises, which the simulation checks too.

#[allow(dead_code, reason = "the simulation also sees what the CLI is sent")]
#[path = "../../../src/simulation/promises.rs"]
mod promises;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::promises::{Promises, Verdict};
use super::dialogue::Dialogue;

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

/// Pipes don't tell when the sidecar read a line. So the host's requests count as sent at the start, and an answer as
/// sent right after its request, unless the sidecar withdrew that request before it read the answer.
pub fn check(dialogue: &Dialogue, ending: Ending) -> Verdict {
    if dialogue.received.iter().any(|frame| frame["result"]["daemon"].is_object()) {
        return check_numbering(dialogue);
    }
    let mut promises = Promises::default();
    let (answers, requests): (Vec<_>, Vec<_>) = dialogue.sent.iter().partition(|frame| frame["kind"] == "response");
    let mut unanswered = HashMap::<&Value, usize>::new();
    // The newest request with an id is answered first, so they go in backwards.
    for request in requests.into_iter().rev().filter(|request| is_id(&request["id"])) {
        *unanswered.entry(&request["id"]).or_default() += 1;
        promises.host_sent(&as_request(&request["id"], &request["op"], &request["params"]));
    }
    let withdrawals = dialogue.received.iter().filter(|frame| frame["op"] == "request.cancelled");
    let withdrawn: Vec<_> = withdrawals.map(|frame| &frame["params"]["id"]).collect();

    for (index, frame) in dialogue.received.iter().enumerate() {
        let id = &frame["id"];
        if frame["kind"] == "response" {
            match unanswered.get_mut(id) {
                Some(count) if *count > 0 => *count -= 1,
                _ if dialogue.sent_unreadable || *id == 0 || !is_id(id) => {
                    promises.host_sent(&unread_request(frame, dialogue.received.get(index + 1)));
                }
                _ => {}
            }
        }
        promises.sidecar_sent(frame).map_err(|broken| format!("{broken}: {:.600}", frame.to_string()))?;
        let is_answered = || dialogue.sent_unreadable || answers.iter().any(|answer| answer["id"] == *id);
        if frame["kind"] == "request" && is_answered() && !withdrawn.contains(&id) {
            promises.host_sent(&json!({ "kind": "response", "id": id }));
        }
    }
    match ending {
        Ending::Cut => Ok(()),
        Ending::Closed => promises.sessions_have_nothing_open(),
        Ending::Whole => promises.nothing_is_open(),
    }
}

/// A daemon's host sees only a stretch of each session. The simulation checks that the stretches make a whole.
fn check_numbering(dialogue: &Dialogue) -> Verdict {
    // For each session, the last `seq`, and up to which one numbers may be skipped.
    let mut sessions = HashMap::<&Value, (u64, u64)>::new();
    let number = |value: &Value| value.as_u64().unwrap_or(0);
    for frame in &dialogue.received {
        let (params, result) = (&frame["params"], &frame["result"]);
        if result["complete"] == true {
            let attach = dialogue.sent.iter().find(|sent| sent["op"] == "session.attach" && sent["id"] == frame["id"]);
            sessions.insert(&result["session_id"], (attach.map_or(0, |it| number(&it["params"]["after_seq"])), 0));
        } else if result["seq"].is_u64() {
            let (last, skips_until) = sessions.entry(&result["session_id"]).or_default();
            *skips_until = number(&result["seq"]);
            // An open of a session that the host has already sends nothing again.
            if result["complete"] == false {
                *last = 0;
            }
        } else if frame["kind"] == "event" && params["session_id"].is_string() {
            let ((last, skips_until), seq) =
                (sessions.entry(&params["session_id"]).or_default(), number(&params["seq"]));
            // A session with a past does not count from 1. An opener that comes back late may get only its end.
            let may_begin = *last == 0 && (frame["op"] == "session.ready" || frame["op"] == "session.closed");
            if seq <= *last || seq > (*last).max(*skips_until) + 1 && !may_begin {
                return Err(format!("an event is lost or doubled after seq {last}: {:.600}", frame.to_string()));
            }
            *last = if frame["op"] == "session.closed" { 0 } else { seq };
        }
    }
    Ok(())
}

fn is_id(id: &Value) -> bool {
    id.is_string() || id.is_i64()
}

fn as_request(id: &Value, op: &Value, params: &Value) -> Value {
    json!({ "kind": "request", "id": id, "op": op, "params": params })
}

/// Stands for a request that had no id, or that the harness could not parse. Its response shows what it was.
fn unread_request(response: &Value, next: Option<&Value>) -> Value {
    let op = if response["result"].as_object().is_some_and(|result| result.keys().eq(["turn_id"])) {
        "input.submit"
    } else if next.is_some_and(|next| next["op"] == "session.ready") {
        "session.start"
    } else {
        "unknown"
    };
    as_request(&response["id"], &op.into(), &Value::Null)
}
