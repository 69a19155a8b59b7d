//! The patch that a file tool's call will have, worked out before the call runs.

use std::path::{Component, Path, PathBuf};

use serde_json::value::RawValue;

use super::edit::{self, Edit};
use super::layout::{Layout, LineEnds};
use super::notebook::CellEdit;
use super::{MAX_PATCH_BYTES, changed, created};
use crate::json::Fields;

const BOM: char = '\u{feff}';

/// What a call is going to do to one file.
pub struct PlannedEdit {
    path: PathBuf,
    /// What the patch calls the file.
    name: String,
    kind: EditKind,
}

enum EditKind {
    Write { content: String },
    Edit { from: String, to: String, replace_all: bool },
    Cell(CellEdit),
}

/// The path in the input of a file tool.
pub fn path_in(tool_name: &str, input: &RawValue) -> Option<String> {
    match tool_name {
        "Write" | "Edit" => Fields::of(input).get("file_path"),
        "NotebookEdit" => Fields::of(input).get("notebook_path"),
        _ => None,
    }
}

impl PlannedEdit {
    /// `input` is the permission request's, in which the CLI has made the path absolute. The result will have it as the
    /// model wrote it, which is `written_path`.
    pub fn of_call(tool_name: &str, input: &RawValue, written_path: &str) -> Option<Self> {
        let path = PathBuf::from(path_in(tool_name, input)?);
        let is_step = |part: &Component| !matches!(part, Component::CurDir | Component::ParentDir);
        // A hook may have named another file.
        if !path.is_absolute()
            || !path.ends_with(Path::new(written_path).components().filter(is_step).collect::<PathBuf>())
        {
            return None;
        }
        let input = Fields::of(input);
        let kind = match tool_name {
            "Write" => EditKind::Write { content: input.get("content")? },
            "Edit" => {
                let (from, to) = (input.get("old_string")?, input.get("new_string")?);
                EditKind::Edit { from, to, replace_all: input.flag("replace_all") }
            }
            _ if path != Path::new(written_path) => return None,
            _ => EditKind::Cell(CellEdit::read(&input)?),
        };
        Some(Self { path, name: written_path.to_owned(), kind })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn replaces_file(&self) -> bool {
        matches!(self.kind, EditKind::Write { .. })
    }

    /// The file before and after. `on_disk` is `None` for a file that does not exist.
    pub fn versions(&self, on_disk: Option<&str>) -> Option<(String, String)> {
        // The CLI reads every file with plain line ends.
        let old = on_disk.unwrap_or_default().replace("\r\n", "\n");
        let new = match &self.kind {
            // The file keeps its byte order mark.
            EditKind::Write { content } if old.starts_with(BOM) && !content.starts_with(BOM) => {
                format!("{BOM}{content}")
            }
            EditKind::Write { content } => content.clone(),
            EditKind::Edit { from, to, replace_all } => {
                let found = edit::find(&old, from)?;
                let to = if found == from { to } else { &edit::curl_like(found, to) };
                Edit { from: found, to, replace_all: *replace_all }.apply(&old)?
            }
            EditKind::Cell(cell) => cell.apply(&old)?,
        };
        Some((old, new))
    }

    pub fn patch(&self, on_disk: Option<&str>) -> Option<String> {
        let (old, new) = self.versions(on_disk)?;
        let layout = Layout::of_text(on_disk.unwrap_or_default());
        let (old, new) = match self.kind {
            EditKind::Write { .. } => (on_disk.unwrap_or_default().to_owned(), new),
            EditKind::Cell(_) if layout.line_ends != LineEnds::Lf => return None,
            _ => layout.restore(old, new, false)?,
        };
        let is_new = old.is_empty() && self.replaces_file();
        let patch = if is_new { created(&self.name, &new) } else { changed(&self.name, &old, &new)? };
        Some(patch).filter(|patch| patch.len() <= MAX_PATCH_BYTES)
    }
}
