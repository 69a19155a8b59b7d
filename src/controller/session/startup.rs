//! Brings a session's CLI up: the launch, the greeting, and each way in which they fail.

use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;

use super::Session;
use super::calls::{CallError, Then};
use super::link::Link;
use super::timers::Timer;
use crate::claude::answers;
use crate::claude::control::{Initialize, Request};
use crate::claude::startup_failure::StartupFailure;
use crate::controller::context::{Action, Beginning, Context, Launched, Plan};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::NoticeCode;
use crate::wire::state::Offers;
use crate::wire::turn::{TurnError, TurnErrorCode};

const GREETING_TIMEOUT: Duration = Duration::from_secs(60);

impl Session {
    pub fn launch(&mut self, cx: &mut Context) {
        (self.link, self.restarting) = (Link::Launching, false);
        self.timers.start(Timer::Greeting, cx.now, GREETING_TIMEOUT);
        let plan = Plan {
            transcript: self.transcript(),
            beginning: self.beginning,
            is_wake: self.is_ready(),
            has_conversation: self.facts.has_conversation,
            model: self.facts.chosen_model.clone(),
            effort: self.facts.chosen_effort.clone(),
            permission_mode: self.facts.permission_mode.clone(),
            title: self.facts.title.clone(),
            budget_usd: self.remaining_budget(),
            grants: self.grants.clone(),
            needs_named_files: self.facts.needs_named_files,
        };
        self.act(Action::Launch(Box::new(plan)), cx);
    }

    pub(super) fn launched(&mut self, launched: Launched, cx: &mut Context) {
        (self.cli.pid, self.cli.resumed) = (Some(launched.pid), launched.resumed);
        (self.facts.cwd, self.facts.inherited) = (Some(launched.cwd), launched.inherited);
        self.facts.title = self.facts.title.take().or(launched.title);
        if self.link != Link::Launching {
            return;
        }
        self.link = Link::Greeting;
        let config = self.config.clone();
        let options = &config.options;
        let servers = self.servers.register();
        let initialize = Initialize {
            hooks: super::hooks::matchers(options),
            sdk_mcp_servers: servers.iter().map(String::as_str).collect(),
            system_prompt: options.system_prompt.as_deref().map(|prompt| [prompt]),
            append_system_prompt: options.append_system_prompt.as_deref(),
            system_prompt_snapshot: false,
            agents: options.agents.as_ref(),
            forward_subagent_text: true,
            per_task_stop_affordance: true,
            ask_when_auto_mode_cannot_check: true,
        };
        self.call(&Request::Initialize(initialize), Then::Initialized, cx);
        self.call(&Request::GetSettings, Then::FirstSettings, cx);
    }

    pub(super) fn initialized(&mut self, answer: Result<&RawValue, CallError>, cx: &mut Context) {
        let answer = match answer {
            Ok(answer) if self.link == Link::Greeting => answers::initialized(answer),
            Err(error @ CallError::Refused(_)) => return self.abandon_launch(error.into_refusal(), cx),
            _ => return,
        };
        let mut agents = self.config.options.agents.iter().flat_map(|agents| agents.keys());
        // A CLI that names none has its agents switched off, or is too old to list them.
        if let Some(name) = agents.find(|name| !answer.agent_names.is_empty() && !answer.agent_names.contains(name)) {
            let problem = "the CLI dropped this agent; check its members' types against Claude Code's agent definition";
            return self.abandon_launch(Refusal::bad_param(format!("agents.{name}"), problem), cx);
        }
        let mut account = answer.account;
        account.insert("source".into(), answer.credential_source.into());
        let (models, commands, agents) = (answer.models, answer.commands, answer.agents);
        self.facts.offers = Some(Offers { models, commands, agents, account, mcp_servers: Vec::new() });
        self.facts.model = self.facts.model.take().or(answer.default_model);
        answer.permission_mode.into_iter().for_each(|mode| self.facts.permission_mode = mode);
        self.facts.cli_is_dated = answer.is_dated;
        self.inherit_spending(answer.reports_own_spending, cx);
        // The host's own settings may be ones that the CLI ignores, and only that answer tells.
        if self.config.options.settings.is_none() {
            self.hurry_first_settings(cx);
        }
        self.finish_greeting(cx);
    }

    /// The settings carry `ask_all` and the granted rules too, so a CLI that ignored them must not run.
    pub(super) fn first_settings_read(&mut self, answer: Option<&RawValue>, cx: &mut Context) {
        if let Some((path, flaw)) = answer.and_then(answers::rejected_settings) {
            return self.abandon_launch(Refusal::bad_param(format!("settings.{path}"), flaw), cx);
        }
        self.note_settings(answer, false);
        self.finish_greeting(cx);
    }

    fn finish_greeting(&mut self, cx: &mut Context) {
        if self.link != Link::Greeting || self.calls.iter().any(|(_, call)| call.is_greeting()) {
            return;
        }
        self.link = Link::Awake;
        self.timers.stop(Timer::Greeting);
        if let Some(request) = self.opening.take() {
            self.announce_ready(&request, cx);
            self.admit_early(cx);
        }
    }

    pub(super) fn greeting_overdue(&mut self, cx: &mut Context) {
        let message = "the CLI did not start within 60 s; run `claude-sidecar doctor`";
        self.abandon_launch(Refusal::new(ErrorCode::Timeout, message), cx);
    }

    fn abandon_launch(&mut self, refusal: Refusal, cx: &mut Context) {
        if matches!(self.link, Link::Launching | Link::Greeting) {
            self.terminate(cx);
            self.fail_launch(refusal, cx);
        }
    }

    pub(super) fn launch_failed(&mut self, refusal: Refusal, cx: &mut Context) {
        if self.forget_cli(cx) != Link::Stopping {
            self.fail_launch(refusal, cx);
        }
    }

    /// A failed wake fails the one errand or turn that asked for it. The next gets a try of its own.
    fn fail_launch(&mut self, refusal: Refusal, cx: &mut Context) {
        if !self.is_ready() {
            self.give_up_opening(refusal, cx);
        } else if self.errands.front().is_some_and(|(_, errand)| errand.needs_cli())
            && let Some((ticket, _)) = self.errands.pop_front()
        {
            self.reply(ticket, Err(refusal), cx);
        } else if let Some(turn_id) = self.queue.drop_next() {
            let message = format!("the session could not wake: {}", refusal.message);
            self.fail_input(turn_id, TurnError::new(TurnErrorCode::CliFailed, message), cx);
        }
    }

    pub(super) fn startup_failed(&mut self, message: String, resumed: bool, cx: &mut Context) {
        let is_hosts =
            |flag: &str| self.config.options.extra_args.iter().flatten().any(|own| own.split('=').next() == Some(flag));
        let refusal = match StartupFailure::of(&message) {
            StartupFailure::NoConversation if self.is_ready() && resumed => return self.begin_new_transcript(cx),
            StartupFailure::NoConversation => Refusal::new(ErrorCode::UnknownSession, message),
            StartupFailure::NeedsNamedFiles if !self.facts.needs_named_files => {
                self.facts.needs_named_files = true;
                return;
            }
            StartupFailure::IdInUse => Refusal::new(ErrorCode::SessionInUse, message),
            StartupFailure::BadOutputSchema => Refusal::bad_param("output_schema", message),
            StartupFailure::BypassAsRoot => Refusal::new(ErrorCode::PermissionModeRefused, message),
            StartupFailure::UnknownFlag(flag) if !is_hosts(&flag) => {
                let message = format!("this CLI is too old to know {flag}; update Claude Code");
                Refusal::new(ErrorCode::Unsupported, message).with_data(json!({ "flag": flag }))
            }
            StartupFailure::UnknownFlag(flag) => {
                Refusal::bad_param("extra_args", format!("the CLI has no flag {flag}, or none that takes a value"))
            }
            _ => Refusal::new(ErrorCode::CliFailed, message),
        };
        self.fail_launch(refusal, cx);
    }

    /// The CLI neither resumes nor reuses a transcript that holds no message, as when it died in its first moments.
    fn begin_new_transcript(&mut self, cx: &mut Context) {
        self.facts.move_to(cx.new_id(), None);
        self.beginning = Beginning::New;
        self.notice(
            NoticeCode::Info,
            "the transcript holds no conversation, so the session goes on in a new one",
            None,
            cx,
        );
    }
}
