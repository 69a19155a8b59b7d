//! Checks the options that restrict the model, so that each holds as it is written or is refused.

use std::collections::HashSet;

use super::check_argument;
use crate::claude::rules::cli_rule;
use crate::claude::{flags, matcher, rule_text};
use crate::controller::resolved::Warning;
use crate::wire::error::Refusal;
use crate::wire::options::Hook;
use crate::wire::params;

/// The rules that pre-approve calls. One that can't match only makes a call ask, so it is no reason to refuse.
pub fn allowed(entries: &[String], warnings: &mut Vec<Warning>) -> Result<Vec<String>, Refusal> {
    read("allowed_tools", entries, |path, problem| {
        warnings.push(Warning::ignored(path, problem));
        Ok(())
    })
}

pub fn disallowed(entries: &[String]) -> Result<Vec<String>, Refusal> {
    read("disallowed_tools", entries, |path, problem| Err(Refusal::bad_param(path, problem)))
}

/// One rule in each item, with tools named as the CLI does. `on_flaw` gets each rule that would never match.
fn read(
    option: &str,
    entries: &[String],
    mut on_flaw: impl FnMut(&str, &str) -> Result<(), Refusal>,
) -> Result<Vec<String>, Refusal> {
    let mut rules = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let path = format!("{option}[{index}]");
        check_argument(&path, entry)?;
        let problem = "is no rule, or lacks its `)`; write a rule as `Bash` or `Bash(git push *)`";
        let written = rule_text::split(entry).ok_or_else(|| Refusal::bad_param(&path, problem))?;
        rules.extend(written.into_iter().map(|rule| (path.clone(), cli_rule(rule))));
    }
    let listed: HashSet<_> = rules.iter().map(|(_, rule)| rule.as_str()).collect();
    for (path, rule) in &rules {
        if !rule_text::fits_argument(rule) && !rule_text::fits_settings(rule) {
            on_flaw(
                path,
                "the CLI can't take a space or a comma after a `)` in a rule for this tool; write `*` there",
            )?;
        } else if let Some(problem) = rule_text::flaw(rule, |other| listed.contains(other)) {
            on_flaw(path, &problem)?;
        }
    }
    Ok(rules.into_iter().map(|(_, rule)| rule).collect())
}

pub fn check_hooks(hooks: &[Hook]) -> Result<(), Refusal> {
    for (index, hook) in hooks.iter().enumerate() {
        if !flags::HOOK_EVENTS.contains(&hook.event.as_str()) {
            let problem = if flags::COMMAND_HOOK_EVENTS.contains(&hook.event.as_str()) {
                "the CLI calls no host back on this event; declare a command hook in `settings`".to_owned()
            } else {
                let nearest = params::nearest(&hook.event, flags::HOOK_EVENTS.iter().copied()).unwrap_or_default();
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
