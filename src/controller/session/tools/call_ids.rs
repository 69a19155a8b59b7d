//! Which call the CLI means by a tool id. A gateway may send `call_0` in every reply, to several agents at once, and
//! the host needs an id for each call.

use std::collections::VecDeque;

use crate::claude::link::frames::CallMaker;
use crate::claude::tools::builtin_tools::launches_subagent;
use crate::claude::tools::tool_id;

/// Beyond this many, calls that have a result are forgotten.
const REMEMBERED: usize = 256;
/// Beyond this many, so are those that never got one.
const LIMIT: usize = 4096;

struct KnownCall {
    cli_id: String,
    host_id: String,
    agent: CallMaker,
    /// The model's reply that made it. A request about the call can come first, and doesn't name that.
    reply: Option<String>,
    launches_subagent: bool,
    has_result: bool,
    /// The model no longer sees it.
    is_cleared: bool,
}

#[derive(Default)]
pub struct CallIds {
    /// Newest first.
    calls: VecDeque<KnownCall>,
    /// The reply that streams, since an older CLI names it only at its start.
    streaming_reply: String,
    /// How often even the reply's id did not tell two calls apart.
    clashes: u64,
    /// The host's id of a call whose id its agent had used before.
    repeated: Option<String>,
}

impl CallIds {
    pub fn note_reply_start(&mut self, reply: &str) {
        reply.clone_into(&mut self.streaming_reply);
    }

    pub fn note_new_conversation(&mut self) {
        self.calls.iter_mut().for_each(|call| call.is_cleared = true);
    }

    pub fn take_repeated(&mut self) -> Option<String> {
        self.repeated.take()
    }

    /// The host's id for a call in this reply of the model. `None` stands for the reply that streams.
    pub fn made(&mut self, cli_id: &str, tool_name: &str, agent: &CallMaker, reply: Option<&str>) -> String {
        let reply = reply.unwrap_or(&self.streaming_reply).to_owned();
        let is_random = tool_id::looks_random(cli_id);
        let is_same = |call: &KnownCall| match &call.reply {
            Some(known) => *known == reply && !call.has_result && (is_random || call.agent == *agent),
            None => is_random || !call.has_result && call.agent.may_be(agent),
        };
        let known = self.calls.iter().position(|call| call.cli_id == cli_id && is_same(call));
        let position = known.unwrap_or_else(|| self.add(cli_id, agent, &reply));
        let is_earlier = |call: &KnownCall| call.cli_id == cli_id && call.agent == *agent && !call.is_cleared;
        if self.calls[position].reply.is_none() && self.calls.iter().skip(position + 1).any(is_earlier) {
            self.repeated = Some(self.calls[position].host_id.clone());
        }
        let call = &mut self.calls[position];
        (call.agent, call.reply, call.launches_subagent) = (agent.clone(), Some(reply), launches_subagent(tool_name));
        call.host_id.clone()
    }

    /// The host's id for the call that a request or a report is about. A workflow's calls are first heard of so.
    pub fn meant(&mut self, cli_id: &str, agent: &CallMaker) -> String {
        let position = self.find(cli_id, agent).unwrap_or_else(|| self.add(cli_id, agent, ""));
        self.calls[position].host_id.clone()
    }

    /// As `meant`, for the call's result. From here on the CLI's id is free for another call.
    pub fn answered(&mut self, cli_id: &str, agent: &CallMaker) -> String {
        let position = self.find(cli_id, agent).unwrap_or_else(|| self.add(cli_id, agent, ""));
        self.calls[position].has_result = true;
        self.calls[position].host_id.clone()
    }

    /// The host's id for the call that a subagent's frame names as its parent.
    pub fn launcher(&self, cli_id: &str) -> String {
        let named = || self.calls.iter().filter(|call| call.cli_id == cli_id);
        let call = named().find(|call| call.launches_subagent).or_else(|| named().next());
        call.map_or(cli_id, |call| &call.host_id).to_owned()
    }

    fn find(&self, cli_id: &str, agent: &CallMaker) -> Option<usize> {
        let newest =
            |fits: &dyn Fn(&KnownCall) -> bool| self.calls.iter().position(|it| it.cli_id == cli_id && fits(it));
        newest(&|call| !call.has_result && call.agent == *agent)
            .or_else(|| newest(&|call| !call.has_result && call.agent.may_be(agent)))
            // A late word on a call that has ended. Only an agent whose replies we don't see can mean a new one.
            .or_else(|| newest(&|call| call.agent == *agent && (call.reply.is_some() || *agent == CallMaker::Main)))
            .or_else(|| newest(&|_| true).filter(|_| tool_id::looks_random(cli_id)))
    }

    /// Returns its position.
    fn add(&mut self, cli_id: &str, agent: &CallMaker, reply: &str) -> usize {
        let is_reused = self.calls.iter().any(|call| call.cli_id == cli_id);
        let mut host_id = if is_reused { tool_id::qualified(cli_id, reply) } else { tool_id::for_host(cli_id, reply) };
        let clashes = |call: &KnownCall| call.cli_id == cli_id && call.reply.as_deref() == Some(reply);
        if is_reused && (reply.is_empty() || self.calls.iter().any(clashes)) {
            self.clashes += 1;
            host_id = tool_id::qualified(cli_id, &format!("{reply}#{}", self.clashes));
        }
        if self.calls.len() >= REMEMBERED
            && let Some(oldest) = self.calls.iter().rposition(|call| call.has_result)
        {
            self.calls.remove(oldest);
        }
        self.calls.truncate(LIMIT - 1);
        let (cli_id, agent) = (cli_id.to_owned(), agent.clone());
        self.calls.push_front(KnownCall {
            cli_id,
            host_id,
            agent,
            reply: None,
            launches_subagent: false,
            has_result: false,
            is_cleared: false,
        });
        0
    }
}
