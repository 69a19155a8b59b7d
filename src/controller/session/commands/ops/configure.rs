//! Changes the options of an open session: checks them as a start does, tells the running CLI or starts a new one, and
//! only then keeps them. It serves `session.configure`, `tools.set`, and `session.open` where that attaches.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::option_change::{Asked, OptionChange};
use crate::claude::link::control::Request;
use crate::claude::link::{answers, mcp};
use crate::claude::settings::change;
use crate::controller::chores::{Chore, Reconfiguration, Reviewed};
use crate::controller::context::Context;
use crate::controller::session::cli::process::ControlFailure;
use crate::controller::session::cli::{cli_end, renewal, settings};
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::mcp_watch;
use crate::json::{self, Raw};
use crate::wire::configure::Configure;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;
use crate::wire::options::Options;

/// The step after the change.
type Then = Box<dyn FnOnce(&mut Parts, &mut Context) -> Progress>;

pub fn command(params: Configure) -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Exclusive, move |parts, cx| {
        let respond = |parts: &mut Parts, _: &mut Context| Next::respond(Response::Configure(parts.state()));
        apply(params.into_options(), Asked::AllGiven, Box::new(respond), parts, cx)
    })
}

pub fn apply(options: Options, asked: Asked, then: Then, parts: &mut Parts, cx: &mut Context) -> Progress {
    let wanted = OptionChange::new(&parts.durable, options.clone(), asked)?;
    if wanted.changed.is_empty() && asked == Asked::WhatDiffers {
        return then(parts, cx);
    }
    let review = Reconfiguration {
        launched: parts.cli.observed.launched_with.as_deref().unwrap_or(&parts.durable).clone(),
        current: parts.durable.clone(),
        wanted: wanted.state,
        given: wanted.changed,
    };
    let pid = parts.cli.pid().filter(|_| parts.cli.is_up());
    Next::perform(Chore::Review(Box::new(review)), move |reviewed, parts, cx| {
        if parts.cli.pid().filter(|_| parts.cli.is_up()) != pid
            || parts.cli.is_starting()
            || parts.lifecycle.is_ending()
        {
            return Err(parts.lifecycle.refusal_for_lost_cli("the CLI ended, and nothing was changed"));
        }
        let mut attempt = Attempt { options, asked, then, reviewed, steps: VecDeque::new(), undo: Vec::new() };
        attempt.plan(parts)?;
        attempt.go_on(parts, cx)
    })
}

/// One control request of the change.
struct ControlStep {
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

impl ControlStep {
    fn new(request: &Request, undo: Option<&Request>, kind: StepKind) -> Self {
        Self { request: json::raw(request), undo: undo.map(json::raw), kind }
    }
}

struct Attempt {
    options: Options,
    asked: Asked,
    then: Then,
    reviewed: Reviewed,
    steps: VecDeque<ControlStep>,
    /// What takes back the steps that were done, oldest first.
    undo: Vec<Raw>,
}

impl Attempt {
    /// Worked out anew at each step, since the CLI's own news changes the state meanwhile.
    fn wanted(&self, parts: &Parts) -> Result<OptionChange, Refusal> {
        let mut wanted = OptionChange::new(&parts.durable, self.options.clone(), self.asked)?;
        wanted.is_for_next_cli |= self.reviewed.cwd.is_some();
        Ok(wanted)
    }

    fn plan(&mut self, parts: &mut Parts) -> Result<(), Refusal> {
        let wanted = self.wanted(parts)?;
        self.check_replaceable(&wanted, renewal::cli_has_work(parts), parts)?;
        if !parts.cli.is_up() || wanted.is_for_next_cli {
            return Ok(());
        }
        let (old, new, steps) = (&parts.durable, &wanted.state, &mut self.steps);
        let mut plain =
            |new: Request, old: Request| steps.push_back(ControlStep::new(&new, Some(&old), StepKind::Plain));
        if wanted.has("permission_mode") {
            let [old, new] = [old, new].map(|state| Request::SetPermissionMode { mode: state.permission_mode() });
            plain(new, old);
        }
        if wanted.has("model") {
            let [old, new] = [old, new].map(|state| Request::SetModel { model: state.chosen_model.as_deref() });
            plain(new, old);
        }
        let (mut apply, mut undo) = (self.reviewed.change.apply.clone(), self.reviewed.change.undo.clone());
        if wanted.has("effort") {
            change::set_effort(&mut apply, new.chosen_effort.as_deref());
            change::set_effort(&mut undo, old.chosen_effort.as_deref());
        }
        let [apply, undo] = [apply, undo].map(|settings| Request::ApplyFlagSettings { settings: settings.into() });
        steps.push_back(ControlStep::new(&apply, Some(&undo), StepKind::ApplySettings));
        steps.push_back(ControlStep::new(&Request::GetSettings, None, StepKind::ReadSettings));
        let (old, new) = (&old.config.options, &new.config.options);
        if wanted.has("thinking") {
            let [old, new] = [old, new].map(|options| Request::set_thinking(options.thinking.unwrap_or_default()));
            steps.push_back(ControlStep::new(&new, Some(&old), StepKind::Plain));
        }
        if wanted.has("mcp_servers") {
            let servers = [old, new].map(|options| options.mcp_servers.as_ref());
            let [with_old, with_new] =
                servers.map(|servers| mcp::set_servers(parts.tools.host_servers.names(), servers));
            // The CLI removes a server that it started with only after it was sent that server in this way.
            steps.push_back(ControlStep::new(&with_old, None, StepKind::Plain));
            steps.push_back(ControlStep::new(&with_new, Some(&with_old), StepKind::Plain));
            parts.cli.observed.was_sent_servers = true;
        }
        if let Some(title) = wanted.state.title.as_deref().filter(|_| wanted.has("title")) {
            steps.push_back(ControlStep::new(&Request::RenameSession { title }, None, StepKind::Plain));
        }
        Ok(())
    }

    fn go_on(mut self, parts: &mut Parts, cx: &mut Context) -> Progress {
        let Some(ControlStep { request, undo, kind }) = self.steps.pop_front() else { return self.keep(parts, cx) };
        Next::ask(&Request::Raw(&request), move |answer, parts, cx| {
            let outcome = match (answer, kind) {
                (Ok(answer), StepKind::ReadSettings) => self.check_settings(answer, parts),
                (Ok(_), _) => Ok(()),
                (Err(ControlFailure::Refused(error)), StepKind::ApplySettings)
                    if self.options.settings.is_some() && !error.is_unsupported() =>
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
        match self.options.model {
            Some(_) => settings::note_applied(parts, Some(answer)),
            None => _ = settings::note_effort(parts, answer),
        }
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
        let checked = self.wanted(parts).and_then(|it| self.check_replaceable(&it, is_busy, parts).map(|()| it));
        let mut wanted = match checked {
            Ok(wanted) => wanted,
            Err(refusal) => return self.give_up(refusal, parts, cx),
        };
        let (Reviewed { resolved, mut warnings, change, cwd }, then) = (self.reviewed, self.then);
        warnings.append(&mut wanted.warnings);
        if let Some(kept) = wanted.state.resolved.as_mut().map(Arc::make_mut) {
            kept.take_from(resolved, &wanted.changed);
        }
        if cwd.is_some() {
            (wanted.state.cwd, wanted.state.worktree) = (cwd, None);
        }
        if wanted.has("model") && (!parts.cli.is_up() || wanted.is_for_next_cli) {
            wanted.state.model = wanted.state.chosen_model.clone();
        }
        if ["disallowed_tools", "builtin_tools", "settings", "hooks"].iter().any(|name| wanted.has(name)) {
            parts.cli.info.tool_names_checked = false;
        }
        let (checks_servers, restarts) = (wanted.has("mcp_servers"), wanted.is_for_next_cli && parts.cli.is_up());
        let before = std::mem::replace(&mut parts.durable, wanted.state);
        if restarts {
            cli_end::restart(parts, cx);
            return Next::await_launch(move |launched, parts, cx| match launched {
                Ok(()) => {
                    parts.warnings.extend(warnings);
                    then(parts, cx)
                }
                Err(refusal) => {
                    let spent_usd = std::mem::replace(&mut parts.durable, before).spent_usd;
                    parts.durable.spent_usd = spent_usd;
                    Err(refusal)
                }
            });
        }
        parts.warnings.extend(warnings);
        if parts.cli.is_up() {
            if checks_servers {
                mcp_watch::check(parts, cx);
            }
            if change.needs_new_cli || change.wants_new_cli {
                parts.cli.observed.is_outdated = true;
            }
        }
        then(parts, cx)
    }

    fn check_replaceable(&self, wanted: &OptionChange, is_busy: bool, parts: &Parts) -> Result<(), Refusal> {
        let (code, cure) = match (wanted.is_for_next_cli || self.reviewed.change.needs_new_cli) && parts.cli.is_up() {
            true if !parts.durable.config.persists() => {
                (ErrorCode::Unsupported, "with `persist: false`, start a new session")
            }
            true if is_busy => {
                (ErrorCode::SessionBusy, "ask again when no turn, task or other request runs, and no job is scheduled")
            }
            _ => return Ok(()),
        };
        let why = match wanted.is_for_next_cli {
            true => format!("only a new CLI can take this change of `{}`", wanted.changed.join("`, `")),
            false => "only a new CLI can drop a rule, a folder or a setting that this one started with".into(),
        };
        Err(Refusal::new(code, format!("{why}; {cure}")))
    }
}
