//! Checks the options that restrict the model, so that each holds as it is written or is refused.

use std::collections::HashSet;

use super::check_argument;
use crate::claude::settings::rule_flaw::{self, Flaw};
use crate::claude::settings::rules::cli_rule;
use crate::claude::settings::{hook_events, matcher, rule_text};
use crate::controller::resolved::Warning;
use crate::wire::error::Refusal;
use crate::wire::options::Hook;
use crate::wire::params;

const MALFORMED: &str = "is no rule, or lacks its `)`; write a rule as `Bash` or `Bash(git push *)`";

/// The rules that pre-approve calls. One that can't match only makes a call ask, so it is no reason to refuse.
pub fn allowed(entries: &[String], warnings: &mut Vec<Warning>) -> Result<Vec<String>, Refusal> {
    read("allowed_tools", entries, |path, flaw| {
        warnings.push(Warning::ignored(path, &flaw.problem));
        Ok(None)
    })
}

/// The rules that deny calls. One that can't match gives way to its substitute, and is refused if it has none.
pub fn disallowed(entries: &[String], warnings: &mut Vec<Warning>) -> Result<Vec<String>, Refusal> {
    read("disallowed_tools", entries, |path, flaw| {
        if flaw.substitute.is_none() {
            return Err(Refusal::bad_param(path, flaw.problem));
        }
        warnings.push(Warning::of_flaw(path, &flaw));
        Ok(flaw.substitute)
    })
}

/// One rule in each item, with tools named as the CLI does. `on_flaw` gets each rule that would never match, and may
/// give another to take its place.
fn read(
    option: &str,
    entries: &[String],
    mut on_flaw: impl FnMut(&str, Flaw) -> Result<Option<String>, Refusal>,
) -> Result<Vec<String>, Refusal> {
    let mut written = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let path = format!("{option}[{index}]");
        check_argument(&path, entry)?;
        match rule_text::split(entry) {
            Some(rules) => written.extend(rules.into_iter().map(|rule| (path.clone(), cli_rule(rule)))),
            None if entry.rfind('(') > entry.rfind(')') => return Err(Refusal::bad_param(&path, MALFORMED)),
            None => _ = on_flaw(&path, Flaw::new(MALFORMED))?,
        }
    }
    let listed: HashSet<_> = written.iter().map(|(_, rule)| rule.as_str()).collect();
    let mut rules = Vec::new();
    for (path, rule) in &written {
        let flaw = if rule_text::fits_argument(rule) || rule_text::fits_settings(rule) {
            rule_flaw::find(rule, |other| listed.contains(other))
        } else {
            Some(Flaw::new(
                "the CLI can't take a space or a comma after a `)` in a rule for this tool; write `*` there",
            ))
        };
        let substitute = flaw.map(|flaw| on_flaw(path, flaw)).transpose()?.flatten();
        rules.push(substitute.unwrap_or_else(|| rule.clone()));
    }
    Ok(rules)
}

pub fn check_hooks(hooks: &[Hook]) -> Result<(), Refusal> {
    for (index, hook) in hooks.iter().enumerate() {
        if !hook_events::HOOK_EVENTS.contains(&hook.event.as_str()) {
            let problem = if hook_events::COMMAND_HOOK_EVENTS.contains(&hook.event.as_str()) {
                "the CLI calls no host back on this event; declare a command hook in `settings`".to_owned()
            } else {
                let nearest =
                    params::nearest(&hook.event, hook_events::HOOK_EVENTS.iter().copied()).unwrap_or_default();
                format!("this event would never fire for a host; the nearest one that does is `{nearest}`")
            };
            return Err(Refusal::bad_param(format!("hooks[{index}].event"), problem));
        }
        if let Some(problem) = hook.matcher.as_ref().and_then(|text| matcher::flaw_for_host(&hook.event, text)) {
            return Err(Refusal::bad_param(format!("hooks[{index}].matcher"), problem));
        }
    }
    Ok(())
}
