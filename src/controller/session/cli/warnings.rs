//! Tells the host which parts of its options have no effect.

use serde_json::json;

use crate::claude::settings;
use crate::claude::settings::{matcher, rule_text};
use crate::claude::tools::builtin_tools;
use crate::claude::tools::names::declared_tool_name;
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::controller::resolved::Warning;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

pub fn send(parts: &mut Parts, cx: &mut Context) {
    if parts.lifecycle.is_ready() {
        for Warning { code, message, data } in std::mem::take(&mut parts.warnings) {
            parts.notice_for(&Owner::turn_or_session(None), code, &message, Some(data), cx);
        }
    }
}

/// The CLI ignores a name that it doesn't know, and lists what it offers only once a turn runs.
pub fn check_tool_names(parts: &mut Parts, offered: &[String], cx: &mut Context) {
    if std::mem::replace(&mut parts.cli.info.tool_names_checked, true) {
        return;
    }
    let durable = &parts.durable;
    let (options, [_, disallowed]) = (&durable.config.options, durable.config.rule_lists());
    let is_offered = |name: &str| builtin_tools::is_offered(name, offered) || durable.host_tools.has_bare(name);
    let is_removed = |name: &str| disallowed.iter().any(|rule| declared_tool_name(rule) == name);
    let in_other_case = |name: &str| offered.iter().find(|tool| tool.eq_ignore_ascii_case(name) && !is_offered(name));
    for name in options.builtin_tools.iter().flatten().filter(|name| !is_offered(name) && !is_removed(name)) {
        let message = format!("builtin_tools: the CLI offers no tool named {name}");
        parts.notice(NoticeCode::Info, &message, Some(json!({ "tool_name": name })), cx);
    }
    for name in durable.host_tools.full_names().filter(|name| !offered.contains(name)) {
        let declared = declared_tool_name(&name);
        if !disallowed.iter().any(|rule| name.starts_with(rule.trim_end_matches('*'))) {
            let message = format!("tools: the CLI left out {declared}; a deny rule or its `input_schema` is the cause");
            parts.notice(NoticeCode::Info, &message, Some(json!({ "tool_name": declared })), cx);
        }
    }
    let in_settings = durable.resolved.iter().flat_map(|resolved| settings::restrictions(&resolved.settings));
    let rules = disallowed.iter().map(|rule| ("disallowed_tools", rule.as_str()));
    for (option, rule) in rules.chain(in_settings.map(|(_, rule)| ("settings", rule))) {
        let written = declared_tool_name(rule_text::tool_name(rule));
        if let Some(meant) = in_other_case(written) {
            let message = format!("{option}: {written} does not match {meant}, since case counts");
            parts.notice(NoticeCode::Info, &message, Some(json!({ "tool_name": written })), cx);
        }
    }
    let mut warnings = Vec::new();
    for (index, hook) in options.hooks.iter().flatten().enumerate() {
        let names = hook.matcher.as_deref().filter(|_| matcher::is_about_tools(&hook.event)).and_then(matcher::names);
        let names = names.unwrap_or_default();
        let problem = match names.iter().find_map(|name| Some((name, in_other_case(name)?))) {
            Some((name, meant)) => format!("{name} does not match {meant}, since case counts"),
            None if names.is_empty() || names.iter().any(|name| is_offered(name) || is_removed(name)) => continue,
            None => "names no tool that is offered now; a name must be whole, or else a pattern such as `mcp__app__.*`"
                .into(),
        };
        warnings.push(Warning::ignored(&format!("hooks[{index}].matcher"), &problem));
    }
    parts.warnings.extend(warnings);
}

/// Each turn lists them again, and the host is told of each once.
pub fn note_plugin_errors(parts: &mut Parts, errors: Vec<(String, String)>) {
    for (plugin, message) in parts.cli.info.note_plugin_errors(errors) {
        parts.warnings.push(Warning { code: NoticeCode::PluginFailed, message, data: json!({ "plugin": plugin }) });
    }
}
