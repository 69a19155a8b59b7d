//! Opens a session and brings its CLI up: the launch, `initialize`, and each way in which they fail.

use serde_json::json;
use serde_json::value::RawValue;

use super::cli::process::{CliState, ControlFailure, ControlResult, OnResponse, SHORT_TIMEOUT};
use super::cli::{cli_end, safeguards, settings};
use super::core::Session;
use super::timers::Timer;
use super::tools::host_servers::HostServers;
use super::tools::{id_translation, mcp_watch, requests};
use super::turn::outcome::TurnOutcome;
use super::turn::{continuing, turn_end};
use super::usage::metering;
use crate::claude::launch::startup_failure::StartupFailure;
use crate::claude::link::answers;
use crate::claude::link::control::{Initialize, Request};
use crate::claude::link::frames::Frame;
use crate::claude::settings::hooks;
use crate::controller::actions::{Findings, LaunchPlan, Launched, Surveyed};
use crate::controller::config::Config;
use crate::controller::context::{Caller, Context};
use crate::controller::remembered;
use crate::store::TranscriptId;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{Event, NoticeCode};
use crate::wire::options::Options;
use crate::wire::turn::TurnErrorCode;

impl Session {
    pub fn launch(&mut self, cx: &mut Context) {
        let plan = self.plan();
        self.parts.cli.launch(plan, &mut self.parts.timers, cx);
    }

    pub(super) fn plan(&self) -> LaunchPlan {
        LaunchPlan {
            state: self.parts.durable.clone(),
            is_new: self.parts.opening.is_new && !self.is_ready(),
            known_restrictions: self.parts.files.record.written_restrictions().filter(|_| self.is_ready()).cloned(),
            queued: self.parts.turns.queue.ids().collect(),
        }
    }

    pub(super) fn looked_up(&mut self, found: Result<Box<Findings>, Refusal>, cx: &mut Context) {
        let Some(start) = self.parts.lifecycle.pending_start() else { return };
        match found {
            Ok(found) => {
                let resumed = found.resumed;
                self.note_found(*found);
                self.parts.durable.has_conversation = resumed;
                continuing::prepare_turn(&mut self.parts, cx);
                self.announce_ready(start, cx);
                self.admit_held(cx);
            }
            Err(refusal) => self.fail_start(refusal, cx),
        }
    }

    fn note_found(&mut self, mut found: Findings) -> Surveyed {
        let parts = &mut self.parts;
        if let Some(stored) = found.newer_restrictions {
            remembered::tighten(&mut parts.durable, (*stored).clone());
            parts.files.record.note_written_elsewhere(*stored);
        }
        parts.durable.cwd = Some(found.cwd);
        parts.durable.follow_transcript(found.transcript_id);
        parts.durable.title = parts.durable.title.take().or(found.title);
        parts.durable.resolved = Some(found.resolved);
        parts.warnings.extend(found.warnings);
        parts.timeline.note_store(found.store);
        parts.timeline.live.go_on_after(found.left_off.last_order);
        parts.usage.meters.stored = found.left_off;
        parts.usage.meters.note_launch(found.carried.cost);
        parts.tasks.todos.note_launch(found.carried.todos, parts.durable.transcript_id.0);
        parts.durable.locations.renew(std::mem::take(&mut found.surveyed.locations));
        found.surveyed
    }

    pub(super) fn launched(&mut self, launched: Launched, cx: &mut Context) {
        let resumed = launched.found.resumed;
        let mut surveyed = self.note_found(launched.found);
        let instructions = std::mem::take(&mut surveyed.instructions);
        let parts = &mut self.parts;
        parts.files.transcript.note_launch();
        parts.cli.observed.launched_with = Some(Box::new(parts.durable.clone()));
        *parts.cli.observed.surveyed = surveyed;
        if !parts.cli.launched(launched.pid, resumed) {
            return;
        }
        continuing::note_launch(parts, launched.last_turn);
        parts.tools.host_servers = HostServers::new(&parts.durable.host_tools);
        let (config, has_deferred_call) = (&parts.durable.config, parts.turns.resumption.deferred.is_some());
        let request = initialize(config, &parts.tools.host_servers, has_deferred_call, &instructions, cx);
        // `Timer::Startup` covers them all.
        parts.cli.ask(&request, OnResponse::Initialized, None, &mut parts.timers, cx);
        let durable = &parts.durable;
        let thinking = durable.config.options.thinking.map(Request::set_thinking);
        let mode = Some(durable.permission_mode()).filter(|mode| *mode != durable.mode_at_launch());
        for request in [mode.map(|mode| Request::SetPermissionMode { mode }), thinking].into_iter().flatten() {
            parts.cli.ask(&request, OnResponse::Restored, None, &mut parts.timers, cx);
        }
        if resumed {
            parts.cli.ask(&Request::ListPermissionRules, OnResponse::WorkingFolder, None, &mut parts.timers, cx);
        } else {
            parts.durable.worktree = None;
        }
        parts.cli.ask(&Request::GetSettings, OnResponse::FirstSettings, None, &mut parts.timers, cx);
        parts.tasks.shells.note_launch(Some(parts.durable.place()));
        if parts.durable.config.options.live_output == Some(true) {
            parts.cli.ask(&Request::OUTPUT_PROBE, OnResponse::OutputProbe, None, &mut parts.timers, cx);
        }
    }

    pub(super) fn output_probed(&mut self, answer: ControlResult, cx: &mut Context) {
        match answer {
            Err(ControlFailure::Refused(error)) if error.is_unsupported() => self.refuse_option("live_output", cx),
            _ => self.finish_startup(cx),
        }
    }

    fn refuse_option(&mut self, option: &str, cx: &mut Context) {
        let message = format!("this CLI is too old for `{option}`; update Claude Code, or leave the option out");
        self.abandon_launch(Refusal::new(ErrorCode::Unsupported, message).with_data(json!({ "option": option })), cx);
    }

    pub(super) fn initialized(&mut self, answer: ControlResult, cx: &mut Context) {
        let mut answer = match answer {
            Ok(answer) if self.parts.cli.state() == CliState::Initializing => answers::initialized(answer),
            Err(failure @ ControlFailure::Refused(_)) => return self.abandon_launch(failure.into(), cx),
            _ => return,
        };
        if let Err(refusal) = check_agents(&self.parts.durable.config, &answer.agent_names) {
            return self.abandon_launch(refusal, cx);
        }
        let parts = &mut self.parts;
        parts.durable.model = parts.durable.model.take().or(answer.default_model.take());
        if let Some(mode) = answer.permission_mode.take() {
            settings::note_mode(parts, mode);
        }
        metering::cli_started(parts, answer.reports_own_spending, cx);
        mcp_watch::cli_started(parts);
        for job in std::mem::take(&mut answer.restored_jobs) {
            parts.tasks.schedule.apply(job);
        }
        settings::note_commands(parts, answer.commands.clone(), cx);
        parts.turns.resumption.note_initialized(answer.resumes_deferred_call, parts.cli.observed.says_busy());
        parts.cli.info.note_initialized(answer, &mut cx.lists);
        // A start does not wait long just for the model's name. It does wait to learn if any settings were read.
        let config = &parts.durable.config;
        if config.options.settings.is_none()
            && config.kept_guards.is_none()
            && parts.durable.resolved.as_ref().is_none_or(|resolved| resolved.settings.is_empty())
            && parts.cli.observed.surveyed.settings_files.is_empty()
            && let Some(id) = parts.cli.find_request(OnResponse::FirstSettings)
        {
            parts.timers.start(Timer::ControlRequest(id), cx.now, SHORT_TIMEOUT);
        }
        self.finish_startup(cx);
    }

    pub(super) fn first_settings_read(&mut self, answer: Option<&RawValue>, cx: &mut Context) {
        let verdict = answer.map_or(Ok(()), |answer| safeguards::check_settings(&mut self.parts, answer, cx));
        settings::note_applied(&mut self.parts, answer);
        self.safeguard_checked(verdict, cx);
    }

    pub(super) fn safeguard_checked(&mut self, verdict: Result<(), Refusal>, cx: &mut Context) {
        match verdict {
            Ok(()) => self.finish_startup(cx),
            Err(refusal) => self.abandon_launch(refusal, cx),
        }
    }

    pub(super) fn restored(&mut self, answer: ControlResult, cx: &mut Context) {
        match answer {
            Err(failure @ ControlFailure::Refused(_)) => self.abandon_launch(failure.into(), cx),
            _ => self.finish_startup(cx),
        }
    }

    fn finish_startup(&mut self, cx: &mut Context) {
        let parts = &mut self.parts;
        if !parts.cli.finish_startup(&mut parts.timers) {
            return;
        }
        continuing::prepare_turn(parts, cx);
        let start = parts.lifecycle.pending_start();
        if let Some(start) = start {
            self.announce_ready(start, cx);
        }
        let parts = &mut self.parts;
        continuing::start_deferred_call(parts, cx);
        for line in std::mem::take(&mut parts.turns.resumption.early_requests) {
            if let Some(Frame::Request { id, mut request }) = Frame::parse(&line) {
                id_translation::translate_request(parts, &mut request);
                requests::cli_asked(parts, id, request, cx);
            }
        }
        if start.is_some() {
            self.admit_held(cx);
        }
        self.commands.launch_ended(Ok(()), &mut self.parts, cx);
    }

    fn announce_ready(&mut self, start: Caller, cx: &mut Context) {
        let state = self.parts.state();
        cx.respond(start, self.parts.opening.response(state.clone()));
        cx.emit(Event::SessionReady(state.clone()));
        self.parts.lifecycle.open(state);
    }

    pub(super) fn startup_timed_out(&mut self, cx: &mut Context) {
        let message = "the CLI did not start within 60 s; run `claude-sidecar doctor`";
        self.abandon_launch(Refusal::new(ErrorCode::Timeout, message), cx);
    }

    fn abandon_launch(&mut self, refusal: Refusal, cx: &mut Context) {
        if self.parts.cli.is_starting() {
            self.parts.cli.terminate(&mut self.parts.timers, cx);
            self.fail_launch(refusal, cx);
        }
    }

    /// The runtime could not spawn the process.
    pub(super) fn launch_failed(&mut self, refusal: Refusal, cx: &mut Context) {
        if cli_end::forget_process(&mut self.parts, cx) != CliState::Stopping {
            self.fail_launch(refusal, cx);
        }
    }

    /// A failed wake fails the one command or turn that asked for it. The next gets a try of its own.
    fn fail_launch(&mut self, refusal: Refusal, cx: &mut Context) {
        if !self.is_ready() {
            self.fail_start(refusal, cx);
        } else if self.commands.await_launch() {
            self.commands.launch_ended(Err(refusal), &mut self.parts, cx);
        } else if self.commands.next_needs_cli() {
            self.commands.refuse_next(refusal, &mut self.parts, cx);
        } else if let Some(turn_id) = self.parts.turns.queue.take_next() {
            let message = format!("the session could not wake: {}", refusal.message);
            turn_end::end_input(&mut self.parts, turn_id, TurnOutcome::failed(TurnErrorCode::CliFailed, message), cx);
        }
    }

    /// The CLI exited before it was up. Where the cause has a cure, the next launch applies it.
    pub(super) fn exited_at_startup(&mut self, message: String, had_resumed: bool, cx: &mut Context) {
        let parts = &mut self.parts;
        match StartupFailure::of(&message) {
            // The CLI neither resumes nor reuses a transcript with no message, as when it died in its first moments.
            StartupFailure::NoConversation
                if had_resumed && (parts.lifecycle.is_ready() || parts.files.record.has_open_turns()) =>
            {
                parts.durable.follow_transcript(Some(TranscriptId(cx.new_id())));
                parts.cli.restart_after_exit();
                let message = "the CLI stored no message in its transcript, so the session goes on in a new one";
                parts.notice(NoticeCode::Info, message, None, cx);
            }
            failure => {
                let refusal = refusal_for(failure, message, &parts.durable.config.options);
                self.fail_launch(refusal, cx);
            }
        }
    }
}

fn initialize<'a>(
    config: &'a Config,
    servers: &'a HostServers,
    guards_deferred_call: bool,
    instructions: &'a str,
    cx: &Context,
) -> Request<'a> {
    let options = &config.options;
    let instructions = Some(instructions).filter(|text| !text.is_empty());
    let appended: Vec<_> = options.append_system_prompt.as_deref().into_iter().chain(instructions).collect();
    let host_hooks = options.hooks.iter().flatten().map(|hook| hooks::HostHook {
        event: &hook.event,
        matcher: hook.matcher.as_deref(),
        timeout_ms: match hooks::time_until_block(&hook.event) {
            // `hook_clock` keeps its time.
            Some(_) if cx.hosts_come_and_go => Some(std::num::NonZeroU64::MAX),
            _ => hook.timeout_ms,
        },
    });
    Request::Initialize(Initialize {
        hooks: hooks::matchers(host_hooks, guards_deferred_call, config.tracks_changes()),
        sdk_mcp_servers: servers.names().collect(),
        system_prompt: options.system_prompt.as_deref().map(|prompt| [prompt]),
        append_system_prompt: (!appended.is_empty()).then(|| appended.join("\n\n")),
        append_subagent_system_prompt: instructions,
        system_prompt_snapshot: false,
        agents: options.agents.as_ref(),
        skills: options.skills.as_deref(),
        plan_mode_instructions: options.plan_mode_instructions.as_deref(),
        forward_subagent_text: true,
        per_task_stop_affordance: true,
        ask_when_auto_mode_cannot_check: true,
    })
}

/// A CLI that lists none has its agents switched off.
fn check_agents(config: &Config, listed: &[String]) -> Result<(), Refusal> {
    if config.agent().is_some_and(|name| !listed.is_empty() && !listed.iter().any(|it| it == name)) {
        return Err(Refusal::bad_param("agent", format!("names no agent; the known ones are {}", listed.join(", "))));
    }
    let mut declared = config.options.agents.iter().flat_map(|agents| agents.keys());
    let Some(name) = declared.find(|name| !listed.is_empty() && !listed.contains(name)) else { return Ok(()) };
    let problem = "the CLI dropped this agent; check its members' types against Claude Code's agent definition";
    Err(Refusal::bad_param(format!("agents.{name}"), problem))
}

fn refusal_for(failure: StartupFailure, message: String, options: &Options) -> Refusal {
    let is_extra_arg = |flag: &str| options.extra_args.iter().flatten().any(|arg| arg.split('=').next() == Some(flag));
    match failure {
        StartupFailure::NoConversation => Refusal::new(ErrorCode::UnknownSession, message),
        StartupFailure::IdInUse => Refusal::new(ErrorCode::SessionInUse, message),
        StartupFailure::BadOutputSchema => Refusal::bad_param("output_schema", message),
        StartupFailure::BypassAsRoot => Refusal::new(ErrorCode::PermissionModeRefused, message),
        StartupFailure::UnknownFlag(flag) if is_extra_arg(&flag) => {
            Refusal::bad_param("extra_args", format!("the CLI has no flag {flag}, or none that takes a value"))
        }
        StartupFailure::UnknownFlag(flag) => {
            let message = format!("this CLI is too old to know {flag}; update Claude Code");
            Refusal::new(ErrorCode::Unsupported, message).with_data(json!({ "flag": flag }))
        }
        _ => Refusal::new(ErrorCode::CliFailed, message),
    }
}
