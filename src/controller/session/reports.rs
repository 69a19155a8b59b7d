//! All that the runtime reports: passes each line of the CLI on to its topic, and handles the CLI's exit.

use super::changes::captures::HeldOutput;
use super::changes::capturing;
use super::cli::process::{CliState, ControlFailure, ControlResult, OnResponse};
use super::cli::{cli_end, safeguards, settings, warnings};
use super::core::Session;
use super::files::saving;
use super::opening::OpeningStep;
use super::parts::Parts;
use super::tasks::{live_output, tracking};
use super::tools::{id_translation, mcp_watch, requests};
use super::turn::{continuing, mentions, messages, notices, pausing, results, stall, turn_start};
use super::usage::metering;
use crate::claude::link::answers;
use crate::claude::link::frames::damaged::{self, LinePiece, LostRequest};
use crate::claude::link::frames::{Frame, Init, System, TurnEnding};
use crate::controller::actions::Report;
use crate::controller::chores::{ChoreId, Product};
use crate::controller::context::Context;
use crate::json;
use crate::store::TranscriptId;
use crate::wire::error::Refusal;
use crate::wire::events::{CliRaw, CloseReason, Event, NoticeCode};

const NOISE_SAMPLE_BYTES: usize = 1000;

impl Session {
    /// Returns whether `settle` has anything to do, which it has not after a mere delta.
    pub fn report(&mut self, report: Report, cx: &mut Context) -> bool {
        let parts = &mut self.parts;
        match report {
            Report::Line(line) if parts.captures.are_pending() => parts.captures.hold(HeldOutput::Line(line.into())),
            Report::Exited { why } if parts.captures.are_pending() => parts.captures.hold(HeldOutput::Exit(why)),
            Report::Done(chore, product) if parts.captures.is_running(chore) => {
                capturing::captured(parts, chore, product.and_then(TryInto::try_into), cx);
                self.read_held_output(cx);
            }
            Report::Line(line) => return self.read_line(line, cx),
            Report::LineTooLong => {
                notices::note_noise(parts, "the CLI printed a line over 256 MiB, which is skipped", cx);
            }
            Report::Launched(launched) => self.launched(*launched, cx),
            Report::LaunchFailed(refusal) => self.launch_failed(refusal, cx),
            Report::LookedUp(found) => self.looked_up(found, cx),
            Report::Stalled => parts.timers.pause(cx.now),
            Report::Resumed => parts.timers.resume(cx.now),
            Report::Exited { why } => self.exited(&why, cx),
            Report::Done(chore, product) => self.chore_done(chore, product, cx),
            Report::NotRecorded(problem) => saving::not_recorded(parts, &problem, cx),
            Report::Previewed { cli_request_id, patch } => requests::previewed(parts, &cli_request_id, patch, cx),
            Report::FileLeftOut { turn_id, warning } => mentions::left_out(parts, turn_id, *warning, cx),
            Report::TempBase(base) => parts.durable.locations.add_temp_base(base),
            Report::Todos(list) => parts.tasks.todos.finish_read(list),
            Report::Shells(task_ids) => live_output::listed(parts, task_ids, cx),
            Report::WantedElsewhere => self.sleep(cx),
            Report::Released => self.finish_close(cx),
        }
        true
    }

    fn read_held_output(&mut self, cx: &mut Context) {
        while let Some(output) = self.parts.captures.release() {
            match output {
                HeldOutput::Line(line) => _ = self.read_line(&line, cx),
                HeldOutput::Exit(why) => self.exited(&why, cx),
            }
            self.settle(cx);
        }
    }

    fn chore_done(&mut self, chore: ChoreId, product: Result<Product, Refusal>, cx: &mut Context) {
        let problem = product.as_ref().err().map(|refusal| refusal.message.as_str());
        if self.parts.opening.step == OpeningStep::Recalling(Some(chore)) {
            self.recalled(product.and_then(TryInto::try_into), cx);
        } else if self.parts.cli.observed.hooks.awaits(chore) {
            requests::looked_up(&mut self.parts, chore, product.ok(), cx);
        } else if !saving::checked(&mut self.parts, chore, problem, cx)
            && !self.parts.timeline.output_read(chore, product.as_ref().ok(), cx)
            && !pausing::time_has_come(&mut self.parts, chore)
        {
            self.commands.chore_done(chore, product, &mut self.parts, cx);
        }
    }

    fn read_line(&mut self, line: &str, cx: &mut Context) -> bool {
        let line = line.trim_ascii();
        if let Some(frame) = Frame::parse(line) {
            return self.read_frame(frame, line, cx);
        }
        for piece in damaged::split(line) {
            match piece {
                LinePiece::Frame(line) => {
                    if let Some(frame) = Frame::parse(line) {
                        self.read_frame(frame, line, cx);
                    }
                }
                LinePiece::Noise(noise) => {
                    notices::note_noise(&mut self.parts, json::prefix(noise, NOISE_SAMPLE_BYTES), cx);
                    if let Some(request) = LostRequest::find(noise) {
                        requests::cli_asked_unreadably(&mut self.parts, request.id, cx);
                    }
                }
            }
        }
        true
    }

    fn read_frame(&mut self, mut frame: Frame, line: &str, cx: &mut Context) -> bool {
        let parts = &mut self.parts;
        if matches!(frame, Frame::Result(_)) && capturing::delays_result(parts, cx) {
            parts.captures.put_back(HeldOutput::Line(line.into()));
            return true;
        }
        id_translation::translate(parts, &mut frame, cx);
        continuing::translate_input_ids(parts, &mut frame);
        if parts.durable.config.options.raw_events == Some(true)
            && parts.lifecycle.is_ready()
            && let Ok(frame) = serde_json::from_str(line)
        {
            cx.emit(Event::CliRaw(CliRaw { session_id: parts.id, frame }));
        }
        let ends_stall = stall::note_frame(parts, &frame, cx.now);
        match frame {
            Frame::Stream { message_id, event } => {
                return messages::read_stream(parts, message_id.as_deref(), event, cx) || ends_stall;
            }
            Frame::Assistant(assistant) => messages::read_assistant(parts, assistant, cx),
            Frame::User(user) => messages::read_user(parts, user, cx),
            Frame::Result(result) => match result.ending {
                TurnEnding::Failed(error) if parts.cli.state() == CliState::Initializing => {
                    parts.cli.observed.startup_error = error;
                }
                _ => results::read_result(parts, *result, cx),
            },
            Frame::Lifecycle { input, stage } => turn_start::input_progressed(parts, input, stage, cx),
            Frame::System(system) => read_system(parts, system, cx),
            Frame::Request { request, .. }
                if parts.cli.is_starting() && request.needs_host() && parts.turns.resumption.hold_request(line) => {}
            Frame::Request { id, request } => requests::cli_asked(parts, id, request, cx),
            Frame::NamelessRequest => requests::cli_asked_unreadably(parts, None, cx),
            Frame::Withdrawal { id } => requests::cli_withdrew(parts, &id, cx),
            Frame::Response { id, answer } => {
                if let Ok(id) = id.parse() {
                    self.control_request_ended(id, answer.map_err(ControlFailure::Refused), cx);
                }
            }
            Frame::Other => return ends_stall,
        }
        true
    }

    /// Gives the answer to one of our control requests, or the lack of one, to whatever waits for it.
    pub(super) fn control_request_ended(&mut self, id: u64, answer: ControlResult, cx: &mut Context) {
        let parts = &mut self.parts;
        let Some(on_response) = parts.cli.complete(id, &mut parts.timers) else { return };
        match on_response {
            OnResponse::Command(caller) => self.commands.answered(caller, answer, parts, cx),
            OnResponse::Initialized => self.initialized(answer, cx),
            OnResponse::FirstSettings => self.first_settings_read(answer.ok(), cx),
            OnResponse::Sandbox => safeguards::note_sandbox(parts, answer.ok()),
            OnResponse::RequiredSandbox => self.safeguard_checked(safeguards::require_sandbox(answer.ok()), cx),
            OnResponse::FolderRules => {
                safeguards::note_folder_rules(parts, answer.ok());
                self.safeguard_checked(Ok(()), cx);
            }
            OnResponse::SettingsAfterSlashCommand => settings::note_after_slash_command(parts, answer.ok()),
            OnResponse::McpStatus => _ = answer.map(|answer| mcp_watch::note_status(parts, answer, cx)),
            OnResponse::Restored => self.restored(answer, cx),
            OnResponse::WorkingFolder => {
                if let Some(folder) = answer.ok().and_then(answers::working_folder) {
                    parts.durable.follow_folder(folder);
                }
            }
            OnResponse::Interrupted | OnResponse::HooksCalled => {}
            OnResponse::SpendingBaseline => metering::baseline_read(parts, answer.ok()),
            OnResponse::SpendingTotal => metering::total_read(parts, answer.ok()),
            OnResponse::RunningTotal => metering::total_checked(parts, answer.ok(), cx),
            OnResponse::OutputProbe => self.output_probed(answer, cx),
            OnResponse::ShellOutput => live_output::polled(parts, id, answer, cx),
        }
    }

    /// `why` is the CLI's exit status and the end of its stderr.
    fn exited(&mut self, why: &str, cx: &mut Context) {
        let parts = &mut self.parts;
        if capturing::delays_exit(parts, cx) {
            return parts.captures.put_back(HeldOutput::Exit(why.into()));
        }
        let (startup_error, had_resumed) = (parts.cli.observed.startup_error.clone(), parts.cli.has_resumed());
        let message = format!("the CLI ended with {why}");
        let state = cli_end::forget_process(parts, cx);
        if state == CliState::Up {
            parts.notice(NoticeCode::CliExited, &message, None, cx);
        }
        self.end_all_that_needs_cli(&message, cx);
        match state {
            CliState::Initializing if why.contains(&startup_error) => self.exited_at_startup(message, had_resumed, cx),
            CliState::Initializing => self.exited_at_startup(format!("{message} ({startup_error})"), had_resumed, cx),
            _ if !self.parts.durable.config.persists() && self.is_ready() => self.close_now(CloseReason::CliExited, cx),
            _ => {}
        }
    }

    /// Ends the session on the wire without waiting for its processes, which end with the sidecar.
    pub fn abandon(&mut self, cx: &mut Context) {
        if self.is_passing() {
            self.commands.admit_work_on_files(true);
            return self.commands.refuse_all(&mut self.parts, cx);
        }
        self.close_now(CloseReason::Shutdown, cx);
        cli_end::forget_process(&mut self.parts, cx);
        self.end_all_that_needs_cli("the sidecar shut down", cx);
        self.finish_close(cx);
    }

    fn end_all_that_needs_cli(&mut self, message: &str, cx: &mut Context) {
        cli_end::end_all_work(&mut self.parts, message, cx);
        for (id, _) in self.parts.cli.open_requests().collect::<Vec<_>>() {
            let lost = ControlFailure::Lost(self.parts.lifecycle.refusal_for_lost_cli(message));
            self.control_request_ended(id, Err(lost), cx);
        }
        self.commands.end_all_waits(&mut self.parts, cx);
    }
}

fn read_system(parts: &mut Parts, system: System, cx: &mut Context) {
    match system {
        System::Init(init) => read_init(parts, init, cx),
        System::ModeChanged(mode) => settings::note_mode(parts, mode),
        System::TitleChanged(title) => parts.durable.title = Some(title).filter(|title| !title.is_empty()),
        System::CommandsChanged(commands) => settings::note_commands(parts, commands, cx),
        System::RateLimit { quota, warning, blocks_until } => {
            parts.cli.observed.limit_resets_at = blocks_until;
            if let Some(quota) = quota {
                metering::note_quota(parts, quota, cx);
            }
            if let Some(limit) = warning {
                parts.notice(NoticeCode::RateLimit, "the account is at or near a usage limit", Some(limit.into()), cx);
            }
        }
        System::Busy(busy) => {
            parts.cli.observed.note_busy(busy);
            parts.tasks.tracked.note_busy(busy);
        }
        System::Progress { request_id } => {
            if let Ok(id) = request_id.parse() {
                parts.cli.repeat_withdrawal(id, cx);
            }
        }
        System::Task(news) => tracking::read_task_news(parts, news, cx),
        System::News(news) => notices::read_news(parts, news, cx),
    }
}

fn read_init(parts: &mut Parts, init: Init, cx: &mut Context) {
    turn_start::turn_initialized(parts, &init.inputs, cx);
    mcp_watch::turn_initialized(parts, &init.mcp_servers, cx);
    if init.transcript_id.is_some_and(|id| id != parts.durable.transcript_id.0) {
        parts.cli.observed.hooks.forget_instructions();
        parts.tools.ids.note_new_conversation();
    }
    parts.follow_cli_transcript(init.transcript_id.map(TranscriptId), cx);
    parts.tasks.shells.distrust_files();
    if let Some(mode) = init.permission_mode {
        settings::note_mode(parts, mode);
    }
    if let Some(model) = init.model
        && parts.cli.observed.model.replace(model.clone()).as_ref() != Some(&model)
    {
        parts.durable.model = Some(model);
    }
    warnings::note_plugin_errors(parts, init.plugin_errors);
    if let Some(tools) = init.tools {
        warnings::check_tool_names(parts, &tools, cx);
    }
}
