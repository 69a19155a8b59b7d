//! `cli.control`.

use crate::claude::launch::flags;
use crate::claude::link::control::Request;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::json::Fields;
use crate::wire::error::Refusal;
use crate::wire::json::Object;
use crate::wire::ops::Response;
use crate::wire::session::Control;

pub fn command(Control { request, .. }: Control) -> Result<QueuedCommand, Refusal> {
    let fields = Fields::of(&request);
    let objection = match fields.text("subtype") {
        Some(subtype) => flags::request_objection(&subtype, &fields),
        None => Some("is required: `request` is an object with a `subtype`".into()),
    };
    if let Some(objection) = objection {
        return Err(Refusal::bad_param("request.subtype", objection));
    }
    Ok(QueuedCommand::new(Needs::Cli, Access::Shared, move |_, _| {
        // Only the host knows how long its request may take.
        Next::ask_within(None, &Request::Raw(&request), |answer, _, _| {
            Next::respond(Response::Control(Object(answer?.to_owned())))
        })
    }))
}
