//! `model.set`: sets the model, then the effort, then reads the full id of the model in use.

use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::config;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::flows::settings;
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::options::Effort;
use crate::wire::session::{ModelSet, SetModel};

pub fn command(SetModel { model, effort, .. }: SetModel) -> Result<QueuedCommand, Refusal> {
    if let Some(model) = &model {
        config::check_name("model", model)?;
    }
    Ok(QueuedCommand::new(Needs::Cli, Access::Exclusive, move |_, _| set_model(model, effort)))
}

fn set_model(model: Option<String>, effort: Option<Effort>) -> Progress {
    Next::ask(&Request::SetModel { model: model.clone().as_deref() }, move |answer, parts, _| {
        parts.durable.model = answers::chosen_model(answer?).or_else(|| model.clone());
        parts.durable.chosen_model = model;
        effort.map_or_else(read_model, set_effort)
    })
}

fn set_effort(effort: Effort) -> Progress {
    Next::ask(&Request::set_effort(effort.name()), move |answer, parts, _| {
        answer?;
        parts.durable.chosen_effort = Some(effort.name().to_owned());
        read_model()
    })
}

fn read_model() -> Progress {
    Next::ask(&Request::GetSettings, |answer, parts, _| {
        settings::note_applied(parts, answer.ok());
        let durable = &mut parts.durable;
        // A resumed CLI would go back to the model of the last reply, so even the default has to be named.
        durable.chosen_model = durable.chosen_model.take().or_else(|| durable.model.clone());
        Next::respond(Response::SetModel(ModelSet { model: durable.model_name() }))
    })
}
