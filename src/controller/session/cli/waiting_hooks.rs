//! The sidecar's own hooks that wait for a look at the disk, and the instructions that each agent has got through them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::claude::instructions::InstructionFile;
use crate::controller::chores::ChoreId;
use crate::json;

/// Of a longer text in a hook's answer, the CLI gives the model only the start.
const MAX_CONTEXT_BYTES: usize = 9900;

/// The main conversation is `None`.
type AgentId = Option<String>;

pub struct WaitingHook {
    pub cli_request_id: String,
    pub event: String,
    pub agent_id: AgentId,
    pub tool_id: String,
    pub edited_file: Option<PathBuf>,
}

#[derive(Default)]
struct Instructed {
    paths: HashSet<String>,
    unsent: String,
}

#[derive(Default)]
pub struct WaitingHooks {
    waiting: Vec<(ChoreId, WaitingHook)>,
    agents: HashMap<AgentId, Instructed>,
}

impl WaitingHooks {
    pub fn begin(&mut self, chore: ChoreId, lookup: WaitingHook) {
        self.waiting.push((chore, lookup));
    }

    pub fn awaits(&self, chore: ChoreId) -> bool {
        self.waiting.iter().any(|(id, _)| *id == chore)
    }

    pub fn end(&mut self, chore: ChoreId) -> Option<WaitingHook> {
        self.waiting.extract_if(.., |(id, _)| *id == chore).next().map(|(_, lookup)| lookup)
    }

    /// Queues those that the agent does not have yet.
    pub fn add_instructions(&mut self, agent_id: &AgentId, files: Vec<InstructionFile>) {
        for file in files {
            let agent = self.agents.entry(agent_id.clone()).or_default();
            if agent.paths.insert(file.path.clone()) {
                agent.unsent += &file.for_model();
            }
        }
    }

    /// As much of the agent's queue as one answer can carry.
    pub fn take_instructions(&mut self, agent_id: &AgentId) -> Option<String> {
        let unsent = &mut self.agents.get_mut(agent_id).filter(|agent| !agent.unsent.is_empty())?.unsent;
        let fitting = json::prefix(unsent, MAX_CONTEXT_BYTES);
        let end = fitting.rfind('\n').filter(|end| *end > fitting.len() / 2).map_or(fitting.len(), |end| end + 1);
        Some(unsent.drain(..end).collect())
    }

    /// The conversation no longer holds them.
    pub fn forget_instructions(&mut self) {
        self.agents.clear();
    }
}
