//! The item of a tool call: its approval, its output, its result and its task.

use super::{Live, LiveItem, within};
use crate::claude::tools::builtin_tools::{NETWORK_ACCESS, launches_subagent};
use crate::claude::tools::tool_output::MAX_FAILED_OUTPUT;
use crate::timeline::item::is_open;
use crate::timeline::output::{self, MAX_OUTPUT_BYTES, end_of};
use crate::wire::events::{ShellOutput, ToolCompleted, ToolRef};
use crate::wire::state::{Task, TaskKind, TaskStatus};
use crate::wire::timeline::{Item, ItemRole, ItemStatus};

impl Live {
    pub(super) fn call_mut(&mut self, tool_id: &str) -> Option<&mut LiveItem> {
        self.entries.get_mut(self.calls.get(tool_id)?).filter(|call| call.item.tool_id.as_deref() == Some(tool_id))
    }

    pub(super) fn add_call(&mut self, tool: &ToolRef) -> String {
        let ToolRef { scope, tool_id, tool_name } = tool;
        let is_taken = |id: &&String| self.entries.get(*id).is_some_and(|it| it.item.tool_id.as_ref() != Some(tool_id));
        let id = self.calls.get(tool_id).filter(|id| !is_taken(id)).unwrap_or(tool_id).clone();
        // No call leads to the transcript of a workflow's agent.
        let launcher =
            scope.parent_tool_id.as_ref().and_then(|parent| self.call_mut(parent)?.item.tool_name.as_deref());
        let is_stored = tool_name != NETWORK_ACCESS && launcher.is_none_or(launches_subagent);
        let (status, tool_name) = (ItemStatus::Running, Some(tool_name.clone()));
        self.calls.insert(tool_id.clone(), id.clone());
        self.add(
            Item { status, tool_id: Some(tool_id.clone()), tool_name, ..within(scope, &id, ItemRole::Tool) },
            is_stored,
        )
    }

    pub(super) fn change_call(&mut self, tool_id: &str, edit: impl FnOnce(&mut LiveItem)) {
        let Some(id) = self.call_mut(tool_id).map(|call| call.item.id.clone()) else { return };
        self.change(&id, |call| {
            edit(call);
            call.item.status = match (call.result, call.task_end) {
                _ if call.item.approval.is_some() => ItemStatus::Waiting,
                _ if call.item.task.is_some() => ItemStatus::Running,
                (Some(ItemStatus::Completed), Some(task_end)) => task_end,
                (result, _) => result.unwrap_or(ItemStatus::Running),
            };
        });
    }

    pub(super) fn complete_call(&mut self, done: &ToolCompleted) {
        let mut overflow = None;
        self.change_call(&done.tool.tool_id, |LiveItem { item, result, printed, .. }| {
            (item.content, item.is_error, item.denied) = (Some(done.content.clone()), Some(done.is_error), done.denied);
            (item.patch, item.result) = (done.patch.clone(), done.result.clone());
            (item.result_truncated, item.truncated) = (done.result_truncated, done.truncated);
            let was_cut = result.filter(|_| done.denied.is_none());
            *result = was_cut.or(Some(output::status(item)));
            // A command that was stopped, or that goes on in the background, keeps what it has printed.
            let text = output::text(item);
            let lacks_end = done.is_error && *printed > MAX_FAILED_OUTPUT as u64;
            if was_cut.is_none() && !text.is_empty() && !lacks_end {
                item.text = text;
            }
            overflow = output::overflow_file(item);
        });
        self.overflows.extend(overflow.map(|file| (done.tool.tool_id.clone(), file)));
    }

    pub(super) fn add_output(&mut self, piece: &ShellOutput) {
        let Some(LiveItem { item, printed, .. }) = self.call_mut(&piece.tool_id) else { return };
        *printed = printed.saturating_add(piece.skipped_bytes.unwrap_or(0)).saturating_add(piece.text.len() as u64);
        let is_whole = piece.skipped_bytes.is_none();
        if !is_whole {
            item.text.clear();
        }
        item.text.push_str(&piece.text);
        let (id, fits) = (item.id.clone(), item.text.len() <= MAX_OUTPUT_BYTES);
        if !fits {
            // With room to spare, so that the next pieces are deltas again.
            item.text = end_of(&item.text, MAX_OUTPUT_BYTES / 2).into();
        }
        match is_open(item) {
            true if is_whole && fits => self.show_delta(&id, &piece.text),
            true => self.show(&id),
            false => self.change(&id, |_| {}),
        }
    }

    pub(super) fn update_task(&mut self, task: &Task) {
        let Some(tool_id) = &task.tool_id else { return };
        let end = match task.status {
            TaskStatus::Running => None,
            TaskStatus::Failed => Some(ItemStatus::Failed),
            TaskStatus::Stopped => Some(ItemStatus::Interrupted),
            TaskStatus::Completed | TaskStatus::Unknown => Some(ItemStatus::Completed),
        };
        // Progress is not worth a mark.
        if let Some(call) = self.call_mut(tool_id).filter(|call| end.is_none() && call.item.task.is_some()) {
            call.item.task = Some(task.clone());
            let id = call.item.id.clone();
            return self.show(&id);
        }
        self.change_call(tool_id, |call| {
            (call.item.task, call.task_end) = (end.is_none().then(|| task.clone()), end);
            let is_report =
                task.kind != TaskKind::Shell && call.result.is_some() && end != Some(ItemStatus::Interrupted);
            if let Some(summary) = task.summary.as_deref().filter(|_| is_report && call.item.text.is_empty()) {
                call.item.text = end_of(summary, MAX_OUTPUT_BYTES).into();
            }
        });
    }
}
