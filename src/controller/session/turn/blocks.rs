//! The blocks of a turn's replies. Deltas are a preview, and the `assistant` frame corrects them.

use std::collections::HashSet;

use super::answer_text::{self, AnswerText};
use crate::claude::link::conversation::{STRUCTURED_OUTPUT_TOOL, block_id};
use crate::claude::link::frames::{BlockKind, StreamEvent, was_cut_off};
use crate::claude::tools::names::declared_tool_name;
use crate::controller::context::Context;
use crate::timeline::fact::Fact;
use crate::wire::events::{BlockDiscarded, BlockText, Event, Scope, ToolDelta, ToolRef};

/// A block that is still streaming.
struct StreamingBlock {
    index: usize,
    kind: BlockKind,
    /// Its `message_id` or its `tool_id`.
    id: String,
    tool_name: String,
    /// The deltas so far. A tool's are not kept.
    text: String,
    /// The host has a delta of it.
    is_shown: bool,
}

#[derive(Default)]
pub struct Blocks {
    scope: Scope,
    sends_deltas: bool,
    /// The model's message that the drafts belong to.
    message: String,
    message_finished: bool,
    /// Blocks below this index are complete.
    next_index: usize,
    drafts: Vec<StreamingBlock>,
    ended_ids: HashSet<String>,
    pub answer: AnswerText,
}

impl Blocks {
    pub fn new(scope: Scope, sends_deltas: bool) -> Self {
        Self { scope, sends_deltas, ..Self::default() }
    }

    pub fn finish_message(&mut self, stop_reason: &str) {
        self.message_finished = true;
        if was_cut_off(stop_reason) {
            self.answer.expect_rest(&self.message, answer_text::NOTHING);
        } else {
            self.answer.close();
        }
    }

    /// Moves on to another message. What the last one left is whole if the model finished it, and given up if not.
    pub fn enter(&mut self, message: &str, cx: &mut Context) {
        if message != self.message && !message.is_empty() {
            self.end(self.message_finished, cx);
            (self.message, self.message_finished, self.next_index) = (message.to_owned(), false, 0);
        }
    }

    pub fn stream(&mut self, event: StreamEvent, cx: &mut Context) {
        match event {
            StreamEvent::MessageStart { id } => {
                if id == self.message {
                    // A second message under one id: its blocks still need ids of their own.
                    self.end(self.message_finished, cx);
                    (self.message_finished, self.next_index) = (false, 0);
                }
                self.enter(&id, cx);
            }
            StreamEvent::BlockStart { index, tool: Some((id, name)) } if name != STRUCTURED_OUTPUT_TOOL => {
                if self.drafts.iter().all(|draft| draft.index != index && draft.id != id) {
                    cx.tell(Fact::CallNamed { tool_id: id.clone(), id: block_id(&self.message, index) });
                    self.draft(index, BlockKind::ToolInput, id, declared_tool_name(&name).to_owned());
                }
            }
            StreamEvent::BlockStart { .. } => {}
            StreamEvent::Delta { index, kind, text } => self.delta(index, kind, &text, cx),
            StreamEvent::MessageFinished { stop_reason, .. } => self.finish_message(&stop_reason),
            StreamEvent::Abandoned { from_index } => {
                if from_index > 0 {
                    self.answer.expect_rest(&self.message, answer_text::PARAGRAPH);
                }
                for draft in self.drafts.extract_if(.., |draft| draft.index >= from_index).collect::<Vec<_>>() {
                    self.discard(draft, cx);
                }
            }
        }
    }

    fn draft(&mut self, index: usize, kind: BlockKind, id: String, tool_name: String) {
        self.drafts.push(StreamingBlock { index, kind, id, tool_name, text: String::new(), is_shown: false });
    }

    fn delta(&mut self, index: usize, kind: BlockKind, text: &str, cx: &mut Context) {
        if text.is_empty() {
            return;
        }
        if kind != BlockKind::ToolInput
            && index >= self.next_index
            && self.drafts.iter().all(|draft| draft.index != index)
        {
            self.draft(index, kind, self.id_of(index), String::new());
        }
        let Some(draft) = self.drafts.iter_mut().find(|draft| draft.index == index && draft.kind == kind) else {
            return;
        };
        if kind != BlockKind::ToolInput {
            draft.text.push_str(text);
        }
        if self.sends_deltas {
            draft.is_shown = true;
            cx.emit(match kind {
                BlockKind::ToolInput => {
                    Event::ToolDelta(ToolDelta { tool: draft.tool(&self.scope), partial_json: text.into() })
                }
                _ => delta_event(kind, block_text(&self.scope, &draft.id, text)),
            });
        }
    }

    /// No two blocks share an id, not even one that the host was told to drop.
    fn id_of(&self, index: usize) -> String {
        let mut id = block_id(&self.message, index);
        while self.is_taken(&id) {
            id.push('+');
        }
        id
    }

    fn is_taken(&self, id: &str) -> bool {
        id.is_empty() || self.ended_ids.contains(id) || self.drafts.iter().any(|draft| draft.id == id)
    }

    /// The CLI's final text of the next block of this kind. Returns its `message_id`, unless it is empty.
    pub fn prose(&mut self, kind: BlockKind, text: &str, cx: &mut Context) -> Option<String> {
        let position = self.drafts.iter().position(|draft| draft.kind == kind && text.starts_with(&draft.text));
        let position = position.or_else(|| self.drafts.iter().rposition(|draft| draft.kind == kind));
        let (index, id, streamed) = match position.map(|position| self.take_draft(position, cx)) {
            Some(draft) if text.starts_with(&draft.text) => (draft.index, draft.id, draft.text.len()),
            Some(draft) => {
                let index = draft.index;
                self.discard(draft, cx);
                (index, self.id_of(index), 0)
            }
            None => (self.next_index, self.id_of(self.next_index), 0),
        };
        self.pass(index);
        self.finish(kind, &id, text, streamed, cx);
        (!text.is_empty()).then_some(id)
    }

    /// Output of the CLI itself, which never streams.
    pub fn command_output(&mut self, id: &str, text: &str, cx: &mut Context) {
        let id = if self.is_taken(id) { self.id_of(self.next_index) } else { id.to_owned() };
        cx.tell(Fact::CommandOutput { id: id.clone() });
        self.finish(BlockKind::Text, &id, text, 0, cx);
    }

    /// The next block is no prose: a call of this tool, or something that the host does not see.
    pub fn other_block(&mut self, tool_id: Option<&str>, cx: &mut Context) {
        if tool_id.is_some() {
            self.answer.close();
        }
        let index = tool_id.and_then(|tool_id| self.tool_started(tool_id, cx));
        if let (Some(tool_id), None) = (tool_id, index) {
            cx.tell(Fact::CallNamed { tool_id: tool_id.into(), id: block_id(&self.message, self.next_index) });
        }
        self.pass(index.unwrap_or(self.next_index));
    }

    pub fn is_streaming_call(&self, tool_id: &str) -> bool {
        self.drafts.iter().any(|draft| draft.kind == BlockKind::ToolInput && draft.id == tool_id)
    }

    /// Returns the index of the block that streamed this call.
    pub fn tool_started(&mut self, tool_id: &str, cx: &mut Context) -> Option<usize> {
        let position =
            self.drafts.iter().position(|draft| draft.kind == BlockKind::ToolInput && draft.id == tool_id)?;
        Some(self.take_draft(position, cx).index)
    }

    fn pass(&mut self, index: usize) {
        self.next_index = self.next_index.max(index.saturating_add(1));
    }

    /// Prose that streamed before this block is whole, though its own frame never came.
    fn take_draft(&mut self, position: usize, cx: &mut Context) -> StreamingBlock {
        let taken = self.drafts.remove(position);
        let is_earlier_prose =
            |draft: &mut StreamingBlock| draft.index < taken.index && draft.kind != BlockKind::ToolInput;
        for draft in self.drafts.extract_if(.., is_earlier_prose).collect::<Vec<_>>() {
            self.keep(&draft, cx);
        }
        taken
    }

    /// Ends every draft. `keep_prose` completes text and thinking with what has arrived.
    pub fn end(&mut self, keep_prose: bool, cx: &mut Context) {
        for draft in std::mem::take(&mut self.drafts) {
            if keep_prose && draft.kind != BlockKind::ToolInput {
                self.keep(&draft, cx);
            } else {
                self.discard(draft, cx);
            }
        }
    }

    fn keep(&mut self, draft: &StreamingBlock, cx: &mut Context) {
        self.pass(draft.index);
        self.finish(draft.kind, &draft.id, &draft.text, draft.text.len(), cx);
    }

    fn finish(&mut self, kind: BlockKind, message_id: &str, text: &str, streamed: usize, cx: &mut Context) {
        if text.is_empty() {
            return;
        }
        if self.sends_deltas && streamed < text.len() {
            cx.emit(delta_event(kind, block_text(&self.scope, message_id, &text[streamed..])));
        }
        cx.emit(completed_event(kind, block_text(&self.scope, message_id, text)));
        self.ended_ids.insert(message_id.to_owned());
        if kind == BlockKind::Text {
            self.answer.push(&self.message, message_id, text);
        }
    }

    fn discard(&mut self, draft: StreamingBlock, cx: &mut Context) {
        if draft.is_shown {
            cx.emit(match draft.kind {
                BlockKind::ToolInput => Event::ToolDiscarded(draft.tool(&self.scope)),
                _ => {
                    Event::MessageDiscarded(BlockDiscarded { scope: self.scope.clone(), message_id: draft.id.clone() })
                }
            });
            self.ended_ids.insert(draft.id);
        }
    }
}

impl StreamingBlock {
    fn tool(&self, scope: &Scope) -> ToolRef {
        ToolRef { scope: scope.clone(), tool_id: self.id.clone(), tool_name: self.tool_name.clone() }
    }
}

pub fn block_text(scope: &Scope, message_id: &str, text: &str) -> BlockText {
    BlockText { scope: scope.clone(), message_id: message_id.into(), text: text.into() }
}

fn delta_event(kind: BlockKind, block: BlockText) -> Event {
    if kind == BlockKind::Thinking { Event::ThinkingDelta(block) } else { Event::MessageDelta(block) }
}

pub fn completed_event(kind: BlockKind, block: BlockText) -> Event {
    if kind == BlockKind::Thinking { Event::ThinkingCompleted(block) } else { Event::MessageCompleted(block) }
}
