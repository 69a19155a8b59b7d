//! The sessions of some folders, by their last message, newest first.
//!
//! No message is newer than its file. So the files are opened in the order of their change, and only until no unopened
//! one can come before the wanted session. A listing that has further pages is kept for them, since paging through all
//! would otherwise take quadratic time.

use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use crate::disk::{self, if_present};
use crate::store::id::{SessionId, TranscriptId};
use crate::store::paths;
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::outline;

const MAX_KEPT: usize = 4;
/// After this, the next page looks at the files again.
const KEPT_FOR: Duration = Duration::from_secs(60);

/// By scope, oldest first.
static KEPT: Mutex<VecDeque<(String, SortedSessions)>> = Mutex::new(VecDeque::new());

/// A time, and the session's id to break ties.
pub type SortKey = (Duration, SessionId);

/// A session, and the newest of its transcripts or else its record.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedSession {
    pub key: SortKey,
    pub path: PathBuf,
}

/// Each with its time of change.
pub type Transcripts = HashMap<TranscriptId, (Duration, PathBuf)>;

pub struct SortedSessions {
    /// Keyed by their file's time of change.
    unopened: BinaryHeap<ListedSession>,
    /// Keyed by their last message.
    dated: BinaryHeap<ListedSession>,
    /// The folders that this user may not read.
    pub unreadable: Vec<PathBuf>,
    made_at: Instant,
}

impl SortedSessions {
    /// Also gives the folders that can't be read. Of several files with one id, only the newest counts.
    pub fn scan(folders: Vec<PathBuf>) -> io::Result<(Transcripts, Vec<PathBuf>)> {
        let (mut files, mut unreadable) = (HashMap::new(), Vec::new());
        for folder in folders {
            match add_transcripts_in(&folder, &mut files) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => unreadable.push(folder),
                outcome => outcome?,
            }
        }
        Ok((files, unreadable))
    }

    pub fn new(sessions: impl Iterator<Item = ListedSession>, unreadable: Vec<PathBuf>) -> Self {
        Self { unopened: sessions.collect(), dated: BinaryHeap::new(), unreadable, made_at: Instant::now() }
    }

    /// The listing that the previous page of `scope` left, if it goes on at `start`.
    pub fn take_kept(scope: &str, start: SortKey) -> Option<Self> {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(_, listing)| listing.made_at.elapsed() < KEPT_FOR);
        let goes_on = |listing: &Self| listing.dated.peek().is_some_and(|next| next.key == start);
        let index = kept.iter().position(|(kept_scope, listing)| kept_scope == scope && goes_on(listing))?;
        kept.remove(index).map(|(_, listing)| listing)
    }

    pub fn keep(self, scope: String) {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() == MAX_KEPT {
            kept.pop_front();
        }
        kept.push_back((scope, self));
    }

    /// Puts back sessions that `next` gave.
    pub fn put_back(&mut self, sessions: impl IntoIterator<Item = ListedSession>) {
        self.dated.extend(sessions);
    }
}

impl Iterator for SortedSessions {
    type Item = ListedSession;

    fn next(&mut self) -> Option<ListedSession> {
        while self.unopened.peek().is_some_and(|next| self.dated.peek().is_none_or(|dated| dated.key < next.key))
            && let Some(mut listed) = self.unopened.pop()
        {
            // A file that can't be read keeps its own time, and the page says what is wrong with it.
            let time = LineReader::open(&listed.path).and_then(|mut lines| outline::last_message_time(&mut lines));
            if let Ok(Some(time)) = time {
                listed.key.0 = listed.key.0.min(Duration::from_millis(time.as_millisecond().try_into().unwrap_or(0)));
            }
            self.dated.push(listed);
        }
        self.dated.pop()
    }
}

pub fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn add_transcripts_in(folder: &Path, files: &mut Transcripts) -> io::Result<()> {
    for entry in disk::entries(folder)? {
        let Some(id) = paths::transcript_of(&entry.file_name()) else { continue };
        // A link that leads nowhere, or in a circle, is no session.
        let is_link = entry.file_type()?.is_symlink();
        let metadata = if is_link { fs::metadata(entry.path()).ok() } else { if_present(entry.metadata())? };
        if let Some(metadata) = metadata.filter(fs::Metadata::is_file) {
            let modified = since_1970(metadata.modified()?);
            if files.get(&id).is_none_or(|(other, _)| *other < modified) {
                files.insert(id, (modified, entry.path()));
            }
        }
    }
    Ok(())
}
