//! What the hub asks of the controller in order to address its outputs and its requests.

use std::time::Duration;

use super::config::HostTools;
use super::context::{Key, Output};
use super::sessions::{Controller, Policy};
use crate::wire::error::Refusal;
use crate::wire::options::{Hook, HostTool};
use crate::wire::requests::Request;

impl Controller {
    pub fn for_daemon(policy: Policy) -> Self {
        let mut controller = Self::new(policy);
        controller.cx.hosts_come_and_go = true;
        controller
    }

    /// The time of the newest input.
    pub fn now(&self) -> Duration {
        self.cx.now
    }

    pub fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.cx.outputs)
    }

    /// A request that the host has yet to answer, and its session.
    pub fn open_request(&self, id: u64) -> Option<(Key, &Request)> {
        self.cx.host_requests.get(id).map(|(key, open)| (*key, &open.request))
    }

    pub fn hooks(&self, key: Key) -> &[Hook] {
        let options = self.sessions.get(&key).map(|entry| &entry.session.durable().config.options);
        options.and_then(|options| options.hooks.as_deref()).unwrap_or_default()
    }

    /// Refuses a tool or a hook that a host means to serve, and that this session would never call.
    pub fn check_has(&self, key: Key, tools: Vec<HostTool>, hooks: &[Hook]) -> Result<(), Refusal> {
        let Some(entry) = self.sessions.get(&key) else { return Ok(()) };
        let other_tool = HostTools::new(tools)?.first_missing_from(&entry.session.durable().host_tools);
        let other_hook = hooks.iter().enumerate().position(|(index, hook)| self.hooks(key).get(index) != Some(hook));
        let path = match (other_tool, other_hook) {
            (Some(index), _) => format!("tools[{index}]"),
            (_, Some(index)) => format!("hooks[{index}]"),
            _ => return Ok(()),
        };
        let problem = "is not what the session has, and an attach changes nothing; give it to session.open instead";
        Err(Refusal::bad_param(path, problem))
    }
}
