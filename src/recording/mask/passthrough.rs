//! Follows each `cli.control` to the CLI and back. It can ask for anything, so its answer can hold anything.

use std::collections::VecDeque;

use crate::json::Fields;
use crate::recording::format::kind;

/// More than a host may have open at once. Requests that were never answered make room for new ones.
const MAX_FOLLOWED: usize = 4096;

#[derive(Default)]
pub struct Passthroughs {
    /// The ids of the host's requests.
    host_ids: VecDeque<String>,
    /// The subtypes of those that have not gone to a CLI yet.
    unsent: VecDeque<String>,
    /// The session and the id of those that have.
    cli_ids: VecDeque<(Option<u64>, String)>,
    /// The id of the CLI's answer that was recorded last, if it was to a `cli.control`.
    last_answer: Option<String>,
}

impl Passthroughs {
    /// The member of this frame that holds a `cli.control`'s request or its answer.
    pub fn member_of(&mut self, kind: &str, session: Option<u64>, frame: &Fields) -> Option<&'static str> {
        let host_id = || frame.raw("id").map(|id| id.get().to_owned());
        match kind {
            kind::FROM_HOST if frame.is("op", "cli.control") => {
                push(&mut self.host_ids, host_id()?);
                push(&mut self.unsent, frame.object("params").object("request").string("subtype"));
                None
            }
            kind::TO_CLI if frame.is("type", "control_request") => {
                let id = (session, frame.string("request_id"));
                take(&mut self.cli_ids, &id);
                take(&mut self.unsent, &frame.object("request").string("subtype"))?;
                push(&mut self.cli_ids, id);
                Some("request")
            }
            kind::FROM_CLI if frame.is("type", "control_response") => {
                let id = (session, frame.object("response").string("request_id"));
                self.last_answer = self.cli_ids.contains(&id).then_some(id.1);
                self.last_answer.as_ref().map(|_| "response")
            }
            kind::TO_HOST if frame.is("op", "cli.raw") => {
                let id = frame.object("params").object("frame").object("response").get("request_id")?;
                (self.last_answer == Some(id)).then_some("response")
            }
            kind::TO_HOST if frame.is("kind", "response") => take(&mut self.host_ids, &host_id()?).map(|()| "result"),
            _ => None,
        }
    }
}

fn push<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_FOLLOWED {
        list.pop_front();
    }
    list.push_back(item);
}

fn take<T: PartialEq>(list: &mut VecDeque<T>, item: &T) -> Option<()> {
    list.remove(list.iter().position(|known| known == item)?).map(drop)
}
