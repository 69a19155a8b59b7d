//! One page of the stored sessions.

use std::ops::ControlFlow;

use tokio_util::sync::CancellationToken;

use super::order::{SortKey, SortedSessions};
use super::parallel;
use super::rows::{ListRow, Lister, text};
use super::search::Query;
use crate::store::error::{AtPath, StoreError};
use crate::store::paging::{self, PageBudget};
use crate::store::paths;
use crate::store::root::Store;
use crate::wire::error::Refusal;
use crate::wire::stored::{ListParams, SessionPage};

/// How many sessions a search reads side by side before it looks at whether the page is full.
const SEARCH_BATCH: usize = 512;

impl Store {
    pub fn list(&self, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, Refusal> {
        page(self, params, cancel).at(&self.projects.root)
    }
}

fn page(store: &Store, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, StoreError> {
    let mut budget = PageBudget::new(params.limit)?;
    let project = params.cwd.as_deref().map(paths::resolve);
    let query = params.query.as_deref().and_then(Query::new);
    let scope = format!("list {:?} {:?} {:?}", params.profile, project, params.query);
    let start: Option<SortKey> = params.cursor.as_deref().map(|it| paging::decode_cursor(&scope, it)).transpose()?;
    let (lister, listing_scope) = (Lister::new(store, project)?, format!("{:?} {scope}", store.projects.root));
    let mut listing = match start.and_then(|start| SortedSessions::take_kept(&listing_scope, start)) {
        Some(listing) => listing,
        None => lister.listing()?,
    };
    let first = listing.find(|listed| start.is_none_or(|start| listed.key <= start));
    listing.put_back(first);

    let mut page = SessionPage::default();
    page.unreadable.extend(listing.unreadable.iter().filter(|_| start.is_none()).map(|path| text(path)));
    while !budget.is_full() {
        let batch: Vec<_> = listing.by_ref().take(if query.is_some() { SEARCH_BATCH } else { 1 }).collect();
        let (mut taken, mut failure) = (0, None);
        let mut take = |row: Result<ListRow, StoreError>| {
            taken += 1;
            match row {
                Ok(ListRow::Session(session)) => {
                    budget.fill(&session);
                    page.sessions.push(*session);
                }
                Ok(ListRow::Unreadable(path)) => page.unreadable.push(path),
                Ok(ListRow::Skipped) => {}
                Err(error) => failure = Some(error),
            }
            if budget.is_full() || failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let row = |at: usize, cancel: &_| lister.row(&batch[at], query.as_ref(), cancel);
        match batch.len() {
            0 => return Ok(page),
            1 => _ = take(row(0, cancel)),
            count => parallel::map_in_order(0..count, cancel, row, take)?,
        }
        failure.map_or(Ok(()), Err)?;
        listing.put_back(batch.into_iter().skip(taken));
    }
    // The cursor leads to the next session, since looking for one more match could take far longer than the page did.
    while let Some(listed) = listing.next() {
        match lister.row(&listed, None, cancel)? {
            ListRow::Session(_) => {
                page.next_cursor = Some(paging::encode_cursor(&scope, &listed.key));
                listing.put_back([listed]);
                listing.keep(listing_scope);
                break;
            }
            ListRow::Unreadable(path) => page.unreadable.push(path),
            ListRow::Skipped => {}
        }
    }
    Ok(page)
}
