//! Takes in the `updated_permissions` of an answer, so that the next CLI has the same rules and folders as this one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::claude::settings;
use crate::claude::settings::rule_text;
use crate::claude::settings::rules::{self, ALLOW, ASK, DENY, Destination, PermissionUpdate, Rule};
use crate::controller::config::permission_mode;
use crate::controller::durable::DurableState;
use crate::controller::resolved::Warning;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

/// Takes all of the updates or none, and rewrites them as the CLI must get them.
pub fn take_in(parts: &mut Parts, updates: &mut Vec<Map<String, Value>>) -> Result<(), String> {
    if updates.is_empty() {
        return Ok(());
    }
    let (mut state, mut warnings, mut further) = (parts.durable.clone(), Vec::new(), Vec::new());
    for (index, written) in updates.iter_mut().enumerate() {
        let at_index = |problem| format!("updated_permissions[{index}]: {problem}");
        for (at, flaw) in rules::substitute_restrictions(written) {
            warnings.push(Warning::of_flaw(&format!("updated_permissions[{index}].rules[{at}]"), &flaw));
        }
        let (update, destination) = PermissionUpdate::adapt(written).map_err(at_index)?;
        settings::shells::add_twins_to_update(written);
        if matches!(update, PermissionUpdate::RemoveRules { .. }) && destination.source().is_none() {
            further.push((index, destination.other_in_memory(written)));
        } else if !matches!(update, PermissionUpdate::RemoveRules { .. } | PermissionUpdate::RemoveDirectories { .. }) {
            warnings.extend(unread_file(destination, &state));
        }
        apply(update, destination, written, &mut state).map_err(at_index)?;
    }
    for (index, update) in further.into_iter().rev() {
        updates.insert(index, update);
    }
    override_removed_rules(parts, &state, updates, &mut warnings);
    parts.durable = state;
    parts.warnings.extend(warnings);
    Ok(())
}

fn apply(
    update: PermissionUpdate,
    destination: Destination,
    written: &mut Map<String, Value>,
    state: &mut DurableState,
) -> Result<(), String> {
    let texts = |rules: &[Rule]| rules.iter().map(Rule::text).collect::<Vec<_>>();
    match update {
        PermissionUpdate::AddRules { rules, behavior } => {
            let list = state.grants.list(&behavior);
            list.extend(texts(&rules));
            list.sort();
            list.dedup();
        }
        PermissionUpdate::ReplaceRules { rules, behavior } => match option_rules_mut(state, &behavior) {
            Some(list) if destination == Destination::CliArg => *list = texts(&rules),
            _ => *state.grants.list(&behavior) = texts(&rules),
        },
        PermissionUpdate::RemoveRules { rules, behavior } => {
            let is_kept = |text: &String| !rules.iter().any(|rule| rule.is_spelt(text));
            state.grants.list(&behavior).retain(is_kept);
            if let Some(list) = option_rules_mut(state, &behavior).filter(|_| destination.source().is_none()) {
                list.retain(is_kept);
            }
        }
        PermissionUpdate::AddDirectories { directories } => {
            state.grants.directories.retain(|known| !directories.contains(known));
            state.grants.directories.extend(directories);
        }
        PermissionUpdate::RemoveDirectories { directories } => remove_directories(&directories, state),
        PermissionUpdate::SetMode { mode } => {
            let mode = permission_mode(&mode, state.config.allow_bypass).map_err(|refusal| refusal.message)?;
            state.config.check_mode(mode).map_err(|refusal| refusal.message)?;
            PermissionUpdate::rename_mode(written, mode.name());
            state.grants.mode = Some(mode.name().to_owned());
        }
    }
    Ok(())
}

fn option_rules_mut<'a>(state: &'a mut DurableState, behavior: &str) -> Option<&'a mut Vec<String>> {
    let options = &mut Arc::make_mut(&mut state.config).options;
    match behavior {
        ALLOW => options.allowed_tools.as_mut(),
        DENY => options.disallowed_tools.as_mut(),
        _ => None,
    }
}

fn remove_directories(directories: &[PathBuf], state: &mut DurableState) {
    let cwd = PathBuf::from(state.cwd.clone().unwrap_or_default());
    let is_removed = |path: &Path| directories.iter().any(|removed| cwd.join(removed) == cwd.join(path));
    state.grants.directories.retain(|path| !is_removed(path));
    if let Some(resolved) = state.resolved.as_mut().map(Arc::make_mut) {
        resolved.add_dirs.retain(|path| !is_removed(path));
        settings::remove_directories(&mut resolved.settings, is_removed);
    }
}

/// A CLI lets no answer remove a rule that reached it through settings, so it has to be replaced. Until then, an ask
/// rule overrides each such allow rule, and is taken back if the host allows the same again.
fn override_removed_rules(
    parts: &mut Parts,
    after: &DurableState,
    updates: &mut Vec<Map<String, Value>>,
    warnings: &mut Vec<Warning>,
) {
    let (before, Some(launched)) = (&parts.durable, parts.cli.observed.launched_with.as_deref()) else { return };
    let kept_by_cli = |behavior: &str| -> Vec<String> {
        let removed = rules_of(before, behavior).filter(|rule| !has_rule(after, behavior, rule));
        let was_argument = |rule: &str| rule_text::fits_argument(rule) && Arc::ptr_eq(&launched.config, &before.config);
        let is_in_settings = |rule: &&String| match option_rules(before, behavior).contains(rule) {
            true if !was_argument(rule) => true,
            _ => granted_rules(launched, behavior).contains(rule),
        };
        removed.filter(is_in_settings).cloned().collect()
    };
    let (allowed, restricted) = (kept_by_cli(ALLOW), [DENY, ASK].map(kept_by_cli).concat());
    let is_allowed_again = |rule: &&String| !has_rule(before, ALLOW, rule) && !has_rule(after, ASK, rule);
    let allowed_again: Vec<_> = rules_of(after, ALLOW).filter(is_allowed_again).cloned().collect();
    if parts.cli.observed.is_outdated && !allowed_again.is_empty() {
        updates.push(rules::asking_update(&allowed_again, false));
    }
    if !allowed.is_empty() {
        updates.push(rules::asking_update(&allowed, true));
        parts.cli.observed.is_outdated = true;
    }
    if !restricted.is_empty() {
        let message = "a removed deny or ask rule holds until no turn or task runs, since only a new CLI can drop it";
        warnings.push(Warning {
            code: NoticeCode::Info,
            message: message.into(),
            data: json!({ "rules": restricted.len() }),
        });
        parts.cli.observed.is_outdated = true;
    }
}

fn granted_rules<'a>(state: &'a DurableState, behavior: &str) -> &'a [String] {
    state.grants.rules.get(behavior).map_or(&[], Vec::as_slice)
}

fn option_rules<'a>(state: &'a DurableState, behavior: &str) -> &'a [String] {
    let mut lists = [ALLOW, DENY].into_iter().zip(state.config.rule_lists());
    lists.find(|(listed, _)| *listed == behavior).map_or(&[], |(_, rules)| rules)
}

fn rules_of<'a>(state: &'a DurableState, behavior: &str) -> impl Iterator<Item = &'a String> + use<'a> {
    granted_rules(state, behavior).iter().chain(option_rules(state, behavior))
}

fn has_rule(state: &DurableState, behavior: &str, rule: &String) -> bool {
    rules_of(state, behavior).any(|known| known == rule)
}

fn unread_file(destination: Destination, state: &DurableState) -> Option<Warning> {
    let source = destination.source().filter(|source| !state.config.setting_sources().contains(source))?;
    let message = format!(
        "the grant is written to the {source} settings, which a later session reads only if `setting_sources` names \
         `{source}`; keep the `grants` of session.read instead"
    );
    Some(Warning { code: NoticeCode::GrantNotLoaded, message, data: json!({ "source": source }) })
}
