//! `session.configure`: checks the new options as a start does, tells the running CLI, and only then keeps them.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::settings::change::{self, Change};
use crate::claude::tools::mcp;
use crate::controller::context::{Action, Context, Reconfiguration, Report, Reviewed};
use crate::controller::durable::DurableState;
use crate::controller::resolved::Warning;
use crate::controller::session::cli::process::ControlFailure;
use crate::controller::session::cli::{renewal, settings};
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::mcp_watch;
use crate::json::{self, Raw};
use crate::wire::configure::Configure;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

pub fn command(params: Configure) -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Exclusive, move |parts, _| {
        let wanted = wanted_state(&parts.durable, &params, &mut Vec::new())?;
        let action = Action::Review(Box::new(Reconfiguration {
            launched: parts.observed.launched_with().unwrap_or(&parts.durable).clone(),
            current: parts.durable.clone(),
            wanted,
            reads_settings: params.settings.is_some(),
            reads_add_dirs: params.add_dirs.is_some(),
        }));
        let pid = parts.cli.pid();
        Next::perform(action, move |report, parts, cx| match report {
            Report::Reviewed(reviewed) if parts.cli.is_up() && parts.cli.pid() == pid => {
                Attempt::new(params, *reviewed?, parts)?.go_on(parts, cx)
            }
            _ => Err(parts.lifecycle.refusal_for_lost_cli("the CLI ended, and nothing was changed")),
        })
    })
}

fn wanted_state(
    current: &DurableState,
    params: &Configure,
    warnings: &mut Vec<Warning>,
) -> Result<DurableState, Refusal> {
    let mut wanted = current.clone();
    wanted.config = Arc::new(current.config.changed(params, warnings)?);
    wanted.config.check_tools(&wanted.host_tools)?;
    if let Some(effort) = params.effort {
        wanted.chosen_effort = Some(effort.name().to_owned());
    }
    Ok(wanted)
}

/// One control request of the change.
struct Step {
    request: Raw,
    /// The request that takes it back.
    undo: Option<Raw>,
    kind: StepKind,
}

enum StepKind {
    Plain,
    ApplySettings,
    ReadSettings,
}

impl Step {
    fn new(request: &Request, undo: Option<&Request>, kind: StepKind) -> Self {
        Self { request: json::raw(request), undo: undo.map(json::raw), kind }
    }
}

struct Attempt {
    params: Configure,
    reviewed: Reviewed,
    steps: VecDeque<Step>,
    /// What takes back the steps that were done, oldest first.
    undo: Vec<Raw>,
}

impl Attempt {
    fn new(params: Configure, reviewed: Reviewed, parts: &mut Parts) -> Result<Self, Refusal> {
        check_replaceable(&reviewed.change, renewal::cli_has_work(parts), parts)?;
        let wanted = wanted_state(&parts.durable, &params, &mut Vec::new())?;
        let (old, new) = (&parts.durable.config.options, &wanted.config.options);
        let mut steps = VecDeque::new();

        let (mut apply, mut undo) = (reviewed.change.apply.clone(), reviewed.change.undo.clone());
        if params.effort.is_some() {
            change::set_effort(&mut apply, wanted.chosen_effort.as_deref());
            change::set_effort(&mut undo, parts.durable.chosen_effort.as_deref());
        }
        let [apply, undo] = [apply, undo].map(|settings| Request::ApplyFlagSettings { settings: settings.into() });
        steps.push_back(Step::new(&apply, Some(&undo), StepKind::ApplySettings));
        steps.push_back(Step::new(&Request::GetSettings, None, StepKind::ReadSettings));

        if params.thinking.is_some() {
            let [old, new] = [old, new].map(|options| Request::set_thinking(options.thinking.unwrap_or_default()));
            steps.push_back(Step::new(&new, Some(&old), StepKind::Plain));
        }
        if params.mcp_servers.is_some() {
            let servers = [old, new].map(|options| options.mcp_servers.as_ref());
            let [with_old, with_new] = servers.map(|servers| mcp::set_servers(parts.tool_servers.names(), servers));
            // The CLI removes a server that it started with only after it was sent that server in this way.
            steps.push_back(Step::new(&with_old, None, StepKind::Plain));
            steps.push_back(Step::new(&with_new, Some(&with_old), StepKind::Plain));
            parts.observed.note_servers_sent();
        }
        Ok(Self { params, reviewed, steps, undo: Vec::new() })
    }

    fn go_on(mut self, parts: &mut Parts, cx: &mut Context) -> Progress {
        let Some(Step { request, undo, kind }) = self.steps.pop_front() else { return self.keep(parts, cx) };
        Next::ask(&Request::Raw(&request), move |answer, parts, cx| {
            let outcome = match (answer, kind) {
                (Ok(answer), StepKind::ReadSettings) => self.check_settings(answer, parts),
                (Ok(_), _) => Ok(()),
                (Err(ControlFailure::Refused(error)), StepKind::ApplySettings)
                    if self.params.settings.is_some() && !error.is_unsupported() =>
                {
                    Err(Refusal::bad_param("settings", error.message))
                }
                (Err(failure), _) => Err(failure.into()),
            };
            self.undo.extend(undo);
            match outcome {
                Ok(()) => self.go_on(parts, cx),
                Err(refusal) => self.give_up(refusal, parts, cx),
            }
        })
    }

    /// An older CLI accepts ill-typed settings, and then ignores all that it was sent.
    fn check_settings(&self, answer: &RawValue, parts: &mut Parts) -> Result<(), Refusal> {
        if let Some(key) = answers::missing_setting(answer, &self.reviewed.change.apply) {
            return Err(Refusal::bad_param(
                "settings",
                format!("the CLI did not take `{key}`; check the values' types"),
            ));
        }
        settings::note_effort(parts, answer);
        Ok(())
    }

    fn give_up(self, refusal: Refusal, parts: &mut Parts, cx: &mut Context) -> Progress {
        for request in self.undo.iter().rev().filter(|_| parts.cli.is_up()).collect::<Vec<_>>() {
            parts.cli.tell(&Request::Raw(request), cx);
        }
        Err(refusal)
    }

    fn keep(self, parts: &mut Parts, cx: &mut Context) -> Progress {
        // The CLI may have begun a turn of its own in the meantime.
        let is_busy = renewal::cli_has_work(parts) || parts.cli.awaits_command();
        if let Err(refusal) = check_replaceable(&self.reviewed.change, is_busy, parts) {
            return self.give_up(refusal, parts, cx);
        }
        let Reviewed { resolved, mut warnings, change } = self.reviewed;
        parts.durable = wanted_state(&parts.durable, &self.params, &mut warnings)?;
        if let Some(kept) = parts.durable.resolved.as_mut().map(Arc::make_mut) {
            if self.params.settings.is_some() {
                kept.settings = resolved.settings;
            }
            if self.params.add_dirs.is_some() {
                kept.add_dirs = resolved.add_dirs;
            }
        }
        parts.cli_info.warn(warnings);
        if self.params.disallowed_tools.is_some() || self.params.settings.is_some() {
            parts.cli_info.check_tool_names_again();
        }
        if self.params.mcp_servers.is_some() {
            mcp_watch::check(parts, cx);
        }
        if change.needs_new_cli || change.wants_new_cli {
            parts.observed.note_outdated();
        }
        Next::respond(Response::Configure(parts.state()))
    }
}

fn check_replaceable(change: &Change, is_busy: bool, parts: &Parts) -> Result<(), Refusal> {
    let (code, cure) = match change.needs_new_cli {
        true if !parts.durable.config.persists() => {
            (ErrorCode::Unsupported, "with `persist: false`, start a new session")
        }
        true if is_busy => {
            (ErrorCode::SessionBusy, "ask again when no turn, task or other request runs, and no job is scheduled")
        }
        _ => return Ok(()),
    };
    let why = "only a new CLI can drop a rule, a folder or a setting that this one started with";
    Err(Refusal::new(code, format!("{why}; {cure}")))
}
