//! What the CLI's report of an edit hides about the file: it shows each line end as LF, and in its hunks each leading
//! tab as spaces.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum LineEnds {
    Lf,
    Crlf,
    /// They are mixed, or the file is not UTF-8 or was not read.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Layout {
    pub line_ends: LineEnds,
    pub has_no_leading_tab: bool,
}

impl Layout {
    /// The CLI hides nothing of such a file.
    pub const PLAIN: Self = Self { line_ends: LineEnds::Lf, has_no_leading_tab: true };

    pub fn of_text(text: &str) -> Self {
        let line_ends = match (text.matches("\r\n").count(), text.matches('\n').count()) {
            (0, _) => LineEnds::Lf,
            (pairs, all) if pairs == all => LineEnds::Crlf,
            _ => LineEnds::Unknown,
        };
        Self { line_ends, has_no_leading_tab: !text.starts_with('\t') && !text.contains("\n\t") }
    }

    /// It blocks.
    pub fn of_file(path: &Path, max_bytes: u64) -> Self {
        match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::PLAIN,
            // Merely opening a FIFO or a device can block, or have an effect.
            Ok(file) if file.is_file() && file.len() <= max_bytes => {
                std::fs::read_to_string(path).map(|text| Self::of_text(&text)).unwrap_or_default()
            }
            _ => Self::default(),
        }
    }

    /// The two versions as they are on disk, from those with LF. An edit keeps the file's line ends, and a write
    /// brings its own.
    pub(super) fn restore(self, old: String, new: String, is_write: bool) -> Option<(String, String)> {
        let with_crlf = |text: &str| text.replace('\n', "\r\n");
        match self.line_ends {
            LineEnds::Lf => Some((old, new)),
            LineEnds::Crlf if is_write => Some((with_crlf(&old), new)),
            LineEnds::Crlf if !new.contains('\r') => Some((with_crlf(&old), with_crlf(&new))),
            _ => None,
        }
    }
}
