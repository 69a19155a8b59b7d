//! What a stored session tells of its timeline.

mod reader;

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::reader::TimelineReader;
use super::error::AtPath;
use super::lock::{Claim, LOCK_FILE, LockAttempt};
use super::record::marks::MarkReader;
use super::session::SessionStore;
use super::transcript::context;
use crate::claude::files::registry::RegistryRecord;
use crate::timeline::item::{self, QUEUED};
use crate::timeline::page::{MAX_LIMIT, PageRequest, Window};
use crate::timeline::stored::ROOM_AFTER_KILL;
use crate::wire::error::Refusal;
use crate::wire::timeline::Item;

/// The live CLI that has the session, if any. It is looked for only if a turn may still run.
pub type FindHolder<'a> = &'a dyn Fn() -> Option<RegistryRecord>;

pub struct TimelineReading {
    pub window: Window,
    /// The files that change when the timeline does.
    pub files: Vec<PathBuf>,
    /// Something in it runs, so the end of a process would change it too.
    pub runs: bool,
}

/// What a screen last showed of a session. Nothing that can't be read stops a launch.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct LeftOff {
    /// New items go behind this order.
    pub last_order: u64,
    pub context_tokens: Option<u64>,
    pub max_context_tokens: Option<u64>,
}

impl SessionStore {
    /// Tells apart the stores in which one id may stand for different sessions.
    pub fn store_number(&self) -> u64 {
        self.store.number()
    }

    pub fn left_off(&self) -> LeftOff {
        let newest = MarkReader::open(&self.folder().marks_file()).and_then(|mut lines| lines.next_older());
        let newest = newest.ok().flatten().unwrap_or_default();
        let last_order = newest.marks.iter().map(|mark| mark.item.order % QUEUED).fold(newest.at % QUEUED, u64::max);
        LeftOff {
            last_order: last_order + 2 * ROOM_AFTER_KILL,
            context_tokens: self.transcript().ok().flatten().and_then(|path| context::tokens(&path).ok()?),
            max_context_tokens: newest.max_context_tokens,
        }
    }

    /// Reads whole turns until it has more than `wanted`, or has passed the order `back_to`.
    pub fn timeline(
        &self,
        wanted: &PageRequest,
        back_to: u64,
        holder: FindHolder,
        cancel: &CancellationToken,
    ) -> Result<TimelineReading, Refusal> {
        TimelineReader::new(self, holder, cancel).at(&self.folder().marks_file())?.read(wanted, back_to)
    }

    /// The ids of the items that a rewind to before this turn removes.
    pub fn items_from(&self, turn: Uuid) -> Result<Vec<String>, Refusal> {
        let (turn_id, never) = (Some(turn.to_string()), CancellationToken::new());
        let (mut wanted, mut main, mut children) = (PageRequest::newest(MAX_LIMIT / 100), Vec::new(), Vec::new());
        let first = loop {
            let window = self.timeline(&wanted, 0, &|| None, &never)?.window;
            for Item { id, order, turn_id, tool_id, parent_tool_id, .. } in window.items.iter().cloned() {
                match parent_tool_id {
                    Some(parent) => children.push((order, id, tool_id, parent)),
                    None => main.push((order, id, tool_id, turn_id)),
                }
            }
            let first = main.iter().filter(|item| item.3 == turn_id).map(|item| item.0).min();
            if window.floor == 0 || first.is_some() && main.iter().any(|item| Some(item.0) < first) {
                break first.unwrap_or(QUEUED);
            }
            wanted = PageRequest { before: window.floor, place: window.place_before(window.floor).into(), ..wanted };
        };
        // A cut at a steer keeps the turn that the steer joined, and so that turn's end.
        let kept_turn = main.iter().filter(|item| item.0 < first).max().and_then(|item| item.3.clone());
        let kept_end = kept_turn.as_deref().map(item::id_of_end);
        main.retain(|(order, id, ..)| (first..QUEUED).contains(order) && Some(id) != kept_end.as_ref());
        let mut calls: HashSet<_> = main.iter().filter_map(|item| item.2.clone()).collect();
        let mut ids: Vec<_> = main.into_iter().map(|item| item.1).collect();
        children.sort();
        for (_, id, tool_id, parent) in children {
            if calls.contains(&parent) {
                ids.push(id);
                calls.extend(tool_id);
            }
        }
        Ok(ids)
    }

    /// Whether a sidecar has a CLI for the session, with its pid where the system tells it.
    fn writer(&self) -> Option<Option<u32>> {
        // A reader leaves no file behind where no sidecar has been.
        let attempt = self.store.own_dir.join(LOCK_FILE).exists().then(|| self.store.try_lock(self.id, Claim::Writing));
        if let Some(Ok(LockAttempt::Held(pid))) = attempt { Some(pid) } else { None }
    }
}
