//! The stored form of the policy and of the driver's reports. Each member is spelt out, so that no change to a Rust
//! type changes the file, and one that a recording lacks has a default.

use std::time::Duration;

use serde_json::{Value, json};

use crate::claude::settings::change::Change;
use crate::controller::Policy;
use crate::controller::context::{Carried, Found, Launched, Report, Reviewed, Signal};
use crate::json::Fields;
use crate::store::{Checkpoint, Cut, ForkPoint};
use crate::wire::error::{ErrorCode, Refusal};

pub const VERSION: u64 = 1;

pub mod kind {
    pub const FROM_HOST: &str = "from_host";
    pub const TO_HOST: &str = "to_host";
    /// The host's link, where the sessions have no part in it.
    pub const FROM_HOST_ASIDE: &str = "from_host_aside";
    pub const TO_HOST_ASIDE: &str = "to_host_aside";
    pub const FROM_CLI: &str = "from_cli";
    pub const TO_CLI: &str = "to_cli";
    pub const SIGNAL: &str = "signal";
    pub const IDS: &str = "ids";
    pub const TICK: &str = "tick";
    /// `peer.rename` of one of the sidecar's own sessions.
    pub const PEER_RENAME: &str = "peer_rename";
    pub const HOST_LEFT: &str = "host_left";
    pub const DRAIN: &str = "drain";
    pub const SHUTDOWN: &str = "shutdown";
    pub const ABANDON: &str = "abandon";
    /// The writer could not keep up, and stopped here.
    pub const OVERFLOW: &str = "overflow";
}

pub fn nanoseconds(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

pub fn header(policy: &Policy) -> Value {
    json!({
        "recording": VERSION,
        "sidecar": env!("CARGO_PKG_VERSION"),
        "allow_bypass": policy.allow_bypass,
        "sleep_after_ns": policy.sleep_after.map(nanoseconds),
        "max_awake": policy.max_awake,
        "previews": true,
    })
}

pub fn read_policy(header: &Fields) -> Policy {
    Policy {
        allow_bypass: header.flag("allow_bypass"),
        sleep_after: header.get("sleep_after_ns").map(Duration::from_nanos),
        max_awake: header.get("max_awake"),
    }
}

pub fn signal(signal: Signal) -> &'static str {
    match signal {
        Signal::SpareDetached => "spare_detached",
        Signal::CloseStdin => "close_stdin",
        Signal::Terminate => "terminate",
        Signal::Kill => "kill",
    }
}

/// A report's kind and its data. A line is its own data, which the caller has.
pub fn report(report: &Report) -> (&'static str, Value) {
    match report {
        Report::Line(_) => (kind::FROM_CLI, Value::Null),
        Report::Launched(launched) => {
            let mut data = write_found(&launched.found);
            (data["pid"], data["checks_saving"]) = (launched.pid.into(), launched.checks_saving.into());
            data["last_turn"] = json!(launched.last_turn);
            ("launched", data)
        }
        Report::LookedUp(Ok(found)) => ("looked_up", write_found(found)),
        Report::LookedUp(Err(refusal)) => ("look_up_failed", json!(refusal)),
        Report::LaunchFailed(refusal) => ("launch_failed", json!(refusal)),
        Report::LineTooLong => ("line_too_long", Value::Null),
        Report::Stalled => ("stalled", Value::Null),
        Report::Resumed => ("resumed", Value::Null),
        Report::Exited { why } => ("exited", json!({ "message": why })),
        Report::Cut(Ok(cut)) => ("cut", write_cut(cut)),
        Report::Cut(Err(refusal)) => ("cut_failed", json!(refusal)),
        Report::CutStored(Ok(())) => ("cut_stored", Value::Null),
        Report::CutStored(Err(refusal)) => ("cut_not_stored", json!(refusal)),
        Report::SaveChecked { problem } => ("save_checked", json!({ "message": problem })),
        Report::Previewed { cli_request_id, patch } => {
            ("previewed", json!({ "request_id": cli_request_id, "patch": patch }))
        }
        Report::Reviewed(Ok(reviewed)) => {
            let (warnings, Change { needs_new_cli, wants_new_cli, .. }) = (&reviewed.warnings, &reviewed.change);
            (
                "reviewed",
                json!({ "warnings": warnings, "needs_new_cli": needs_new_cli, "wants_new_cli": wants_new_cli }),
            )
        }
        Report::Reviewed(Err(refusal)) => ("review_failed", json!(refusal)),
        Report::FileLeftOut { turn_id, warning } => {
            ("file_left_out", json!({ "turn_id": turn_id, "warning": warning }))
        }
        Report::Todos(todos) => ("todos", json!({ "todos": todos })),
        Report::Shells(task_ids) => ("shells", json!({ "task_ids": task_ids })),
        Report::Released => ("released", Value::Null),
    }
}

pub fn read_report(kind: &str, data: &Fields) -> Option<Report<'static>> {
    Some(match kind {
        "launched" => Report::Launched(Box::new(Launched {
            pid: data.get("pid").unwrap_or(0),
            found: read_found(data),
            last_turn: data.get("last_turn").unwrap_or_default(),
            checks_saving: data.flag("checks_saving"),
        })),
        "looked_up" => Report::LookedUp(Ok(Box::new(read_found(data)))),
        "look_up_failed" => Report::LookedUp(Err(read_refusal(data))),
        "launch_failed" => Report::LaunchFailed(read_refusal(data)),
        "line_too_long" => Report::LineTooLong,
        "stalled" => Report::Stalled,
        "resumed" => Report::Resumed,
        "exited" => Report::Exited { why: data.string("message") },
        "cut" => Report::Cut(Ok(Box::new(read_cut(data)))),
        "cut_failed" => Report::Cut(Err(read_refusal(data))),
        "cut_stored" => Report::CutStored(Ok(())),
        "cut_not_stored" => Report::CutStored(Err(read_refusal(data))),
        "save_checked" => Report::SaveChecked { problem: data.get("message") },
        "previewed" => Report::Previewed { cli_request_id: data.string("request_id"), patch: data.get("patch") },
        "reviewed" => {
            let (needs_new_cli, wants_new_cli) = (data.flag("needs_new_cli"), data.flag("wants_new_cli"));
            let change = Change { needs_new_cli, wants_new_cli, ..Change::default() };
            let warnings = data.get("warnings").unwrap_or_default();
            Report::Reviewed(Ok(Box::new(Reviewed { warnings, change, ..Reviewed::default() })))
        }
        "review_failed" => Report::Reviewed(Err(read_refusal(data))),
        "file_left_out" => Report::FileLeftOut { turn_id: data.get("turn_id")?, warning: data.get("warning")? },
        "todos" => Report::Todos(data.get("todos").unwrap_or_default()),
        "shells" => Report::Shells(data.get("task_ids").unwrap_or_default()),
        "released" => Report::Released,
        _ => return None,
    })
}

fn write_found(found: &Found) -> Value {
    let Found { cwd, title, resumed, inherited, warnings, carried, .. } = found;
    json!({
        "cwd": cwd, "title": title, "resumed": resumed, "fork_of": inherited.as_ref().map(|point| point.source),
        "warnings": warnings, "cost_usd": carried.cost_usd, "todos": carried.todos,
    })
}

fn read_found(data: &Fields) -> Found {
    Found {
        cwd: data.string("cwd"),
        title: data.get("title"),
        resumed: data.flag("resumed"),
        inherited: data.get("fork_of").map(ForkPoint::somewhere_in),
        resolved: Default::default(),
        warnings: data.get("warnings").unwrap_or_default(),
        carried: Carried {
            // A recording from before this member was kept has no figure for a conversation that was taken up.
            cost_usd: data.get("cost_usd").or((data.flag("resumed") || data.has("fork_of")).then_some(0.0)),
            todos: data.get("todos"),
        },
    }
}

fn read_refusal(data: &Fields) -> Refusal {
    let code = data.get("code").unwrap_or(ErrorCode::Internal);
    Refusal { code, message: data.string("message"), data: data.get("data") }
}

fn write_cut(cut: &Cut) -> Value {
    let Cut { removed_turns, text, target, last_user_message, checkpoint, undoes_compaction, kept, .. } = cut;
    json!({
        "transcript_id": kept.source,
        "removed_turns": removed_turns,
        "text": text,
        "target": target,
        "last_prompt": last_user_message,
        "checkpoint": if let Checkpoint::At(prompt) = checkpoint { Some(prompt) } else { None },
        "checkpoint_missing": *checkpoint == Checkpoint::Missing,
        "undoes_compaction": undoes_compaction,
        "removes_deferred_call": cut.removes_deferred_call,
        "copy_id": cut.copy_id,
    })
}

fn read_cut(data: &Fields) -> Cut {
    let otherwise = if data.flag("checkpoint_missing") { Checkpoint::Missing } else { Checkpoint::NothingToUndo };
    Cut {
        kept: ForkPoint::somewhere_in(data.get("transcript_id").unwrap_or_default()),
        leaf: None,
        copy_id: data.get("copy_id"),
        removed_turns: data.get("removed_turns").unwrap_or_default(),
        text: data.string("text"),
        target: data.string("target"),
        last_user_message: data.get("last_prompt"),
        checkpoint: data.get("checkpoint").map_or(otherwise, Checkpoint::At),
        undoes_compaction: data.flag("undoes_compaction"),
        removes_deferred_call: data.flag("removes_deferred_call"),
    }
}
