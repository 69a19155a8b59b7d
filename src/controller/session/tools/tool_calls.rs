//! Tool calls, from their one `tool.started` to their one `tool.completed`.

use std::collections::VecDeque;

use serde_json::value::RawValue;
use uuid::Uuid;

use crate::claude::link::frames::{ToolResult, ToolUse};
use crate::claude::tools::builtin_tools::NETWORK_ACCESS;
use crate::claude::tools::names::declared_tool_name;
use crate::claude::tools::patch::{self, Layout};
use crate::claude::tools::tool_outcome::ToolOutcome;
use crate::claude::tools::tool_output;
use crate::controller::owner::Owner;
use crate::controller::session::recent_ids::RecentIds;
use crate::json::Raw;
use crate::wire::content::Block;
use crate::wire::events::{ToolCompleted, ToolRef, ToolStarted};

const MAX_KEPT_DETAILS: usize = 256;

#[derive(Default)]
pub struct ToolCalls {
    session_id: Uuid,
    open: Vec<OpenToolCall>,
    ended: RecentIds,
    /// A workflow's calls that failed or were denied. Their results come later, with no mark of that.
    failed: RecentIds,
    denied: RecentIds,
    /// What the tools of subagents and workflows returned, by call. Their results come later, without it.
    details: Vec<(String, Owner, Raw)>,
    /// The line ends of the files that calls are about to change. A subagent's call may start only later.
    layouts: VecDeque<(String, Layout)>,
}

/// Once it is taken out of `ToolCalls`, the host is owed its `tool.completed`.
pub struct OpenToolCall {
    reference: ToolRef,
    owner: Owner,
    denied: bool,
    allowed: bool,
    /// The file that it changes, as the model named it.
    written_path: Option<String>,
}

impl ToolCalls {
    pub fn new(session_id: Uuid) -> Self {
        Self { session_id, ..Self::default() }
    }

    /// How frames name a call.
    pub fn reference(&self, call: &ToolUse, owner: &Owner) -> ToolRef {
        let tool_name = declared_tool_name(&call.name).to_owned();
        ToolRef { scope: owner.scope(self.session_id), tool_id: call.id.clone(), tool_name }
    }

    pub fn start(&mut self, call: &ToolUse, owner: Owner) -> ToolStarted {
        let reference = self.reference(call, &owner);
        let written_path = patch::path_in(&call.name, call.input);
        let denied = self.denied.contains(&call.id);
        self.open.push(OpenToolCall { reference: reference.clone(), owner, denied, allowed: false, written_path });
        ToolStarted { tool: reference, input: call.input.to_owned() }
    }

    /// `None` unless the call is open.
    pub fn owner_of(&self, tool_id: &str) -> Option<&Owner> {
        self.open.iter().find(|call| call.id() == tool_id).map(OpenToolCall::owner)
    }

    pub fn written_path(&self, tool_id: &str) -> Option<&str> {
        self.open.iter().find(|call| call.id() == tool_id)?.written_path.as_deref()
    }

    pub fn name_of(&self, tool_id: &str) -> Option<&str> {
        self.open.iter().find(|call| call.id() == tool_id).map(|call| call.reference.tool_name.as_str())
    }

    /// The open calls, oldest first.
    pub fn references(&self) -> impl Iterator<Item = &ToolRef> {
        self.open.iter().map(|call| &call.reference)
    }

    pub fn is_open(&self, tool_id: &str) -> bool {
        self.owner_of(tool_id).is_some()
    }

    pub fn has_started(&self, tool_id: &str) -> bool {
        self.is_open(tool_id) || self.ended.contains(tool_id)
    }

    /// Lets a call that has ended start again.
    pub fn forget_ended(&mut self, tool_id: &str) {
        self.ended.forget(tool_id);
    }

    /// The newest open call whose tool's name, as the host declared it, passes.
    pub fn newest_named(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&OpenToolCall> {
        self.open.iter().rfind(|call| is_wanted(&call.reference.tool_name))
    }

    pub fn mark_denied(&mut self, tool_id: &str) {
        if let Some(call) = self.open.iter_mut().find(|call| call.id() == tool_id) {
            call.denied = true;
        } else {
            self.denied.remember(tool_id.to_owned());
        }
    }

    pub fn mark_allowed(&mut self, tool_id: &str) {
        if let Some(call) = self.open.iter_mut().find(|call| call.id() == tool_id) {
            call.allowed = true;
        }
    }

    pub fn mark_failed(&mut self, tool_id: &str) {
        self.failed.remember(tool_id.to_owned());
    }

    pub fn has_failed(&self, tool_id: &str) -> bool {
        self.failed.contains(tool_id) || self.open.iter().any(|call| call.id() == tool_id && call.denied)
    }

    pub fn keep_details(&mut self, tool_id: &str, owner: &Owner, details: &RawValue) {
        if self.details.len() < MAX_KEPT_DETAILS {
            self.details.push((tool_id.to_owned(), owner.clone(), details.to_owned()));
        }
    }

    pub fn note_layout(&mut self, tool_id: &str, layout: Layout) {
        self.layouts.truncate(MAX_KEPT_DETAILS);
        self.layouts.push_front((tool_id.to_owned(), layout));
    }

    pub fn take_layout(&mut self, tool_id: &str) -> Layout {
        let position = self.layouts.iter().position(|(id, _)| id == tool_id);
        position.and_then(|at| self.layouts.remove(at)).map(|(_, layout)| layout).unwrap_or_default()
    }

    pub fn take_details(&mut self, tool_id: &str) -> Option<Raw> {
        let position = self.details.iter().position(|(id, ..)| id == tool_id)?;
        Some(self.details.swap_remove(position).2)
    }

    pub fn iter(&self) -> impl Iterator<Item = &OpenToolCall> {
        self.open.iter()
    }

    pub fn take(&mut self, tool_id: &str) -> Option<OpenToolCall> {
        self.take_where(|call| call.id() == tool_id).pop()
    }

    pub fn take_owned(&mut self, is_wanted: impl Fn(&Owner) -> bool) -> Vec<OpenToolCall> {
        self.details.retain(|(_, owner, _)| !is_wanted(owner));
        self.take_where(|call| is_wanted(&call.owner))
    }

    fn take_where(&mut self, is_wanted: impl Fn(&OpenToolCall) -> bool) -> Vec<OpenToolCall> {
        let taken: Vec<_> = self.open.extract_if(.., |call| is_wanted(call)).collect();
        for call in &taken {
            self.ended.remember(call.id().to_owned());
        }
        taken
    }
}

impl OpenToolCall {
    pub fn id(&self) -> &str {
        &self.reference.tool_id
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    pub fn tool_name(&self) -> &str {
        &self.reference.tool_name
    }

    /// The CLI only asks about it, and will give no result.
    pub fn is_only_a_question(&self) -> bool {
        self.tool_name() == NETWORK_ACCESS
    }

    /// For a call that is only a question: the host's decision is its result.
    pub fn decided(self) -> ToolCompleted {
        match (self.allowed, self.denied) {
            (true, _) => self.ended_with("Allowed.", false),
            (_, true) => self.ended_with("Denied.", true),
            _ => self.aborted(),
        }
    }

    /// The CLI reports a call that an interrupt cut as rejected, so its word on that does not count then.
    pub fn completed(self, result: ToolResult, layout: Layout, was_interrupted: bool) -> ToolCompleted {
        let outcome = ToolOutcome::read(result.content, result.details, result.is_error, |_| layout);
        ToolCompleted {
            tool: self.reference,
            content: outcome.content,
            is_error: result.is_error,
            denied: (result.is_error && (self.denied || result.denied && !was_interrupted)).then_some(true),
            patch: outcome.patch,
            result: outcome.result,
            result_truncated: outcome.result_truncated,
            truncated: outcome.truncated,
        }
    }

    /// For a call that a hook put off.
    pub fn deferred(self) -> ToolCompleted {
        ToolCompleted { content: vec![Block::text(tool_output::DEFERRED)], ..self.aborted() }
    }

    /// For a call whose result will never come.
    pub fn aborted(self) -> ToolCompleted {
        self.ended_with(tool_output::NO_RESULT, true)
    }

    fn ended_with(self, text: &str, is_error: bool) -> ToolCompleted {
        ToolCompleted {
            tool: self.reference,
            content: vec![Block::text(text)],
            is_error,
            denied: self.denied.then_some(true),
            patch: None,
            result: None,
            result_truncated: None,
            truncated: None,
        }
    }
}
