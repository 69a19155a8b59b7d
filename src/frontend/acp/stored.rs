//! Stored sessions: `session/list`, `session/set_title`, `session/delete`, and the reading of a conversation.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::agent::{Agent, SessionParams, session_id};
use super::content::title_of;
use super::engine::wrong_response;
use super::rpc::Result;
use super::session::Session;
use super::setup::absolute;
use crate::runtime::blocking::blocking;
use crate::store::Store;
use crate::wire::error::ErrorCode;
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::session::Rename;
use crate::wire::stored::{DeleteParams, HistoryMessage, HistoryParams, ListParams};

/// Some clients never ask for a second page.
const PAGE_SIZE: u32 = 1000;

#[derive(Deserialize)]
pub struct List {
    cwd: Option<PathBuf>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetTitle {
    session_id: String,
    title: String,
}

impl Agent {
    pub async fn list(&self, List { cwd, cursor }: List) -> Result<Value> {
        if let Some(cwd) = &cwd {
            absolute("cwd", cwd)?;
        }
        let list = self.engine.call(Op::List(ListParams { cwd, cursor, limit: Some(PAGE_SIZE), ..Default::default() }));
        let Response::List(page) = list.await? else { return Err(wrong_response().into()) };
        let moves = self.with_store(Store::moves).await?;
        let known_as: HashMap<_, _> = moves.iter().map(|(id, transcript)| (transcript, id)).collect();
        let current = page.sessions.iter().filter(|stored| !moves.contains_key(&stored.session_id));
        let sessions = current.filter(|stored| !stored.cwd.is_empty()).map(|stored| {
            json!({
                "sessionId": known_as.get(&stored.session_id).copied().unwrap_or(&stored.session_id),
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

    pub async fn set_title(&self, SetTitle { session_id: name, title }: SetTitle) -> Result<Value> {
        let id = match self.session(&name) {
            Ok(session) => session.engine_id.get(),
            Err(_) => self.moved_to(session_id(&name)?).await,
        };
        let rename = Rename { session_id: Some(id.to_string()), title: title.clone(), profile: None };
        self.engine.call_session(SessionOp::Rename(rename)).await?;
        Ok(json!({ "title": title.trim() }))
    }

    /// A session that is not there counts as deleted. One that moved is both of its transcripts.
    pub async fn delete(&self, params: SessionParams) -> Result<()> {
        let Ok(id) = session_id(&params.session_id) else { return Ok(()) };
        self.close(params).await.ok();
        for transcript in [self.moved_to(id).await, id] {
            let delete = DeleteParams { session_id: Some(transcript.to_string()), profile: None };
            match self.engine.call_session(SessionOp::Delete(delete)).await {
                Err(refusal) if refusal.code != ErrorCode::UnknownSession => return Err(refusal.into()),
                _ => {}
            }
        }
        self.with_store(move |store| store.forget_move(id)).await
    }

    /// The conversation, newest first. It goes back to the start, or else to the first page in which one `is_enough`.
    pub async fn history(
        &self,
        session: &Session,
        is_enough: fn(&HistoryMessage) -> bool,
    ) -> Result<Vec<HistoryMessage>> {
        let session_id = Some(session.engine_id.get());
        let mut params = HistoryParams { session_id, limit: Some(PAGE_SIZE), ..HistoryParams::default() };
        let mut messages = Vec::new();
        loop {
            let Response::History(page) = self.engine.call(Op::History(params.clone())).await? else {
                return Err(wrong_response().into());
            };
            params.cursor = page.next_cursor.filter(|_| !page.messages.iter().any(is_enough));
            messages.extend(page.messages.into_iter().rev());
            if params.cursor.is_none() {
                return Ok(messages);
            }
        }
    }

    /// The transcript that a client's id means now.
    pub async fn moved_to(&self, id: Uuid) -> Uuid {
        self.with_store(move |store| store.moved_to(id)).await.ok().flatten().unwrap_or(id)
    }

    pub async fn with_store<T: Send + 'static>(&self, work: impl FnOnce(&Store) -> T + Send + 'static) -> Result<T> {
        let store = Store::new(&self.engine.runtime.launcher().env);
        Ok(blocking(move || Ok(work(&store))).await?)
    }
}
