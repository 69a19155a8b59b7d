//! What a session does by itself: after each thing that it is fed, and when a deadline passes.

use std::time::Duration;

use super::changes::capturing;
use super::cli::process::ControlFailure;
use super::cli::{cli_end, renewal, warnings};
use super::core::Session;
use super::parts::Parts;
use super::tasks::{live_output, tracking};
use super::timers::Timer;
use super::tools::{calling, mcp_watch, requests};
use super::turn::{input, interrupting, pausing, stall, turn_end, turn_start};
use crate::controller::actions::Action;
use crate::controller::context::Context;

/// How long we wait for a frame that should follow at once, before we take it for lost.
const LAG: Duration = Duration::from_secs(3);
/// The CLI writes its transcript about 0.1 s late.
const STORE_LAG: Duration = Duration::from_secs(5);
const MAX_UNSTORED_ITEMS: usize = 20_000;

impl Session {
    /// Does all that has become possible, and tells the host what changed.
    pub fn settle(&mut self, cx: &mut Context) {
        if self.is_closed() {
            return;
        }
        if self.is_passing() {
            self.commands.run(&mut self.parts, cx);
            if self.commands.len() == 0 {
                self.parts.lifecycle.end_passing();
            }
            return;
        }
        calling::complete_questions(&mut self.parts, cx);
        tracking::complete_work(&mut self.parts, cx);
        capturing::advance(&mut self.parts, cx);
        interrupting::advance(&mut self.parts, cx);
        if !self.commands.are_running() {
            renewal::replace_outdated_cli(&mut self.parts, cx);
        }
        self.commands.run(&mut self.parts, cx);
        requests::answer_deferral_guard(&mut self.parts, cx);
        warnings::send(&mut self.parts, cx);
        pausing::advance(&mut self.parts, cx);
        let is_held_back = self.commands.hold_back_input(&self.parts) || renewal::is_due(&self.parts);
        self.parts.write_record(cx);
        input::send(&mut self.parts, is_held_back, cx);
        self.advance_close(cx);
        pausing::advance(&mut self.parts, cx);
        if self.parts.turns.pause.holds_queue() {
            self.sleep(cx);
        }
        live_output::advance(&mut self.parts, cx);
        if self.parts.tasks.todos.begin_read(self.parts.durable.transcript_id.0) {
            cx.act(self.parts.key, Action::ReadTodos(self.parts.durable.place()));
        }
        stall::set_timer(&mut self.parts, cx.now);
        self.set_timers(cx.now);
        mcp_watch::schedule(&mut self.parts, cx.now);
        self.parts.write_record(cx);
        self.forget_items(cx);
        self.parts.publish(cx);
    }

    /// The timeline keeps a finished item until the transcript has it, and until no page that may lack it is being read.
    fn forget_items(&mut self, cx: &Context) {
        let (Parts { timeline, durable, files, timers, .. }, is_read) =
            (&mut self.parts, self.commands.work_on_files());
        let (live, is_stored) = (&mut timeline.live, durable.config.persists() && !files.transcript.has_unsaved_turn);
        if !is_stored {
            live.keep_at_most(MAX_UNSTORED_ITEMS);
        } else if !is_read {
            live.forget_stored(cx.clock(), STORE_LAG);
        }
        timers.run_while(is_stored && !is_read && live.has_items_to_forget(), Timer::ForgetItems, cx.now, STORE_LAG);
    }

    /// These timers run for as long as their condition holds.
    fn set_timers(&mut self, now: Duration) {
        let parts = &self.parts;
        let (has_turn, says_busy) = (parts.turns.current.is_some(), parts.cli.observed.says_busy());
        let conditions = [
            (Timer::LostResult, has_turn && parts.cli.observed.says_idle() && parts.tools.requests.is_empty()),
            (Timer::DroppedInput, turn_start::input_seems_dropped(parts)),
            (Timer::TaskReport, parts.tasks.tracked.next_unreported().is_some()),
            (Timer::FollowUp, parts.tasks.tracked.follow_up_is_due() && !has_turn && !says_busy),
        ];
        for (timer, condition) in conditions {
            self.parts.timers.run_while(condition, timer, now, LAG);
        }
        if let Some(span) = self.sleep_after {
            let can_sleep = self.can_sleep_now();
            self.parts.timers.run_while(can_sleep, Timer::Sleep, now, span);
        }
    }

    pub fn expire(&mut self, cx: &mut Context) {
        while let Some(timer) = self.parts.timers.take_due(cx.now) {
            let parts = &mut self.parts;
            match timer {
                Timer::Startup => self.startup_timed_out(cx),
                Timer::StartupWait => match parts.lifecycle.close_reason() {
                    Some(reason) => self.close_now(reason, cx),
                    None => self.admit_held_interrupts(cx),
                },
                Timer::Interrupt => interrupting::timed_out(parts, cx),
                Timer::Terminate => parts.cli.terminate(&mut parts.timers, cx),
                Timer::Kill => parts.cli.kill(cx),
                // The settle that follows does it.
                Timer::ForgetItems => {}
                Timer::Sleep => self.sleep(cx),
                Timer::LostResult => turn_end::end_turn_without_result(parts, true, cx),
                Timer::DroppedInput => turn_start::input_dropped(parts, cx),
                Timer::FollowUp => parts.tasks.tracked.expect_no_follow_up(),
                Timer::TaskReport => tracking::end_unreported_tasks(parts, cx),
                Timer::McpCheck => mcp_watch::check(parts, cx),
                Timer::McpLogin => parts.tools.mcp_servers.end_logins(),
                Timer::ShellOutput => live_output::timer_fired(parts, cx),
                Timer::Stall => stall::timer_fired(parts, cx),
                Timer::Hook(id) => requests::hook_clock::timed_out(parts, id, cx),
                Timer::ControlRequest(id) => self.control_request_ended(id, Err(ControlFailure::TimedOut), cx),
                Timer::Command(caller) => self.command_timed_out(caller, cx),
                Timer::Condition(caller) => self.commands.end_wait(caller, false, parts, cx),
            }
        }
    }

    pub fn sleep(&mut self, cx: &mut Context) {
        if self.can_sleep_now() {
            cli_end::put_to_sleep(&mut self.parts, cx);
        }
    }
}
