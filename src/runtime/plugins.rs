//! Gives each CLI of a session the plugins that its first one got. It blocks.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;

use crate::claude::launch::plugin::Definitions;
use crate::controller::resolved::{Plugin, Warning};
use crate::wire::error::Refusal;
use crate::wire::events::NoticeCode;

/// The folders for one CLI to load.
#[derive(Default)]
pub struct PluginFolders {
    pub paths: Vec<PathBuf>,
    /// They have to last as long as that CLI.
    pub copies: Vec<TempDir>,
}

pub fn read(folders: Vec<PathBuf>, warnings: &mut Vec<Warning>) -> Vec<Plugin> {
    let read = |(index, folder): (usize, PathBuf)| {
        let definitions = Definitions::read(&folder).map(Arc::new).map_err(|error| {
            warnings.push(warning(index, &format!("can't be kept as it is now, so a wake reads it again: {error}")));
        });
        Plugin { folder, definitions: definitions.ok() }
    };
    folders.into_iter().enumerate().map(read).collect()
}

pub fn folders(plugins: &[Plugin], is_wake: bool, warnings: &mut Vec<Warning>) -> Result<PluginFolders, Refusal> {
    let mut folders = PluginFolders::default();
    for (index, Plugin { folder, definitions }) in plugins.iter().enumerate() {
        let has_changed = |kept: &&Definitions| is_wake && Definitions::read(folder).ok().as_ref() != Some(kept);
        let Some(kept) = definitions.as_deref().filter(has_changed) else {
            folders.paths.push(folder.clone());
            continue;
        };
        let refusal = |error: io::Error| {
            let problem = format!("has changed, and can't be restored: {error}; close the session and resume it");
            Refusal::bad_param(format!("plugin_dirs[{index}]"), problem)
        };
        let copy = TempDir::with_prefix("claude-sidecar-plugin-").map_err(refusal)?;
        // A plugin with no manifest is named after its folder.
        let path = copy.path().join(folder.file_name().unwrap_or_default());
        kept.restore(folder, &path).map_err(refusal)?;
        warnings.push(warning(index, "has changed, and the session keeps it as it was; a resume loads the change"));
        folders.paths.push(path);
        folders.copies.push(copy);
    }
    Ok(folders)
}

fn warning(index: usize, news: &str) -> Warning {
    let path = format!("plugin_dirs[{index}]");
    Warning { code: NoticeCode::Info, message: format!("{path}: {news}"), data: json!({ "path": path }) }
}
