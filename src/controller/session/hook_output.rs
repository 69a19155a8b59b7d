//! The host's answer to a `hook.call`, as the CLI must get it.

use serde_json::value::RawValue;

use super::Session;
use crate::claude::control;
use crate::controller::context::{Ask, AskKind};
use crate::json::{self, Fields};

impl Session {
    /// The line for the CLI, or what is wrong with the host's result.
    pub(super) fn hook_output(&mut self, ask: &Ask, result: &str) -> Result<Vec<u8>, String> {
        let output = serde_json::from_str::<&RawValue>(result).ok().filter(|output| output.get().starts_with('{'));
        // The CLI drops the whole output for one null member.
        let mut output = Fields::of(output.ok_or("expected an object; `{}` is neutral")?).without_nulls();
        let mut specific = output.object("hookSpecificOutput").without_nulls();
        let mut decision = specific.object("decision").without_nulls();
        if matches!(ask.kind, AskKind::Hook { guards_tool: true }) {
            check_guard(&output, &specific)?;
        }
        let mut updates: Option<Vec<_>> = decision.get("updatedPermissions");
        if specific.is("permissionDecision", "deny") || decision.is("behavior", "deny") {
            self.tools.mark_denied(ask.tool_id.as_deref().unwrap_or_default());
            updates.iter_mut().for_each(Vec::clear);
        }
        self.grants.extend(updates.as_deref_mut().unwrap_or_default(), &self.config)?;

        let updates = updates.map(|updates| json::raw(&updates));
        updates.iter().for_each(|updates| decision.set("updatedPermissions", updates));
        let decision = specific.raw_object("decision").map(|_| json::raw(&decision));
        decision.iter().for_each(|decision| specific.set("decision", decision));
        let specific = output.raw_object("hookSpecificOutput").map(|_| json::raw(&specific));
        specific.iter().for_each(|specific| output.set("hookSpecificOutput", specific));
        Ok(control::answer(&ask.cli_request, &output))
    }
}

/// A CLI that predates `onFailure` runs the tool when it can't read the output, even one that was meant to deny.
fn check_guard(output: &Fields, specific: &Fields) -> Result<(), String> {
    let expect = |fields: &Fields, names: &[&str], starts: &[char], kind: &str| {
        let is_other = |name: &&&str| fields.raw(name).is_some_and(|value| !value.get().starts_with(starts));
        names.iter().find(is_other).map_or(Ok(()), |name| Err(format!("{name}: expected {kind}")))
    };
    expect(output, &["continue", "suppressOutput"], &['t', 'f'], "a boolean")?;
    expect(output, &["stopReason", "systemMessage", "reason", "terminalSequence"], &['"'], "a string")?;
    expect(output, &["hookSpecificOutput"], &['{'], "an object")?;
    expect(specific, &["permissionDecisionReason", "additionalContext"], &['"'], "a string")?;
    expect(specific, &["updatedInput"], &['{'], "an object")?;
    if output.has("hookSpecificOutput") && !specific.is("hookEventName", "PreToolUse") {
        return Err("hookEventName: expected `PreToolUse`".into());
    }
    check_choice(output, "decision", &["approve", "block"])?;
    check_choice(specific, "permissionDecision", &["allow", "deny", "ask", "defer"])
}

fn check_choice(fields: &Fields, name: &str, choices: &[&str]) -> Result<(), String> {
    let is_valid = !fields.has(name) || choices.iter().any(|choice| fields.is(name, choice));
    if is_valid { Ok(()) } else { Err(format!("{name}: expected one of {}", choices.join(", "))) }
}
