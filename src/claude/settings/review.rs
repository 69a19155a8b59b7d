//! Finds what the CLI would ignore in settings. It keeps an unknown key and drops a bad rule, both without a word.

use std::collections::HashSet;

use serde_json::Value;

use super::rule_flaw::{self, Flaw};
use super::rules::{ALLOW, ASK, BEHAVIORS, DENY};
use super::{Settings, hook_events, matcher, rule_text, rules};

/// The paths of the keys that the pinned CLI documents. Inside a key, only those that restrict the model are listed.
const KEYS: &str = include_str!("keys.txt");
const MAX_FINDINGS: usize = 20;

pub enum Finding {
    /// `known` are the keys that may stand in its place.
    UnknownKey {
        path: String,
        key: String,
        known: Vec<&'static str>,
    },
    Useless {
        path: String,
        flaw: Flaw,
    },
}

pub fn review(settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    review_keys(settings, "", &mut findings);
    review_rules(settings, &BEHAVIORS, &mut findings);
    review_hooks(settings, &mut findings);
    findings.truncate(MAX_FINDINGS);
    findings
}

/// The findings about the deny and ask rules, and about keys that may be meant as one of their lists.
pub fn review_restrictions(settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(Value::Object(permissions)) = settings.get(super::PERMISSIONS) {
        review_keys(permissions, "permissions.", &mut findings);
    }
    review_rules(settings, &[DENY, ASK], &mut findings);
    findings.truncate(MAX_FINDINGS);
    findings
}

fn review_keys(object: &Settings, prefix: &str, findings: &mut Vec<Finding>) {
    let inside = KEYS.split_whitespace().filter_map(|path| path.strip_prefix(prefix));
    let known: Vec<_> = inside.filter(|key| !key.contains('.')).collect();
    for (key, value) in object.iter().filter(|_| !known.is_empty()) {
        if !known.contains(&key.as_str()) && findings.len() < MAX_FINDINGS {
            findings.push(Finding::UnknownKey {
                path: format!("{prefix}{key}"),
                key: key.clone(),
                known: known.clone(),
            });
        } else if let Value::Object(inner) = value {
            review_keys(inner, &format!("{prefix}{key}."), findings);
        }
    }
}

/// A flaw has a substitute only if its rule is a restriction.
fn review_rules(settings: &Settings, behaviors: &[&str], findings: &mut Vec<Finding>) {
    for &behavior in behaviors {
        let listed: HashSet<_> = rules(settings, behavior).collect();
        let list = settings.get(super::PERMISSIONS).and_then(|all| all.get(behavior)).and_then(Value::as_array);
        for (index, rule) in list.into_iter().flatten().enumerate() {
            let rule = rule.as_str().unwrap_or_default();
            let flaw = match rule_text::fits_settings(rule) {
                true => rule_flaw::find(rule, |other| listed.contains(other)),
                false => Some(Flaw::new("settings take no parentheses after the name of an MCP tool or a host's tool")),
            };
            let flaw = flaw.map(|flaw| if behavior == ALLOW { Flaw::new(flaw.problem) } else { flaw });
            let path = || format!("permissions.{behavior}[{index}]");
            findings.extend(flaw.map(|flaw| Finding::Useless { path: path(), flaw }));
        }
    }
}

fn review_hooks(settings: &Settings, findings: &mut Vec<Finding>) {
    for (event, hooks) in settings.get("hooks").and_then(Value::as_object).into_iter().flatten() {
        let known = [hook_events::HOOK_EVENTS, hook_events::COMMAND_HOOK_EVENTS].concat();
        if !known.contains(&event.as_str()) {
            findings.push(Finding::UnknownKey { path: format!("hooks.{event}"), key: event.clone(), known });
        }
        for (index, hook) in hooks.as_array().into_iter().flatten().enumerate() {
            if let Some(problem) = hook["matcher"].as_str().and_then(|text| matcher::flaw(event, text)) {
                findings.push(Finding::Useless {
                    path: format!("hooks.{event}[{index}].matcher"),
                    flaw: Flaw::new(problem),
                });
            }
        }
    }
}
