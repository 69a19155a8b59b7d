//! A hook's result as the CLI must get it. The CLI passes over a member that it does not know, and drops the whole
//! result for one that is null or ill-typed, both without a word.

use serde_json::value::RawValue;

use super::hooks;
use crate::json::{self, Fields, Raw};

const SPECIFIC: &str = "hookSpecificOutput";
const EVENT_NAME: &str = "hookEventName";
const DECIDING_WORDS: [&str; 11] =
    ["deny", "denied", "block", "reject", "stop", "allow", "approv", "contin", "decis", "permis", "hookspec"];

#[derive(Clone, Copy)]
enum MemberKind {
    Flag,
    Number,
    Text,
    List,
    Object,
    Any,
    OneOf(&'static [&'static str]),
    Members(&'static [Member]),
}
type Member = (&'static str, MemberKind);

use MemberKind::*;

const COMMON: &[Member] = &[
    ("continue", Flag),
    ("stopReason", Text),
    ("suppressOutput", Flag),
    ("decision", OneOf(&["approve", "block"])),
    ("reason", Text),
    ("systemMessage", Text),
    ("terminalSequence", Text),
    ("async", Flag),
    ("asyncTimeout", Number),
];
const CONTEXT: Member = ("additionalContext", Text);
const INPUT: Member = ("updatedInput", Object);
const REASON: Member = ("permissionDecisionReason", Text);
const DECISION: Member = ("permissionDecision", OneOf(&["allow", "deny", "ask", "defer"]));
const TITLE: Member = ("sessionTitle", Text);
const SUPPRESS: Member = ("suppressOriginalPrompt", Flag);
const PERMISSION: &[Member] = &[
    ("behavior", OneOf(&["allow", "deny"])),
    INPUT,
    ("updatedPermissions", List),
    ("message", Text),
    ("interrupt", Flag),
];

/// The members of `hookSpecificOutput`.
fn members_for(event: &str) -> &'static [Member] {
    match event {
        "PreToolUse" => &[DECISION, REASON, INPUT, CONTEXT],
        "PreSkillShellCommand" => &[DECISION, REASON, INPUT],
        "PreModelSwitch" => &[("permissionDecision", OneOf(&["allow", "deny", "ask"])), REASON],
        "PostToolUse" => {
            &[CONTEXT, ("classifierContext", Text), ("updatedToolOutput", Any), ("updatedMCPToolOutput", Any)]
        }
        "PermissionRequest" => &[("decision", Members(PERMISSION))],
        "PermissionDenied" => &[("retry", Flag)],
        "UserPromptSubmit" => &[CONTEXT, TITLE, SUPPRESS],
        "UserPromptExpansion" => &[CONTEXT, SUPPRESS],
        "SessionStart" => &[CONTEXT, TITLE, ("initialUserMessage", Text), ("watchPaths", List), ("reloadSkills", Flag)],
        "Elicitation" | "ElicitationResult" => {
            &[("action", OneOf(&["accept", "decline", "cancel"])), ("content", Object)]
        }
        "MessageDisplay" => &[("displayContent", Text)],
        "WorktreeCreate" => &[("worktreePath", Text)],
        "PostToolUseFailure" | "PostToolBatch" | "Notification" | "Stop" | "SubagentStart" | "SubagentStop"
        | "PostModelSwitch" => &[CONTEXT],
        _ => &[],
    }
}

/// Gives the result with each member in the CLI's spelling and place, and the first problem for which one is left out.
/// `continue_` and `stop_reason` stand for `continue` and `stopReason`. The error makes a guarded call fail.
pub fn for_cli(result: &str, event: &str) -> Result<(Raw, Option<String>), String> {
    let result = serde_json::from_str::<&RawValue>(result).ok().filter(|result| result.get().starts_with('{'));
    let result = Fields::of(result.ok_or("expected an object; `{}` is neutral")?).without_nulls();
    let (own, mut reading) = (members_for(event), ResultReading::default());
    let (mut common, mut specific) = (Vec::new(), Vec::new());
    for (name, value) in result.iter() {
        if is_spelling_of(name, SPECIFIC) && value.get().starts_with('{') {
            for (name, value) in Fields::of(value).without_nulls().iter() {
                if !is_spelling_of(name, EVENT_NAME) {
                    specific.extend(reading.member(own, name, value));
                } else if !serde_json::from_str::<String>(value.get()).is_ok_and(|named| named == event) {
                    reading.note(format!("{name}: expected `{event}`"));
                }
            }
        } else if find(own, name).is_some() && (find(COMMON, name).is_none() || value.get().starts_with('{')) {
            specific.extend(reading.member(own, name, value));
        } else {
            common.extend(reading.member(COMMON, name, value));
        }
    }
    // The CLI reads nothing else of a result that says it is `async`.
    if !specific.is_empty() || common.iter().any(|(name, _)| !name.starts_with("async")) {
        common.retain(|(name, _)| !name.starts_with("async"));
    }
    if !specific.is_empty() {
        specific.push((EVENT_NAME, json::raw(&event)));
        common.push((SPECIFIC, object(&specific)));
    }
    match reading.lost_decision {
        Some(problem) if hooks::guards_tool(event) => Err(problem),
        _ => Ok((object(&common), reading.problem)),
    }
}

#[derive(Default)]
struct ResultReading {
    problem: Option<String>,
    /// A problem with a member that may have been meant to keep a call from running.
    lost_decision: Option<String>,
}

impl ResultReading {
    fn note(&mut self, problem: String) {
        self.lost_decision.get_or_insert(problem.clone());
        self.problem.get_or_insert(problem);
    }

    fn member(&mut self, known: &[Member], written: &str, value: &RawValue) -> Option<(&'static str, Raw)> {
        let Some((name, kind)) = find(known, written) else {
            let problem = format!("{}: this hook's result has no such member", json::prefix(written, 100));
            let text = format!("{written} {}", json::prefix(value.get(), 100)).to_lowercase();
            match DECIDING_WORDS.iter().any(|word| text.contains(word)) {
                true => self.note(problem),
                false => _ = self.problem.get_or_insert(problem),
            }
            return None;
        };
        let starts = |letters: &str| value.get().starts_with(|first| letters.contains(first));
        let is_among =
            |words: &[&str]| serde_json::from_str::<String>(value.get()).is_ok_and(|it| words.contains(&&*it));
        let expected = match kind {
            Flag if !starts("tf") => "a boolean".into(),
            Number if !starts("0123456789") => "a number".into(),
            Text if !starts("\"") => "a string".into(),
            List if !starts("[") => "a list".into(),
            Object | Members(_) if !starts("{") => "an object".into(),
            OneOf(words) if !is_among(words) => format!("one of {}", words.join(", ")),
            Members(inner) => {
                let given = Fields::of(value).without_nulls();
                let members: Vec<_> =
                    given.iter().filter_map(|(name, value)| self.member(inner, name, value)).collect();
                return Some((name, object(&members)));
            }
            _ => return Some((name, value.to_owned())),
        };
        self.note(format!("{written}: expected {expected}"));
        None
    }
}

fn find(known: &[Member], written: &str) -> Option<Member> {
    known.iter().copied().find(|(name, _)| is_spelling_of(written, name))
}

fn is_spelling_of(written: &str, name: &str) -> bool {
    written.replace('_', "").eq_ignore_ascii_case(name)
}

fn object(members: &[(&'static str, Raw)]) -> Raw {
    let mut object = Fields::of(json::empty_object());
    members.iter().for_each(|(name, value)| object.set(name, value));
    json::raw(&object)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_member_reaches_the_cli_or_is_named() {
        let denial = json!({ SPECIFIC: { EVENT_NAME: "PreToolUse", "permissionDecision": "deny" } });
        for (given, wanted, problem) in [
            (json!({ "continue_": false, "stop_reason": "a" }), json!({ "continue": false, "stopReason": "a" }), None),
            (json!({ "async_": true, "continue_": false, "reason": null }), json!({ "continue": false }), None),
            (json!({ "hook_specific_output": { "permission_decision": "deny" } }), denial.clone(), None),
            (json!({ "permissionDecision": "deny" }), denial, None),
            (json!({ "continue": false, "logged": true }), json!({ "continue": false }), Some("logged")),
        ] {
            let (result, left_out) = for_cli(&given.to_string(), "PreToolUse").unwrap();
            assert_eq!((json!(result), left_out.as_deref().and_then(|it| it.split(':').next())), (wanted, problem));
        }
        for given in [json!({ "stopReason": 5 }), json!({ "deny": true }), json!({ SPECIFIC: { EVENT_NAME: "Stop" } })]
        {
            assert!(for_cli(&given.to_string(), "PreToolUse").is_err(), "{given}");
            assert!(for_cli(&given.to_string(), "PostToolUse").unwrap().1.is_some(), "{given}");
        }
    }
}
