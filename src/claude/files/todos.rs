//! The model's list of things to do. The CLI keeps each entry in a file, which is the one source here, since hooks and
//! subagents change the list too.

use std::fs;
use std::path::Path;

use uuid::Uuid;

use super::config::config_dir;
use super::locations::Locations;
use crate::json::{self, Fields};
use crate::process::environment::Environment;
use crate::wire::state::{Todo, TodoStatus};

const MAX_TODOS: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TEXT_BYTES: usize = 1000;

/// Whether a call of this tool may have changed the list.
pub fn changes_list(tool_name: &str) -> bool {
    matches!(tool_name, "TaskCreate" | "TaskUpdate")
}

/// The list in the order in which it was made. It blocks. An entry that can't be read is left out.
pub fn read(env: &Environment, locations: &Locations, transcript_id: Uuid) -> Vec<Todo> {
    // The CLI replaces each UTF-16 unit.
    let plain = |unit| char::from_u32(u32::from(unit)).filter(|it| it.is_ascii_alphanumeric() || *it == '_');
    let folder_name = |name: &String| name.encode_utf16().map(|unit: u16| plain(unit).unwrap_or('-')).collect();
    let shared_list: Option<String> = locations.task_list.as_ref().map(folder_name);
    let folder = config_dir(env).join("tasks").join(shared_list.unwrap_or_else(|| transcript_id.to_string()));
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    // The names are numbers, so a shorter one comes first.
    paths.sort_by_cached_key(|path| (path.as_os_str().len(), path.clone()));
    paths.iter().filter_map(|path| read_entry(path)).take(MAX_TODOS).collect()
}

fn read_entry(path: &Path) -> Option<Todo> {
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)?;
    let mut bytes = fs::read(path).ok()?;
    json::repair_surrogates(&mut bytes);
    let contents = crate::text::lossy(&bytes);
    let entry = Fields::parse(&contents).ok()?;
    let text = |name| entry.text(name).map(|text| json::prefix(&text, MAX_TEXT_BYTES).to_owned());
    let status = match &*entry.text("status")? {
        "in_progress" => TodoStatus::InProgress,
        "completed" => TodoStatus::Completed,
        _ => TodoStatus::Pending,
    };
    Some(Todo { id: entry.get("id")?, text: text("subject")?, status, active_text: text("activeForm") })
}
