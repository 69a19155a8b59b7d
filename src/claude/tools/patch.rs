//! The unified diff of a change that one of the CLI's file tools makes.

mod edit;
mod layout;
mod notebook;
mod preview;

use std::fmt::Write;

use serde_json::value::RawValue;

use self::edit::Edit;
pub use self::edit::MAX_FILE_BYTES;
pub use self::layout::Layout;
use self::layout::LineEnds;
pub use self::preview::{PlannedEdit, path_in};
use crate::changes::{Diff, hunk_header};
use crate::json::Fields;

pub const MAX_PATCH_BYTES: usize = 1 << 20;

/// The diff of a change that was made, from the details of the tool's result. `None` unless it is sure to turn the old
/// bytes into the new. `layout_of` tells how the file at a path was laid out before.
pub fn unified_diff(details: &RawValue, layout_of: impl FnOnce(&str) -> Layout) -> Option<String> {
    let details = Fields::of(details);
    if let Some(path) = details.text("notebook_path") {
        let (old, new) = (details.text("original_file")?, details.text("updated_file")?);
        return changed(&path, &old, &new).filter(|_| layout_of(&path).line_ends == LineEnds::Lf);
    }
    details.raw_list("structuredPatch")?;
    let (path, hunks) = (details.text("filePath")?, details.objects("structuredPatch"));
    if details.is("type", "create") {
        return Some(created(&path, &details.string("content")));
    }
    let layout = layout_of(&path);
    if let Some((old, new)) = versions(&details).filter(|(old, new)| agrees_with(&hunks, old, new)) {
        let (old, new) = layout.restore(old, new, details.has("content"))?;
        return changed(&path, &old, &new);
    }
    // The CLI's own hunks serve where the two versions can't be rebuilt, and they hide nothing.
    let (printed, written) = (print_hunks(&hunks)?, details.string("newString") + &details.string("content"));
    let is_indented = printed.lines().any(|line| line.get(1..).is_some_and(|line| line.starts_with("  ")));
    let may_hide_tabs = is_indented && !(layout.has_no_leading_tab && Layout::of_text(&written).has_no_leading_tab);
    with_names(&path, &printed)
        .filter(|_| layout.line_ends == LineEnds::Lf && !may_hide_tabs && !written.contains('\r'))
}

/// The file before and after.
pub fn versions(details: &Fields) -> Option<(String, String)> {
    let old = details.text("originalFile").filter(|old| old.len() <= MAX_FILE_BYTES)?.into_owned();
    let new = details.get("content").or_else(|| {
        let (from, to) = (details.text("oldString")?, details.text("newString")?);
        let edit = Edit { from: &from, to: &to, replace_all: details.flag("replaceAll") };
        // The result has the text as it was found, and not as the model wrote it. So only the hunks can tell whether the
        // CLI curled the quotes.
        let hunks = details.objects("structuredPatch");
        let curled = edit::curl_like(&from, &to);
        let candidates = [edit.apply(&old), Edit { to: &curled, ..edit }.apply(&old)];
        candidates.into_iter().flatten().find(|new| agrees_with(&hunks, &old, new))
    })?;
    Some((old, new))
}

/// Whether the CLI's hunks tell of the same change, indentation aside.
fn agrees_with(hunks: &[Fields], old: &str, new: &str) -> bool {
    let new_lines: Vec<_> = new.lines().collect();
    let mut line_count = old.lines().count();
    for hunk in hunks {
        let shown: Vec<String> = hunk.get("lines").unwrap_or_default();
        let mut kept = shown.iter().filter_map(|line| line.strip_prefix([' ', '+']));
        let start = hunk.get("newStart").unwrap_or(1usize).saturating_sub(1);
        let mut rebuilt = new_lines.iter().skip(start);
        if !kept.all(|line| rebuilt.next().is_some_and(|rebuilt| rebuilt.trim() == line.trim())) {
            return false;
        }
        let count = |sign| shown.iter().filter(|line| line.starts_with(sign)).count();
        line_count = (line_count + count('+')).saturating_sub(count('-'));
    }
    line_count == new_lines.len()
}

fn created(path: &str, content: &str) -> String {
    format!("--- /dev/null\n+++ {path}\n{}", compare("", content))
}

/// `None` if nothing changed, or if a version is too large.
fn changed(path: &str, old: &str, new: &str) -> Option<String> {
    (old.len().max(new.len()) <= MAX_FILE_BYTES).then(|| with_names(path, &compare(old, new)))?
}

fn with_names(path: &str, hunks: &str) -> Option<String> {
    (!hunks.is_empty()).then(|| format!("--- {path}\n+++ {path}\n{hunks}"))
}

fn compare(old: &str, new: &str) -> String {
    String::from_utf8_lossy(&Diff::shortest(old.as_bytes(), new.as_bytes()).hunks()).into_owned()
}

fn print_hunks(hunks: &[Fields]) -> Option<String> {
    let mut text = String::new();
    for hunk in hunks {
        let range = |start, lines| (hunk.get(start).unwrap_or(1), hunk.get(lines).unwrap_or(0));
        text += &hunk_header(range("oldStart", "oldLines"), range("newStart", "newLines"));
        hunk.get::<Vec<String>>("lines")?.iter().try_for_each(|line| writeln!(text, "{line}")).ok()?;
    }
    Some(text)
}
