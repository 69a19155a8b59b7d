//! Stored sessions: `session/list` and `session/delete`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::titles::title_of;
use crate::frontend::acp::agent::{Agent, SessionParams, session_id};
use crate::frontend::acp::engine::target;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::setup::absolute;
use crate::wire::error::ErrorCode;
use crate::wire::ops::call;
use crate::wire::stored::{DeleteParams, ListParams};

/// Some clients never ask for a second page.
const PAGE_SIZE: u32 = 1000;

#[derive(Deserialize)]
pub struct List {
    cwd: Option<PathBuf>,
    cursor: Option<String>,
}

impl Agent {
    pub async fn list(&self, List { cwd, cursor }: List) -> Result<Value> {
        if let Some(cwd) = &cwd {
            absolute("cwd", cwd)?;
        }
        let params = ListParams { cwd, cursor, limit: Some(PAGE_SIZE), ..Default::default() };
        let page = self.engine.call::<call::List>(params).await?;
        let sessions = page.sessions.iter().filter(|stored| !stored.cwd.is_empty()).map(|stored| {
            json!({
                "sessionId": stored.session_id,
                "cwd": stored.cwd,
                "title": stored.title.clone().unwrap_or_else(|| title_of(&stored.first_prompt)),
                "updatedAt": stored.updated_at,
            })
        });
        let mut result = json!({ "sessions": sessions.collect::<Vec<_>>() });
        if let Some(cursor) = page.next_cursor {
            result["nextCursor"] = cursor.into();
        }
        Ok(result)
    }

    /// A session that is not there counts as deleted.
    pub async fn delete(&self, params: SessionParams) -> Result<()> {
        let Ok(id) = session_id(&params.session_id) else { return Ok(()) };
        self.close(params).await.ok();
        self.idle_locks(id).ask_holder_to_let_go().await;
        if self.engine.is_in_daemon() {
            self.engine.call::<call::Close>(target(id)).await.ok();
        }
        match self
            .engine
            .call::<call::Delete>(DeleteParams { session_id: Some(id.to_string()), profile: None, config_dir: None })
            .await
        {
            Err(refusal) if refusal.code != ErrorCode::UnknownSession => Err(refusal.into()),
            _ => Ok(()),
        }
    }
}
