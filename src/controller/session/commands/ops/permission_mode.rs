//! `permission.set`.

use crate::claude::link::control::Request;
use crate::controller::config;
use crate::controller::session::cli::process::ControlFailure;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;
use crate::wire::options::PermissionMode;
use crate::wire::session::{PermissionSet, SetPermission};

pub fn command(params: SetPermission, allow_bypass: bool) -> Result<QueuedCommand, Refusal> {
    let mode = config::permission_mode(&params.permission_mode, allow_bypass)?;
    Ok(QueuedCommand::new(Needs::NoStartup, Access::Exclusive, move |parts, _| {
        parts.durable.config.check_mode(mode)?;
        if !parts.cli.is_up() {
            return keep(mode, parts);
        }
        Next::ask(&Request::SetPermissionMode { mode: mode.name() }, move |answer, parts, _| match answer {
            Ok(_) => keep(mode, parts),
            Err(ControlFailure::Refused(error)) => Err(Refusal::new(ErrorCode::PermissionModeRefused, error.message)),
            Err(failure) => Err(failure.into()),
        })
    }))
}

fn keep(mode: PermissionMode, parts: &mut Parts) -> Progress {
    parts.durable.set_permission_mode(mode.name().to_owned());
    Next::respond(Response::SetPermission(PermissionSet { permission_mode: mode.name().to_owned() }))
}
