//! Routes each line of the CLI to the part of the session that it concerns.

use serde_json::value::RawValue;
use uuid::Uuid;

use super::calls::CallError;
use super::link::Link;
use super::timers::Timer;
use super::{Session, blocks};
use crate::claude::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::claude::frames::{Assistant, ContentBlock, Ending, Frame, Init, StreamEvent, System, User};
use crate::controller::context::{Beginning, Context};
use crate::json;
use crate::wire::events::{CliRaw, Event, NoticeCode};

const NOISE_SAMPLE_BYTES: usize = 1000;

impl Session {
    /// Returns false if the line was a delta or noise, and so changed nothing else.
    pub(super) fn read_line(&mut self, line: &str, cx: &mut Context) -> bool {
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        let Some(frame) = Frame::parse(line) else {
            if !line.is_empty() {
                self.note_noise(json::prefix(line, NOISE_SAMPLE_BYTES), cx);
            }
            return false;
        };
        if self.config.options.raw_events == Some(true)
            && self.is_ready()
            && let Ok(frame) = serde_json::from_str::<Box<RawValue>>(line)
        {
            cx.emit(Event::CliRaw(CliRaw { session_id: self.id, frame }));
        }
        match frame {
            Frame::Stream { message_id, event } => return self.read_stream(message_id.as_deref(), event, cx),
            Frame::Assistant(assistant) if self.cli.kept_messages.contains(&assistant.uuid) => {}
            Frame::Assistant(assistant) => self.read_assistant(assistant, cx),
            Frame::User(user) => self.read_user(user, cx),
            Frame::Result(result) => match result.ending {
                Ending::Failed(complaint) if self.link == Link::Greeting => self.cli.complaint = complaint,
                _ => self.result_arrived(*result, cx),
            },
            Frame::Lifecycle { input, stage } => self.input_progressed(input, stage, cx),
            Frame::System(system) => self.read_system(system, cx),
            Frame::Request { id, request } => self.cli_asked(id, request, cx),
            Frame::Withdrawal { id } => self.cli_withdrew(|ask| ask.cli_request == id, cx),
            Frame::Response { id, answer } => {
                self.call_answered(id.parse().unwrap_or(0), answer.map_err(CallError::Refused), cx)
            }
            Frame::Other => return false,
        }
        true
    }

    fn read_stream(&mut self, message_id: Option<&str>, event: StreamEvent, cx: &mut Context) -> bool {
        let changes_state = self.running_turn().is_none() || self.cli.busy == Some(false);
        if changes_state {
            match event {
                StreamEvent::MessageStart { .. } => self.ensure_turn(cx),
                _ => self.presume_input_taken(cx),
            }
            self.announce_turn(None, cx);
            self.timers.stop(Timer::LostResult);
        }
        let is_late =
            matches!(&event, StreamEvent::BlockStart { tool: Some((id, _)), .. } if self.tools.has_started(id));
        if let Some(turn) = self.turn.as_mut().filter(|_| !is_late) {
            if !matches!(event, StreamEvent::MessageStart { .. }) {
                turn.reply.enter(message_id.unwrap_or_default(), &turn.scope, cx);
            }
            turn.reply.stream(event, &turn.scope, cx);
        }
        changes_state
    }

    fn read_assistant(&mut self, mut assistant: Assistant, cx: &mut Context) {
        if assistant.uuid.is_empty() {
            assistant.uuid = cx.new_id().to_string();
        } else if self.cli.said.contains(&assistant.uuid) {
            return;
        }
        self.cli.said.remember(assistant.uuid.clone());
        if assistant.parent_tool_id.is_some() {
            return self.read_subagent(assistant, cx);
        }
        self.presume_input_taken(cx);
        self.announce_turn(None, cx);
        let Some(turn) = &mut self.turn else { return };
        turn.api_error = assistant.api_error;
        if turn.api_error.is_some() {
            return;
        }
        turn.reply.enter(&assistant.message_id, &turn.scope, cx);
        turn.context_tokens = Some(assistant.context_tokens).filter(|tokens| *tokens > 0).or(turn.context_tokens);
        turn.unauthorized_retries = 0;
        let (scope, is_output) = (turn.scope.clone(), assistant.synthetic && assistant.blocks.len() == 1);
        for block in assistant.blocks {
            let Some(turn) = &mut self.turn else { return };
            match block {
                ContentBlock::Prose { text, .. } if is_output => {
                    turn.reply.command_output(&assistant.uuid, &text, &scope, cx)
                }
                ContentBlock::Prose { kind, text } => turn.reply.prose(kind, &text, &scope, cx),
                ContentBlock::ToolUse(tool) => {
                    turn.reply.other_block((tool.name != STRUCTURED_OUTPUT_TOOL).then_some(&tool.id), &scope, cx);
                    self.start_tool(&tool, &scope, cx);
                }
                ContentBlock::Other => turn.reply.other_block(None, &scope, cx),
            }
        }
    }

    fn read_subagent(&mut self, assistant: Assistant, cx: &mut Context) {
        let Some(parent) = assistant.parent_tool_id.filter(|_| self.is_ready()) else { return };
        let scope = self.subagent_scope(parent);
        if let Some(error) = assistant.api_error {
            return super::notices::emit(&scope, NoticeCode::Info, &error.message, None, cx);
        }
        for (index, block) in assistant.blocks.into_iter().enumerate() {
            match block {
                ContentBlock::Prose { kind, text } if !text.is_empty() => {
                    let id = if index == 0 { assistant.uuid.clone() } else { format!("{}:{index}", assistant.uuid) };
                    cx.emit(blocks::completed_event(kind, blocks::block_text(&scope, &id, &text)));
                }
                ContentBlock::ToolUse(tool) => self.start_tool(&tool, &scope, cx),
                _ => {}
            }
        }
    }

    fn read_user(&mut self, user: User, cx: &mut Context) {
        if user.parent_tool_id.is_none() {
            match (&user.peer_text, user.echo) {
                (Some(text), id) => self.peer_spoke(id, text, cx),
                (None, Some(id)) if self.turn.is_some() => self.input_taken(id, cx),
                (None, Some(id)) => self.cli.stray_echo = Some(id),
                (None, None) => {}
            }
        }
        user.results.into_iter().for_each(|result| self.complete_tool(result, cx));
    }

    fn read_system(&mut self, system: System, cx: &mut Context) {
        match system {
            System::Init(init) => self.read_init(init, cx),
            System::ModeChanged(mode) => self.facts.permission_mode = mode,
            System::TitleChanged(title) => self.facts.title = Some(title).filter(|title| !title.is_empty()),
            System::CommandsChanged(commands) => {
                if let Some(offers) = &mut self.facts.offers {
                    offers.commands = commands;
                }
            }
            System::Busy(busy) => {
                self.cli.busy = Some(busy);
                self.tasks.note_busy(busy);
            }
            System::Progress { request_id } => {
                request_id.parse().into_iter().for_each(|id| self.call_progressed(id, cx))
            }
            System::Task(news) => self.read_task_news(news, cx),
            System::News(news) => self.read_news(news, cx),
        }
    }

    fn read_init(&mut self, init: Init, cx: &mut Context) {
        self.turn_initialized(&init.inputs, cx);
        self.note_transcript(init.transcript_id);
        init.permission_mode.into_iter().for_each(|mode| self.facts.permission_mode = mode);
        if init.model.is_some() && self.cli.model.is_none() {
            (self.facts.model, self.cli.model) = (init.model.clone(), init.model);
        }
        init.tools.iter().for_each(|tools| self.check_tool_names(tools, cx));
    }

    /// `/clear` moves the conversation to a new transcript.
    pub(super) fn note_transcript(&mut self, id: Option<Uuid>) {
        if let Some(id) = id.filter(|id| *id != self.facts.transcript_id) {
            self.facts.move_to(id, None);
            if matches!(self.beginning, Beginning::Fork { .. }) {
                self.beginning = Beginning::Resume;
            }
        }
    }
}
