//! Follows the CLI's news of its tasks, and tells the host when a prompt's work is done.

use crate::claude::link::control::Request;
use crate::claude::link::frames::{CallMaker, TaskEnd, TaskNews, TaskStart, TaskType};
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::calling::{end_work_of_task, owner_launched_by};
use crate::wire::events::Event;
use crate::wire::turn::TurnStatus;

pub fn read_task_news(parts: &mut Parts, news: TaskNews, cx: &mut Context) {
    let (tracked, mut update) = (&mut parts.tasks.tracked, None);
    match news {
        TaskNews::Started(start) => start_task(parts, start, cx),
        TaskNews::Progress(progress) => update = tracked.note_progress(progress),
        TaskNews::Backgrounded { task_id } => update = tracked.move_to_background(&task_id),
        TaskNews::Ending { task_id, end } => tracked.note_ending(&task_id, end),
        TaskNews::Ended { task_id, end, summary, totals } => {
            tracked.note_progress(totals);
            end_task(parts, &task_id, end, summary, cx);
        }
        TaskNews::InBackground(task_ids) => tracked.note_background_list(&task_ids),
    }
    update.into_iter().for_each(|update| cx.emit(Event::TaskUpdated(update)));
}

fn start_task(parts: &mut Parts, start: TaskStart, cx: &mut Context) {
    if !parts.lifecycle.is_ready() || parts.tasks.tracked.contains(&start.task_id) {
        return;
    }
    let parent = start.tool_id.as_deref().and_then(|tool_id| parts.tools.calls.owner_of(tool_id));
    let workflow =
        parts.tasks.tracked.workflow_of(start.launched_by.id()).filter(|_| start.launched_by != CallMaker::Main);
    let moved_call = start.tool_id.clone().filter(|_| start.task_type == TaskType::ToolCall);
    if let Some(update) = parts.tasks.tracked.start(start, parent.or(workflow.as_ref())) {
        cx.emit(Event::TaskUpdated(update));
    }
    // The host is still at work on its tool, and the CLI still wants the result.
    if let Some(tool_id) = moved_call {
        let is_call =
            |open: &HostRequest| open.is_about(&tool_id) && matches!(open.kind, HostRequestKind::ToolCall { .. });
        let task = owner_launched_by(parts, tool_id.clone());
        parts.tools.requests.hand_over(is_call, &task, cx);
    }
    // A turn that the interrupt did not name goes on, and may launch what it likes.
    if parts.tasks.tracked.suppresses_follow_ups()
        && parts.turns.current.as_deref().is_none_or(|turn| turn.is_interrupted)
    {
        stop_all_tasks(parts, cx);
    }
}

fn end_task(parts: &mut Parts, task_id: &str, end: TaskEnd, summary: Option<String>, cx: &mut Context) {
    let Some(ended) = parts.tasks.tracked.end(task_id, end, summary) else { return };
    if let Some(launcher) = &ended.tool_id {
        end_work_of_task(parts, launcher, cx);
    }
    if let Some(update) = ended.update {
        if ended.is_reported {
            parts.tasks.works.note_task_end(task_id, update.scope.turn_id, ended.is_awaited);
        }
        cx.emit(Event::TaskUpdated(update));
    }
}

pub fn end_unreported_tasks(parts: &mut Parts, cx: &mut Context) {
    while let Some((task_id, end)) = parts.tasks.tracked.next_unreported() {
        end_task(parts, &task_id, end, None, cx);
    }
}

pub fn stop_all_tasks(parts: &mut Parts, cx: &mut Context) {
    if parts.cli.is_up() {
        parts.tasks.works.cut(&parts.tasks.tracked.turns_of_agents(), TurnStatus::Interrupted, None);
        for task_id in parts.tasks.tracked.stop_all() {
            parts.cli.tell(&Request::StopTask { task_id: &task_id }, cx);
        }
    }
}

/// Sends `work.completed` for each prompt whose work is done.
pub fn complete_work(parts: &mut Parts, cx: &mut Context) {
    let (tracked, works) = (&parts.tasks.tracked, &mut parts.tasks.works);
    if parts.turns.current.is_none() && !tracked.follow_up_is_due() {
        works.drop_reports();
    }
    for mut done in works.take_done(&tracked.turns_of_agents()) {
        done.tasks_running = tracked.running_ids();
        cx.emit(Event::WorkCompleted(done));
    }
}
