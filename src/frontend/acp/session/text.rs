//! A session's text: messages, thoughts, notices and compactions.

use std::rc::Rc;

use uuid::Uuid;

use crate::claude::tools::tool_view::ToolKind;
use crate::frontend::acp::client::Client;
use crate::frontend::acp::update::{AcpContent, AcpStatus, Chunk, Severity, ToolCall, ToolContent, Update};

/// Many clients ignore the ids of messages, and would run one into the next.
const GAP: &str = "\n\n";
const MAX_HELD_NOTICES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Answer,
    Thought,
}

impl Voice {
    pub fn update(self, chunk: Chunk) -> Update {
        match self {
            Self::Answer => Update::AgentMessageChunk(chunk),
            Self::Thought => Update::AgentThoughtChunk(chunk),
        }
    }
}

pub struct TextStream {
    client: Rc<Client>,
    session: String,
    /// A new id starts a new message in the client, so blocks that follow each other go under the first one's id.
    message: Option<(Voice, String)>,
    /// A turn ended with an answer, and nothing was shown since.
    follows_answer: bool,
    held_notices: Vec<(Severity, String)>,
    /// Its id, and how it has ended if that is not yet shown.
    compaction: Option<(String, Option<AcpStatus>)>,
}

impl TextStream {
    pub fn new(client: Rc<Client>, session: String) -> Self {
        Self { client, session, message: None, follows_answer: false, held_notices: Vec::new(), compaction: None }
    }

    pub fn write(&mut self, voice: Voice, block_id: &str, text: String) {
        if !text.is_empty() {
            let needs_gap = std::mem::take(&mut self.follows_answer) && voice == Voice::Answer;
            let text = if needs_gap { format!("{GAP}{text}") } else { text };
            self.message.take_if(|(open, _)| *open != voice);
            let message_id = self.message.get_or_insert_with(|| (voice, block_id.into())).1.clone();
            self.send(voice, Chunk::text(message_id, text));
        }
    }

    pub fn end_message(&mut self) {
        (self.message, self.follows_answer) = (None, false);
    }

    /// The next turn may come with no prompt before it, as a subagent's follow-up does.
    pub fn end_turn(&mut self) {
        self.follows_answer |= matches!(self.message.take(), Some((Voice::Answer, _)));
    }

    fn send(&self, voice: Voice, chunk: Chunk) {
        self.client.update(&self.session, voice.update(chunk));
    }

    /// A whole message of the sidecar's own.
    pub fn say(&mut self, text: String) {
        self.interject(Voice::Answer, text);
    }

    pub fn interject(&mut self, voice: Voice, text: String) {
        let gap = if self.message.take().is_some_and(|(open, _)| open == voice) { GAP } else { "" };
        self.send(voice, Chunk::text(Uuid::new_v4().to_string(), format!("{gap}{text}")));
    }

    pub fn hold_notice(&mut self, severity: Severity, text: String) {
        if self.held_notices.len() < MAX_HELD_NOTICES && self.held_notices.iter().all(|(_, held)| *held != text) {
            self.held_notices.push((severity, text));
        }
    }

    pub fn drop_notices(&mut self) {
        self.held_notices.clear();
    }

    /// The user's prompt stands between what was said and what follows.
    pub fn begin_prompt(&mut self) {
        self.follows_answer = false;
        self.release_notices();
    }

    pub fn release_notices(&mut self) {
        for (severity, title) in std::mem::take(&mut self.held_notices) {
            if self.client.can().notices {
                self.client.update(&self.session, Update::Notice { severity, title });
            } else {
                self.say(format!("**Note:** {title}\n\n"));
            }
        }
    }

    pub fn begin_compaction(&mut self, id: String) {
        self.settle_compaction(false);
        self.end_message();
        self.show_compaction(id.clone(), AcpStatus::InProgress, None);
        self.compaction = Some((id, None));
    }

    pub fn expect_compaction(&mut self, status: AcpStatus) {
        self.compaction.iter_mut().for_each(|(_, end)| *end = Some(status));
    }

    /// Shows the end that was expected, since something else has followed.
    pub fn settle_compaction(&mut self, was_stopped: bool) {
        if let Some((_, Some(status))) = self.compaction {
            self.end_compaction(
                if was_stopped && status == AcpStatus::Failed { AcpStatus::Cancelled } else { status },
                None,
            );
        }
    }

    pub fn end_compaction(&mut self, status: AcpStatus, summary: Option<String>) {
        if let Some((id, _)) = self.compaction.take() {
            self.show_compaction(id, status, summary);
        }
    }

    fn show_compaction(&self, id: String, status: AcpStatus, summary: Option<String>) {
        let update = if self.client.can().compaction {
            Update::Compaction {
                compaction_id: id,
                status,
                summary: summary.map(|text| vec![AcpContent::Text { text }]),
            }
        } else {
            let call = ToolCall {
                tool_call_id: id,
                title: Some("Compact the conversation".into()),
                kind: Some(ToolKind::Think),
                status: Some(if status == AcpStatus::Cancelled { AcpStatus::Failed } else { status }),
                content: summary.map(|text| vec![ToolContent::text(text)]),
                ..ToolCall::default()
            };
            if status == AcpStatus::InProgress { Update::ToolCall(call) } else { Update::ToolCallChange(call) }
        };
        self.client.update(&self.session, update);
    }
}
