//! Follows the model, the effort, the mode, the folder and the commands that the CLI says it has.

use serde_json::value::RawValue;

use super::process::{OnResponse, SHORT_TIMEOUT};
use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::link::frames::ToolResult;
use crate::claude::link::model_choice::ModelChoice;
use crate::claude::tools::builtin_tools::{self, FolderMove};
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::json::Raw;
use crate::wire::events::{CommandsUpdated, Event};

/// Takes in an answer to `get_settings`.
pub fn note_applied(parts: &mut Parts, answer: Option<&RawValue>) {
    if let Some(model) = answer.and_then(|answer| note_effort(parts, answer)) {
        parts.durable.model = Some(model);
    }
}

/// The CLI does not report what `/model` or `/effort` changed, so it is asked after each slash command.
pub fn ask_after_slash_command(parts: &mut Parts, output: Option<&str>, cx: &mut Context) {
    if !parts.cli.observed.choice.as_ref().is_some_and(|choice| choice.is_confirmed_by(output.unwrap_or_default())) {
        parts.cli.observed.choice = None;
    }
    if parts.cli.is_up() {
        let on_response = OnResponse::SettingsAfterSlashCommand;
        parts.cli.ask(&Request::GetSettings, on_response, Some(SHORT_TIMEOUT), &mut parts.timers, cx);
    }
}

/// What a slash command changed was the user's choice, so the next CLI has to get it.
pub fn note_after_slash_command(parts: &mut Parts, answer: Option<&RawValue>) {
    let (durable, observed) = (&mut parts.durable, &mut parts.cli.observed);
    if let Some((Some(model), effort)) = answer.map(answers::applied_settings) {
        let has_new_model = observed.model.replace(model.clone()).as_ref() != Some(&model);
        let has_new_effort = std::mem::replace(&mut observed.effort, effort.clone()) != effort;
        if has_new_model || matches!(observed.choice, Some(ModelChoice::Model(_))) {
            (durable.model, durable.chosen_model) = (Some(model.clone()), Some(model));
        } else if has_new_effort {
            durable.chosen_effort = effort;
        }
        durable.ultracode = answer.is_some_and(answers::wants_ultracode);
    }
    match observed.choice.take() {
        Some(ModelChoice::Model(name)) => durable.chosen_model = Some(name),
        Some(ModelChoice::Effort(effort)) => durable.chosen_effort = effort,
        None => {}
    }
}

/// Takes in an answer to `get_settings` after the sidecar changed the effort, so that the change is not taken for that of
/// a later slash command. Returns the model that the answer names.
pub fn note_effort(parts: &mut Parts, answer: &RawValue) -> Option<String> {
    let (model, effort) = answers::applied_settings(answer);
    (parts.cli.observed.model, parts.cli.observed.effort) = (Some(model?), effort);
    parts.cli.observed.model.clone()
}

/// Follows the main agent into a worktree, and out again.
pub fn note_tool_result(parts: &mut Parts, result: &ToolResult) {
    let call = parts.tools.calls.name_of(&result.tool_id).zip(result.details).filter(|_| !result.is_error);
    match call.and_then(|(name, details)| builtin_tools::move_by(name, details)) {
        Some(FolderMove::IntoWorktree(folder)) => parts.durable.follow_folder(folder),
        // A session that was resumed inside the worktree can't be launched there again, since it may be gone.
        Some(FolderMove::Back(folder)) => (parts.durable.cwd, parts.durable.worktree) = (Some(folder), None),
        None => {}
    }
}

/// Takes in the mode that the CLI reports, unless it has yet to be put back into plan mode.
pub fn note_mode(parts: &mut Parts, mode: String) {
    if !parts.cli.awaits(OnResponse::Restored) {
        parts.durable.set_permission_mode(mode);
    }
}

/// The CLI has listed its commands, as it does when they change and as each new CLI starts.
pub fn note_commands(parts: &mut Parts, commands: Raw, cx: &mut Context) {
    if parts.cli.info.note_commands(commands.clone(), &mut cx.lists) && parts.lifecycle.is_ready() {
        cx.emit(Event::CommandsUpdated(CommandsUpdated { session_id: parts.id, commands }));
    }
}
