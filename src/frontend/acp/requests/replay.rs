//! Reads a session's timeline: the whole of it for a load, and from then on each change.

use super::prompt::PLAN_REQUEST;
use crate::claude::link::slash_commands::CLEAR;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::engine::target;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::session::items::ShownItems;
use crate::wire::ops::call;
use crate::wire::timeline::{Item, ItemRole, ItemSubtype, TimelineParams};

const PAGE_SIZE: u32 = 10_000;

impl Agent {
    /// Has the session's items sent from now on.
    pub async fn follow(&self, session: &AcpSession) -> Result<()> {
        if !session.shown.borrow().is_followed {
            self.read_items(session, 1, None).await?;
        }
        Ok(())
    }

    /// Sends the whole conversation, and then goes on as `follow` does.
    pub async fn replay(&self, session: &AcpSession) -> Result<()> {
        self.engine.call::<call::Unfollow>(target(session.id)).await.ok();
        session.shown.replace(ShownItems::behind_replay());
        session.tools.borrow_mut().forget();
        session.stream.borrow_mut().end_message();
        let outcome = self.send_stored_items(session).await;
        let held = session.shown.borrow_mut().held.take();
        held.into_iter().flatten().for_each(|event| session.take_item_event(event));
        if !session.work.borrow().todos.is_empty() {
            session.send_plan();
        }
        outcome
    }

    async fn send_stored_items(&self, session: &AcpSession) -> Result<()> {
        let (mut items, mut cursor) = self.read_items(session, PAGE_SIZE, None).await?;
        while cursor.is_some() {
            let older;
            (older, cursor) = self.read_items(session, PAGE_SIZE, cursor).await?;
            items.extend(older);
        }
        items.sort_by_key(|item| item.order);
        session.shown.borrow_mut().whole.extend(never_shown(&items));
        for item in items {
            session.show_item(&item, true);
            self.client.catch_up().await;
        }
        session.stream.borrow_mut().settle_compaction(false);
        Ok(())
    }

    pub async fn read_items(
        &self,
        session: &AcpSession,
        limit: u32,
        cursor: Option<String>,
    ) -> Result<(Vec<Item>, Option<String>)> {
        let follow = (!session.shown.borrow().is_followed).then_some(true);
        let (session_id, cwd) = (Some(session.id), Some(session.setup.borrow().cwd.clone()));
        let params = TimelineParams {
            session_id,
            cwd,
            limit: Some(limit),
            cursor,
            follow,
            only: follow,
            ..TimelineParams::default()
        };
        let page = self.engine.call::<call::Timeline>(params).await?;
        session.shown.borrow_mut().is_followed = true;
        Ok((page.items, page.next_cursor))
    }
}

/// The ids of what the user neither typed nor saw: the two prompts that carry a plan into a fresh context, and the
/// CLI's answer to a change of model.
fn never_shown(items: &[Item]) -> Vec<String> {
    let (mut ids, mut prompt, mut awaits_output) = (Vec::new(), None::<&Item>, false);
    for item in items.iter().filter(|item| item.parent_tool_id.is_none()) {
        if item.role == ItemRole::User {
            if let Some(clear) = prompt.filter(|before| before.text == CLEAR && item.text.starts_with(PLAN_REQUEST)) {
                ids.extend([clear.id.clone(), item.id.clone()]);
            }
            (prompt, awaits_output) = (Some(item), item.text.starts_with(['/', '!']));
        } else if item.subtype == Some(ItemSubtype::Command) && !std::mem::take(&mut awaits_output) {
            ids.push(item.id.clone());
        }
    }
    ids
}
