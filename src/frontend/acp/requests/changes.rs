//! `/diff` and `/undo`.

use uuid::Uuid;

use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::update::fenced;
use crate::wire::changes::{Conflict, ConflictReason, FileChange, NotCovered, ReadChanges, RevertChanges, Reverted};
use crate::wire::ops::call;

/// How far back `/undo` looks for a turn that changed a file.
const MAX_ITEMS: u32 = 10_000;
/// An editor renders the answer as one message.
const MAX_PATCH_BYTES: usize = 256 << 10;

impl Agent {
    /// Gives what to tell the user.
    pub async fn diff(&self, session: &AcpSession, path: String) -> Result<String> {
        let path = Some(path).filter(|path| !path.is_empty());
        let read = ReadChanges {
            session_id: session.address(),
            turn_id: None,
            path,
            limit: None,
            cursor: None,
            config_dir: None,
        };
        let changed = self.engine.call::<call::ReadChanges>(read).await?;
        let mut room = MAX_PATCH_BYTES;
        let show = |FileChange { path, added, removed, patch, uncertain, .. }: &FileChange| {
            let doubt = if *uncertain == Some(true) { ", perhaps not by Claude" } else { "" };
            let patch = patch.as_ref().filter(|patch| patch.len() <= room).inspect(|patch| room -= patch.len());
            let body = patch.map_or("Its diff is binary or too long to show here.".into(), |it| fenced("diff", it));
            format!("`{path}` (+{added} −{removed}{doubt})\n\n{body}")
        };
        let mut paragraphs: Vec<_> = changed.files.iter().map(show).collect();
        if paragraphs.is_empty() {
            paragraphs.push("Claude has changed no file here.".into());
        }
        paragraphs.extend(changed.next_cursor.map(|_| "There are more. Send /diff with a file or a folder.".into()));
        paragraphs.extend(left_out(&[], &changed.not_covered));
        Ok(paragraphs.join("\n\n"))
    }

    /// Gives what to tell the user. The caller holds `control`.
    pub async fn undo(&self, session: &AcpSession, argument: &str) -> Result<String> {
        let request = |turn_id, undo_id, paths| RevertChanges {
            session_id: session.address(),
            turn_id,
            undo_id,
            paths,
            dry_run: None,
            config_dir: None,
        };
        let requests: Vec<_> = match argument {
            "" => self.ended_turns(session).await?.into_iter().map(|turn| request(Some(turn), None, None)).collect(),
            "all" => vec![request(None, None, None)],
            "back" => Vec::from_iter(session.last_undo.get().map(|id| request(None, Some(id), None))),
            "anyway" => Vec::from_iter(session.undo_anyway.take()),
            _ => return Ok("Send /undo for Claude's last changes to files, /undo all for all, or /undo back.".into()),
        };
        // A turn that is undone already has nothing to restore, so each `/undo` goes one further back.
        for revert in requests {
            let turn_id = revert.turn_id;
            let Reverted { restored, conflicts, not_covered, undo_id, .. } =
                self.engine.call::<call::RevertChanges>(revert).await?;
            let has_news = match turn_id.filter(|_| argument.is_empty()) {
                Some(turn) => !conflicts.is_empty() && session.told_conflicts.borrow_mut().insert(turn),
                None => !conflicts.is_empty() || !not_covered.is_empty(),
            };
            if restored.is_empty() && !has_news {
                continue;
            }
            session.last_undo.set(undo_id.or(session.last_undo.get()));
            let uncertain = conflicts.iter().filter(|conflict| conflict.reason == ConflictReason::Uncertain);
            let paths = Some(Vec::from_iter(uncertain.map(|it| it.path.clone()))).filter(|paths| !paths.is_empty());
            let anyway = paths.as_ref().map(|_| "If you changed none of those, send /undo anyway.".into());
            session.undo_anyway.set(paths.map(|paths| request(turn_id, None, Some(paths))));
            let again = undo_id.map(|_| "Send /undo back to reverse this.".into());
            let paragraphs = [describe(&restored)].into_iter().chain(left_out(&conflicts, &not_covered));
            return Ok(paragraphs.chain(anyway).chain(again).collect::<Vec<_>>().join(
                "

",
            ));
        }
        Ok("There is nothing to undo.".into())
    }

    /// The newest comes first. A turn's item lists no folders, and may lack what a background command still writes.
    async fn ended_turns(&self, session: &AcpSession) -> Result<Vec<Uuid>> {
        let (items, _) = self.read_items(session, MAX_ITEMS, None).await?;
        let turns = items.into_iter().rev().filter(|item| item.outcome.is_some());
        Ok(turns.filter_map(|item| item.turn_id?.parse().ok()).collect())
    }
}

pub fn describe(restored: &[String]) -> String {
    if restored.is_empty() {
        "No file was changed back.".into()
    } else {
        format!("These files were restored: `{}`.", restored.join("`, `"))
    }
}

pub fn left_out(conflicts: &[Conflict], not_covered: &[NotCovered]) -> Option<String> {
    let causes =
        conflicts.iter().map(|it| (&it.path, &it.message)).chain(not_covered.iter().map(|it| (&it.path, &it.message)));
    let rows: String = causes.map(|(path, message)| format!("\n- `{path}`: {message}")).collect();
    (!rows.is_empty()).then(|| format!("These are left out:\n{rows}"))
}
