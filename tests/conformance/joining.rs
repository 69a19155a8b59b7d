//! Joins a dialogue's timelines at every frame. Each page must be what a host that followed from the start has at that
//! moment, and a new sidecar must read the same from the store.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::harness::{Launch, Screen, Sidecar};
use crate::play::Verdict;

const ID_PREFIX: &str = "join-";

#[derive(Default)]
pub struct Joining {
    open: BTreeSet<String>,
    screens: BTreeMap<String, Screen>,
    sent: usize,
    problem: Option<String>,
}

impl Joining {
    /// Returns whether the frame is of the joining, and so no part of the dialogue.
    pub fn take(&mut self, frame: &Value, sidecar: Option<&mut Sidecar>) -> bool {
        let session = |part: &str| frame[part]["session_id"].as_str().unwrap_or_default().to_owned();
        if frame["id"].as_str().is_some_and(|id| id.starts_with(ID_PREFIX)) {
            if frame["result"].is_object() {
                let screen = self.screens.entry(session("result")).or_insert_with(|| Screen::of(&frame["result"]));
                self.problem = self.problem.take().or(screen.agrees_with(&frame["result"]).err());
            }
            return true;
        }
        match frame["op"].as_str().unwrap_or_default() {
            "session.ready" => _ = self.open.insert(session("params")),
            "session.closed" => _ = self.open.remove(&session("params")),
            // A closed session is being deleted. An import may bring it back too late for the sidecar's next look at the files.
            "item.removed" if !self.open.contains(&session("params")) => {
                self.screens.remove(&session("params"));
                return true;
            }
            op if op.starts_with("item.") => {
                self.screens.get_mut(&session("params")).into_iter().for_each(|screen| screen.take(frame));
                return true;
            }
            _ => {}
        }
        if let Some(sidecar) = sidecar {
            for session in &self.open {
                self.sent += 1;
                let (id, params) = (format!("{ID_PREFIX}{}", self.sent), whole(session, true));
                sidecar.send_frame(json!({ "kind": "request", "id": id, "op": "timeline.read", "params": params }));
            }
        }
        false
    }

    /// `later` starts a sidecar on the same store, if the dialogue's CLI keeps one.
    pub fn finish(self, later: Option<Launch>) -> Verdict {
        self.problem.map_or(Ok(()), Err)?;
        self.screens.values().try_for_each(Screen::has_nothing_open)?;
        let Some(mut later) = later.map(Launch::greeted) else { return Ok(()) };
        for (session, screen) in &self.screens {
            let id = later.send("timeline.read", whole(session, false));
            let response = later.response(id);
            // It was deleted, or was never to be stored.
            if response["error"]["code"] != "unknownSession" {
                screen.agrees_with(&response["result"]).map_err(|problem| format!("after a restart, {problem}"))?;
            }
        }
        Ok(())
    }
}

fn whole(session: &str, follow: bool) -> Value {
    json!({ "session_id": session, "limit": 10_000, "follow": follow })
}
