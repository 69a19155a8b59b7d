//! The files that a call or a prompt may have shown the model. Most words of a command are none, which the disk tells.

use std::path::{Path, PathBuf};

use crate::claude::tools::builtin_tools::is_shell;
use crate::json::Fields;

const MAX_PATHS: usize = 32;
const MAX_PATH_BYTES: usize = 1024;

/// `input` is that of a hook on a call that has succeeded, or on a prompt.
pub fn in_hook_input(input: &Fields) -> Vec<PathBuf> {
    let (call, cwd) = (input.object("tool_input"), input.string("cwd"));
    let (command, prompt) = (call.string("command"), input.string("prompt"));
    let (file, notebook) = (call.string("file_path"), call.string("notebook_path"));
    let words: Vec<&str> = match &*input.string("tool_name") {
        "Read" | "Write" | "Edit" => vec![&file],
        "NotebookEdit" => vec![&notebook],
        name if is_shell(name) => {
            let words = command.split(|letter: char| letter.is_whitespace() || "\"';|&<>()".contains(letter));
            words.filter(|word| word.contains(['/', '\\', '.']) && !word.starts_with('-')).collect()
        }
        _ => {
            prompt.split_whitespace().filter_map(|word| word.strip_prefix('@')).filter(|it| !it.contains('@')).collect()
        }
    };
    let paths = words.into_iter().filter(|word| (1..=MAX_PATH_BYTES).contains(&word.len()));
    paths.take(MAX_PATHS).map(|word| Path::new(&cwd).join(word)).collect()
}
