//! One page of a conversation.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::branch::{Branch, Position, Source, Step, Thread};
use super::failure::Failure;
use super::lines::Lines;
use super::messages;
use super::paging::{self, Room};
use crate::wire::stored::HistoryPage;

/// What a cursor holds: the transcript, which for a new fork is its source's, the place before a step, and how many of
/// that step's messages were given already.
#[derive(Serialize, Deserialize)]
pub struct Bookmark(pub Uuid, pub Position, pub usize);

pub fn page(
    source: &Source,
    thread: Thread,
    scope: &str,
    mut given: usize,
    mut room: Room,
    cancel: &CancellationToken,
) -> Result<HistoryPage, Failure> {
    let lines = Lines::open(&source.path)?;
    if source.from.as_ref().is_some_and(|position| position.end > lines.len()) {
        return Err(paging::foreign_cursor().into());
    }
    let mut branch = Branch::new(lines, thread, source.from.clone(), cancel);
    let mut page = HistoryPage::default();
    'steps: loop {
        let position = branch.position().clone();
        let Some(step) = branch.next_step()? else { break };
        let newest_first = messages::of_step(&mut branch.lines, &step, thread)?.into_iter().rev().enumerate();
        for (nth, mut message) in newest_first.skip(std::mem::take(&mut given)) {
            if room.is_full() {
                page.next_cursor = Some(paging::seal(scope, &Bookmark(source.id, position, nth)));
                break 'steps;
            }
            if let Step::Reply { results, .. } = &step {
                messages::add_result(&mut branch.lines, &mut message, results)?;
            }
            room.fill(&message);
            page.messages.push(message);
        }
    }
    page.messages.reverse();
    Ok(page)
}
