//! Follows the model and the effort that the CLI says it uses.

use serde_json::value::RawValue;

use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::parts::cli::{OnResponse, SHORT_TIMEOUT};

/// Takes in an answer to `get_settings`.
pub fn note_applied(parts: &mut Parts, answer: Option<&RawValue>) {
    if let Some((Some(model), effort)) = answer.map(answers::applied_settings) {
        parts.observed.note_settings(&model, effort.as_deref());
        parts.durable.model = Some(model);
    }
}

/// The CLI does not report what `/model` or `/effort` changed, so it is asked after each slash command.
pub fn ask_after_slash_command(parts: &mut Parts, cx: &mut Context) {
    if parts.cli.is_up() {
        let on_response = OnResponse::SettingsAfterSlashCommand;
        parts.cli.ask(&Request::GetSettings, on_response, Some(SHORT_TIMEOUT), &mut parts.timers, cx);
    }
}

/// What a slash command changed was the user's choice, so the next CLI has to get it.
pub fn note_after_slash_command(parts: &mut Parts, answer: Option<&RawValue>) {
    let Some((Some(model), effort)) = answer.map(answers::applied_settings) else { return };
    let changed = parts.observed.note_settings(&model, effort.as_deref());
    if changed.model {
        (parts.durable.model, parts.durable.chosen_model) = (Some(model.clone()), Some(model));
    } else if changed.effort {
        parts.durable.chosen_effort = effort;
    }
}
