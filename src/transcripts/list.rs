//! One page of the stored sessions. Only the files on the page are opened.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::failure::Failure;
use super::lines::Lines;
use super::outline::Outline;
use super::paging::{self, Room};
use super::paths::{self, Projects};
use super::search::Query;
use crate::wire::stored::{ListParams, SessionPage, StoredSession};

/// When a transcript last changed, and its id to break ties.
type Age = (Duration, Uuid);

pub fn page(projects: &Projects, params: &ListParams, cancel: &CancellationToken) -> Result<SessionPage, Failure> {
    let mut room = Room::new(params.limit)?;
    let cwd = params.cwd.as_deref().map(paths::resolve);
    let query = params.query.as_deref().and_then(Query::new);
    let scope = format!("list {:?} {:?} {:?}", params.profile, cwd, params.query);
    let from: Option<Age> = params.cursor.as_deref().map(|cursor| paging::unseal(&scope, cursor)).transpose()?;
    let folders = match &cwd {
        Some(cwd) => projects.folders_of(cwd),
        None => projects.folders()?,
    };
    let mut page = SessionPage::default();
    for (age, path) in newest_first(&folders).into_iter().filter(|(age, _)| from.is_none_or(|from| *age <= from)) {
        Failure::if_cancelled(cancel)?;
        // Looking for one more match could take far longer than the page did.
        let wanted_query = query.as_ref().filter(|_| !room.is_full());
        let session = match describe(&path, age, cwd.as_deref(), wanted_query, cancel) {
            Ok(Some(session)) => session,
            Ok(None) => continue,
            Err(Failure::Io(error)) => {
                tracing::warn!("left {} out of the list: {error}", path.display());
                continue;
            }
            Err(refused) => return Err(refused),
        };
        if room.is_full() {
            page.next_cursor = Some(paging::seal(&scope, &age));
            break;
        }
        room.fill(&session);
        page.sessions.push(session);
    }
    Ok(page)
}

/// Of several files with one id, only the newest.
fn newest_first(folders: &[PathBuf]) -> Vec<(Age, PathBuf)> {
    let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| {
            let id = paths::session_of(&entry.file_name())?;
            let is_link = entry.file_type().ok()?.is_symlink();
            let metadata = if is_link { fs::metadata(entry.path()) } else { entry.metadata() };
            let modified = metadata.ok().filter(fs::Metadata::is_file)?.modified().ok()?;
            Some(((modified.duration_since(UNIX_EPOCH).unwrap_or_default(), id), entry.path()))
        })
        .collect();
    files.sort_unstable_by_key(|(age, _)| Reverse(*age));
    let mut seen = HashSet::new();
    files.retain(|((_, id), _)| seen.insert(*id));
    files
}

fn describe(
    path: &Path,
    (modified, session_id): Age,
    only_in: Option<&Path>,
    query: Option<&Query>,
    cancel: &CancellationToken,
) -> Result<Option<StoredSession>, Failure> {
    let mut lines = Lines::open(path)?;
    let (outline, bytes) = (Outline::read(&mut lines)?, lines.len());
    let title = outline.title().map(String::from);
    let Some(cwd) = outline.cwd.filter(|cwd| only_in.is_none_or(|wanted| paths::belongs_to(path, cwd, wanted))) else {
        return Ok(None);
    };
    let snippet = match query.map(|query| (query, title.as_deref().and_then(|title| query.snippet(title)))) {
        Some((query, None)) => query.find(lines, cancel)?,
        Some((_, in_title)) => in_title,
        None => None,
    };
    let updated_at = format!("{:.3}", jiff::Timestamp::try_from(UNIX_EPOCH + modified).unwrap_or_default());
    let Outline { first_prompt, git_branch, .. } = outline;
    let is_wanted = query.is_none() || snippet.is_some();
    Ok(is_wanted.then_some(StoredSession {
        session_id,
        cwd,
        title,
        first_prompt,
        updated_at,
        git_branch,
        bytes,
        snippet,
    }))
}
