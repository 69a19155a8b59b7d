//! `/rewind`.

use uuid::Uuid;

use super::agent::Agent;
use super::content;
use super::rpc::{Error, Result};
use super::session::Session;
use crate::wire::error::ErrorCode;
use crate::wire::ops::call;
use crate::wire::session::Rewind;
use crate::wire::stored::{HistoryBody, HistoryMessage, PromptOrigin};

impl Agent {
    /// Gives what to tell the user. The caller holds `control`.
    pub async fn rewind(&self, session: &Session, argument: &str) -> Result<String> {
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
                return Err(Error::failed("Claude is still at work; stop it or wait, and then send /rewind again"));
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let effect = match &rewound.files_changed[..] {
            [] => "No file was changed back.".into(),
            changed => format!("These files were restored: {}.", changed.join(", ")),
        };
        let quoted = content::without_context(&rewound.text).replace('\n', "\n> ");
        Ok(format!("Claude has forgotten this prompt and its answer:\n\n> {quoted}\n\n{effect}"))
    }

    async fn last_prompt(&self, session: &Session) -> Result<Option<Uuid>> {
        let history = self.history(session, |message| turn_of_prompt(message).is_some()).await?;
        Ok(history.iter().find_map(turn_of_prompt).and_then(|turn_id| turn_id.parse().ok()))
    }
}

fn turn_of_prompt(message: &HistoryMessage) -> Option<&str> {
    if let HistoryBody::User { turn_id, origin: PromptOrigin::Host, .. } = &message.body { Some(turn_id) } else { None }
}
