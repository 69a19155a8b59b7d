//! One page of the stored sessions. Only the files on the page are opened.

pub mod archived;
pub mod location;
mod order;
mod parallel;
pub mod prefilter;
pub mod search;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::location::{Move, Whereabouts};
use self::order::{Listing, SortKey};
use self::search::Query;
use super::disk::if_present;
use super::error::StoreError;
use super::paging::{self, PageBudget};
use super::paths::{self, Projects};
use super::transcript::lines::LineReader;
use super::transcript::outline::Outline;
use crate::wire::stored::{ListParams, SessionPage, StoredSession};

pub fn page(projects: &Projects, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, StoreError> {
    let mut budget = PageBudget::new(params.limit)?;
    let project = params.cwd.as_deref().map(paths::resolve);
    let query = params.query.as_deref().and_then(Query::new);
    let scope = format!("list {:?} {:?} {:?}", params.profile, project, params.query);
    let start = params.cursor.as_deref().map(|cursor| paging::decode_cursor(&scope, cursor)).transpose()?;
    let lister = Lister { projects, project, moves: Move::read_all(projects)? };
    let listing_scope = format!("{:?} {scope}", projects.root);
    let listing = match Listing::take_kept(&listing_scope).filter(|_| start.is_some()) {
        Some(listing) => listing,
        None => Listing::scan(lister.folders()?)?,
    };
    let mut page = SessionPage::default();
    page.unreadable.extend(listing.unreadable.iter().filter(|_| start.is_none()).map(|path| text(path)));
    let (mut rest, mut failure) = (listing.positions(start), None);
    let mut positions = rest.clone();
    let mut take = |entry: Result<Entry, StoreError>| {
        rest.next();
        match entry {
            Ok(Entry::Session(session)) => {
                budget.fill(&session);
                page.sessions.push(*session);
            }
            Ok(Entry::Unreadable(path)) => page.unreadable.push(path),
            Ok(Entry::Skipped) => {}
            Err(error) => failure = Some(error),
        }
        if budget.is_full() || failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let entry = |position, query, cancel: &_| lister.entry(listing.file(position), query, cancel);
    match &query {
        Some(query) => parallel::map_in_order(positions, cancel, |at, cancel| entry(at, Some(query), cancel), take)?,
        None => _ = positions.try_for_each(|position| take(entry(position, None, cancel))),
    }
    failure.map_or(Ok(()), Err)?;
    // The cursor leads to the next session, since looking for one more match could take far longer than the page did.
    for position in rest {
        match entry(position, None, cancel)? {
            Entry::Session(_) => {
                page.next_cursor = Some(paging::encode_cursor(&scope, &listing.file(position).0));
                break;
            }
            Entry::Unreadable(path) => page.unreadable.push(path),
            Entry::Skipped => {}
        }
    }
    if page.next_cursor.is_some() {
        listing.keep(listing_scope);
    }
    Ok(page)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// What one file adds to a page.
enum Entry {
    Session(Box<StoredSession>),
    Unreadable(String),
    Skipped,
}

struct Lister<'a> {
    projects: &'a Projects,
    project: Option<PathBuf>,
    moves: HashMap<Uuid, Move>,
}

impl Lister<'_> {
    fn folders(&self) -> io::Result<Vec<PathBuf>> {
        let Some(project) = &self.project else { return self.projects.folders() };
        let mut folders = self.projects.folders_of(project)?;
        for (id, note) in self.moves.iter().filter(|(_, note)| note.to == *project) {
            let transcript = self.projects.locate(*id, Some(&note.from))?;
            folders.extend(transcript.as_deref().and_then(Path::parent).map(PathBuf::from));
        }
        folders.sort();
        folders.dedup();
        Ok(folders)
    }

    fn entry(
        &self,
        (key, path): (SortKey, PathBuf),
        query: Option<&Query>,
        cancel: &CancellationToken,
    ) -> Result<Entry, StoreError> {
        StoreError::if_cancelled(cancel)?;
        match self.describe(&path, key, query, cancel) {
            Ok(session) => Ok(session.map_or(Entry::Skipped, |session| Entry::Session(Box::new(session)))),
            Err(StoreError::Io(error)) if error.kind() == ErrorKind::PermissionDenied => {
                Ok(Entry::Unreadable(text(&path)))
            }
            Err(error) => Err(error.at(&path).into()),
        }
    }

    fn describe(
        &self,
        path: &Path,
        key: SortKey,
        query: Option<&Query>,
        cancel: &CancellationToken,
    ) -> Result<Option<StoredSession>, StoreError> {
        let (modified, session_id) = key;
        let Some(mut lines) = if_present(LineReader::open(path))? else { return Ok(None) };
        let outline = Outline::read(&mut lines)?;
        let whereabouts = Whereabouts::new(&outline, self.moves.get(&session_id));
        let is_elsewhere = self.project.as_ref().is_some_and(|project| !whereabouts.belongs_to(project, path));
        if outline.first_cwd.is_none() || is_elsewhere {
            return Ok(None);
        }
        let mut snippet = query.zip(outline.title()).and_then(|(query, title)| query.snippet(title));
        if let Some(query) = query.filter(|_| snippet.is_none()) {
            let Some(found) = query.find(&mut lines, cancel)? else { return Ok(None) };
            snippet = Some(found);
        }
        Ok(Some(StoredSession {
            session_id,
            cwd: text(whereabouts.cwd()),
            path: text(path),
            title: outline.title().map(String::from),
            tag: outline.tag().map(String::from),
            archived: archived::read(path, &mut lines)?,
            first_prompt: outline.first_prompt,
            updated_at: format!("{:.3}", jiff::Timestamp::try_from(UNIX_EPOCH + modified).unwrap_or_default()),
            git_branch: outline.git_branch,
            bytes: lines.len(),
            snippet,
        }))
    }
}
