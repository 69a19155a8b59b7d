//! The slash commands: the CLI's as a client lists them, and those that the sidecar runs itself.

use std::rc::Rc;

use serde_json::value::RawValue;

use crate::claude::link::slash_commands;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content::{self, PromptBlock};
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::session::prompts::OpenPrompt;
use crate::frontend::acp::update::{Update, entry};
use crate::wire::cli_types::CommandInfo;
use crate::wire::ops::call;
use crate::wire::session::SideAsk;

pub enum SlashCommand {
    SideQuestion(String),
    Mcp(String),
    Rewind(String),
    Diff(String),
    Undo(String),
    Trust,
}

pub fn find(session: &AcpSession, prompt: &[PromptBlock]) -> Option<SlashCommand> {
    let first = prompt.first()?.as_text().filter(|_| !session.traits.borrow().literal_prompts)?;
    let (name, rest) = first.split_once(char::is_whitespace).unwrap_or((first, ""));
    let argument = || {
        let attached = content::for_model(prompt[1..].to_vec()).unwrap_or_default();
        let texts = [rest.to_owned()].into_iter().chain(attached.into_iter().filter_map(|block| block.text));
        texts.collect::<String>().trim().to_owned()
    };
    match name {
        "/btw" => Some(SlashCommand::SideQuestion(argument())),
        "/mcp" => Some(SlashCommand::Mcp(argument())),
        "/rewind" => Some(SlashCommand::Rewind(argument())),
        "/diff" => Some(SlashCommand::Diff(argument())),
        "/undo" => Some(SlashCommand::Undo(argument())),
        "/trust" if argument().is_empty() => Some(SlashCommand::Trust),
        _ => None,
    }
}

impl AcpSession {
    pub fn take_commands(&self, offered: &RawValue) {
        let offered: Vec<CommandInfo> = serde_json::from_str(offered.get()).unwrap_or_default();
        let listed = |command: &CommandInfo| {
            let hint = command.argument_hint.as_deref().unwrap_or_default();
            Some(entry(&slash_commands::name_in_editor(&command.name)?, &command.description, hint))
        };
        self.commands.replace(offered.iter().filter_map(listed).collect());
    }

    pub fn send_commands(&self) {
        let mut own = vec![
            entry("btw", "Ask a side question, which leaves no trace in the conversation", "question"),
            entry("mcp", "List the MCP servers, or reconnect one and log in to it", "[reconnect|enable|disable NAME]"),
            entry("diff", "Show what Claude has changed in files, by its commands too", "[path]"),
            entry("undo", "Take back Claude's last changes to files, and keep the conversation", "[all|back|anyway]"),
            entry("rewind", "Take back the last prompt; with `files`, also undo its edits", "[files]"),
        ];
        if !self.traits.borrow().withheld.is_empty() {
            own.push(entry("trust", "Trust this folder, and load its hooks, MCP servers and settings", ""));
        }
        let mut available_commands = self.commands.borrow().clone();
        available_commands.retain(|command| own.iter().all(|own| own.name != command.name));
        available_commands.extend(own);
        self.send(Update::Commands { available_commands });
    }
}

impl Agent {
    pub async fn run_command(
        &self,
        session: &Rc<AcpSession>,
        prompt: &OpenPrompt,
        command: SlashCommand,
    ) -> Result<()> {
        let answer = match command {
            // These two wait for no other prompt, so they are answered while a turn runs.
            SlashCommand::SideQuestion(question) => self.ask_aside(session, prompt, question).await?,
            SlashCommand::Mcp(argument) => {
                drop(self.take_control(session).await?);
                prompt.cancelled.run_until_cancelled(self.mcp_command(session, &argument)).await.transpose()?
            }
            SlashCommand::Rewind(argument) => self.in_turn(session, prompt, self.rewind(session, &argument)).await?,
            SlashCommand::Diff(path) => self.in_turn(session, prompt, self.diff(session, path)).await?,
            SlashCommand::Undo(argument) => self.in_turn(session, prompt, self.undo(session, &argument)).await?,
            SlashCommand::Trust => self.in_turn(session, prompt, self.trust_command(session)).await?,
        };
        if let Some(answer) = answer {
            let mut stream = session.stream.borrow_mut();
            stream.release_notices();
            stream.say(answer);
        }
        Ok(())
    }

    /// Runs the work after the earlier prompts and with `control` held, unless the prompt is cancelled first.
    async fn in_turn(
        &self,
        session: &Rc<AcpSession>,
        prompt: &OpenPrompt,
        work: impl Future<Output = Result<String>>,
    ) -> Result<Option<String>> {
        prompt.goes_first.set(true);
        let is_next = || !session.has_before(prompt, |earlier| earlier.goes_first.get() || earlier.has_turn());
        if prompt.cancelled.run_until_cancelled(session.until(is_next)).await.is_none() {
            return Ok(None);
        }
        let _control = self.take_control(session).await?;
        if prompt.cancelled.is_cancelled() { Ok(None) } else { work.await.map(Some) }
    }

    async fn ask_aside(
        &self,
        session: &Rc<AcpSession>,
        prompt: &OpenPrompt,
        question: String,
    ) -> Result<Option<String>> {
        if question.is_empty() {
            return Ok(Some("Write a question after /btw.".into()));
        }
        let control = self.take_control(session).await?;
        let ask = SideAsk { session_id: session.address(), question, history: None, timeout_ms: None };
        let (answer, request) = (self.engine.call::<call::SideAsk>(ask), self.engine.last_request());
        drop(control);
        match prompt.cancelled.run_until_cancelled(answer).await.transpose()? {
            Some(side) => Ok(Some(side.answer)),
            None => {
                self.engine.cancel(request).await;
                Ok(None)
            }
        }
    }
}
