//! Passes each event, request and fact of a session on to the item that it is about.

use std::collections::HashSet;

use super::{Live, prompt};
use crate::json;
use crate::timeline::fact::Fact;
use crate::timeline::item::{self, is_open};
use crate::wire::events::Event;
use crate::wire::requests::Request;
use crate::wire::state::OpenRequest;
use crate::wire::stored::PromptOrigin;
use crate::wire::timeline::{Item, ItemRole, ItemStatus};

impl Live {
    pub fn take_event(&mut self, event: &Event) {
        match event {
            Event::MessageDelta(block) => self.stream(ItemRole::Assistant, block),
            Event::ThinkingDelta(block) => self.stream(ItemRole::Thinking, block),
            Event::MessageCompleted(block) => self.complete_block(ItemRole::Assistant, block),
            Event::ThinkingCompleted(block) => self.complete_block(ItemRole::Thinking, block),
            Event::MessageDiscarded(block) | Event::MessageRetracted(block) => self.remove(&block.message_id),
            Event::ToolDelta(delta) if self.call_mut(&delta.tool.tool_id).is_none() => {
                let id = self.add_call(&delta.tool);
                self.show(&id);
            }
            Event::ToolDiscarded(tool) => _ = self.calls.remove(&tool.tool_id).map(|id| self.remove(&id)),
            Event::ToolStarted(started) => {
                // A deferred call starts again in a later turn.
                if self.call_mut(&started.tool.tool_id).is_none_or(|call| call.item.input.is_some()) {
                    self.add_call(&started.tool);
                }
                self.change_call(&started.tool.tool_id, |call| call.item.input = Some(started.input.clone()));
            }
            Event::ToolCompleted(done) => self.complete_call(done),
            Event::ShellOutput(piece) => self.add_output(piece),
            Event::TaskUpdated(update) => self.update_task(&update.task),
            Event::Notice(notice) if notice.scope.parent_tool_id.is_none() => self.take_notice(notice),
            Event::TurnStarted(turn) => self.start_turn(turn),
            Event::TurnCompleted(turn) => self.end_turn(turn),
            _ => {}
        }
    }

    pub fn take_request(&mut self, id: u64, request: &Request) {
        if let Request::Permission(asked) = request {
            let approval = OpenRequest { id, op: request.op().into(), params: json::raw(request) };
            self.change_call(&asked.tool.tool_id, |call| call.item.approval = Some(approval));
        }
    }

    pub fn take_fact(&mut self, fact: Fact) {
        match fact {
            Fact::Accepted { turn_id, text, content } => {
                let prompt = prompt(turn_id.to_string(), Some(turn_id), PromptOrigin::Host, text);
                let id = self.add(Item { content, status: ItemStatus::Queued, ..prompt }, true);
                self.changed(&id);
            }
            Fact::Requeued { turn_id } => self.remove(&item::id_of_end(&turn_id.to_string())),
            Fact::CallNamed { tool_id, id } => _ = self.calls.entry(tool_id).or_insert(id),
            Fact::CallCut { tool_id } => {
                _ = self.call_mut(&tool_id).map(|it| it.result = Some(ItemStatus::Interrupted))
            }
            Fact::CommandOutput { id } => self.command_output = Some(id),
            Fact::Summary(text) => {
                if let Some(id) =
                    self.compaction.take_if(|id| self.entries.get(id).is_some_and(|it| !is_open(&it.item)))
                {
                    self.change(&id, |entry| (entry.item.text, entry.is_stored) = (text, true));
                }
            }
            Fact::OutputEnd { tool_id, text } => self.change_call(&tool_id, |call| call.item.text = text),
            Fact::RequestEnded { id, tool_id } => {
                if self.call_mut(&tool_id).is_some_and(|call| call.item.approval.as_ref().is_some_and(|it| it.id == id))
                {
                    self.change_call(&tool_id, |call| call.item.approval = None);
                }
            }
            Fact::LateChanges { turn_id, changes } => {
                self.change(&item::id_of_end(&turn_id.to_string()), |end| end.item.changes = Some(changes));
            }
            Fact::Cleared => {
                if let Some(marker) = self.running_turn.as_deref().map(item::clear_marker) {
                    let id = self.add(marker, false);
                    self.changed(&id);
                }
            }
            Fact::Rewound(ids) => self.rewind(ids),
        }
    }

    fn rewind(&mut self, mut ids: Vec<String>) {
        let mut seen = HashSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        ids.iter().for_each(|id| self.remove(id));
        self.calls.retain(|_, id| !seen.contains(id));
    }
}
