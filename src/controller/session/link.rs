//! The life of a session's CLI: launch, greeting, sleep and death.

use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::Session;
use super::calls::{CallError, Then};
use super::recent::Recent;
use super::timers::Timer;
use crate::claude::answers;
use crate::claude::control::{Initialize, Request};
use crate::claude::launch::StartupFailure;
use crate::controller::context::{Action, Beginning, Context, Launched, Plan, Signal};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{CancelReason, CloseReason, NoticeCode};
use crate::wire::state::Offers;
use crate::wire::turn::{TurnError, TurnErrorCode};

const GREETING_TIMEOUT: Duration = Duration::from_secs(60);
const SLEEP_GRACE: Duration = Duration::from_secs(10);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Asleep,
    /// The driver checks the plan and spawns the process.
    Launching,
    /// The CLI has yet to answer `initialize`.
    Greeting,
    Awake,
    /// We asked it to go, so its exit is no fault.
    Stopping,
}

/// What we know of the running CLI. The next one starts afresh.
#[derive(Default)]
pub struct Cli {
    pub pid: Option<u32>,
    pub resumed: bool,
    /// Its own word on whether it has work, if it gives one.
    pub busy: Option<bool>,
    /// It reports each input's progress by uuid.
    pub tracks_input: bool,
    /// Input that it echoed outside any turn, as it does with a duplicate that it drops.
    pub stray_echo: Option<Uuid>,
    /// The model that it says it uses. After a fallback it really uses another.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What it printed as a result before it was up.
    pub complaint: String,
    pub noise_notices: u32,
    /// The uuids of the messages that its last compaction kept. It prints some of them again.
    pub kept_messages: Vec<String>,
    /// The uuids of its `assistant` frames.
    pub said: Recent,
}

impl Session {
    pub fn wants_cli(&self) -> bool {
        let has_errand = self.errands.front().is_some_and(|(_, errand)| errand.needs_cli());
        let has_input = self.closing.is_none() && self.queue.has_unsent();
        self.link == Link::Asleep
            && !self.is_ending()
            && (!self.is_ready() || self.restarting || has_errand || has_input)
    }

    pub fn has_cli(&self) -> bool {
        self.link != Link::Asleep
    }

    /// Whether its CLI counts toward `--max-awake`, which only those do that will free their place by themselves.
    pub fn holds_place(&self) -> bool {
        let only_shells_run = self.is_idle() && self.tasks.only_shells_run();
        self.has_cli() && self.config.may_sleep() && self.asks.is_empty() && !only_shells_run
    }

    pub fn needs_place(&self) -> bool {
        self.config.may_sleep()
    }

    pub fn is_leaving(&self) -> bool {
        self.link == Link::Stopping
    }

    pub(super) fn is_idle(&self) -> bool {
        // A read is answered with or without the CLI, so a host that polls keeps no session awake.
        let has_calls = self.calls.iter().any(|(_, call)| !call.is_read());
        let has_requests = !self.errands.is_empty() || has_calls || !self.interruptions.is_empty();
        self.is_ready() && self.turn.is_none() && self.queue.is_empty() && !has_requests && !self.is_changing()
    }

    pub fn can_sleep_now(&self) -> bool {
        let has_work = !self.is_idle() || !self.asks.is_empty() || !self.tasks.are_over();
        self.link == Link::Awake && self.config.may_sleep() && self.closing.is_none() && !has_work
    }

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
        self.hurry_first_settings(cx);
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
            self.reply(ticket, Err::<(), _>(refusal), cx);
        } else if let Some(turn_id) = self.queue.drop_next() {
            let message = format!("the session could not wake: {}", refusal.message);
            self.fail_input(turn_id, TurnError::new(TurnErrorCode::CliFailed, message), cx);
        }
    }

    pub fn sleep(&mut self, cx: &mut Context) {
        if self.can_sleep_now() {
            self.let_cli_go(cx);
        }
    }

    /// Replaces an idle CLI with one that takes the session up as its facts now stand.
    pub(super) fn restart_cli(&mut self, cx: &mut Context) {
        self.restarting = true;
        if self.link == Link::Awake {
            self.let_cli_go(cx);
        }
    }

    fn let_cli_go(&mut self, cx: &mut Context) {
        self.collect_side_spending(cx);
        self.act(Action::Signal(Signal::SpareDetached), cx);
        self.ask_cli_to_end(SLEEP_GRACE, cx);
    }

    pub(super) fn ask_cli_to_end(&mut self, grace: Duration, cx: &mut Context) {
        self.call(&Request::EndSession, Then::Nothing, cx);
        self.act(Action::Signal(Signal::CloseStdin), cx);
        self.link = Link::Stopping;
        self.timers.start(Timer::Terminate, cx.now, grace);
    }

    pub(super) fn terminate(&mut self, cx: &mut Context) {
        self.link = Link::Stopping;
        self.act(Action::Signal(Signal::Terminate), cx);
        self.timers.start(Timer::Kill, cx.now, TERMINATE_GRACE);
    }

    pub(super) fn kill(&mut self, cx: &mut Context) {
        self.link = Link::Stopping;
        self.act(Action::Signal(Signal::Kill), cx);
    }

    pub(super) fn exited(&mut self, why: &str, cx: &mut Context) {
        let (complaint, resumed) = (std::mem::take(&mut self.cli.complaint), self.cli.resumed);
        let was = self.forget_cli(cx);
        let message = format!("the CLI ended with {why}");
        if was == Link::Awake {
            self.notice(NoticeCode::CliExited, &message, None, cx);
        }
        self.end_cli_work(&message, cx);
        match was {
            Link::Greeting if why.contains(&complaint) => self.startup_failed(message, resumed, cx),
            Link::Greeting => self.startup_failed(format!("{message} ({complaint})"), resumed, cx),
            _ if !self.config.persists() && self.is_ready() => self.close_now(CloseReason::CliExited, cx),
            _ => {}
        }
    }

    /// Returns what the link was.
    pub(super) fn forget_cli(&mut self, cx: &mut Context) -> Link {
        self.cli = Cli::default();
        self.timers.resume(cx.now);
        [Timer::Greeting, Timer::Terminate, Timer::Kill].into_iter().for_each(|timer| self.timers.stop(timer));
        std::mem::replace(&mut self.link, Link::Asleep)
    }

    /// Ends all that only the CLI could have ended.
    pub(super) fn end_cli_work(&mut self, message: &str, cx: &mut Context) {
        let error = TurnError::new(TurnErrorCode::CliExited, message);
        self.withdraw_asks(|_| true, CancelReason::CliExited, cx);
        self.abort_tools(|_| true, cx);
        self.lose_tasks(cx);
        let had_turn = self.running_turn().is_some();
        self.end_turn_with_cli(error.clone(), cx);
        self.take_back_sent_input(had_turn, &error, cx);
        self.fail_calls(message, cx);
        self.finish_relisting(cx);
        self.spending.forget_cli();
    }

    fn startup_failed(&mut self, message: String, resumed: bool, cx: &mut Context) {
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
