//! The files that a call or a prompt may have shown the model. Most words of a command are none, which the disk tells.

use std::path::{Path, PathBuf};

use crate::claude::link::mentions;
use crate::claude::tools::builtin_tools::is_shell;
use crate::json::Fields;

const MAX_PATHS: usize = 32;
const MAX_PATH_BYTES: usize = 1024;

/// `input` is that of a hook on a call that has succeeded, or on a prompt.
pub fn in_hook_input(input: &Fields) -> Vec<PathBuf> {
    let (call, cwd) = (input.object("tool_input"), input.string("cwd"));
    let words = match &*input.string("tool_name") {
        "Read" | "Write" | "Edit" => vec![call.string("file_path")],
        "NotebookEdit" => vec![call.string("notebook_path")],
        name if is_shell(name) => {
            let command = call.string("command");
            let words = command.split(|letter: char| letter.is_whitespace() || "\"';|&<>()".contains(letter));
            words.filter(|word| word.contains(['/', '\\', '.']) && !word.starts_with('-')).map(String::from).collect()
        }
        _ => mentions::in_text(&input.string("prompt")),
    };
    let paths = words.into_iter().filter(|word| (1..=MAX_PATH_BYTES).contains(&word.len()));
    paths.take(MAX_PATHS).map(|word| Path::new(&cwd).join(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompts_files_are_those_that_the_cli_attaches() {
        let input = Fields::parse(r#"{"cwd": "/w", "prompt": "See @a/b.rs, and @\"c d/e.rs\"."}"#).unwrap();
        assert_eq!(in_hook_input(&input), ["/w/a/b.rs", "/w/c d/e.rs"].map(PathBuf::from));
    }
}
