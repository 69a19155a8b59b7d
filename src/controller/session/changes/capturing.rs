//! When the files are captured. The CLI waits for each capture, since it has no answer to its hook or request until then.

use std::path::PathBuf;

use super::captures::{AfterCapture, CallStage, WatchedCall};
use crate::changes::CallEnding;
use crate::claude::link::control;
use crate::claude::link::frames::{HookCallback, ToolUse};
use crate::claude::settings::hooks;
use crate::claude::tools::{patch, writes};
use crate::controller::chores::{Capture, Captured, ChangesChore, ChangesWork, Chore, ChoreId};
use crate::controller::context::Context;
use crate::controller::host_request::HostRequest;
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::json;
use crate::timeline::fact::Fact;
use crate::wire::changes::FileChange;
use crate::wire::error::Refusal;
use crate::wire::events::NoticeCode;
use crate::wire::turn::{Origin, TurnCompleted};

pub fn chore(parts: &Parts, work: ChangesWork) -> Chore {
    let state = &parts.durable;
    let added = state.resolved.iter().flat_map(|resolved| &resolved.add_dirs);
    let further = added.chain(&state.grants.directories).cloned().collect();
    Chore::Changes(Box::new(ChangesChore {
        place: state.place(),
        folder: state.working_folder().into(),
        further,
        work,
    }))
}

fn capture(parts: &mut Parts, capture: Capture, answer: AfterCapture, cx: &mut Context) {
    parts.captures.add(capture, answer);
    start_next(parts, cx);
}

fn start_next(parts: &mut Parts, cx: &mut Context) {
    let mut captures = std::mem::take(&mut parts.captures);
    captures.start_next(|it| cx.begin_chore(parts.key, chore(parts, ChangesWork::Capture(it, parts.turns.running()))));
    parts.captures = captures;
}

/// A capture that fails stops no call. The store names it as not covered.
pub fn captured(parts: &mut Parts, chore: ChoreId, outcome: Result<Captured, Refusal>, cx: &mut Context) {
    let captured = outcome.unwrap_or_else(|refusal| {
        let message = format!("Some changes to files were not captured, since {}.", refusal.message);
        parts.notice(NoticeCode::Info, &message, None, cx);
        Captured::default()
    });
    parts.captures.note_summary(captured.summary);
    for (turn_id, changes) in captured.of_earlier_turns {
        parts.tasks.works.note_changes(turn_id, &changes);
        cx.tell(Fact::LateChanges { turn_id, changes });
    }
    match parts.captures.finish(chore) {
        Some(AfterCapture::Line(line)) => parts.cli.write(line, cx),
        Some(AfterCapture::News(id)) => {
            let news = (!captured.reverted.is_empty()).then(|| writes::revert_news(&captured.reverted));
            let context = hooks::with_context(hooks::PROMPT_EVENT, news);
            parts.cli.write(control::answer(&id, &context), cx);
        }
        Some(AfterCapture::None) | None => {}
    }
    start_next(parts, cx);
}

fn neutral(id: &str) -> Vec<u8> {
    control::answer(id, &json::empty_object())
}

/// Answers the hook that the sidecar keeps for changes. It is called on a prompt, before a call and after one.
pub fn hook_called(parts: &mut Parts, id: String, callback: &HookCallback, cx: &mut Context) {
    parts.captures.has_heard_hook = true;
    let Some(call) = &callback.tool else {
        // The prompt that reports a task may yet be blocked.
        if callback.reported_tasks().is_none()
            && parts.captures.has_news.replace(false).unwrap_or(parts.cli.has_resumed())
        {
            return capture(parts, Capture::News, AfterCapture::News(id), cx);
        }
        return parts.cli.write(neutral(&id), cx);
    };
    if hooks::guarded_call(callback).is_some() {
        watch(parts, call, callback);
        return begin(parts, &call.id, neutral(&id), cx);
    }
    let position = parts.captures.calls.iter().position(|watched| watched.tool_id == call.id);
    let Some(watched) = position.map(|at| parts.captures.calls.remove(at)).filter(|it| it.reach.is_some()) else {
        return parts.cli.write(neutral(&id), cx);
    };
    let ending = match (patch::path_in(&call.name, call.input), writes::background_task(&callback.input)) {
        (Some(path), _) => CallEnding::Ran(Some(path.into())),
        (_, Some(task_id)) => {
            parts.captures.calls.push(WatchedCall { stage: CallStage::InBackground(task_id), ..watched });
            CallEnding::GoesOn
        }
        _ => CallEnding::Ran(None),
    };
    capture(parts, Capture::End { call: call.id.clone(), ending }, AfterCapture::Line(neutral(&id)), cx);
}

fn watch(parts: &mut Parts, call: &ToolUse, callback: &HookCallback) {
    let (agent_id, cwd) = (callback.agent_id.as_deref(), PathBuf::from(callback.input.string("cwd")));
    let launcher = agent_id.and_then(|id| parts.tasks.tracked.tool_id_of(id));
    let of_agent = || launcher.map(|launcher| parts.tasks.tracked.owner_launched_by(launcher.into(), None));
    let of_workflow = || parts.tasks.tracked.workflow_of(Some(agent_id?));
    let owner = parts.tools.calls.owner_of(&call.id).cloned().or_else(of_workflow).or_else(of_agent);
    parts.captures.calls.retain(|watched| watched.tool_id != call.id);
    parts.captures.calls.push(WatchedCall {
        tool_id: call.id.clone(),
        tool_name: call.name.clone(),
        turn: owner.as_ref().and_then(Owner::turn_id).or(parts.turns.current.as_ref().map(|turn| turn.id())),
        reach: writes::reach(&call.name, call.input, &cwd),
        cwd,
        was_open: parts.tools.calls.is_open(&call.id),
        stage: CallStage::Running,
    });
}

/// Sends the line that lets a call run, once the files are captured.
fn begin(parts: &mut Parts, tool_id: &str, line: Vec<u8>, cx: &mut Context) {
    let Some(watched) = parts.captures.call(Some(tool_id)) else { return parts.cli.write(line, cx) };
    let updated = writes::updated_input(&line).and_then(|input| writes::reach(&watched.tool_name, input, &watched.cwd));
    (watched.reach, watched.stage) = (updated.or(watched.reach.take()), CallStage::Running);
    let Some(reach) = watched.reach.clone() else { return parts.cli.write(line, cx) };
    let begin = Capture::Begin { call: tool_id.into(), turn: watched.turn, reach };
    capture(parts, begin, AfterCapture::Line(line), cx);
}

/// What is written while a call waits for the host is not the call's.
pub fn host_asked(parts: &mut Parts, open: &HostRequest, cx: &mut Context) {
    let watched = parts.captures.call(open.tool_id.as_deref()).filter(|_| open.guards_tool());
    if let Some(watched) = watched.filter(|it| it.stage == CallStage::Running && it.reach.is_some()) {
        watched.stage = CallStage::AwaitingLeave;
        let call = watched.tool_id.clone();
        capture(parts, Capture::End { call, ending: CallEnding::Waits }, AfterCapture::None, cx);
    }
}

/// Sends the CLI the host's answer. If that may let a call run, the files are captured first.
pub fn host_answered(parts: &mut Parts, open: &HostRequest, line: Vec<u8>, cx: &mut Context) {
    let waits = parts.captures.call(open.tool_id.as_deref()).is_some_and(|it| it.stage == CallStage::AwaitingLeave);
    match open.tool_id.as_deref().filter(|id| (waits || open.guards_tool()) && !parts.tools.calls.has_failed(id)) {
        // A hook with no verdict may answer while the permission is still asked for.
        Some(tool_id) if open.guards_tool() || hooks::answer_allows(&line) => begin(parts, tool_id, line, cx),
        _ => parts.cli.write(line, cx),
    }
}

fn end_calls(parts: &mut Parts, is_over: impl Fn(&WatchedCall, &Parts) -> bool, cx: &mut Context) {
    while let Some(position) = parts.captures.calls.iter().position(|call| is_over(call, parts)) {
        let WatchedCall { tool_id, reach, stage, .. } = parts.captures.calls.remove(position);
        if reach.is_some() {
            let ending = if stage == CallStage::AwaitingLeave { CallEnding::NeverRan } else { CallEnding::Ran(None) };
            capture(parts, Capture::End { call: tool_id, ending }, AfterCapture::None, cx);
        }
    }
}

/// Ends the calls that no hook reports: those that were denied or interrupted, and those in the background.
pub fn advance(parts: &mut Parts, cx: &mut Context) {
    for call in &mut parts.captures.calls {
        call.was_open |= parts.tools.calls.is_open(&call.tool_id);
    }
    let is_over = |call: &WatchedCall, parts: &Parts| match &call.stage {
        _ if parts.tools.calls.is_open(&call.tool_id) => false,
        CallStage::InBackground(task_id) => !parts.tasks.tracked.contains(task_id),
        _ => call.was_open || parts.turns.current.is_none() && !parts.tasks.tracked.subagents_have_work(),
    };
    end_calls(parts, is_over, cx);
}

/// Returns whether the CLI's result has to wait for a capture, so that `turn.completed` has all changes.
pub fn delays_result(parts: &mut Parts, cx: &mut Context) -> bool {
    let is_of_turn = |call: &WatchedCall, parts: &Parts| {
        let owner =
            parts.tools.calls.owner_of(&call.tool_id).filter(|_| !matches!(call.stage, CallStage::InBackground(_)));
        owner.is_some_and(|owner| matches!(owner, Owner::Turn(_)) || parts.tasks.tracked.is_in_foreground(owner))
    };
    end_calls(parts, is_of_turn, cx);
    if let Some(turn) = parts.turns.current.as_deref().filter(|_| parts.durable.config.tracks_changes()) {
        let has_more = turn.origin == Origin::Resume
            || parts.captures.calls.iter().any(|call| call.turn == Some(turn.id()) && call.reach.is_some());
        if has_more && parts.captures.caught_up.replace(turn.id()) != Some(turn.id()) {
            capture(parts, Capture::CatchUp, AfterCapture::None, cx);
        }
    }
    parts.captures.are_pending()
}

/// Returns whether the CLI's exit has to wait for the last capture.
pub fn delays_exit(parts: &mut Parts, cx: &mut Context) -> bool {
    parts.captures.calls.clear();
    if std::mem::take(&mut parts.captures.has_tracker) {
        capture(parts, Capture::Rest, AfterCapture::None, cx);
    }
    parts.captures.are_pending()
}

/// `None` if they are not known.
pub fn changes_of(parts: &mut Parts, turn: &TurnCompleted) -> Option<Vec<FileChange>> {
    let is_known = parts.durable.config.tracks_changes() && (parts.captures.has_heard_hook || turn.tool_calls == 0);
    is_known.then(|| parts.captures.take_summary(turn.turn_id))
}
