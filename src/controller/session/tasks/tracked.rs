//! Subagents, workflows and background shells, and the turns that the CLI starts when they end.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use crate::claude::link::frames::{TaskEnd, TaskProgress, TaskStart, TaskType};
use crate::controller::owner::{LaunchingCall, Owner};
use crate::json;
use crate::wire::events::{Scope, TaskUpdated};
use crate::wire::state::{Task, TaskKind, TaskStatus};
use crate::wire::turn::Origin;

const MAX_ACTIVITY_BYTES: usize = 1000;

struct Tracked {
    task: Task,
    task_type: TaskType,
    /// The owner of the call that launched it.
    parent: Owner,
    in_background: bool,
    stopping: bool,
    /// It is over, and its report has yet to come.
    ending: Option<TaskEnd>,
    /// A workflow's agents.
    agent_ids: HashSet<String>,
}

impl Tracked {
    /// A shell that its turn waits for is just a tool call.
    fn is_shown(&self) -> bool {
        self.in_background || self.task.kind != TaskKind::Shell
    }

    /// Returns whether the host would see a change.
    fn apply(&mut self, progress: TaskProgress) -> bool {
        let before = self.task.clone();
        let activity = progress.activity.map(|activity| json::prefix(&activity, MAX_ACTIVITY_BYTES).to_owned());
        self.task.activity = activity.or(self.task.activity.take());
        self.task.tokens = progress.tokens.or(self.task.tokens);
        self.task.tool_calls = progress.tool_calls.or(self.task.tool_calls);
        self.agent_ids.extend(progress.agent_ids);
        self.task != before
    }

    fn was_launched_by(&self, tool_id: &str) -> bool {
        self.task.tool_id.as_deref() == Some(tool_id)
    }

    fn update(&self, session_id: Uuid) -> Option<TaskUpdated> {
        self.is_shown().then(|| TaskUpdated { scope: self.parent.scope(session_id), task: self.task.clone() })
    }
}

/// A background task ended, so the CLI may start a turn by itself.
#[derive(Clone, Copy)]
struct FollowUp {
    of_subagent: bool,
    /// A turn has ended since, and may have been the one.
    maybe_done: bool,
}

pub struct EndedTask {
    /// The call that launched it, which names it as an owner.
    pub tool_id: Option<String>,
    pub update: Option<TaskUpdated>,
    /// The CLI tells the model of its end.
    pub is_reported: bool,
    /// It is a subagent or a workflow that the host has not stopped.
    pub is_awaited: bool,
}

/// A command that the CLI has made a task of.
pub struct ShellTask<'a> {
    pub task_id: &'a str,
    pub tool_id: &'a str,
    pub scope: Scope,
    pub in_background: bool,
}

#[derive(Default)]
pub struct TrackedTasks {
    session_id: Uuid,
    tracked: Vec<Tracked>,
    /// The turn of each call that launched a subagent. Its frames can come long after.
    launch_turns: HashMap<String, Option<Uuid>>,
    last_turn: Option<Uuid>,
    follow_up: Option<FollowUp>,
    /// From `stop_tasks` to the next turn that somebody asks for, no task may run or cause a turn.
    suppress_follow_ups: bool,
    /// The subagents that `stop_tasks` stopped. Their reports may lag behind that next turn.
    stopped_task_ids: Vec<String>,
    blocked_follow_up: bool,
}

impl TrackedTasks {
    pub fn new(session_id: Uuid) -> Self {
        Self { session_id, ..Self::default() }
    }

    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.tracked.iter().filter(|tracked| tracked.is_shown()).map(|tracked| &tracked.task)
    }

    pub fn running_ids(&self) -> Vec<String> {
        self.running().map(|task| task.task_id.clone()).collect()
    }

    fn subagent_runs(&self) -> bool {
        self.running().any(|task| task.kind != TaskKind::Shell)
    }

    /// For each subagent or workflow that runs, the turn that launched it.
    pub fn turns_of_agents(&self) -> Vec<Uuid> {
        let agents = self.tracked.iter().filter(|tracked| tracked.task.kind != TaskKind::Shell);
        agents.filter_map(|tracked| tracked.parent.turn_id()).collect()
    }

    /// Whether the status has to be `running` for the tasks' sake. A host may take the work for done once the status is
    /// idle and no task is an `agent`, which would be wrong while a workflow runs or a subagent's report is due.
    pub fn count_as_running(&self) -> bool {
        self.subagent_turn_is_due() || self.running().any(|task| task.kind == TaskKind::Workflow)
    }

    fn subagent_turn_is_due(&self) -> bool {
        self.follow_up.is_some_and(|due| due.of_subagent) && !self.subagent_runs()
    }

    pub fn subagents_have_work(&self) -> bool {
        self.subagent_runs() || self.subagent_turn_is_due()
    }

    pub fn only_shells_run(&self) -> bool {
        !self.tracked.is_empty() && !self.subagents_have_work()
    }

    pub fn are_over(&self) -> bool {
        self.tracked.is_empty() && !self.follow_up_is_due()
    }

    pub fn are_stopping(&self) -> bool {
        self.tracked.iter().any(|tracked| tracked.stopping)
    }

    fn find(&self, task_id: &str) -> Option<&Tracked> {
        self.tracked.iter().find(|tracked| tracked.task.task_id == task_id)
    }

    fn find_mut(&mut self, task_id: &str) -> Option<&mut Tracked> {
        self.tracked.iter_mut().find(|tracked| tracked.task.task_id == task_id)
    }

    pub fn contains(&self, task_id: &str) -> bool {
        self.find(task_id).is_some()
    }

    /// The task that this call launched.
    pub fn task_id_of(&self, tool_id: &str) -> Option<&str> {
        self.tracked.iter().find(|tracked| tracked.was_launched_by(tool_id)).map(|tracked| &*tracked.task.task_id)
    }

    pub fn runs_in_background(&self, task_id: &str) -> bool {
        self.find(task_id).is_some_and(|tracked| tracked.in_background)
    }

    pub fn shells(&self) -> impl Iterator<Item = ShellTask<'_>> {
        self.tracked.iter().filter(|tracked| tracked.task_type == TaskType::Shell).filter_map(|tracked| {
            Some(ShellTask {
                task_id: &tracked.task.task_id,
                tool_id: tracked.task.tool_id.as_deref()?,
                scope: tracked.parent.scope(self.session_id),
                in_background: tracked.in_background,
            })
        })
    }

    /// Whether a workflow runs, or a subagent that another call than this one launched.
    pub fn has_agent_other_than(&self, launcher: Option<&str>) -> bool {
        self.tracked.iter().any(|tracked| match tracked.task_type {
            TaskType::Shell | TaskType::ToolCall => false,
            TaskType::Workflow => true,
            TaskType::Subagent => launcher.is_none_or(|launcher| !tracked.was_launched_by(launcher)),
        })
    }

    /// The call that launched this task.
    pub fn tool_id_of(&self, task_id: &str) -> Option<&str> {
        self.find(task_id)?.task.tool_id.as_deref()
    }

    /// The task that a call launched, as the owner of work. `parent` owns that call, if it is still open.
    pub fn owner_launched_by(&self, tool_id: String, parent: Option<&Owner>) -> Owner {
        let turn_id = self.launch_turns.get(&tool_id).copied().or(parent.map(Owner::turn_id)).unwrap_or(self.last_turn);
        let task = self.tracked.iter().find(|tracked| tracked.was_launched_by(&tool_id));
        let launcher = LaunchingCall { tool_id, turn_id };
        match task.map(|tracked| tracked.task_type) {
            Some(TaskType::Workflow) => Owner::Workflow(launcher),
            Some(TaskType::Shell) => Owner::Shell(launcher),
            Some(TaskType::ToolCall) => Owner::BackgroundCall(launcher),
            Some(TaskType::Subagent) | None => Owner::Subagent(launcher),
        }
    }

    fn as_owner(&self, tracked: &Tracked) -> Option<Owner> {
        Some(self.owner_launched_by(tracked.task.tool_id.clone()?, Some(&tracked.parent)))
    }

    /// The workflow of an agent that is no task. The CLI names a workflow's agents late, and some requests name no
    /// agent at all. Then the newest workflow is the best guess.
    pub fn workflow_of(&self, agent_id: Option<&str>) -> Option<Owner> {
        if agent_id.is_some_and(|agent_id| self.contains(agent_id)) {
            return None;
        }
        let workflows = || self.tracked.iter().rev().filter(|tracked| tracked.task_type == TaskType::Workflow);
        let known = workflows().find(|tracked| agent_id.is_some_and(|id| tracked.agent_ids.contains(id)));
        self.as_owner(known.or_else(|| workflows().next())?)
    }

    pub fn background_shells(&self) -> impl Iterator<Item = Owner> {
        let shells =
            self.tracked.iter().filter(|tracked| tracked.task_type == TaskType::Shell && tracked.in_background);
        shells.filter_map(|tracked| self.as_owner(tracked))
    }

    /// Whether this owner is a task that its turn waits for.
    pub fn is_in_foreground(&self, owner: &Owner) -> bool {
        let mut foreground = self.tracked.iter().filter(|tracked| !tracked.in_background);
        foreground.any(|tracked| tracked.task.tool_id.as_deref().is_some_and(|id| owner.was_launched_by(id)))
    }

    /// `parent` owns the call that launched the task, if that is known.
    pub fn start(&mut self, start: TaskStart, parent: Option<&Owner>) -> Option<TaskUpdated> {
        let TaskStart { task_id, tool_id, task_type, in_background, description, .. } = start;
        let parent = parent.cloned().unwrap_or(Owner::turn_or_session(self.last_turn));
        let kind = match task_type {
            TaskType::Shell => TaskKind::Shell,
            TaskType::Workflow => TaskKind::Workflow,
            TaskType::Subagent | TaskType::ToolCall => TaskKind::Agent,
        };
        if let Some(tool_id) = tool_id.clone().filter(|_| kind != TaskKind::Shell) {
            self.launch_turns.entry(tool_id).or_insert(parent.turn_id());
        }
        let task = Task {
            task_id,
            tool_id,
            kind,
            status: TaskStatus::Running,
            description,
            summary: None,
            activity: None,
            tokens: None,
            tool_calls: None,
        };
        let tracked = Tracked {
            task,
            task_type,
            parent,
            in_background,
            stopping: false,
            ending: None,
            agent_ids: HashSet::new(),
        };
        let update = tracked.update(self.session_id);
        self.tracked.push(tracked);
        update
    }

    /// Returns an update if the host has not heard of the task before.
    pub fn move_to_background(&mut self, task_id: &str) -> Option<TaskUpdated> {
        let session_id = self.session_id;
        let tracked = self.find_mut(task_id)?;
        let was_shown = tracked.is_shown();
        (tracked.in_background, tracked.ending) = (true, None);
        tracked.update(session_id).filter(|_| !was_shown)
    }

    /// Returns an update if the host would see a change.
    pub fn note_progress(&mut self, progress: TaskProgress) -> Option<TaskUpdated> {
        let session_id = self.session_id;
        let tracked = self.find_mut(&progress.task_id)?;
        tracked.apply(progress).then(|| tracked.update(session_id))?
    }

    pub fn note_ending(&mut self, task_id: &str, end: TaskEnd) {
        if let Some(tracked) = self.find_mut(task_id) {
            tracked.ending = Some(end);
        }
    }

    /// A background task that the CLI no longer lists is over.
    pub fn note_background_list(&mut self, task_ids: &[String]) {
        for tracked in &mut self.tracked {
            if tracked.in_background && !task_ids.contains(&tracked.task.task_id) {
                tracked.ending.get_or_insert(TaskEnd::Stopped);
            }
        }
    }

    /// A task in the foreground can't outlast the call that launched it. Returns whether the call has a known task.
    pub fn note_call_ended(&mut self, tool_id: &str) -> bool {
        let Some(tracked) = self.tracked.iter_mut().find(|tracked| tracked.was_launched_by(tool_id)) else {
            return false;
        };
        if !tracked.in_background {
            tracked.ending.get_or_insert(TaskEnd::Stopped);
        }
        true
    }

    pub fn note_all_ending(&mut self) {
        for tracked in &mut self.tracked {
            tracked.ending.get_or_insert(TaskEnd::Stopped);
        }
    }

    /// A task that is over, and whose report has not come.
    pub fn next_unreported(&self) -> Option<(String, TaskEnd)> {
        self.tracked.iter().find_map(|tracked| tracked.ending.map(|end| (tracked.task.task_id.clone(), end)))
    }

    /// Even the end of an unknown task may cause a turn.
    pub fn end(&mut self, task_id: &str, end: TaskEnd, summary: Option<String>) -> Option<EndedTask> {
        let Some(position) = self.tracked.iter().position(|tracked| tracked.task.task_id == task_id) else {
            self.follow_up.get_or_insert(FollowUp { of_subagent: false, maybe_done: false });
            return None;
        };
        let mut tracked = self.tracked.remove(position);
        let (is_reported, is_awaited) =
            (tracked.in_background, tracked.task.kind != TaskKind::Shell && !tracked.stopping);
        if is_reported {
            let of_subagent = is_awaited || self.follow_up.is_some_and(|due| due.of_subagent);
            self.follow_up = Some(FollowUp { of_subagent, maybe_done: false });
        }
        (tracked.task.summary, tracked.task.activity) = (summary, None);
        tracked.task.status = match end {
            TaskEnd::Completed => TaskStatus::Completed,
            TaskEnd::Failed => TaskStatus::Failed,
            TaskEnd::Stopped => TaskStatus::Stopped,
        };
        Some(EndedTask {
            update: tracked.update(self.session_id),
            tool_id: tracked.task.tool_id,
            is_reported,
            is_awaited,
        })
    }

    /// Returns the ids of the tasks that the CLI has to be told to stop.
    pub fn stop_all(&mut self) -> Vec<String> {
        self.suppress_follow_ups = true;
        if let Some(due) = &mut self.follow_up {
            due.of_subagent = false;
        }
        let mut task_ids = Vec::new();
        for tracked in self.tracked.iter_mut().filter(|tracked| tracked.is_shown() && !tracked.stopping) {
            tracked.stopping = true;
            task_ids.push(tracked.task.task_id.clone());
            if tracked.task.kind != TaskKind::Shell {
                self.stopped_task_ids.push(tracked.task.task_id.clone());
            }
        }
        task_ids
    }

    pub fn forget_cli(&mut self) {
        *self = Self { last_turn: self.last_turn, ..Self::new(self.session_id) };
    }

    pub fn follow_up_is_due(&self) -> bool {
        self.follow_up.is_some()
    }

    pub fn suppresses_follow_ups(&self) -> bool {
        self.suppress_follow_ups
    }

    pub fn note_turn(&mut self, id: Uuid, origin: Origin) {
        self.last_turn = Some(id);
        self.suppress_follow_ups &= origin == Origin::Background;
    }

    pub fn note_turn_end(&mut self, cli_is_idle: bool) {
        if cli_is_idle {
            self.follow_up = None;
        } else if let Some(due) = &mut self.follow_up {
            due.maybe_done = true;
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
        let were_stopped = !task_ids.is_empty() && task_ids.iter().all(|id| self.stopped_task_ids.contains(id));
        self.stopped_task_ids.retain(|id| !task_ids.contains(id));
        self.blocked_follow_up = self.suppress_follow_ups || were_stopped;
        self.blocked_follow_up
    }

    pub fn take_blocked_follow_up(&mut self) -> bool {
        std::mem::take(&mut self.blocked_follow_up)
    }
}
