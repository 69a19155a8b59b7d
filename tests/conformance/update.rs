//! Writes down the frames that came, keeping each old placeholder and value that still fits.

use std::time::Duration;

use serde_json::Value;

use crate::fixture::Expected;
use crate::harness::DEADLINE;
use crate::pattern::Bindings;
use crate::play::{Host, Verdict};

/// Only an update waits by the clock, to learn of new frames after the last known one.
const QUIET: Duration = Duration::from_millis(700);

/// Members whose value gets a name, so that later frames must repeat it.
const IDS: &[(&str, &str)] = &[
    ("session_id", "session"),
    ("transcript_id", "session"),
    ("turn_id", "turn"),
    ("tool_id", "tool"),
    ("message_id", "block"),
    ("task_id", "task"),
    ("msg_id", "msg"),
];

/// Members that change with the run, the CLI's version or the wording for people.
const VARYING: &[&str] = &[
    "account",
    "agents",
    "bytes",
    "cli_pid",
    "cli_version",
    "commands",
    "cost_usd",
    "duration_ms",
    "message",
    "model",
    "models",
    "pid",
    "suggestions",
    "timestamp",
    "updated_at",
    "version",
];

pub fn record(host: &mut Host, batch: &mut Vec<Expected>) -> Verdict {
    let mut old = std::mem::take(batch);
    let mut floating: Vec<(_, _, Option<Expected>)> =
        old.iter().enumerate().filter(|(_, old)| old.floats).map(|(at, old)| (at, old.frame.clone(), None)).collect();
    // The last frame in order ends the batch, so an old one before it may be gone.
    let still_awaited = |old: &[Expected], last: &Option<Value>| {
        old.iter().any(|expected| expected.floats || last.as_ref().is_some_and(|last| is_same(last, &expected.frame)))
    };
    let last = old.iter().rfind(|expected| !expected.floats).map(|expected| expected.frame.clone());
    while let Some(frame) = host.next(if still_awaited(&old, &last) { DEADLINE } else { QUIET }) {
        let earlier = old.iter().position(|expected| host.bindings.clone().fits(&expected.frame, &frame));
        let earlier = earlier.or_else(|| old.iter().position(|expected| is_same(&expected.frame, &frame)));
        let mut expected = match earlier {
            Some(at) => old.remove(at),
            None => Expected { comments: String::new(), floats: false, frame: Value::Null },
        };
        let place =
            floating.iter_mut().find(|(_, old, came)| expected.floats && came.is_none() && *old == expected.frame);
        expected.frame = generalize(&mut host.bindings, "", &expected.frame, &frame);
        match place {
            Some((_, _, came)) => *came = Some(expected),
            None => batch.push(expected),
        }
    }
    // A floating frame keeps its line, so that an update changes nothing by chance.
    for (at, expected) in floating.into_iter().filter_map(|(at, _, came)| Some((at, came?))) {
        batch.insert(at.min(batch.len()), expected);
    }
    match old.iter().find(|expected| !expected.comments.trim().is_empty() || still_awaited(&old, &last)) {
        Some(expected) => Err(format!("this never came; if that is meant, remove it\n  {}", expected.frame)),
        None => Ok(()),
    }
}

/// Whether they have the same op, or answer the same request.
fn is_same(one: &Value, other: &Value) -> bool {
    one["op"] == other["op"] && (one["op"].is_string() || one["id"] == other["id"])
}

fn generalize(bindings: &mut Bindings, key: &str, old: &Value, actual: &Value) -> Value {
    if !old.is_null() && bindings.fits(old, actual) {
        return old.clone();
    }
    let id = IDS.iter().find(|(member, _)| *member == key).filter(|_| bindings.name_of(actual).is_none());
    match (actual, id) {
        (Value::String(_), Some((_, stem))) => {
            let name = (1..).map(|count| format!("${stem}{count}")).find(|name| bindings.get(name).is_none()).unwrap();
            bindings.bind(&name, actual.clone());
            name.into()
        }
        (Value::String(_), _) if VARYING.contains(&key) => "$string".into(),
        (Value::Number(_), _) if VARYING.contains(&key) => "$number".into(),
        _ if VARYING.contains(&key) => "$any".into(),
        (Value::String(text), _) => bindings.hide(text).into(),
        (Value::Array(items), _) => {
            items.iter().enumerate().map(|(at, item)| generalize(bindings, "", &old[at], item)).collect()
        }
        (Value::Object(members), _) => {
            members.iter().map(|(key, member)| (key, generalize(bindings, key, &old[key], member))).collect()
        }
        _ => actual.clone(),
    }
}
