//! The host's hooks, and the one that the sidecar keeps for itself.

use std::collections::BTreeMap;

use super::Session;
use super::asks::Subject;
use crate::claude::control::{self, HookMatcher, NO_TIMEOUT_SECONDS};
use crate::claude::conversation::{STRUCTURED_OUTPUT_TOOL, declared_tool_name};
use crate::claude::frames::HookCallback;
use crate::controller::config;
use crate::controller::context::{AskKind, Context};
use crate::json::{self, Fields, Raw};
use crate::wire::options::Options;
use crate::wire::requests::{HookCall, Request};

/// A stopped subagent makes the CLI start a turn, and no interrupt can forestall it. This hook on each prompt can.
const GATE: &str = "gate";
const GUARD_EVENT: &str = "PreToolUse";

pub fn matchers(options: &Options) -> BTreeMap<&str, Vec<HookMatcher>> {
    let gate = HookMatcher {
        hook_callback_ids: [GATE.into()],
        matcher: None,
        timeout: Some(NO_TIMEOUT_SECONDS),
        on_failure: None,
    };
    let mut matchers = BTreeMap::from([("UserPromptSubmit", vec![gate])]);
    for (index, hook) in options.hooks.iter().flatten().enumerate() {
        let matches_tools = hook.event.contains("ToolUse") || hook.event.starts_with("Permission");
        matchers.entry(hook.event.as_str()).or_default().push(HookMatcher {
            hook_callback_ids: [index.to_string()],
            matcher: hook.matcher.as_deref().map(if matches_tools { config::cli_matcher } else { str::to_owned }),
            timeout: hook.timeout_ms.map(|milliseconds| (milliseconds.get() as f64 / 1000.0).min(NO_TIMEOUT_SECONDS)),
            on_failure: (hook.event == GUARD_EVENT).then_some("block"),
        });
    }
    matchers
}

impl Session {
    pub(super) fn call_hook(&mut self, id: String, mut callback: HookCallback, cx: &mut Context) {
        let config = self.config.clone();
        let hooks = config.options.hooks.as_deref().unwrap_or_default();
        let Some((index, hook)) =
            callback.callback_id.parse().ok().and_then(|index: usize| Some((index, hooks.get(index)?)))
        else {
            return self.pass_gate(&id, &callback, cx);
        };
        let guards_tool = hook.event == GUARD_EVENT;
        let mut tool = callback.tool.take().filter(|tool| tool.name != STRUCTURED_OUTPUT_TOOL);
        let scope = match &mut tool {
            Some(tool) if guards_tool || self.tools.scope_of(&tool.id).is_some() => {
                self.scope_of_call(tool, callback.agent_id.as_deref(), cx)
            }
            _ => self.scope_of_agent(callback.agent_id.as_deref(), cx),
        };
        let request =
            HookCall { scope: scope.clone(), hook: index, event: hook.event.clone(), input: for_host(callback.input) };
        let tool_id = tool.map(|tool| tool.id).filter(|tool_id| self.tools.scope_of(tool_id).is_some());
        let subject = Subject { scope: scope.clone(), tool_id, cli_request: id, kind: AskKind::Hook { guards_tool } };
        self.ask(&Request::HookCall(request), subject, cx);
    }

    fn pass_gate(&mut self, id: &str, callback: &HookCallback, cx: &mut Context) {
        let reported = callback.reported_tasks().filter(|_| self.running_turn().is_none());
        match reported {
            Some(task_ids) if self.tasks.block_follow_up(&task_ids) => {
                let block = control::prompt_block("the user stopped the background tasks");
                return self.write(control::answer(id, &block), cx);
            }
            // From here on only an interrupt can stop that turn, so it has to be known.
            Some(_) => self.ensure_turn(cx),
            None => {}
        }
        self.write(control::answer(id, &json::empty_object()), cx);
    }
}

/// A hook's input, or one of its `tool_calls`, with tools named as the host declared them.
fn for_host(input: Fields) -> Raw {
    let calls = input.raw_list("tool_calls").map(|_| input.objects("tool_calls").into_iter().map(for_host));
    let suggestions = input.get::<Vec<_>>("permission_suggestions").map(|all| all.into_iter().map(config::for_host));
    let renamed = [
        ("tool_name", input.text("tool_name").map(|name| json::raw(&declared_tool_name(&name)))),
        ("tool_calls", calls.map(|calls| json::raw(&Vec::from_iter(calls)))),
        ("permission_suggestions", suggestions.map(|suggestions| json::raw(&Vec::from_iter(suggestions)))),
    ];
    let mut input = input;
    renamed.iter().for_each(|(member, value)| value.iter().for_each(|value| input.set(member, value)));
    json::raw(&input)
}
