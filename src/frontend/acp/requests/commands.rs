//! The slash commands: the CLI's as a client lists them, and those that the sidecar runs itself.

use std::rc::Rc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::prompt::Prompt;
use crate::claude::link::commands;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content::{self, PromptBlock};
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::Session;
use crate::frontend::acp::updates::update::Update;
use crate::wire::cli_types::CommandInfo;
use crate::wire::ops::call;
use crate::wire::session::SideAsk;

pub enum Command {
    SideQuestion(String),
    Mcp(String),
    Rewind(String),
    Diff(String),
    Undo(String),
    Trust,
}

pub fn find(session: &Session, prompt: &[PromptBlock]) -> Option<Command> {
    let first = prompt.first()?.as_text().filter(|_| !session.traits.borrow().literal_prompts)?;
    let (name, rest) = first.split_once(char::is_whitespace).unwrap_or((first, ""));
    let argument = || {
        let attached = content::for_model(prompt[1..].to_vec()).unwrap_or_default();
        let texts = [rest.to_owned()].into_iter().chain(attached.into_iter().filter_map(|block| block.text));
        texts.collect::<String>().trim().to_owned()
    };
    match name {
        "/btw" => Some(Command::SideQuestion(argument())),
        "/mcp" => Some(Command::Mcp(argument())),
        "/rewind" => Some(Command::Rewind(argument())),
        "/diff" => Some(Command::Diff(argument())),
        "/undo" => Some(Command::Undo(argument())),
        "/trust" if argument().is_empty() => Some(Command::Trust),
        _ => None,
    }
}

#[derive(Clone, Serialize)]
pub struct CommandEntry {
    name: String,
    description: String,
    input: Option<Hint>,
}

#[derive(Clone, Serialize)]
struct Hint {
    hint: String,
}

fn entry(name: &str, description: &str, hint: &str) -> CommandEntry {
    let input = (!hint.is_empty()).then(|| Hint { hint: hint.into() });
    CommandEntry { name: name.into(), description: description.into(), input }
}

impl Session {
    pub fn take_commands(&self, offered: &RawValue) {
        let offered: Vec<CommandInfo> = serde_json::from_str(offered.get()).unwrap_or_default();
        let listed = |command: &CommandInfo| {
            let hint = command.argument_hint.as_deref().unwrap_or_default();
            Some(entry(&commands::name_in_editor(&command.name)?, &command.description, hint))
        };
        self.commands.replace(offered.iter().filter_map(listed).collect());
    }

    pub fn send_commands(&self) {
        let mut own = vec![
            entry("btw", "Ask a side question, which leaves no trace in the conversation", "question"),
            entry("mcp", "List the MCP servers, or reconnect one and log in to it", "[reconnect|enable|disable NAME]"),
            entry("diff", "Show what Claude has changed in files, by its commands too", "[path]"),
            entry("undo", "Take back Claude's last changes to files, and keep the conversation", "[all|back]"),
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
    pub async fn run_command(&self, session: &Rc<Session>, prompt: &Prompt, command: Command) -> Result<()> {
        let answer = match command {
            // These two wait for no other prompt, so they are answered while a turn runs.
            Command::SideQuestion(question) => self.ask_aside(session, prompt, question).await?,
            Command::Mcp(argument) => {
                drop(self.take_control(session).await?);
                prompt.cancelled.run_until_cancelled(self.mcp_command(session, &argument)).await.transpose()?
            }
            Command::Rewind(argument) => self.in_turn(session, prompt, self.rewind(session, &argument)).await?,
            Command::Diff(path) => self.in_turn(session, prompt, self.diff(session, path)).await?,
            Command::Undo(argument) => self.in_turn(session, prompt, self.undo(session, &argument)).await?,
            Command::Trust => self.in_turn(session, prompt, self.trust_command(session)).await?,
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
        session: &Rc<Session>,
        prompt: &Prompt,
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

    async fn ask_aside(&self, session: &Rc<Session>, prompt: &Prompt, question: String) -> Result<Option<String>> {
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
