//! Hooks as the CLI knows them: how they are registered, what they are given, and what they may answer.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{matcher, rules, shells};
use crate::claude::files::config::is_on;
use crate::claude::link::control::{self, HookMatcher};
use crate::claude::link::frames::{CHANGES_HOOK, EDIT_WATCH, HookCallback, ToolResult, ToolUse};
use crate::claude::tools::names::declared_tool_name;
use crate::claude::tools::writes::WRITING_TOOLS;
use crate::json::{self, Fields, Raw};
use crate::process::environment::Environment;

/// A stopped subagent makes the CLI start a turn, and no interrupt can forestall it. This hook on each prompt can.
const GATE: &str = "gate";
/// Why the gate blocks a prompt. The CLI repeats it in a message, which is not for the host.
pub const GATE_REASON: &str = "the user stopped the background tasks";
/// A workflow's agents print no frames. Hooks on these events are the only word of how their calls ended,
/// and of what a subagent's tools returned.
const CALL_WATCH: &str = "calls";
/// Only a hook can keep the CLI from running a deferred call unasked, or a second time.
const DEFERRAL_GUARD: &str = "deferral";
const BATCH_EVENT: &str = "PostToolBatch";
const SUCCESS_EVENT: &str = "PostToolUse";
const FAILURE_EVENT: &str = "PostToolUseFailure";
const GUARD_EVENT: &str = "PreToolUse";
pub const PROMPT_EVENT: &str = "UserPromptSubmit";
const BARE_FLAG: &str = "--bare";
const BARE_VARIABLE: &str = "CLAUDE_CODE_SIMPLE";
/// The longest timeout that a JavaScript timer can hold, for callbacks that must have no deadline.
const NO_TIMEOUT_SECONDS: f64 = 2_147_483.0;

pub struct HostHook<'a> {
    pub event: &'a str,
    pub matcher: Option<&'a str>,
    pub timeout_ms: Option<NonZeroU64>,
}

/// Whether the call waits for a hook on this event, and must not run if the hook fails.
pub fn guards_tool(event: &str) -> bool {
    event == GUARD_EVENT
}

/// For an event whose hook blocks its tool or its prompt if it gives no answer: how long the CLI waits by default.
pub fn time_until_block(event: &str) -> Option<Duration> {
    match event {
        GUARD_EVENT => Some(Duration::from_secs(600)),
        "UserPromptSubmit" => Some(Duration::from_secs(30)),
        _ => None,
    }
}

/// What keeps a CLI with these further arguments and variables from calling any hook.
pub fn why_off(arguments: &[String], env: &Environment) -> Option<&'static str> {
    let by_flag = arguments.iter().any(|argument| argument == BARE_FLAG).then_some(BARE_FLAG);
    by_flag.or(is_on(env, BARE_VARIABLE).then_some(BARE_VARIABLE))
}

/// The hooks to register, by event: the sidecar's own, and the host's, whose callback id is their index.
pub fn matchers<'a>(
    hooks: impl Iterator<Item = HostHook<'a>>,
    guards_deferred_call: bool,
    tracks_changes: bool,
) -> BTreeMap<&'a str, Vec<HookMatcher>> {
    let own = |id: &str| HookMatcher {
        hook_callback_ids: [id.into()],
        matcher: None,
        timeout: Some(NO_TIMEOUT_SECONDS),
        on_failure: None,
    };
    let mut matchers = BTreeMap::from(
        [(PROMPT_EVENT, GATE), (BATCH_EVENT, CALL_WATCH), (SUCCESS_EVENT, CALL_WATCH), (FAILURE_EVENT, CALL_WATCH)]
            .map(|(event, id)| (event, vec![own(id)])),
    );
    if guards_deferred_call {
        matchers.insert(GUARD_EVENT, vec![own(DEFERRAL_GUARD)]);
    }
    let before_edits = HookMatcher { matcher: Some("Write|Edit|NotebookEdit".into()), ..own(EDIT_WATCH) };
    matchers.entry(GUARD_EVENT).or_default().push(before_edits);
    // The CLI calls hooks in this order, so a capture comes before any hook of the host.
    for event in [PROMPT_EVENT, GUARD_EVENT, SUCCESS_EVENT, FAILURE_EVENT].into_iter().filter(|_| tracks_changes) {
        let matcher = matcher::is_about_tools(event).then(|| WRITING_TOOLS.into());
        matchers.entry(event).or_default().insert(0, HookMatcher { matcher, ..own(CHANGES_HOOK) });
    }
    for (index, hook) in hooks.enumerate() {
        let for_cli = |text: &str| match matcher::is_about_tools(hook.event) {
            true => matcher::for_cli(shells::widened(text).as_deref().unwrap_or(text)),
            false => text.to_owned(),
        };
        matchers.entry(hook.event).or_default().push(HookMatcher {
            hook_callback_ids: [index.to_string()],
            matcher: hook.matcher.map(for_cli),
            timeout: hook.timeout_ms.map(|milliseconds| (milliseconds.get() as f64 / 1000.0).min(NO_TIMEOUT_SECONDS)),
            on_failure: guards_tool(hook.event).then_some("block"),
        });
    }
    matchers
}

/// The call that waits for this callback's leave to run.
pub fn guarded_call<'a>(callback: &'a HookCallback) -> Option<&'a str> {
    callback.tool.as_ref().filter(|_| callback.input.is("hook_event_name", GUARD_EVENT)).map(|call| &*call.id)
}

/// The call that this callback reports as failed.
pub fn failed_call<'a>(callback: &'a HookCallback) -> Option<&'a str> {
    callback.tool.as_ref().filter(|_| callback.input.is("hook_event_name", FAILURE_EVENT)).map(|call| &*call.id)
}

/// The call that this callback reports as done, and the object that its tool returned.
pub fn returned_object<'a>(callback: &'a HookCallback) -> Option<(&'a str, &'a RawValue)> {
    let call = callback.tool.as_ref().filter(|_| callback.input.is("hook_event_name", SUCCESS_EVENT))?;
    Some((&call.id, callback.input.raw_object("tool_response")?))
}

/// The calls of one reply that this callback reports as over, under the CLI's ids. Each result is what the model got.
/// `is_error` is set only for a call that never ran, since a tool's own failure is reported apart.
pub fn ended_calls<'a>(callback: &HookCallback<'a>) -> Vec<(ToolUse<'a>, ToolResult<'a>)> {
    let read = |fields: &Fields<'a>| {
        let (call, content) = (ToolUse::read(fields, "tool_input"), fields.raw("tool_response"));
        let is_error = content.is_some_and(|content| content.get().starts_with("\"<tool_use_error>"));
        let result = ToolResult { tool_id: call.id.clone(), content, is_error, denied: false, details: None };
        (call, result)
    };
    callback.input.objects("tool_calls").iter().map(read).collect()
}

/// A hook's input for the host, in which the call has the id that the host knows.
pub fn input_about_call(input: Fields, tool_id: Option<&str>) -> Raw {
    let tool_id = tool_id.filter(|_| input.has("tool_use_id")).map(|tool_id| json::raw(&tool_id));
    let mut input = input;
    if let Some(tool_id) = &tool_id {
        input.set("tool_use_id", tool_id);
    }
    input_for_host(input)
}

/// A hook's input, or one of its `tool_calls`, with tools named as the host declared them.
fn input_for_host(input: Fields) -> Raw {
    let calls = input.raw_list("tool_calls").map(|_| input.objects("tool_calls").into_iter().map(input_for_host));
    let suggestions =
        input.get::<Vec<_>>("permission_suggestions").map(|all| all.into_iter().map(rules::suggestion_for_host));
    let renamed = [
        ("tool_name", input.text("tool_name").map(|name| json::raw(&declared_tool_name(&name)))),
        ("tool_calls", calls.map(|calls| json::raw(&Vec::from_iter(calls)))),
        ("permission_suggestions", suggestions.map(|suggestions| json::raw(&Vec::from_iter(suggestions)))),
    ];
    let mut input = input;
    for (member, value) in &renamed {
        if let Some(value) = value {
            input.set(member, value);
        }
    }
    json::raw(&input)
}

/// What one of the host's hooks answered.
pub struct HookOutput<'a> {
    output: Fields<'a>,
    specific: Fields<'a>,
    decision: Fields<'a>,
    updates: Option<Vec<Map<String, Value>>>,
}

impl<'a> HookOutput<'a> {
    /// `output` has been through `hook_result::for_cli`.
    pub fn read(output: &'a RawValue) -> Self {
        let output = Fields::of(output);
        let specific = output.object("hookSpecificOutput");
        let decision = specific.object("decision");
        let mut read = Self { updates: decision.get("updatedPermissions"), output, specific, decision };
        if read.denies()
            && let Some(updates) = &mut read.updates
        {
            updates.clear();
        }
        read
    }

    pub fn denies(&self) -> bool {
        self.specific.is("permissionDecision", "deny") || self.decision.is("behavior", "deny")
    }

    /// Whether it says what is to happen with its tool call.
    pub fn decides(&self) -> bool {
        self.specific.has("permissionDecision") || self.output.has("decision")
    }

    /// Why it stops the turn, if it does and says why.
    pub fn stop_reason(&self) -> Option<String> {
        self.output.get("stopReason").filter(|_| self.output.get("continue") == Some(false))
    }

    /// The rules and folders that it grants. The CLI gets them as the caller leaves them.
    pub fn permission_updates(&mut self) -> Option<&mut Vec<Map<String, Value>>> {
        self.updates.as_mut()
    }

    pub fn into_answer(self, request_id: &str) -> Vec<u8> {
        let updates = self.updates.map(|updates| json::raw(&updates));
        let decision = with_member(self.decision, "updatedPermissions", updates);
        let decision = self.specific.raw_object("decision").map(|_| decision);
        let specific = with_member(self.specific, "decision", decision);
        let specific = self.output.raw_object("hookSpecificOutput").map(|_| specific);
        control::answer(request_id, &with_member(self.output, "hookSpecificOutput", specific))
    }
}

/// The object as JSON, with a new value for one member if there is one.
fn with_member(object: Fields, member: &str, value: Option<Raw>) -> Raw {
    let mut object = object;
    if let Some(value) = &value {
        object.set(member, value);
    }
    json::raw(&object)
}

/// The output of a PreToolUse hook that blocks its tool.
pub fn tool_denial(reason: &str) -> Value {
    tool_decision("deny", reason)
}

/// The output of a PreToolUse hook that makes its call ask.
pub fn tool_question(reason: &str) -> Value {
    tool_decision("ask", reason)
}

fn tool_decision(decision: &str, reason: &str) -> Value {
    let output =
        json!({ "hookEventName": GUARD_EVENT, "permissionDecision": decision, "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": output })
}

/// Whether the files that a hook on this event names have reached the model.
pub fn may_bring_instructions(event: &str) -> bool {
    [SUCCESS_EVENT, PROMPT_EVENT].contains(&event)
}

/// The output of a hook that decides nothing, and may add to what the model knows.
pub fn with_context(event: &str, context: Option<String>) -> Value {
    context.map_or_else(
        || json!({}),
        |context| json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } }),
    )
}

/// Whether this answer to a PermissionRequest hook lets its call run.
pub fn answer_allows(answer: &[u8]) -> bool {
    let answer = String::from_utf8_lossy(answer);
    let output = Fields::parse(&answer).unwrap_or_default().object("response").object("response");
    output.object("hookSpecificOutput").object("decision").is("behavior", "allow")
}

/// The output of a UserPromptSubmit hook that keeps its prompt from the model.
pub fn prompt_block(reason: &str) -> Value {
    json!({ "decision": "block", "reason": reason })
}
