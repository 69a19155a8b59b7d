//! One page of a conversation.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::branch::{Branch, Position, Step, Thread};
use super::failure::Failure;
use super::lines::Lines;
use super::messages;
use super::paging::{self, Room};
use crate::wire::stored::HistoryPage;

/// A page can end inside a reply, so a cursor is the place before a step and how many of its messages were given.
type Place = (Position, usize);

pub fn page(
    path: &Path,
    thread: Thread,
    scope: &str,
    from: Option<Place>,
    mut room: Room,
    cancel: &CancellationToken,
) -> Result<HistoryPage, Failure> {
    let lines = Lines::open(path)?;
    let (position, given) = from.unzip();
    if position.as_ref().is_some_and(|position| position.end > lines.len()) {
        return Err(paging::foreign_cursor().into());
    }
    let mut branch = Branch::new(lines, thread, position, cancel);
    let (mut page, mut given) = (HistoryPage::default(), given.unwrap_or(0));
    'steps: loop {
        let position = branch.position().clone();
        let Some(step) = branch.next_step()? else { break };
        let newest_first = messages::of_step(&mut branch.lines, &step, thread)?.into_iter().rev().enumerate();
        for (nth, mut message) in newest_first.skip(std::mem::take(&mut given)) {
            if room.is_full() {
                page.next_cursor = Some(paging::seal(scope, &(position, nth)));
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
