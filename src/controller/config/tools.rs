//! The tools that a host serves, under the names that the CLI gives them.

use std::collections::BTreeSet;

use crate::claude::link::mcp;
use crate::claude::tools::names::{self, BARE_TOOL_SERVER};
use crate::claude::tools::schema;
use crate::wire::error::Refusal;
use crate::wire::options::HostTool;

/// The Messages API's limit, which the CLI does not check.
const MAX_FULL_NAME_CHARS: usize = 128;

#[derive(Default)]
pub struct HostTools(Vec<mcp::Tool>);

impl HostTools {
    pub fn new(declared: Vec<HostTool>) -> Result<Self, Refusal> {
        let mut names = BTreeSet::new();
        let check = |(index, tool): (usize, HostTool)| {
            let refuse = |member, problem: &str| Refusal::bad_param(format!("tools[{index}].{member}"), problem);
            let (server, name) = split_name(&tool.name).map_err(|problem| refuse("name", problem))?;
            if !names.insert(tool.name.clone()) {
                return Err(refuse("name", "is declared twice"));
            }
            let input_schema =
                schema::tool::input_schema(&tool.input_schema).map_err(|problem| refuse("input_schema", &problem))?;
            Ok(mcp::Tool {
                server: server.to_owned(),
                name: name.to_owned(),
                description: tool.description,
                input_schema,
                read_only: tool.read_only == Some(true),
                approved: tool.approved == Some(true),
            })
        };
        declared.into_iter().enumerate().map(check).collect::<Result<_, _>>().map(Self)
    }

    pub fn are_same_as(&self, other: &Self) -> bool {
        self.0.iter().map(members).eq(other.0.iter().map(members))
    }

    /// The index of the first tool that `other` lacks, or defines otherwise.
    pub fn first_missing_from(&self, other: &Self) -> Option<usize> {
        let known: BTreeSet<_> = other.0.iter().map(members).collect();
        self.0.iter().position(|tool| !known.contains(&members(tool)))
    }

    pub fn servers(&self) -> BTreeSet<String> {
        self.0.iter().map(|tool| tool.server.clone()).collect()
    }

    pub fn of_server<'a>(&'a self, server: &'a str) -> impl Iterator<Item = &'a mcp::Tool> {
        self.0.iter().filter(move |tool| tool.server == server)
    }

    pub fn has(&self, server: &str, name: &str) -> bool {
        self.of_server(server).any(|tool| tool.name == name)
    }

    pub fn full_names(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|tool| names::full_name(&tool.server, &tool.name))
    }

    /// The allow rules for the tools that need not ask.
    pub fn approvals(&self) -> Vec<String> {
        let approved = self.0.iter().filter(|tool| tool.approved);
        approved.map(|tool| names::full_name(&tool.server, &tool.name)).collect()
    }

    pub fn has_bare(&self, name: &str) -> bool {
        self.has(BARE_TOOL_SERVER, name)
    }

    pub fn check_distinct_from(&self, server: &str) -> Result<(), Refusal> {
        let server = names::spelt_in_names(server);
        match self.0.iter().position(|tool| tool.server == server) {
            Some(index) => Err(Refusal::bad_param(
                format!("tools[{index}].name"),
                "its server is in `mcp_servers` too; rename one",
            )),
            None => Ok(()),
        }
    }
}

fn members(tool: &mcp::Tool) -> (&str, &str, &str, String, bool) {
    let schema = crate::json::raw(&tool.input_schema).get().to_owned();
    (&tool.server, &tool.name, &tool.description, schema, tool.read_only)
}

fn split_name(name: &str) -> Result<(&str, &str), &'static str> {
    if !name.chars().all(names::is_name_character) {
        return Err("may hold only A-Z, a-z, 0-9, `_` and `-`");
    }
    let (server, tool) = match name.strip_prefix("mcp__").map(|rest| rest.split_once("__").unwrap_or_default()) {
        Some((BARE_TOOL_SERVER, _)) => {
            return Err("the server name `sidecar` is taken; use the bare name, or another server");
        }
        Some(("", _) | (_, "")) => return Err("a full name has the form mcp__server__tool"),
        Some((server, tool)) if server.starts_with('_') || tool.starts_with('_') => {
            return Err("three underscores in a row hide where the server's name ends");
        }
        Some(parts) => parts,
        None if name.starts_with(|first: char| first.is_ascii_lowercase()) => (BARE_TOOL_SERVER, name),
        None => return Err("must start with a lower-case letter, since capitals are for built-in tools"),
    };
    if names::full_name(server, tool).len() > MAX_FULL_NAME_CHARS {
        return Err("is too long: a full name has at most 128 characters, a bare one 114");
    }
    Ok((server, tool))
}
