//! Which of the CLI's calls can write files, and where.

use std::path::Path;

use serde_json::value::RawValue;

use super::builtin_tools::is_shell;
use super::patch::path_in;
use super::shell_syntax::Dialect;
use super::shell_writes;
use crate::changes::Reach;
use crate::json::Fields;

/// The tools that can write, as a hook's matcher.
pub const WRITING_TOOLS: &str = "^(Write|Edit|NotebookEdit|Bash|PowerShell|Monitor|mcp__.*)$";
/// No option makes one of these write a file.
pub const READING_PROGRAMS: [&str; 13] =
    ["cat", "cd", "echo", "false", "grep", "head", "ls", "pwd", "sleep", "stat", "tail", "true", "wc"];
const MAX_TOLD_PATHS: usize = 100;

/// `None` if the call can't write. A command starts in `cwd`.
pub fn reach(tool_name: &str, input: &RawValue, cwd: &Path) -> Option<Reach> {
    if tool_name.starts_with("mcp__") {
        return Some(Reach::Anywhere { detaches: false, expected: Default::default() });
    }
    if !is_shell(tool_name) && tool_name != "Monitor" {
        return path_in(tool_name, input).map(|path| Reach::File(path.into()));
    }
    let command = Fields::of(input).string("command");
    let dialect = if tool_name == "PowerShell" { Dialect::PowerShell } else { Dialect::Posix };
    (!only_reads(&command)).then(|| shell_writes::reach(&command, dialect, cwd))
}

/// Whatever is in doubt counts as a write.
fn only_reads(command: &str) -> bool {
    let is_reading = |part: &str| part.split_whitespace().next().is_none_or(|it| READING_PROGRAMS.contains(&it));
    !command.contains(['>', '(', '`', '{']) && command.split(['|', '&', ';', '\n', '\r']).all(is_reading)
}

/// The task in which a call goes on, from the input of the hook on its end.
pub fn background_task(hook_input: &Fields) -> Option<String> {
    let response = hook_input.object("tool_response");
    response.get("backgroundTaskId").or_else(|| response.get("taskId"))
}

/// The input that our answer to a permission request or a hook gives its call, if that is a new one.
pub fn updated_input(answer: &[u8]) -> Option<&RawValue> {
    let output = Fields::parse(std::str::from_utf8(answer).ok()?).ok()?.object("response").object("response");
    let specific = output.object("hookSpecificOutput");
    [specific.object("decision"), specific, output].iter().find_map(|holder| holder.raw_object("updatedInput"))
}

/// What the model is told of a revert. The paths are JSON, so that none can pass for a sentence.
pub fn revert_news(paths: &[String]) -> String {
    let named = serde_json::json!(paths[..paths.len().min(MAX_TOLD_PATHS)]).to_string().replace('<', "\\u003c");
    let more = match paths.len().saturating_sub(MAX_TOLD_PATHS) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    format!(
        "Since your last turn the user has reverted changes to these files, on purpose: {named}{more}. They may differ \
         from what you last saw. Read them again before you rely on them, and do not redo the changes unless asked."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_counts_as_a_write_unless_it_plainly_is_none() {
        for command in ["ls -la", "cd src && grep -n a *.rs | head -3", "sleep 1; echo done"] {
            assert!(only_reads(command), "{command}");
        }
        for command in ["echo a > b", "cat $(rm a)", "ls; rm a", "ls\nrm a", "A=1 ls", "cat a | tee b", "echo `rm a`"] {
            assert!(!only_reads(command), "{command}");
        }
    }
}
