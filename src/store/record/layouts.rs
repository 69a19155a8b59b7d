//! The line ends and tabs of the files that calls edited, which the transcript hides. A call with no line here gets its
//! patch as the CLI showed it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::claude::tools::patch::Layout;
use crate::claude::tools::tool_id;
use crate::disk;

pub const LAYOUTS_FILE: &str = "layouts.jsonl";

#[derive(Deserialize, Serialize)]
pub struct LayoutLine {
    call: String,
    layout: Layout,
}

impl LayoutLine {
    /// `None` for a file of which the transcript hides nothing.
    pub fn new(tool_id: &str, file: &Path, layout: Layout) -> Option<Self> {
        (layout != Layout::PLAIN).then(|| Self { call: call_name(tool_id, file), layout })
    }

    pub fn append_to(&self, path: &Path) -> io::Result<()> {
        disk::append_to_private_file(path, &(serde_json::to_string(self)? + "\n"))
    }
}

/// A gateway may give many calls one id, so the file's name is part of it. It is hashed, because a fork gets all lines and
/// must not learn the names from the turns that it lacks.
fn call_name(tool_id: &str, file: &Path) -> String {
    let name = format!("{} {}", tool_id::split(tool_id).0, file.file_name().unwrap_or_default().display());
    let mut hasher = gix_hash::hasher(gix_hash::Kind::Sha1);
    hasher.update(name.as_bytes());
    hasher.try_finalize().map(|hash| hash.to_string()).unwrap_or_default()
}

/// The file is read when the first edit needs it.
pub struct Layouts {
    path: PathBuf,
    by_call: OnceCell<HashMap<String, Layout>>,
}

impl Layouts {
    pub fn new(path: PathBuf) -> Self {
        Self { path, by_call: OnceCell::new() }
    }

    pub fn of(&self, tool_id: &str, file: &Path) -> Layout {
        let by_call = self.by_call.get_or_init(|| {
            let bytes = fs::read(&self.path).unwrap_or_default();
            let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            lines.map(|LayoutLine { call, layout }| (call, layout)).collect()
        });
        by_call.get(&call_name(tool_id, file)).copied().unwrap_or(Layout::PLAIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_told_apart_by_a_name_that_does_not_show_the_file() {
        let [one, other] = ["walnut", "pear"].map(|file| call_name("call_0", Path::new(file)));
        assert!(one != other && !one.contains("walnut"));
        assert_eq!(call_name("call_0@msg_1", Path::new("in/walnut")), one);
    }
}
