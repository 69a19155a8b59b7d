//! Subagents and background shells, and the turns that their ends cause.

use std::collections::HashMap;
use std::time::Duration;

use uuid::Uuid;

use super::Session;
use super::calls::Then;
use super::link::Link;
use super::timers::Timer;
use crate::claude::control::Request;
use crate::claude::frames::{TaskEnd, TaskNews, TaskStart};
use crate::controller::context::Context;
use crate::wire::events::{CancelReason, Event, Scope, TaskUpdated};
use crate::wire::state::{Task, TaskKind, TaskStatus};
use crate::wire::turn::Origin;

/// How long a report or a follow-up turn may lag behind the end of its task.
const LAG: Duration = Duration::from_secs(3);

struct Tracked {
    task: Task,
    scope: Scope,
    in_background: bool,
    stopping: bool,
    /// It is over, and its report has yet to come.
    ending: Option<TaskEnd>,
}

impl Tracked {
    /// A shell that its turn waits for is just a tool call.
    fn is_shown(&self) -> bool {
        self.in_background || self.task.kind == TaskKind::Agent
    }
}

/// A background task ended, so the CLI may start a turn by itself.
#[derive(Clone, Copy)]
struct FollowUp {
    of_subagent: bool,
    /// A turn has ended since, and may have been the one.
    maybe_done: bool,
}

#[derive(Default)]
pub struct Tasks {
    tracked: Vec<Tracked>,
    /// The turn of each call that launched a subagent. Its frames can come long after.
    launches: HashMap<String, Option<Uuid>>,
    last_turn: Option<Uuid>,
    follow_up: Option<FollowUp>,
    /// From `stop_tasks` to the next turn that somebody asks for, no task may run or cause a turn.
    hushed: bool,
    /// Stopped by `stop_tasks`. Their news may lag behind that next turn.
    silenced: Vec<String>,
    blocked_follow_up: bool,
}

impl Tasks {
    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.tracked.iter().filter(|tracked| tracked.is_shown()).map(|tracked| &tracked.task)
    }

    fn subagent_runs(&self) -> bool {
        self.running().any(|task| task.kind == TaskKind::Agent)
    }

    pub fn subagent_turn_is_due(&self) -> bool {
        self.follow_up.is_some_and(|due| due.of_subagent) && !self.subagent_runs()
    }

    pub fn subagents_have_work(&self) -> bool {
        self.subagent_runs() || self.subagent_turn_is_due()
    }

    pub fn only_shells_run(&self) -> bool {
        !self.tracked.is_empty() && !self.subagents_have_work()
    }

    pub fn follow_up_is_due(&self) -> bool {
        self.follow_up.is_some()
    }

    pub fn are_over(&self) -> bool {
        self.tracked.is_empty() && !self.follow_up_is_due()
    }

    pub fn are_stopping(&self) -> bool {
        self.tracked.iter().any(|tracked| tracked.stopping)
    }

    pub fn are_hushed(&self) -> bool {
        self.hushed
    }

    pub fn foreground_tool_ids(&self) -> Vec<String> {
        self.tracked
            .iter()
            .filter(|tracked| !tracked.in_background)
            .filter_map(|tracked| tracked.task.tool_id.clone())
            .collect()
    }

    pub fn note_turn(&mut self, id: Uuid, origin: Origin) {
        self.last_turn = Some(id);
        self.hushed &= origin == Origin::Background;
    }

    pub fn note_turn_end(&mut self, cli_busy: Option<bool>) {
        self.follow_up.iter_mut().for_each(|due| due.maybe_done = true);
        if cli_busy == Some(false) {
            self.follow_up = None;
        }
    }

    pub fn note_busy(&mut self, busy: bool) {
        self.follow_up.take_if(|due| !busy && due.maybe_done);
    }

    pub fn expect_no_follow_up(&mut self) {
        self.follow_up = None;
    }

    /// Whether the turn that reports these tasks must not run.
    pub fn block_follow_up(&mut self, task_ids: &[String]) -> bool {
        self.blocked_follow_up =
            self.hushed || !task_ids.is_empty() && task_ids.iter().all(|id| self.silenced.contains(id));
        self.silenced.retain(|id| !task_ids.contains(id));
        self.blocked_follow_up
    }

    pub fn take_blocked_follow_up(&mut self) -> bool {
        std::mem::take(&mut self.blocked_follow_up)
    }

    fn position(&self, task_id: &str) -> Option<usize> {
        self.tracked.iter().position(|tracked| tracked.task.task_id == task_id)
    }
}

impl Session {
    pub(super) fn subagent_scope(&self, parent_tool_id: String) -> Scope {
        let launch = self.tasks.launches.get(&parent_tool_id).copied();
        let turn_id =
            launch.or_else(|| Some(self.tools.scope_of(&parent_tool_id)?.turn_id)).unwrap_or(self.tasks.last_turn);
        Scope { session_id: self.id, turn_id, parent_tool_id: Some(parent_tool_id) }
    }

    /// The scope of a request that names its subagent, or none.
    pub(super) fn scope_of_agent(&mut self, agent_id: Option<&str>, cx: &mut Context) -> Scope {
        let Some(agent_id) = agent_id else {
            self.presume_input_taken(cx);
            return self.scope();
        };
        let task = self.tasks.position(agent_id).map(|position| &self.tasks.tracked[position].task);
        let launching = || self.tools.find(|name| name == "Agent" || name == "Task").map(|(id, _)| id);
        self.subagent_scope(
            task.and_then(|task| task.tool_id.as_deref()).or_else(launching).unwrap_or(agent_id).to_owned(),
        )
    }

    pub(super) fn read_task_news(&mut self, news: TaskNews, cx: &mut Context) {
        let tasks = &mut self.tasks;
        match news {
            TaskNews::Started(start) => self.task_started(start, cx),
            TaskNews::Backgrounded { task_id } => {
                let Some(tracked) = tasks.position(&task_id).map(|position| &mut tasks.tracked[position]) else {
                    return;
                };
                if !tracked.is_shown() {
                    cx.emit(Event::TaskUpdated(TaskUpdated {
                        scope: tracked.scope.clone(),
                        task: tracked.task.clone(),
                    }));
                }
                (tracked.in_background, tracked.ending) = (true, None);
            }
            TaskNews::Ending { task_id, end } => {
                tasks.position(&task_id).into_iter().for_each(|position| tasks.tracked[position].ending = Some(end));
            }
            TaskNews::Ended { task_id, end, summary } => match tasks.position(&task_id) {
                Some(position) => self.end_task(position, end, summary, cx),
                None => _ = tasks.follow_up.get_or_insert(FollowUp { of_subagent: false, maybe_done: false }),
            },
            TaskNews::InBackground(ids) => {
                for tracked in tasks.tracked.iter_mut().filter(|tracked| tracked.in_background) {
                    let is_listed = ids.contains(&tracked.task.task_id);
                    tracked.ending = tracked.ending.or((!is_listed).then_some(TaskEnd::Stopped));
                }
            }
        }
    }

    fn task_started(&mut self, start: TaskStart, cx: &mut Context) {
        if !self.is_ready() || self.tasks.position(&start.task_id).is_some() {
            return;
        }
        let launcher = start.tool_id.as_deref().and_then(|tool_id| self.tools.scope_of(tool_id));
        let scope = launcher.cloned().unwrap_or(Scope {
            session_id: self.id,
            turn_id: self.tasks.last_turn,
            parent_tool_id: None,
        });
        let kind = if start.is_shell { TaskKind::Shell } else { TaskKind::Agent };
        if let Some(tool_id) = start.tool_id.clone().filter(|_| kind == TaskKind::Agent) {
            self.tasks.launches.entry(tool_id).or_insert(scope.turn_id);
        }
        let (task_id, tool_id, description) = (start.task_id, start.tool_id, start.description);
        let task = Task { task_id, tool_id, kind, status: TaskStatus::Running, description, summary: None };
        let tracked = Tracked { task, scope, in_background: start.in_background, stopping: false, ending: None };
        if tracked.is_shown() {
            cx.emit(Event::TaskUpdated(TaskUpdated { scope: tracked.scope.clone(), task: tracked.task.clone() }));
        }
        self.tasks.tracked.push(tracked);
        // A turn that the interrupt did not name goes on, and may launch what it likes.
        if self.tasks.hushed && self.turn.as_ref().is_none_or(|turn| turn.interrupted) {
            self.stop_all_tasks(cx);
        }
    }

    fn end_task(&mut self, position: usize, end: TaskEnd, summary: Option<String>, cx: &mut Context) {
        let tracked = self.tasks.tracked.remove(position);
        let is_subagent = tracked.task.kind == TaskKind::Agent;
        if let Some(tool_id) = tracked.task.tool_id.as_ref().filter(|_| is_subagent) {
            self.end_subagent_work(tool_id, cx);
        }
        if tracked.in_background {
            let of_subagent =
                is_subagent && !tracked.stopping || self.tasks.follow_up.is_some_and(|due| due.of_subagent);
            self.tasks.follow_up = Some(FollowUp { of_subagent, maybe_done: false });
        }
        if tracked.is_shown() {
            let status = match end {
                TaskEnd::Completed => TaskStatus::Completed,
                TaskEnd::Failed => TaskStatus::Failed,
                TaskEnd::Stopped => TaskStatus::Stopped,
            };
            let task = Task { status, summary, ..tracked.task };
            cx.emit(Event::TaskUpdated(TaskUpdated { scope: tracked.scope.clone(), task: task.clone() }));
        }
    }

    fn end_subagent_work(&mut self, launcher: &str, cx: &mut Context) {
        let is_its = |scope: &Scope| scope.parent_tool_id.as_deref() == Some(launcher);
        self.fail_asks(|ask| is_its(&ask.scope) && ask.tool_id.is_some(), CancelReason::Withdrawn, cx);
        self.abort_tools(is_its, cx);
    }

    /// Work in the foreground can't outlast the call that launched it.
    pub(super) fn launcher_completed(&mut self, tool_id: &str, cx: &mut Context) {
        match self.tasks.tracked.iter_mut().find(|tracked| tracked.task.tool_id.as_deref() == Some(tool_id)) {
            Some(tracked) if tracked.in_background => {}
            Some(tracked) => _ = tracked.ending.get_or_insert(TaskEnd::Stopped),
            None => self.end_subagent_work(tool_id, cx),
        }
    }

    pub(super) fn end_unreported_tasks(&mut self, cx: &mut Context) {
        let ending = |(position, tracked): (usize, &Tracked)| Some((position, tracked.ending?));
        while let Some((position, end)) = self.tasks.tracked.iter().enumerate().find_map(ending) {
            self.end_task(position, end, None, cx);
        }
    }

    pub(super) fn lose_tasks(&mut self, cx: &mut Context) {
        self.tasks.tracked.iter_mut().for_each(|tracked| _ = tracked.ending.get_or_insert(TaskEnd::Stopped));
        self.end_unreported_tasks(cx);
        self.tasks = Tasks { last_turn: self.tasks.last_turn, ..Tasks::default() };
    }

    pub(super) fn stop_all_tasks(&mut self, cx: &mut Context) {
        if self.link != Link::Awake {
            return;
        }
        self.tasks.hushed = true;
        self.tasks.follow_up.iter_mut().for_each(|due| due.of_subagent = false);
        let mut task_ids = Vec::new();
        for tracked in self.tasks.tracked.iter_mut().filter(|tracked| tracked.is_shown() && !tracked.stopping) {
            tracked.stopping = true;
            task_ids.push(tracked.task.task_id.clone());
            self.tasks.silenced.extend((tracked.task.kind == TaskKind::Agent).then(|| tracked.task.task_id.clone()));
        }
        task_ids.iter().for_each(|task_id| self.call(&Request::StopTask { task_id }, Then::Nothing, cx));
    }

    pub(super) fn time_tasks(&mut self, cx: &mut Context) {
        let report_is_due = self.tasks.tracked.iter().any(|tracked| tracked.ending.is_some());
        self.timers.run_while(report_is_due, Timer::TaskReport, cx.now, LAG);
        let nothing_follows = self.tasks.follow_up_is_due() && self.turn.is_none() && self.cli.busy != Some(true);
        self.timers.run_while(nothing_follows, Timer::FollowUp, cx.now, LAG);
    }
}
