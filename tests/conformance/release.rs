//! A frozen release under `fixtures/releases/`, and the corrections that have been made since.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::fixture;

pub struct Release {
    pub version: String,
    pub folder: PathBuf,
    pub schema: Value,
    exceptions: Vec<Exception>,
}

/// A result that the release got wrong. Its dialogue is played with `now` in place of `released`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exception {
    name: String,
    reason: String,
    dialogue: String,
    released: String,
    now: String,
}

impl Release {
    pub fn all() -> Vec<Self> {
        let entries = std::fs::read_dir(Path::new(fixture::FOLDER).join("releases")).unwrap();
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).map(Self::open).collect()
    }

    pub fn open(folder: PathBuf) -> Self {
        let version = folder.file_name().unwrap().to_string_lossy().into_owned();
        let exceptions: Vec<Exception> = read_json(&folder.with_file_name(format!("{version}.exceptions.json")));
        for Exception { name, reason, dialogue, .. } in &exceptions {
            assert!(!reason.trim().is_empty(), "the exception `{name}` gives no reason");
            assert!(folder.join(dialogue).is_file(), "the exception `{name}`: {version} has no file {dialogue}");
        }
        Self { version, schema: read_json(&folder.join("schema.json")), folder, exceptions }
    }

    /// The text of one of its dialogues, with the exceptions applied.
    pub fn corrected(&self, path: &Path) -> Result<String, String> {
        let mut text = fixture::read_text(path)?;
        for Exception { name, released, now, .. } in self.exceptions.iter().filter(|it| path.ends_with(&it.dialogue)) {
            match text.matches(released).count() {
                1 => text = text.replace(released, now),
                count => return Err(format!("the exception `{name}` must fit one place, and fits {count}")),
            }
        }
        Ok(text)
    }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    let text = fixture::read_text(path).unwrap();
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
