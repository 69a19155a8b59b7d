//! Tool calls, from their one `tool.started` to their one `tool.completed`.

use super::Session;
use super::recent::Recent;
use crate::claude::conversation::{STRUCTURED_OUTPUT_TOOL, declared_tool_name};
use crate::claude::frames::{ToolResult, ToolUse};
use crate::claude::patch;
use crate::claude::tool_content::ToolContent;
use crate::controller::context::Context;
use crate::json;
use crate::wire::content::Block;
use crate::wire::events::{CancelReason, Event, Scope, ToolCompleted, ToolRef, ToolStarted};

const MAX_PATCH_BYTES: usize = 1 << 20;

struct OpenTool {
    id: String,
    name: String,
    scope: Scope,
    denied: bool,
}

#[derive(Default)]
pub struct Tools {
    open: Vec<OpenTool>,
    ended: Recent,
}

impl Tools {
    pub fn scope_of(&self, tool_id: &str) -> Option<&Scope> {
        self.open.iter().find(|tool| tool.id == tool_id).map(|tool| &tool.scope)
    }

    /// The newest open call whose name passes.
    pub fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<(&str, &Scope)> {
        self.open.iter().rfind(|tool| is_wanted(&tool.name)).map(|tool| (tool.id.as_str(), &tool.scope))
    }

    pub fn mark_denied(&mut self, tool_id: &str) {
        self.open.iter_mut().filter(|tool| tool.id == tool_id).for_each(|tool| tool.denied = true);
    }

    pub fn has_started(&self, tool_id: &str) -> bool {
        self.scope_of(tool_id).is_some() || self.ended.contains(tool_id)
    }
}

impl OpenTool {
    fn reference(&self) -> ToolRef {
        ToolRef { scope: self.scope.clone(), tool_id: self.id.clone(), tool_name: self.name.clone() }
    }
}

impl Session {
    pub(super) fn start_tool(&mut self, tool: &ToolUse, scope: &Scope, cx: &mut Context) {
        if self.tools.has_started(&tool.id) {
            return;
        }
        let turn = self.turn.as_mut().filter(|turn| turn.scope == *scope);
        if tool.name == STRUCTURED_OUTPUT_TOOL {
            return turn.into_iter().for_each(|turn| turn.offered.push((tool.id.clone(), tool.input.to_owned())));
        }
        if let Some(turn) = turn {
            turn.tool_calls = turn.tool_calls.saturating_add(1);
        }
        self.turn.iter_mut().for_each(|turn| _ = turn.reply.tool_started(&tool.id, &turn.scope, cx));
        let name = declared_tool_name(&tool.name).to_owned();
        let open = OpenTool { id: tool.id.clone(), name, scope: scope.clone(), denied: false };
        cx.emit(Event::ToolStarted(ToolStarted { tool: open.reference(), input: tool.input.to_owned() }));
        self.tools.open.push(open);
    }

    /// Whose a request about this call is. If the call's own frame is late or lost, the request starts it.
    pub(super) fn scope_of_call(&mut self, tool: &mut ToolUse, agent_id: Option<&str>, cx: &mut Context) -> Scope {
        if tool.id.is_empty() {
            let same_name = self.tools.find(|name| name == declared_tool_name(&tool.name));
            tool.id = same_name.map_or_else(|| cx.new_id().to_string(), |(id, _)| id.to_owned());
        }
        if let Some(scope) = self.tools.scope_of(&tool.id) {
            return scope.clone();
        }
        let scope = self.scope_of_agent(agent_id, cx);
        self.start_tool(tool, &scope, cx);
        scope
    }

    pub(super) fn complete_tool(&mut self, result: ToolResult, cx: &mut Context) {
        let stopping = self.is_ending() || self.turn.as_ref().is_some_and(|turn| turn.interrupted);
        if let Some(turn) = self.turn.as_mut().filter(|_| result.is_error && !stopping) {
            turn.offered.retain(|(tool_id, _)| *tool_id != result.tool_id);
        }
        let Some(position) = self.tools.open.iter().position(|tool| tool.id == result.tool_id) else { return };
        let tool = self.tools.open.remove(position);
        self.fail_asks(|ask| ask.tool_id.as_ref() == Some(&tool.id), CancelReason::Withdrawn, cx);
        self.launcher_completed(&tool.id, cx);
        let content = ToolContent::read(result.content);
        let mut patch = result.details.filter(|_| !result.is_error).and_then(patch::unified_diff);
        let patch_is_cut = patch.as_ref().is_some_and(|patch| patch.len() > MAX_PATCH_BYTES);
        patch.iter_mut().for_each(|patch| patch.truncate(json::prefix(patch, MAX_PATCH_BYTES).len()));
        cx.emit(Event::ToolCompleted(ToolCompleted {
            tool: tool.reference(),
            content: content.blocks,
            is_error: result.is_error,
            denied: (result.is_error && (tool.denied || result.denied && !stopping)).then_some(true),
            patch,
            truncated: (content.truncated || patch_is_cut).then_some(true),
        }));
        self.tools.ended.remember(tool.id);
    }

    /// Completes calls whose result will never come.
    pub(super) fn abort_tools(&mut self, is_wanted: impl Fn(&Scope) -> bool, cx: &mut Context) {
        for tool in self.tools.open.extract_if(.., |tool| is_wanted(&tool.scope)).collect::<Vec<_>>() {
            self.fail_asks(|ask| ask.tool_id.as_ref() == Some(&tool.id), CancelReason::Withdrawn, cx);
            self.launcher_completed(&tool.id, cx);
            cx.emit(Event::ToolCompleted(ToolCompleted {
                tool: tool.reference(),
                content: vec![Block::text("The call ended without a result.")],
                is_error: true,
                denied: tool.denied.then_some(true),
                patch: None,
                truncated: None,
            }));
            self.tools.ended.remember(tool.id);
        }
    }
}
