//! A stored conversation as the updates that `session/load` sends before its response.

use super::agent::Agent;
use super::content;
use super::rpc::Result;
use super::session::Session;
use super::stream::{Stream, Voice};
use super::tools::{CallRef, Outcome, Tools};
use super::update::{Chunk, Content, Status, Update};
use crate::wire::stored::{HistoryBody, HistoryMessage, PromptOrigin, SystemSubtype};

/// It has a stream and tools of its own, since the session may be in the middle of a turn.
struct Replay<'a> {
    session: &'a Session,
    stream: Stream,
    tools: Tools,
}

impl Agent {
    pub async fn replay(&self, session: &Session) -> Result<()> {
        let mut newest_first = self.history(session, |_| false).await?;
        let mut replay = Replay {
            session,
            stream: Stream::new(self.client.clone(), session.name.clone()),
            tools: Tools::new(self.client.clone(), session.name.clone()),
        };
        replay.tools.cwd.clone_from(&session.tools.borrow().cwd);
        while let Some(message) = newest_first.pop() {
            replay.show(message);
            self.client.catch_up().await;
        }
        if !session.work.borrow().todos.is_empty() {
            session.send_plan();
        }
        Ok(())
    }
}

impl Replay<'_> {
    fn show(&mut self, HistoryMessage { id, body, .. }: HistoryMessage) {
        if !matches!(body, HistoryBody::Assistant { .. } | HistoryBody::Thinking { .. }) {
            self.stream.end_message();
        }
        match body {
            HistoryBody::Assistant { text } => self.stream.write(Voice::Answer, id, text),
            HistoryBody::Thinking { text } => self.stream.write(Voice::Thought, id, text),
            HistoryBody::User { text, content, origin, .. } if origin != PromptOrigin::Background => {
                let blocks = content.map(|blocks| blocks.iter().map(content::for_client).collect());
                self.show_prompt(&id, blocks.unwrap_or_else(|| vec![Content::Text { text }]));
            }
            HistoryBody::Tool { tool_id, tool_name, input, content, is_error, patch, result, truncated, .. } => {
                // The live updates go on with a call that still runs.
                let still_runs = self.session.tools.borrow().is_open(&tool_id);
                let tool = CallRef { id: &tool_id, name: &tool_name, parent: None };
                self.tools.start(tool, &input);
                match &content {
                    Some(content) => {
                        let (patch, result) = (patch.as_deref().filter(|_| truncated != Some(true)), result.as_deref());
                        self.tools.complete(tool, Outcome { content, is_error: is_error == Some(true), patch, result });
                    }
                    None if still_runs => {}
                    None => self.tools.abandon(tool, "The call has no stored result."),
                }
            }
            HistoryBody::System { subtype: SystemSubtype::Compaction, text } => {
                self.stream.begin_compaction(id);
                self.stream.end_compaction(Status::Completed, Some(text));
            }
            HistoryBody::System { subtype: SystemSubtype::Command | SystemSubtype::Error, text } => {
                self.stream.write(Voice::Answer, id, text);
                self.stream.end_message();
            }
            _ => {}
        }
    }

    fn show_prompt(&self, id: &str, blocks: Vec<Content>) {
        for mut block in blocks {
            if let Content::Text { text } = &mut block {
                text.truncate(content::without_context(text).len());
                if text.is_empty() {
                    continue;
                }
            }
            self.session.send(Update::UserMessageChunk(Chunk { content: block, message_id: id.into(), meta: None }));
        }
    }
}
