//! A plugin as it was when its session began. Each CLI reads the folder anew, so a model that may write there could
//! give itself a hook, a server or a skill's `allowed-tools` at the next wake. Every call blocks on the disk.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, slice};

use serde_json::Value;

use crate::claude::files::config::{parse_json, read_json};
use crate::claude::files::spelling::composed;

const MANIFEST: &str = ".claude-plugin/plugin.json";
/// Where the CLI looks for definitions, and the members with which a manifest names further places.
const USUAL_PLACES: [&str; 8] =
    [".claude-plugin", "hooks", "commands", "agents", "monitors", ".mcp.json", ".lsp.json", "settings.json"];
const PLACE_MEMBERS: [&str; 6] = ["hooks", "commands", "agents", "monitors", "mcpServers", "lspServers"];
/// These are large, and hold no definitions.
const UNSEARCHED: [&str; 3] = [".git", "node_modules", ".venv"];
const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: u64 = 8 << 20;

/// The files that say what a plugin adds, by their path in its folder. The programs that they name are not among them.
#[derive(PartialEq)]
pub struct Definitions(BTreeMap<PathBuf, Vec<u8>>);

impl Definitions {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let places = places(&read_json(&folder.join(MANIFEST)));
        let (mut files, mut room) = (BTreeMap::new(), MAX_BYTES);
        for path in leaves(folder)? {
            if is_definition(&path, &places) && folder.join(&path).is_file() {
                let mut bytes = Vec::new();
                let length = fs::File::open(folder.join(&path))?.take(room + 1).read_to_end(&mut bytes)?;
                room = room
                    .checked_sub(length as u64)
                    .ok_or_else(|| io::Error::other("its definitions are over 8 MiB"))?;
                files.insert(path, bytes);
            }
        }
        Ok(Self(files))
    }

    /// Makes `copy` a plugin with these definitions, and with all else that `folder` holds now.
    pub fn restore(&self, folder: &Path, copy: &Path) -> io::Result<()> {
        let manifest = self.0.get(Path::new(MANIFEST)).map(|bytes| parse_json(bytes));
        let places = places(&manifest.unwrap_or_default());
        let place_in_copy = |path: &Path| {
            let target = copy.join(path);
            fs::create_dir_all(target.parent().unwrap_or(copy)).map(|()| target)
        };
        fs::create_dir_all(copy)?;
        for (path, bytes) in &self.0 {
            fs::write(place_in_copy(path)?, bytes)?;
        }
        let is_other = |path: &PathBuf| !is_definition(path, &places) && !copy.join(path).exists();
        for path in leaves(folder)?.into_iter().filter(is_other) {
            link(&folder.join(&path), &place_in_copy(&path)?)?;
        }
        Ok(())
    }
}

fn places(manifest: &Value) -> Vec<PathBuf> {
    let named = PLACE_MEMBERS.iter().map(|member| &manifest[member]);
    let named = named.flat_map(|value| value.as_array().map_or(slice::from_ref(value), Vec::as_slice));
    let named = named.filter_map(|value| value.as_str()?.strip_prefix("./"));
    USUAL_PLACES.into_iter().chain(named).map(PathBuf::from).collect()
}

/// Case does not count, since on macOS and Windows the CLI finds `Hooks/Hooks.json` too.
fn is_definition(path: &Path, places: &[PathBuf]) -> bool {
    let folded = |path: &Path| PathBuf::from(composed(path).to_string_lossy().to_lowercase());
    let path = folded(path);
    let is_text = path.extension().is_some_and(|extension| extension == "json" || extension == "md");
    path.ends_with("skill.md") || is_text && places.iter().any(|place| path.starts_with(folded(place)))
}

/// The files under `folder` and the folders that are not searched, relative to it.
fn leaves(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut leaves, mut unread, mut count) = (Vec::new(), vec![PathBuf::new()], 0);
    while let Some(inner) = unread.pop() {
        for entry in fs::read_dir(folder.join(&inner))? {
            let path = inner.join(entry?.file_name());
            let is_searched = folder.join(&path).is_dir() && !UNSEARCHED.iter().any(|name| path.ends_with(name));
            if is_searched { &mut unread } else { &mut leaves }.push(path);
            count += 1;
            if count > MAX_ENTRIES {
                return Err(io::Error::other("it has over 20,000 files"));
            }
        }
    }
    Ok(leaves)
}

#[cfg(unix)]
fn link(original: &Path, target: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, target)
}

/// Windows lets few users make a link.
#[cfg(not(unix))]
fn link(original: &Path, target: &Path) -> io::Result<()> {
    if !original.is_dir() {
        return fs::copy(original, target).map(drop);
    }
    fs::create_dir(target)?;
    fs::read_dir(original)?
        .try_for_each(|entry| entry.and_then(|entry| link(&entry.path(), &target.join(entry.file_name()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_that_is_added_later_stays_out_in_any_spelling() {
        let [plugin, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let write = |name: &str, text: &str| {
            fs::create_dir_all(plugin.path().join(name).parent().unwrap()).unwrap();
            fs::write(plugin.path().join(name), text).unwrap();
        };
        write(MANIFEST, "\u{feff}{\"hooks\": \"./own/hooks.json\"}");
        let definitions = Definitions::read(plugin.path()).unwrap();
        let added = ["Hooks/Hooks.JSON", "skills/a/skill.md", "own/hooks.json", "run.sh"];
        added.iter().for_each(|name| write(name, "{}"));
        definitions.restore(plugin.path(), copy.path()).unwrap();
        assert_eq!(added.map(|name| copy.path().join(name).exists()), [false, false, false, true]);
    }
}
