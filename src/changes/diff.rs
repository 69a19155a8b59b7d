//! Compares and merges the bytes of files, line by line.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, DiffOp};

use super::version::FileContent;

const CONTEXT_LINES: usize = 3;
/// After this a diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(500);
/// A merge has no deadline, and its cost grows with the square of this.
const MAX_MERGED_LINES: u64 = 20_000;

/// As git tells it.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub struct Diff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    parts: Vec<DiffOp>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        Self::until(old, new, Some(Instant::now() + PATIENCE))
    }

    /// It reads no clock, so the same bytes always give the same diff.
    pub fn shortest(old: &'a [u8], new: &'a [u8]) -> Self {
        Self::until(old, new, None)
    }

    fn until(old: &'a [u8], new: &'a [u8], deadline: Option<Instant>) -> Self {
        let [old, new] = [old, new].map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let parts = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
        Self { old, new, parts }
    }

    /// How many lines were added, and how many removed.
    pub fn counts(&self) -> (u64, u64) {
        let changed = self.parts.iter().filter(|part| !matches!(part, DiffOp::Equal { .. }));
        changed.fold((0, 0), |(added, removed), part| {
            (added + part.new_range().len() as u64, removed + part.old_range().len() as u64)
        })
    }

    /// `similar` can print them too, but it ends a line at a lone CR.
    pub fn hunks(self) -> Vec<u8> {
        let mut text = Vec::new();
        for hunk in similar::group_diff_ops(self.parts, CONTEXT_LINES) {
            let Some(first) = hunk.first() else { continue };
            let old = (first.old_range().start + 1, hunk.iter().map(|part| part.old_range().len()).sum());
            let new = (first.new_range().start + 1, hunk.iter().map(|part| part.new_range().len()).sum());
            text.extend(hunk_header(old, new).bytes());
            for change in hunk.iter().flat_map(|part| part.iter_changes(&self.old, &self.new)) {
                text.push(match change.tag() {
                    ChangeTag::Equal => b' ',
                    ChangeTag::Delete => b'-',
                    ChangeTag::Insert => b'+',
                });
                let line: &[u8] = change.value();
                text.extend(line);
                if !line.ends_with(b"\n") {
                    text.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        text
    }
}

/// Each range is a first line and a count.
pub fn hunk_header(old: (usize, usize), new: (usize, usize)) -> String {
    // A diff names an empty range by the line before it.
    let range = |(start, lines): (usize, usize)| format!("{},{lines}", start.saturating_sub(usize::from(lines == 0)));
    format!("@@ -{} +{} @@\n", range(old), range(new))
}

/// What is there now can't be told from what is to be taken back.
pub struct Clash;

/// Takes the change from `before` to `after` out of `now`, and leaves all else in it. `None` is no file.
pub fn take_back(
    now: Option<FileContent>,
    before: Option<FileContent>,
    after: Option<FileContent>,
) -> Result<Option<FileContent>, Clash> {
    if now == after || now == before {
        return Ok(before);
    }
    let (Some(now), Some(before), Some(after)) = (now, before, after) else { return Err(Clash) };
    if now.is_link() || before.is_link() || after.is_link() {
        return Err(Clash);
    }
    let changed_bits = before.mode ^ after.mode;
    let mode = now.mode & !changed_bits | before.mode & changed_bits;
    let bytes = if now.bytes == after.bytes || now.bytes == before.bytes {
        before.bytes
    } else if before.bytes == after.bytes {
        now.bytes
    } else {
        merge(&after.bytes, &now.bytes, &before.bytes)?
    };
    Ok(Some(FileContent { bytes, mode }))
}

fn merge(base: &[u8], one: &[u8], other: &[u8]) -> Result<Vec<u8>, Clash> {
    let is_far = |side| {
        let (added, removed) = Diff::new(base, side).counts();
        added + removed > MAX_MERGED_LINES
    };
    if [base, one, other].into_iter().any(is_binary) || is_far(one) || is_far(other) {
        return Err(Clash);
    }
    diffy::merge_bytes(base, one, other).map_err(|_| Clash)
}
