//! What the session's latest CLI said that it offers. It is kept while the session sleeps.

use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::claude::link::answers::{Initialized, UsageCheck};
use crate::controller::shared_lists::SharedLists;
use crate::json::{self, Raw};
use crate::wire::state::{McpServer, Offers};

struct KeptOffers {
    models: Rc<RawValue>,
    commands: Rc<RawValue>,
    agents: Rc<RawValue>,
    account: Map<String, Value>,
    mcp_servers: Vec<McpServer>,
}

#[derive(Default)]
pub struct CliInfo {
    offers: Option<KeptOffers>,
    pub usage_check: UsageCheck,
    /// It stays set through a wake, so that no notice about the options is repeated.
    pub tool_names_checked: bool,
    plugin_errors: Vec<(String, String)>,
}

impl CliInfo {
    pub fn note_initialized(&mut self, answer: Initialized, lists: &mut SharedLists) {
        self.usage_check = answer.usage_check;
        let Initialized { models, commands, agents, mut account, credential_source, .. } = answer;
        account.insert("source".into(), credential_source.into());
        let [models, commands, agents] = [models, commands, agents].map(|list| lists.share(list));
        self.offers = Some(KeptOffers { models, commands, agents, account, mcp_servers: Vec::new() });
    }

    /// Returns whether they differ from those that were known.
    pub fn note_commands(&mut self, commands: Raw, lists: &mut SharedLists) -> bool {
        let Some(offers) = &mut self.offers else { return true };
        std::mem::replace(&mut offers.commands, lists.share(commands)).get() != offers.commands.get()
    }

    pub fn note_mcp_servers(&mut self, servers: Vec<McpServer>) {
        if let Some(offers) = &mut self.offers {
            offers.mcp_servers = servers;
        }
    }

    /// They are empty in a session that opened asleep, until it wakes.
    pub fn offers(&self) -> Offers {
        let Some(kept) = &self.offers else {
            let [models, commands, agents] = [(); 3].map(|()| json::raw(&[(); 0]));
            let account = [("source".into(), "unknown".into())].into_iter().collect();
            return Offers { models, commands, agents, account, mcp_servers: Vec::new() };
        };
        let [models, commands, agents] =
            [&kept.models, &kept.commands, &kept.agents].map(|list| RawValue::to_owned(list));
        Offers { models, commands, agents, account: kept.account.clone(), mcp_servers: kept.mcp_servers.clone() }
    }

    /// Returns those that are new.
    pub fn note_plugin_errors(&mut self, errors: Vec<(String, String)>) -> Vec<(String, String)> {
        let known = std::mem::replace(&mut self.plugin_errors, errors);
        self.plugin_errors.iter().filter(|error| !known.contains(error)).cloned().collect()
    }
}
