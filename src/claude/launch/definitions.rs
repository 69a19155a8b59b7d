//! The definitions of MCP servers and subagents. The CLI leaves out one that it can't read, without a word.

use serde_json::{Map, Value};

use crate::claude::settings::{rule_text, rules, shells};
use crate::claude::tools::names::BARE_TOOL_SERVER;

const AGENT_RULE_LISTS: [&str; 2] = ["tools", "disallowedTools"];

/// Drops the null members. The error says why the CLI would not use the server.
pub fn adapt_server(name: &str, server: &mut Map<String, Value>) -> Result<(), &'static str> {
    server.retain(|_, value| !value.is_null());
    let kind = server.get("type").map_or(Some("stdio"), Value::as_str);
    let is_list = |args: &Value| args.as_array().is_some_and(|args| args.iter().all(Value::is_string));
    let is_map = |map: &Value| map.as_object().is_some_and(|map| map.values().all(Value::is_string));
    if name == BARE_TOOL_SERVER {
        Err("this name is taken by the host's own tools; choose another")
    } else if kind == Some("sdk") {
        Err("a server inside the host is declared through `tools`")
    } else if !kind.is_some_and(|kind| has_text(server, if kind == "stdio" { "command" } else { "url" })) {
        Err(r#"needs a `command`, or a `url` and a `type` such as "http""#)
    } else if !server.get("args").is_none_or(is_list) {
        Err("`args` must be a list of strings")
    } else if !["env", "headers"].iter().all(|member| server.get(*member).is_none_or(is_map)) {
        Err("the values of `env` and `headers` must be strings")
    } else {
        Ok(())
    }
}

/// Drops the null members, and names tools as the CLI does. The error is a member and its problem.
pub fn adapt_agent(agent: &mut Map<String, Value>) -> Result<(), (&'static str, &'static str)> {
    agent.retain(|_, value| !value.is_null());
    if let Some(missing) = ["description", "prompt"].into_iter().find(|member| !has_text(agent, member)) {
        return Err((missing, "is required, as a string"));
    }
    for list in AGENT_RULE_LISTS {
        let Some(Value::Array(entries)) = agent.get_mut(list) else { continue };
        let mut adapted = Vec::new();
        for entry in &*entries {
            let whole = entry.as_str().and_then(rule_text::split);
            let whole = whole.filter(|rules| rules.iter().all(|rule| rule_text::fits_argument(rule)));
            let problem = "holds a rule that the CLI would misread; name tools here, and give rules to the session";
            adapted.extend(whole.ok_or((list, problem))?.into_iter().map(rules::cli_rule).map(Value::from));
        }
        if list == AGENT_RULE_LISTS[1] {
            let twins = adapted.iter().filter_map(|rule| shells::twin_rule(rule.as_str()?)).map(Value::from);
            adapted.extend(twins.filter(|twin| !adapted.contains(twin)).collect::<Vec<_>>());
        }
        *entries = adapted;
    }
    Ok(())
}

/// The permission mode that an agent asks for.
pub fn agent_mode(agent: &Map<String, Value>) -> Option<&str> {
    agent.get("permissionMode")?.as_str()
}

fn has_text(object: &Map<String, Value>, member: &str) -> bool {
    object.get(member).and_then(Value::as_str).is_some_and(|text| !text.trim().is_empty())
}
