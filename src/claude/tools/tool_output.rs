//! Tells a tool's output from the words that the CLI puts around it for the model.

use super::builtin_tools::{is_shell, launches_subagent};
use crate::json::Fields;
use crate::wire::content::Block;

pub const NO_RESULT: &str = "The call ended without a result.";
pub const DEFERRED: &str = "The call was deferred, and has not run.";

/// Of a command that fails, the CLI reads only this many characters, and then cuts out their middle with the note `CUT`.
pub const MAX_FAILED_OUTPUT: usize = 30_000;
/// The CLI ends a command's output with this line if the command left the session's folders.
const FOLDER_RESET: &str = "Shell cwd was reset to ";
const EXIT_CODE: &str = "Exit code ";
const CUT: &str = " characters truncated] ...\n\n";

/// How the result of a call begins that did not run to its end.
const STOPPED: [&str; 6] = [
    NO_RESULT,
    DEFERRED,
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action right now",
    "[Request interrupted by user",
    "[Tool call interrupted",
];

/// These have no output. Their result tells the model that they worked, or what to do next.
const WITHOUT_OUTPUT: [&str; 21] = [
    "AskUserQuestion",
    "CronCreate",
    "CronDelete",
    "Edit",
    "EnterPlanMode",
    "EnterWorktree",
    "ExitPlanMode",
    "ExitWorktree",
    "Monitor",
    "MultiEdit",
    "NotebookEdit",
    "ScheduleWakeup",
    "SendMessage",
    "Skill",
    "TaskCreate",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "Workflow",
    "Write",
];

/// How the whole result begins if the tool gave nothing, or goes on in the background.
const IN_PLACE_OF_OUTPUT: [&str; 5] = [
    "Command running in background with ID",
    "Command was manually backgrounded",
    "Command did not complete within",
    "Async agent launched",
    "<persisted-output>",
];

fn text_of<'a>(blocks: impl Iterator<Item = Fields<'a>>) -> String {
    blocks.filter_map(|block| block.text("text")).collect::<Vec<_>>().join("\n")
}

fn said_to_model(content: &[Block]) -> String {
    text_of(content.iter().map(|block| Fields::of(&block.0)))
}

/// `details` is the object that the tool itself returned.
pub fn was_stopped(content: Option<&[Block]>, details: &Fields, is_error: bool) -> bool {
    let says_so = |text: String| STOPPED.iter().any(|start| text.starts_with(start));
    details.flag("interrupted") || is_error && content.map(said_to_model).is_some_and(says_so)
}

pub fn for_people(name: &str, content: &[Block], details: &Fields, is_error: bool) -> String {
    match name {
        _ if is_error => without_notes(name, &said_to_model(content)),
        _ if is_shell(name) && details.has("stdout") => {
            let streams = ["stdout", "stderr"].into_iter().filter_map(|stream| details.text(stream));
            let streams = streams.filter(|text| !text.is_empty() && !details.flag("isImage"));
            let output = streams.collect::<Vec<_>>().join("\n");
            match output.rsplit_once(FOLDER_RESET).filter(|(_, folder)| !folder.trim_end().contains('\n')) {
                Some((before, _)) => before.trim_end().into(),
                None => output,
            }
        }
        _ if launches_subagent(name) && details.has("content") => text_of(details.objects("content").into_iter()),
        "Read" if details.object("file").has("content") => details.object("file").string("content"),
        "Read" if details.is("type", "file_unchanged") => String::new(),
        _ if WITHOUT_OUTPUT.contains(&name) => String::new(),
        _ => without_notes(name, &said_to_model(content)),
    }
}

/// That of a failed command, from what the model was told.
pub fn exit_code(text: &str) -> Option<u32> {
    text.lines().next()?.strip_prefix(EXIT_CODE)?.parse().ok()
}

pub fn without_error_tags(text: &str) -> &str {
    text.strip_prefix("<tool_use_error>").and_then(|it| it.strip_suffix("</tool_use_error>")).unwrap_or(text)
}

fn without_notes(name: &str, text: &str) -> String {
    let mut text = text;
    while let Some((before, _)) =
        text.trim_end().strip_suffix("</system-reminder>").and_then(|it| it.rsplit_once("<system-reminder>"))
    {
        text = before.trim_end();
    }
    text = without_error_tags(text);
    if is_shell(name) && text.starts_with(EXIT_CODE) {
        text = text.split_once('\n').map_or("", |(_, output)| output);
        text = text.rsplit_once(CUT).map_or(text, |(_, end)| end);
    }
    if name == "WebSearch" {
        text = text.split_once("\nREMINDER:").map_or(text, |(results, _)| results.trim_end());
    }
    if let Some(preview) = text.strip_prefix("<persisted-output>").and_then(|it| it.split_once("):\n")) {
        return preview.1.trim_end_matches("</persisted-output>").trim_end().into();
    }
    let is_empty = text.starts_with('(') && text.ends_with(" completed with no output)");
    if is_empty || IN_PLACE_OF_OUTPUT.iter().any(|start| text.starts_with(start)) { String::new() } else { text.into() }
}

/// The file in which the CLI put a command's output that was too long for the model.
pub fn overflow_file(name: &str, content: &[Block], details: &Fields) -> Option<String> {
    let named_to_model = || {
        let text = said_to_model(content);
        let (_, rest) = text.strip_prefix("<persisted-output>")?.split_once("Full output saved to: ")?;
        Some(rest.lines().next()?.to_owned())
    };
    // A command can print that tag itself, so the details decide where there are any.
    is_shell(name).then(|| if details.has("stdout") { details.get("persistedOutputPath") } else { named_to_model() })?
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn shown(name: &str, content: &str, details: Value, is_error: bool) -> String {
        for_people(name, &[Block::text(content)], &Fields::of(&crate::json::raw(&details)), is_error)
    }

    #[test]
    fn the_words_for_the_model_are_left_out() {
        for (name, content, is_error, output) in [
            ("Bash", "Exit code 3\nout\nerr", true, "out\nerr"),
            ("Bash", "Exit code 1\n1\n\n... [9 characters truncated] ...\n\n7", true, "7"),
            ("Bash", "(Bash completed with no output)", false, ""),
            ("Edit", "<tool_use_error>No such file</tool_use_error>", true, "No such file"),
            ("Write", "File created successfully at: /a", false, ""),
            ("Agent", "Async agent launched successfully. Never quote this.", false, ""),
            ("lookup", "42\n\n<system-reminder>\nBe careful.\n</system-reminder>\n", false, "42"),
            ("lookup", "<persisted-output>\nToo large.\n\nPreview (first 2KB):\na\n</persisted-output>", false, "a"),
        ] {
            assert_eq!(shown(name, content, json!({}), is_error), output);
        }
    }

    #[test]
    fn a_command_may_print_what_looks_like_such_words() {
        let printed = "<system-reminder>x</system-reminder>";
        assert_eq!(shown("Bash", printed, json!({ "stdout": printed, "stderr": "e" }), false), format!("{printed}\ne"));
    }
}
