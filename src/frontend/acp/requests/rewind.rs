//! `/rewind`.

use uuid::Uuid;

use super::changes;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content;
use crate::frontend::acp::rpc::{Result, RpcError};
use crate::frontend::acp::session::AcpSession;
use crate::wire::error::ErrorCode;
use crate::wire::ops::call;
use crate::wire::session::Rewind;
use crate::wire::stored::{HistoryBody, HistoryMessage, HistoryParams, PromptOrigin};

impl Agent {
    /// Gives what to tell the user. The caller holds `control`.
    pub async fn rewind(&self, session: &AcpSession, argument: &str) -> Result<String> {
        if !["", "files"].contains(&argument) {
            return Ok("Send /rewind to take back the last prompt, or /rewind files to undo its edits too.".into());
        }
        let Some(before_turn) = self.last_prompt(session).await? else {
            return Ok("There is no prompt to take back.".into());
        };
        let files = argument == "files";
        let rewind = Rewind { session_id: session.address(), before_turn, files: Some(files), dry_run: None };
        let rewound = match self.engine.call::<call::Rewind>(rewind).await {
            Ok(rewound) => rewound,
            Err(refusal) if refusal.code == ErrorCode::SessionBusy => {
                return Err(RpcError::failed("Claude is still at work; stop it or wait, and then send /rewind again"));
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let left_out =
            changes::left_out(&rewound.conflicts.unwrap_or_default(), &rewound.not_covered.unwrap_or_default());
        let effect =
            changes::describe(&rewound.files_changed) + &left_out.map_or(String::new(), |rows| format!("\n\n{rows}"));
        let quoted = content::without_context(&rewound.text).replace('\n', "\n> ");
        Ok(format!("Claude has forgotten this prompt and its answer:\n\n> {quoted}\n\n{effect}"))
    }

    async fn last_prompt(&self, session: &AcpSession) -> Result<Option<Uuid>> {
        let mut params = HistoryParams { session_id: Some(session.id), ..HistoryParams::default() };
        loop {
            let page = self.engine.call::<call::History>(params.clone()).await?;
            let turn_id = page.messages.iter().rev().find_map(turn_of_prompt);
            if turn_id.is_some() || page.next_cursor.is_none() {
                return Ok(turn_id.and_then(|turn_id| turn_id.parse().ok()));
            }
            params.cursor = page.next_cursor;
        }
    }
}

fn turn_of_prompt(message: &HistoryMessage) -> Option<&str> {
    if let HistoryBody::User { turn_id, origin: PromptOrigin::Host, .. } = &message.body { Some(turn_id) } else { None }
}
