//! `model.set`: sets the model, then the effort, then reads the full id of the model in use.

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::link::model_choice::DEFAULT_MODEL;
use crate::controller::config;
use crate::controller::session::cli::settings;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::options::Effort;
use crate::wire::session::{ModelSet, SetModel};

pub fn command(SetModel { model, effort, .. }: SetModel) -> Result<QueuedCommand, Refusal> {
    if let Some(model) = &model {
        config::check_name("model", model)?;
    }
    if effort == Some(Effort::Default) {
        return Err(Refusal::bad_param("effort", "`default` needs a new CLI; set it with session.configure"));
    }
    Ok(QueuedCommand::new(Needs::Cli, Access::Exclusive, move |_, _| set_model(model, effort)))
}

fn set_model(model: Option<String>, effort: Option<Effort>) -> Progress {
    Next::ask(&Request::SetModel { model: model.clone().as_deref() }, move |answer, parts, _| {
        let durable = &mut parts.durable;
        let before = Before { model: durable.model.clone(), chosen: durable.chosen_model.clone() };
        durable.model = answers::chosen_model(answer?).or_else(|| model.clone());
        durable.chosen_model = model.or_else(|| Some(DEFAULT_MODEL.into()));
        effort.map_or_else(read_model, |effort| set_effort(effort, before))
    })
}

fn set_effort(effort: Effort, before: Before) -> Progress {
    Next::ask(&Request::set_effort(effort.name()), move |answer, parts, _| {
        if let Err(failure) = answer {
            return before.put_back(failure.into(), parts);
        }
        parts.durable.chosen_effort = Some(effort.name().to_owned());
        read_model()
    })
}

fn read_model() -> Progress {
    Next::ask(&Request::GetSettings, |answer, parts, _| {
        settings::note_applied(parts, answer.ok());
        Next::respond(Response::SetModel(ModelSet { model: parts.durable.model_name() }))
    })
}

/// The model before the change.
struct Before {
    model: Option<String>,
    chosen: Option<String>,
}

impl Before {
    /// If a running CLI refuses this too, the state goes on showing the new model.
    fn put_back(self, refusal: Refusal, parts: &mut Parts) -> Progress {
        let name = self.chosen.clone().or_else(|| self.model.clone());
        let restore = |parts: &mut Parts| (parts.durable.model, parts.durable.chosen_model) = (self.model, self.chosen);
        if !parts.cli.is_up() {
            restore(parts);
            return Err(refusal);
        }
        Next::ask(&Request::SetModel { model: name.as_deref() }, |answer, parts, _| {
            if answer.is_ok() || !parts.cli.is_up() {
                restore(parts);
            }
            Err(refusal)
        })
    }
}
