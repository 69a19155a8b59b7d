//! The CLI has two tools that run commands, and a restriction that names `Bash` leaves `PowerShell` free. So each
//! such restriction gets a twin on its way to the CLI.

use serde_json::{Map, Value};

use super::rules::{ASK, DENY};
use super::{Settings, matcher, rule_text};

const BASH: &str = "Bash";
const POWERSHELL: &str = "PowerShell";

/// The same rule for PowerShell, if it is one for Bash.
pub fn twin_rule(rule: &str) -> Option<String> {
    (rule_text::tool_name(rule) == BASH).then(|| rule.replacen(BASH, POWERSHELL, 1))
}

/// The rules, and then their twins.
pub fn with_twins<'a>(rules: impl Iterator<Item = &'a String> + Clone) -> impl Iterator<Item = String> {
    rules.clone().cloned().chain(rules.filter_map(|rule| twin_rule(rule)))
}

/// Gives each deny rule, ask rule and tool hook in the settings its twin.
pub fn add_twins(settings: &mut Settings) {
    let rules = super::restrictions(settings).filter_map(|(behavior, rule)| Some((behavior, twin_rule(rule)?)));
    for (behavior, twin) in rules.collect::<Vec<_>>() {
        super::extend(super::permissions(settings), behavior, [twin]);
    }
    add_hooks(settings, twin_hooks(settings));
}

/// The same for a change of deny or ask rules that goes with an answer. A twin is removed with its rule.
pub fn add_twins_to_update(update: &mut Map<String, Value>) {
    if update.get("behavior").is_some_and(|behavior| behavior == DENY || behavior == ASK)
        && let Some(Value::Array(rules)) = update.get_mut("rules")
    {
        let mut twins: Vec<_> = rules.iter().filter(|rule| rule["toolName"] == BASH).cloned().collect();
        twins.iter_mut().for_each(|twin| twin["toolName"] = POWERSHELL.into());
        rules.extend(twins);
    }
}

/// A matcher that also matches PowerShell, if this one picks Bash and leaves that out.
pub fn widened(matcher: &str) -> Option<String> {
    picks_bash_alone(matcher).then(|| match matcher::names(matcher) {
        Some(_) => format!("{matcher}|{POWERSHELL}"),
        None => format!("(?:{matcher})|^{POWERSHELL}$"),
    })
}

fn picks_bash_alone(matcher: &str) -> bool {
    let matches = |tool: &str| match matcher::names(matcher) {
        Some(names) => names.contains(&tool),
        None => regress::Regex::new(matcher).is_ok_and(|pattern| pattern.find(tool).is_some()),
    };
    matches(BASH) && !matches(POWERSHELL)
}

/// For each group of hooks in the settings that sees only Bash's calls, its event and a group that sees PowerShell's.
pub fn twin_hooks(settings: &Settings) -> Vec<(String, Value)> {
    let events = settings.get("hooks").and_then(Value::as_object).into_iter().flatten();
    let events = events.filter(|(event, _)| matcher::is_about_tools(event));
    let groups = events.flat_map(|(event, groups)| groups.as_array().into_iter().flatten().map(move |it| (event, it)));
    groups.filter_map(|(event, group)| Some((event.clone(), twin_group(group)?))).collect()
}

fn twin_group(group: &Value) -> Option<Value> {
    let is_for_bash = group["matcher"].as_str().is_some_and(picks_bash_alone);
    let twin_hook = |hook: &Value| {
        let (mut twin, condition) = (hook.as_object()?.clone(), hook["if"].as_str().and_then(twin_rule));
        let is_wanted = is_for_bash || condition.is_some();
        twin.extend(condition.map(|rule| ("if".to_owned(), rule.into())));
        is_wanted.then_some(Value::Object(twin))
    };
    let hooks: Vec<_> = group["hooks"].as_array()?.iter().filter_map(twin_hook).collect();
    (!hooks.is_empty()).then(|| serde_json::json!({ "matcher": POWERSHELL, "hooks": hooks }))
}

pub fn add_hooks(settings: &mut Settings, groups: Vec<(String, Value)>) {
    for (event, group) in groups {
        if let Value::Array(list) = super::object(settings, "hooks").entry(event).or_insert(Value::Array(Vec::new())) {
            list.push(group);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_matcher_that_picks_bash_alone_is_widened() {
        for (matcher, wanted) in [
            ("Bash", Some("Bash|PowerShell")),
            ("Edit|Bash", Some("Edit|Bash|PowerShell")),
            ("^Ba.h$", Some("(?:^Ba.h$)|^PowerShell$")),
            ("Bash|PowerShell", None),
            ("^(?!Bash)", None),
            ("BashOutput", None),
            (".*", None),
            ("*", None),
        ] {
            assert_eq!(widened(matcher).as_deref(), wanted, "{matcher}");
        }
    }
}
