//! Follows the model, the effort, the mode and the folder that the CLI says it uses.

use serde_json::value::RawValue;

use super::process::{OnResponse, SHORT_TIMEOUT};
use crate::claude::link::answers;
use crate::claude::link::choices::Choice;
use crate::claude::link::control::Request;
use crate::claude::link::frames::ToolResult;
use crate::claude::tools::builtin_tools::{self, Move};
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;

/// Takes in an answer to `get_settings`.
pub fn note_applied(parts: &mut Parts, answer: Option<&RawValue>) {
    if let Some((Some(model), effort)) = answer.map(answers::applied_settings) {
        parts.observed.note_settings(&model, effort.as_deref());
        parts.durable.model = Some(model);
    }
}

/// The CLI does not report what `/model` or `/effort` changed, so it is asked after each slash command.
pub fn ask_after_slash_command(parts: &mut Parts, output: Option<&str>, cx: &mut Context) {
    if !parts.observed.choice().is_some_and(|choice| choice.is_confirmed_by(output.unwrap_or_default())) {
        parts.observed.note_choice(None);
    }
    if parts.cli.is_up() {
        let on_response = OnResponse::SettingsAfterSlashCommand;
        parts.cli.ask(&Request::GetSettings, on_response, Some(SHORT_TIMEOUT), &mut parts.timers, cx);
    }
}

/// What a slash command changed was the user's choice, so the next CLI has to get it.
pub fn note_after_slash_command(parts: &mut Parts, answer: Option<&RawValue>) {
    let durable = &mut parts.durable;
    if let Some((Some(model), effort)) = answer.map(answers::applied_settings) {
        let changed = parts.observed.note_settings(&model, effort.as_deref());
        if changed.model || matches!(parts.observed.choice(), Some(Choice::Model(_))) {
            (durable.model, durable.chosen_model) = (Some(model.clone()), Some(model));
        } else if changed.effort {
            durable.chosen_effort = effort;
        }
        durable.ultracode = answer.is_some_and(answers::wants_ultracode);
    }
    match parts.observed.take_choice() {
        Some(Choice::Model(name)) => durable.chosen_model = Some(name),
        Some(Choice::Effort(effort)) => durable.chosen_effort = effort,
        None => {}
    }
}

/// Takes in the effort after the sidecar changed it, so that no later slash command gets the credit.
pub fn note_effort(parts: &mut Parts, answer: &RawValue) {
    if let (Some(model), effort) = answers::applied_settings(answer) {
        parts.observed.note_settings(&model, effort.as_deref());
    }
}

/// Follows the main agent into a worktree, and out again.
pub fn note_tool_result(parts: &mut Parts, result: &ToolResult) {
    let call = parts.tool_calls.name_of(&result.tool_id).zip(result.details).filter(|_| !result.is_error);
    match call.and_then(|(name, details)| builtin_tools::move_by(name, details)) {
        Some(Move::IntoWorktree(folder)) => parts.durable.follow_folder(folder),
        // A session that was resumed inside the worktree can't be launched there again, since it may be gone.
        Some(Move::Back(folder)) => (parts.durable.cwd, parts.durable.worktree) = (Some(folder), None),
        None => {}
    }
}

/// Takes in the mode that the CLI reports, unless it has yet to be put back into plan mode.
pub fn note_mode(parts: &mut Parts, mode: String) {
    if !parts.cli.awaits(OnResponse::Restored) {
        parts.durable.set_permission_mode(mode);
    }
}
