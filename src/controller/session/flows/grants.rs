//! Takes in the `updated_permissions` of an answer, so that the next CLI has the same rules and folders as this one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::claude::rules::{ALLOW, DENY, Destination, Rule, Update};
use crate::claude::{rule_text, settings};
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
        let (update, destination) = Update::adapt(written).map_err(at_index)?;
        if matches!(update, Update::RemoveRules { .. }) && destination.source().is_none() {
            further.push((index, destination.other_in_memory(written)));
        } else if !matches!(update, Update::RemoveRules { .. } | Update::RemoveDirectories { .. }) {
            warnings.extend(unread_file(destination, &state));
        }
        apply(update, destination, written, &mut state).map_err(at_index)?;
    }
    for (index, update) in further.into_iter().rev() {
        updates.insert(index, update);
    }
    if parts.observed.launched_with().is_some_and(|launched| cli_keeps_removed_rule(launched, &parts.durable, &state)) {
        parts.observed.note_outdated();
    }
    parts.durable = state;
    parts.cli_info.warn(warnings);
    Ok(())
}

fn apply(
    update: Update,
    destination: Destination,
    written: &mut Map<String, Value>,
    state: &mut DurableState,
) -> Result<(), String> {
    let texts = |rules: &[Rule]| rules.iter().map(Rule::text).collect::<Vec<_>>();
    match update {
        Update::AddRules { rules, behavior } => {
            let list = state.grants.list(&behavior);
            list.extend(texts(&rules));
            list.sort();
            list.dedup();
        }
        Update::ReplaceRules { rules, behavior } => match option_rules(state, &behavior) {
            Some(list) if destination == Destination::CliArg => *list = texts(&rules),
            _ => *state.grants.list(&behavior) = texts(&rules),
        },
        Update::RemoveRules { rules, behavior } => {
            let is_kept = |text: &String| !rules.iter().any(|rule| rule.is_spelt(text));
            state.grants.list(&behavior).retain(is_kept);
            if let Some(list) = option_rules(state, &behavior).filter(|_| destination.source().is_none()) {
                list.retain(is_kept);
            }
        }
        Update::AddDirectories { directories } => {
            state.grants.directories.retain(|known| !directories.contains(known));
            state.grants.directories.extend(directories);
        }
        Update::RemoveDirectories { directories } => remove_directories(&directories, state),
        Update::SetMode { mode } => {
            let mode = permission_mode(&mode, state.config.allow_bypass).map_err(|refusal| refusal.message)?;
            state.config.check_mode(mode).map_err(|refusal| refusal.message)?;
            Update::rename_mode(written, mode.name());
            state.grants.mode = Some(mode.name().to_owned());
        }
    }
    Ok(())
}

fn option_rules<'a>(state: &'a mut DurableState, behavior: &str) -> Option<&'a mut Vec<String>> {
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

/// A CLI lets no answer remove a rule that reached it through settings.
fn cli_keeps_removed_rule(launched: &DurableState, before: &DurableState, after: &DurableState) -> bool {
    let granted = |state: &DurableState, rule: &String| state.grants.rules.values().any(|list| list.contains(rule));
    let given = |state: &DurableState, rule: &String| state.config.rule_lists().iter().any(|list| list.contains(rule));
    let was_argument = |rule: &String| rule_text::fits_argument(rule) && Arc::ptr_eq(&launched.config, &before.config);
    launched.grants.rules.values().flatten().any(|rule| granted(before, rule) && !granted(after, rule))
        || before.config.rule_lists().into_iter().flatten().any(|rule| !given(after, rule) && !was_argument(rule))
}

fn unread_file(destination: Destination, state: &DurableState) -> Option<Warning> {
    let source = destination.source().filter(|source| !state.config.setting_sources().contains(source))?;
    let message = format!(
        "the grant is written to the {source} settings, which a later session reads only if `setting_sources` names \
         `{source}`; keep the `grants` of session.read instead"
    );
    Some(Warning { code: NoticeCode::GrantNotLoaded, message, data: json!({ "source": source }) })
}
