//! A session's timeline as updates. A load and the live stream both come this way.

use std::collections::{HashMap, HashSet};

use super::AcpSession;
use super::text::Voice;
use crate::frontend::acp::update::{AcpContent, AcpStatus, Chunk, Severity, Update};
use crate::frontend::acp::{content, rewording};
use crate::wire::events::Event;
use crate::wire::stored::PromptOrigin;
use crate::wire::timeline::{Item, ItemRole, ItemStatus, ItemSubtype};
use crate::wire::turn::{TurnErrorCode, TurnStatus};

/// What the client has of the items other than calls. ACP only appends, so nothing may be sent twice.
#[derive(Default)]
pub struct ShownItems {
    blocks: HashMap<String, Prose>,
    /// The prompts, markers and ends of turns. A prompt that the client sent is here from the start.
    pub whole: HashSet<String>,
    /// The turn of the last text.
    turn_id: Option<String>,
    /// The events that wait behind a replay.
    pub held: Option<Vec<Event>>,
    pub is_followed: bool,
}

impl ShownItems {
    /// Nothing is shown yet, and new events wait until the replay is over.
    pub fn behind_replay() -> Self {
        Self { held: Some(Vec::new()), ..Self::default() }
    }
}

struct Prose {
    voice: Voice,
    parent: Option<String>,
    bytes: usize,
}

impl AcpSession {
    pub fn take_item_event(&self, event: Event) {
        if let Some(held) = &mut self.shown.borrow_mut().held {
            return held.push(event);
        }
        match event {
            Event::ItemUpdated(updated) => self.show_item(&updated.item, false),
            Event::ItemDelta(delta) => {
                self.tools.borrow_mut().add_output(&delta.id, &delta.text);
                self.add_text(&delta.id, delta.text);
            }
            Event::ItemRemoved(removed) => self.remove_item(&removed.id),
            _ => {}
        }
    }

    pub fn show_item(&self, item: &Item, is_replay: bool) {
        let is_main = item.parent_tool_id.is_none();
        if is_main && item.role != ItemRole::System && item.status != ItemStatus::Queued {
            self.stream.borrow_mut().settle_compaction(item.outcome == Some(TurnStatus::Interrupted));
        }
        match item.role {
            ItemRole::Assistant => self.show_prose(Voice::Answer, item),
            ItemRole::Thinking => self.show_prose(Voice::Thought, item),
            ItemRole::Tool => {
                let is_new = self.tools.borrow_mut().show(item);
                if is_new && is_main {
                    self.stream.borrow_mut().end_message();
                }
            }
            _ if !is_main || item.status == ItemStatus::Queued => {}
            ItemRole::System if item.subtype == Some(ItemSubtype::Compaction) => self.show_compaction(item),
            _ if !self.shown.borrow_mut().whole.insert(item.id.clone()) => {}
            ItemRole::User if item.origin != Some(PromptOrigin::Background) => self.show_prompt(item),
            ItemRole::System if item.subtype == Some(ItemSubtype::Clear) => {
                self.stream.borrow_mut().say("*Claude's context was cleared here.*\n\n".into());
            }
            ItemRole::System if !item.text.is_empty() => self.stream.borrow_mut().say(item.text.clone()),
            ItemRole::Turn => self.show_end(item, is_replay),
            _ => {}
        }
    }

    fn show_prose(&self, voice: Voice, item: &Item) {
        let mut shown = self.shown.borrow_mut();
        if item.parent_tool_id.is_none() && !shown.blocks.contains_key(&item.id) {
            shown.turn_id.clone_from(&item.turn_id);
        }
        let new = || Prose { voice, parent: item.parent_tool_id.clone(), bytes: 0 };
        let bytes = shown.blocks.entry(item.id.clone()).or_insert_with(new).bytes;
        drop(shown);
        if let Some(rest) = item.text.get(bytes..).filter(|rest| !rest.is_empty()) {
            self.add_text(&item.id, rest.into());
        }
    }

    /// A subagent's text goes only to a client that can set it apart.
    fn add_text(&self, id: &str, text: String) {
        let mut shown = self.shown.borrow_mut();
        let Some(Prose { voice, parent, bytes }) = shown.blocks.get_mut(id) else { return };
        *bytes += text.len();
        let Some(parent) = parent else { return self.stream.borrow_mut().write(*voice, id, text) };
        let thread = self.tools.borrow().thread_of(Some(parent));
        if thread != self.name || self.traits.borrow().shows_subagent_text {
            self.client.update(&thread, voice.update(Chunk::text(id.into(), text).of_subagent(parent)));
        }
    }

    fn show_prompt(&self, item: &Item) {
        self.stream.borrow_mut().end_message();
        let blocks = item.content.as_ref().map(|blocks| blocks.iter().map(content::for_client).collect());
        for mut block in blocks.unwrap_or_else(|| vec![AcpContent::Text { text: item.text.clone() }]) {
            if let AcpContent::Text { text } = &mut block {
                text.truncate(content::without_context(text).len());
                if text.is_empty() {
                    continue;
                }
            }
            self.send(Update::UserMessageChunk(Chunk { content: block, message_id: item.id.clone(), meta: None }));
        }
    }

    /// A compaction's summary comes after its end. Only the end of its turn tells whether it was cancelled.
    fn show_compaction(&self, item: &Item) {
        let mut stream = self.stream.borrow_mut();
        if self.shown.borrow_mut().whole.insert(item.id.clone()) {
            stream.begin_compaction(item.id.clone());
        }
        match item.status {
            ItemStatus::Running => {}
            ItemStatus::Completed if !item.text.is_empty() => {
                stream.end_compaction(AcpStatus::Completed, Some(item.text.clone()))
            }
            ItemStatus::Completed => stream.expect_compaction(AcpStatus::Completed),
            ItemStatus::Interrupted => stream.end_compaction(AcpStatus::Cancelled, None),
            _ => stream.expect_compaction(AcpStatus::Failed),
        }
    }

    fn show_end(&self, item: &Item, is_replay: bool) {
        // A queued prompt that is cancelled ends in the middle of another turn.
        if self.shown.borrow().turn_id == item.turn_id {
            self.stream.borrow_mut().end_turn();
        }
        let Some(error) = &item.error else { return };
        let message = rewording::for_client(&error.message);
        let turn_id = item.caused_by.or_else(|| item.turn_id.as_ref()?.parse().ok());
        let is_answered = turn_id.and_then(|id| self.prompt_of(id)).is_some();
        match error.code {
            _ if is_replay => self.stream.borrow_mut().say(format!("**Note:** {message}\n\n")),
            // A CLI keeps the credential that it started with.
            TurnErrorCode::AuthFailed => self.has_old_login.set(true),
            // ACP's stop reason for these has no room for the cause.
            TurnErrorCode::PromptBlocked | TurnErrorCode::Refusal => self.tell(Severity::Warning, message),
            _ if !is_answered => self.tell(Severity::Warning, message),
            _ => {}
        }
    }

    /// ACP can't take anything back, so the user is told. A rewind, which comes between turns, says so itself.
    fn remove_item(&self, id: &str) {
        self.tools.borrow_mut().abandon(id);
        let mut shown = self.shown.borrow_mut();
        shown.whole.remove(id);
        let was_read = shown.blocks.remove(id).is_some_and(|prose| prose.parent.is_none() && prose.bytes > 0);
        drop(shown);
        if was_read && self.work.borrow().is_busy {
            self.tell(Severity::Info, "Claude gave up the text above.".into());
            self.stream.borrow_mut().end_message();
        }
    }
}
