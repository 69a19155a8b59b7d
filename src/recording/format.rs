//! The stored form of the policy and of the driver's reports. Only the release that wrote a report reads it again,
//! so its members may change freely.

use std::time::Duration;

use serde_json::{Value, json};

use crate::claude::settings::change::SettingsChange;
use crate::controller::Policy;
use crate::controller::actions::{Carried, Findings, Launched, Report, Signal};
use crate::controller::chores::{Product, Reviewed};
use crate::json::Fields;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

pub const VERSION: u64 = 1;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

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
    /// The session that the id in the next request stands for.
    pub const LOCATED: &str = "located";
    /// The time of day at which the sidecar began.
    pub const CLOCK: &str = "clock";
    /// A new reading of a followed session's files.
    pub const REREAD: &str = "reread";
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
        "sidecar": RELEASE,
        "allow_bypass": policy.allow_bypass,
        "sleep_after_ns": policy.sleep_after.map(nanoseconds),
        "max_awake": policy.max_awake,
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
            (data["pid"], data["last_turn"]) = (launched.pid.into(), json!(launched.last_turn));
            ("launched", data)
        }
        Report::LookedUp(Ok(found)) => ("looked_up", write_found(found)),
        Report::LookedUp(Err(refusal)) => ("look_up_failed", json!(refusal)),
        Report::LaunchFailed(refusal) => ("launch_failed", json!(refusal)),
        Report::LineTooLong => ("line_too_long", Value::Null),
        Report::Stalled => ("stalled", Value::Null),
        Report::Resumed => ("resumed", Value::Null),
        Report::Exited { why } => ("exited", json!({ "message": why })),
        Report::Done(chore, Ok(product)) => {
            let mut data = write_product(product);
            data["chore"] = json!(chore);
            ("done", data)
        }
        Report::Done(chore, Err(refusal)) => ("not_done", json!({ "chore": chore, "error": refusal })),
        Report::NotRecorded(problem) => ("not_recorded", json!({ "message": problem })),
        Report::Previewed { cli_request_id, patch } => {
            ("previewed", json!({ "request_id": cli_request_id, "patch": patch }))
        }
        Report::FileLeftOut { turn_id, warning } => {
            ("file_left_out", json!({ "turn_id": turn_id, "warning": warning }))
        }
        Report::TempBase(path) => ("temp_base", json!({ "path": path.to_string_lossy() })),
        Report::Todos(todos) => ("todos", json!({ "todos": todos })),
        Report::Shells(task_ids) => ("shells", json!({ "task_ids": task_ids })),
        Report::WantedElsewhere => ("wanted_elsewhere", Value::Null),
        Report::Released => ("released", Value::Null),
    }
}

pub fn read_report(kind: &str, data: &Fields) -> Option<Report<'static>> {
    Some(match kind {
        "launched" => Report::Launched(Box::new(Launched {
            pid: data.get("pid").unwrap_or(0),
            found: read_found(data),
            last_turn: data.get("last_turn").unwrap_or_default(),
        })),
        "looked_up" => Report::LookedUp(Ok(Box::new(read_found(data)))),
        "look_up_failed" => Report::LookedUp(Err(read_refusal(data))),
        "launch_failed" => Report::LaunchFailed(read_refusal(data)),
        "line_too_long" => Report::LineTooLong,
        "stalled" => Report::Stalled,
        "resumed" => Report::Resumed,
        "exited" => Report::Exited { why: data.string("message") },
        "done" => Report::Done(data.get("chore")?, Ok(read_product(data)?)),
        "not_done" => Report::Done(data.get("chore")?, Err(read_refusal(&data.object("error")))),
        "not_recorded" => Report::NotRecorded(data.string("message")),
        "previewed" => Report::Previewed { cli_request_id: data.string("request_id"), patch: data.get("patch") },
        "file_left_out" => Report::FileLeftOut { turn_id: data.get("turn_id")?, warning: data.get("warning")? },
        "temp_base" => Report::TempBase(data.get("path")?),
        "todos" => Report::Todos(data.get("todos").unwrap_or_default()),
        "shells" => Report::Shells(data.get("task_ids").unwrap_or_default()),
        "wanted_elsewhere" => Report::WantedElsewhere,
        "released" => Report::Released,
        _ => return None,
    })
}

fn write_found(found: &Findings) -> Value {
    let Findings { cwd, title, resumed, transcript_id, warnings, carried, store, left_off, surveyed, .. } = found;
    json!({
        "cwd": cwd, "title": title, "resumed": resumed, "transcript_id": transcript_id,
        "warnings": warnings, "cost_usd": carried.cost.map(|cost| cost.usd), "todos": carried.todos, "store": store, "left_off": left_off,
        "surveyed": surveyed, "newer_restrictions": found.newer_restrictions,
        "cost_guessed": carried.cost.is_some_and(|cost| cost.is_guessed),
    })
}

fn read_found(data: &Fields) -> Findings {
    Findings {
        cwd: data.string("cwd"),
        title: data.get("title"),
        resumed: data.flag("resumed"),
        transcript_id: data.get("transcript_id"),
        resolved: Default::default(),
        warnings: data.get("warnings").unwrap_or_default(),
        store: data.get("store").unwrap_or(0),
        left_off: data.get("left_off").unwrap_or_default(),
        carried: Carried {
            cost: data
                .get("cost_usd")
                .map(|usd| crate::store::SavedCost { usd, is_guessed: data.flag("cost_guessed") }),
            todos: data.get("todos"),
        },
        surveyed: data.get("surveyed").unwrap_or_default(),
        newer_restrictions: data.get("newer_restrictions"),
    }
}

fn read_refusal(data: &Fields) -> Refusal {
    let code = data.get("code").unwrap_or(ErrorCode::Internal);
    Refusal { code, message: data.string("message"), data: data.get("data") }
}

fn write_product(product: &Product) -> Value {
    match product {
        Product::Nothing(_) => json!({}),
        Product::Recalled(recalled) => json!({ "recalled": recalled }),
        Product::Unfinished(unfinished) => json!({ "unfinished": unfinished }),
        Product::Layout(layout) => json!({ "layout": layout }),
        Product::Instructions(files) => json!({ "instructions": files }),
        Product::Captured(captured) => json!({ "captured": captured }),
        Product::Reverted(reverted) => json!({ "reverted": reverted }),
        Product::Cut(cut) => json!({ "cut": cut }),
        Product::Reviewed(reviewed) => {
            let Reviewed { warnings, change: SettingsChange { needs_new_cli, wants_new_cli, .. }, cwd, .. } =
                &**reviewed;
            let reviewed = json!({ "warnings": warnings, "needs_new_cli": needs_new_cli, "wants_new_cli": wants_new_cli, "cwd": cwd });
            json!({ "reviewed": reviewed })
        }
        Product::Text(text) => json!({ "text": text }),
        Product::Window(window) => json!({ "window": crate::json::raw(window).get() }),
        // As text, so that a tool's input keeps its numbers and its depth.
        Product::Response(response) => json!({ "op": response.op(), "result": crate::json::raw(response).get() }),
    }
}

fn read_product(data: &Fields) -> Option<Product> {
    let Some((name, _)) = data.iter().find(|(name, _)| *name != "chore") else { return Some(().into()) };
    Some(match name {
        "recalled" => Product::Recalled(data.get(name)?),
        "unfinished" => Product::Unfinished(data.get(name)?),
        "text" => Product::Text(data.get(name)?),
        "window" => Product::Window(serde_json::from_str(&data.string(name)).ok()?),
        "layout" => Product::Layout(data.get(name)?),
        "instructions" => Product::Instructions(data.get(name)?),
        "captured" => Product::Captured(data.get(name)?),
        "reverted" => Product::Reverted(data.get(name)?),
        "cut" => Product::Cut(data.get(name)?),
        "reviewed" => {
            let data = data.object(name);
            let (needs_new_cli, wants_new_cli) = (data.flag("needs_new_cli"), data.flag("wants_new_cli"));
            let change = SettingsChange { needs_new_cli, wants_new_cli, ..SettingsChange::default() };
            let warnings = data.get("warnings").unwrap_or_default();
            Reviewed { warnings, change, cwd: data.get("cwd"), ..Reviewed::default() }.into()
        }
        _ => Response::read(&data.string("op"), &data.string("result"))?.ok()?.into(),
    })
}
