//! Which files make up which session, and what each session adds to a page.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use tokio_util::sync::CancellationToken;

use super::archived;
use super::location::RunFolder;
use super::order::{ListedSession, SortedSessions, since_1970};
use super::search::Query;
use crate::claude::link::prompt;
use crate::disk::if_present;
use crate::store::error::StoreError;
use crate::store::id::SessionId;
use crate::store::paths;
use crate::store::record::Depth;
use crate::store::record::index::Index;
use crate::store::root::Store;
use crate::store::session::SessionStore;
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::outline::{FIRST_PROMPT_CHARS, Outline};
use crate::wire::stored::StoredSession;

pub enum ListRow {
    Session(Box<StoredSession>),
    Unreadable(String),
    Skipped,
}

pub struct Lister<'a> {
    store: &'a Store,
    project: Option<PathBuf>,
    /// Those of the repository whose root is `project`.
    worktrees: Vec<PathBuf>,
    index: Index,
    /// The sessions whose record has to be read. Any other is just its one transcript.
    marked: HashSet<SessionId>,
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<'a> Lister<'a> {
    pub fn new(store: &'a Store, project: Option<PathBuf>) -> Result<Self, StoreError> {
        let index = Index::read(&store.own_dir)?;
        let mut marked: HashSet<_> = index.owners.values().chain(&index.new).chain(&index.moved).copied().collect();
        marked.retain(|id| store.record_folder(*id).path.exists());
        let root = project.as_deref().filter(|project| project.join(".git").is_dir());
        let worktrees = root.map(paths::git_worktrees).unwrap_or_default();
        Ok(Self { store, project, worktrees, index, marked })
    }

    fn session(&self, id: SessionId, depth: Depth) -> SessionStore {
        self.store.session_in(&self.index, id, self.project.as_deref(), depth)
    }

    pub fn listing(&self) -> Result<SortedSessions, StoreError> {
        let projects = &self.store.projects;
        let folders = self.project.as_ref().map_or_else(|| projects.folders(), |it| projects.folders_of(it))?;
        let (mut files, unreadable) = SortedSessions::scan(folders)?;
        let mut sessions = Vec::new();
        for id in &self.marked {
            let session = self.session(*id, Depth::Places);
            let mut is_wanted = self.index.new.contains(id) && self.has_project(session.record.cwd.as_deref());
            is_wanted |= session.record.moved.as_ref().is_some_and(|moved| self.has_project(Some(&moved.to)));
            for part in &session.record.parts {
                is_wanted |= files.remove(&part.id).is_some();
            }
            if is_wanted {
                let newest = session.transcripts()?.into_iter().next().map(|view| view.path);
                let path = newest.unwrap_or_else(|| session.folder().file());
                let modified = if_present(path.metadata())?.map(|file| file.modified()).transpose()?;
                sessions.extend(modified.map(|time| ListedSession { key: (since_1970(time), *id), path }));
            }
        }
        let plain = files.into_iter().map(|(id, (time, path))| ListedSession { key: (time, SessionId(id.0)), path });
        Ok(SortedSessions::new(plain.chain(sessions), unreadable))
    }

    fn has_project(&self, cwd: Option<&Path>) -> bool {
        self.project.is_none() || self.project.as_deref() == cwd
    }

    pub fn row(
        &self,
        listed: &ListedSession,
        query: Option<&Query>,
        cancel: &CancellationToken,
    ) -> Result<ListRow, StoreError> {
        StoreError::if_cancelled(cancel)?;
        match self.describe(listed, query, cancel) {
            Ok(session) => Ok(session.map_or(ListRow::Skipped, |session| ListRow::Session(Box::new(session)))),
            Err(StoreError::Io(error)) if error.kind() == ErrorKind::PermissionDenied => {
                Ok(ListRow::Unreadable(text(&listed.path)))
            }
            Err(error) => Err(error.at(&listed.path).into()),
        }
    }

    fn describe(
        &self,
        listed: &ListedSession,
        query: Option<&Query>,
        cancel: &CancellationToken,
    ) -> Result<Option<StoredSession>, StoreError> {
        let (time, id) = listed.key;
        let session = self.marked.contains(&id).then(|| self.session(id, Depth::Places));
        let paths = match &session {
            Some(session) => session.transcripts()?.into_iter().map(|view| view.path).collect(),
            None => vec![listed.path.clone()],
        };
        let (mut transcripts, mut outline) = (Vec::new(), Outline::default());
        for path in paths {
            let Some(mut lines) = if_present(LineReader::open(&path))? else { continue };
            outline = outline.after(Outline::read(&mut lines)?);
            transcripts.push((path, lines));
        }
        let mut title = outline.title().map(String::from);
        if self.index.new.contains(&id) {
            let session = self.session(id, Depth::Whole);
            if outline.first_cwd.is_none() {
                outline = outline_from_record(&session)?;
            }
            title = title.or(session.record.memory.title);
        }
        let path = transcripts.first().map_or_else(
            || {
                self.store
                    .projects
                    .folder_of(Path::new(outline.cwd().unwrap_or_default()))
                    .join(paths::file_name(id.first_transcript()))
            },
            |(path, _)| path.clone(),
        );
        let location = RunFolder::new(&outline, session.as_ref().and_then(|session| session.record.moved.as_ref()));
        let is_elsewhere = self.project.is_some()
            && !self.project.iter().chain(&self.worktrees).any(|it| location.belongs_to(it, &path));
        if outline.first_cwd.is_none() || is_elsewhere {
            return Ok(None);
        }
        let mut snippet = None;
        if let Some(query) = query {
            snippet = title.as_ref().and_then(|title| query.snippet(title));
            for (_, lines) in &mut transcripts {
                snippet = snippet.map_or_else(|| query.find(lines, cancel), |found| Ok(Some(found)))?;
            }
            snippet = snippet.or_else(|| query.snippet(&outline.first_prompt).filter(|_| transcripts.is_empty()));
            if snippet.is_none() {
                return Ok(None);
            }
        }
        Ok(Some(StoredSession {
            session_id: id.0,
            cwd: text(location.cwd()),
            path: text(&path),
            title,
            tag: outline.tag().map(String::from),
            archived: transcripts.first_mut().map(|(path, lines)| archived::read(path, lines)).transpose()?.flatten(),
            first_prompt: outline.first_prompt,
            updated_at: format!("{:.3}", jiff::Timestamp::try_from(UNIX_EPOCH + time).unwrap_or_default()),
            git_branch: outline.git_branch,
            bytes: transcripts.iter().map(|(_, lines)| lines.len()).sum(),
            snippet,
        }))
    }
}

/// For a session whose first prompt the CLI has yet to store.
fn outline_from_record(session: &SessionStore) -> Result<Outline, StoreError> {
    let mut outline = Outline::default();
    outline.first_cwd = session.record.cwd.as_deref().map(text);
    let first = session.record.turns.first().map(|turn| session.folder().prompt(turn.id)).transpose()?.flatten();
    let shown = first.map(|content| prompt::text_of(&content, 4 * FIRST_PROMPT_CHARS).0).unwrap_or_default();
    outline.first_prompt = shown.chars().take(FIRST_PROMPT_CHARS).collect();
    Ok(outline)
}
