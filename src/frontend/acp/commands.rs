//! The slash commands: the CLI's as a client lists them, and the three that the sidecar runs itself.

use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::agent::Agent;
use super::content::{self, PromptBlock};
use super::engine::wrong_response;
use super::prompt::Prompt;
use super::rpc::{Error, Result};
use super::session::Session;
use super::update::{Severity, Update};
use crate::claude::{commands, trust};
use crate::wire::cli_types::CommandInfo;
use crate::wire::error::ErrorCode;
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::session::{Rewind, SetPermission, SideAsk};
use crate::wire::stored::{HistoryBody, HistoryParams, PromptOrigin};

pub enum Command {
    SideQuestion(String),
    Rewind(String),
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
        "/rewind" => Some(Command::Rewind(argument())),
        "/trust" if argument().is_empty() => Some(Command::Trust),
        _ => None,
    }
}

fn entry(name: &str, description: &str, hint: &str) -> Value {
    let input = Some(json!({ "hint": hint })).filter(|_| !hint.is_empty());
    json!({ "name": name, "description": description, "input": input })
}

pub fn trust_offer(withheld: &[&str]) -> Option<String> {
    let list = Some(withheld.join(", ")).filter(|list| !list.is_empty())?;
    Some(format!("This folder is not trusted, so these parts of it are off: {list}. Send /trust to turn them on."))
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
            entry("rewind", "Take back the last prompt; with `files`, also undo its edits", "[files]"),
        ];
        if !self.traits.borrow().withheld.is_empty() {
            own.push(entry("trust", "Trust this folder, and load its hooks, MCP servers and settings", ""));
        }
        let mut available_commands = self.commands.borrow().clone();
        available_commands.retain(|command| own.iter().all(|own| own["name"] != command["name"]));
        available_commands.extend(own);
        self.send(Update::Commands { available_commands });
    }

    /// No model is asked for a title: the first prompt is one.
    pub fn name_after(&self, prompt: &[crate::wire::input::InputBlock]) {
        if !self.has_title.get() {
            let text: Vec<_> = prompt.iter().filter_map(|block| block.text.as_deref()).collect();
            let title = content::title_of(&text.join(" "));
            if !title.is_empty() {
                self.send_title(title);
            }
        }
    }
}

impl Agent {
    /// The caller holds `turn_order`.
    pub async fn run_command(&self, session: &Rc<Session>, prompt: &Prompt, command: Command) -> Result<()> {
        let _control = session.control.lock().await;
        self.revive(session).await?;
        let answer = match command {
            _ if prompt.cancelled.is_cancelled() => return Ok(()),
            Command::Rewind(argument) => self.rewind(session, &argument).await?,
            Command::Trust if session.traits.borrow().withheld.is_empty() => {
                "Nothing of this folder waits for your trust.".into()
            }
            Command::Trust => {
                self.trust(session).await?;
                "This folder is trusted now, and its settings are loaded.".into()
            }
            Command::SideQuestion(_) => return Ok(()),
        };
        let mut stream = session.stream.borrow_mut();
        stream.release_notices();
        stream.say(answer);
        Ok(())
    }

    /// It waits for no other prompt, so it is answered while a turn runs.
    pub async fn ask_aside(&self, session: &Rc<Session>, prompt: &Prompt, question: String) -> Result<()> {
        if question.is_empty() {
            session.stream.borrow_mut().say("Write a question after /btw.".into());
            return Ok(());
        }
        let control = session.control.lock().await;
        self.revive(session).await?;
        let ask = SideAsk { session_id: session.address(), question, history: None, timeout_ms: None };
        let (answer, request) = (self.engine.call_session(SessionOp::SideAsk(ask)), self.engine.last_request());
        drop(control);
        match prompt.cancelled.run_until_cancelled(answer).await.transpose()? {
            Some(Response::SideAsk(side)) => session.stream.borrow_mut().say(side.answer),
            Some(_) => return Err(wrong_response().into()),
            None => self.engine.cancel(request).await,
        }
        Ok(())
    }

    async fn rewind(&self, session: &Session, argument: &str) -> Result<String> {
        if !["", "files"].contains(&argument) {
            return Ok("Send /rewind to take back the last prompt, or /rewind files to undo its edits too.".into());
        }
        let Some(before_turn) = self.last_prompt(session).await? else {
            return Ok("There is no prompt to take back.".into());
        };
        let files = argument == "files";
        let rewind = Rewind { session_id: session.address(), before_turn, files: Some(files), dry_run: None };
        let rewound = match self.engine.call_session(SessionOp::Rewind(rewind)).await {
            Ok(Response::Rewind(rewound)) => rewound,
            Ok(_) => return Err(wrong_response().into()),
            Err(refusal) if refusal.code == ErrorCode::SessionBusy => {
                return Err(Error::failed("Claude is still at work; stop it or wait, and then send /rewind again"));
            }
            Err(refusal) => return Err(refusal.into()),
        };
        let effect = match &rewound.files_changed[..] {
            [] => "No file was changed back.".into(),
            changed => format!("These files were restored: {}.", changed.join(", ")),
        };
        let quoted = content::without_context(&rewound.text).replace('\n', "\n> ");
        Ok(format!("Claude has forgotten this prompt and its answer:\n\n> {quoted}\n\n{effect}"))
    }

    async fn last_prompt(&self, session: &Session) -> Result<Option<uuid::Uuid>> {
        let mut params = HistoryParams { session_id: Some(session.engine_id.get()), ..HistoryParams::default() };
        loop {
            let Response::History(page) = self.engine.call(Op::History(params.clone())).await? else {
                return Err(wrong_response().into());
            };
            for message in page.messages.iter().rev() {
                if let HistoryBody::User { turn_id, origin: PromptOrigin::Host, .. } = &message.body {
                    return Ok(turn_id.parse().ok());
                }
            }
            let Some(cursor) = page.next_cursor else { return Ok(None) };
            params.cursor = Some(cursor);
        }
    }

    /// The caller holds `control`.
    pub async fn trust(&self, session: &Rc<Session>) -> Result<()> {
        session.check_restartable("trusting the folder")?;
        let (launcher, cwd) = (self.engine.runtime.launcher(), session.setup.borrow().cwd.clone());
        let stored = trust::grant(&launcher.locate_cli()?, &launcher.env, &cwd).await;
        self.trusted_folders.borrow_mut().insert(cwd);
        session.stream.borrow_mut().drop_notices();
        if let Err(why) = stored {
            session.tell(Severity::Warning, format!("The trust lasts only until the editor's agent ends: {why}"));
        }
        self.restart(session).await
    }

    /// Carries out an approved plan in a conversation that holds nothing else.
    pub async fn start_afresh(&self, session: &Rc<Session>, prompt: &Prompt, plan: String, mode: &str) -> Result<()> {
        self.run_turn(session, prompt, vec![content::text(commands::CLEAR.into())]).await?;
        if prompt.cancelled.is_cancelled() {
            return Ok(());
        }
        let set = SetPermission { session_id: session.address(), permission_mode: mode.into() };
        self.engine.call_session(SessionOp::SetPermission(set)).await?;
        let request = format!("The user approved this plan. Carry it out.\n\n{plan}");
        self.run_turn(session, prompt, vec![content::text(request)]).await
    }
}
