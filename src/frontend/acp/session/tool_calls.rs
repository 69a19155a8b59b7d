//! The items that are tool calls, from the first piece of their input to their result.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use diffy::{Line, Patch};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::terminal::LiveOutput;
use crate::claude::tools::builtin_tools::launches_subagent;
use crate::claude::tools::tool_output;
use crate::claude::tools::tool_view::{self, ToolKind, ToolView};
use crate::frontend::acp::client::Client;
use crate::frontend::acp::content;
use crate::frontend::acp::update::{
    AcpContent, AcpStatus, Activity, FileLocation, MarkdownPlan, ToolCall, ToolContent, Update,
};
use crate::json::{self, Fields};
use crate::wire::requests::PermissionRequest;
use crate::wire::state::TaskKind;
use crate::wire::timeline::{Item, ItemStatus};

pub struct ShownCalls {
    client: Rc<Client>,
    session: String,
    pub cwd: PathBuf,
    /// By the id of its item.
    open: HashMap<String, ShownCall>,
    finished: HashSet<String>,
    /// The calls whose subagent the client has as a session of its own.
    subagents: HashSet<String>,
    last_plan: String,
}

#[derive(Default)]
struct ShownCall {
    id: String,
    name: String,
    parent: Option<String>,
    /// The session in which the client shows it.
    thread: String,
    view: ToolView,
    has_input: bool,
    status: Option<AcpStatus>,
    /// The client has a terminal under the call's id.
    has_terminal: bool,
    subagent: Option<String>,
    /// The CLI is told that the call was denied, but the user approved it.
    is_approved: bool,
    activity: Option<String>,
    output: LiveOutput,
}

fn add_meta(call: &mut ToolCall, name: &str, value: Value) {
    call.meta.get_or_insert_default()[name] = value;
}

/// `None` once the call has ended. Some clients hide a pending call, so one is in progress unless it waits. A background
/// command's call ends with its launch, since the prompt does not wait for it.
fn open_status(item: &Item) -> Option<AcpStatus> {
    let is_in_background = item.content.is_some() && item.task.as_ref().is_some_and(|it| it.kind == TaskKind::Shell);
    match item.status {
        ItemStatus::Waiting => Some(AcpStatus::Pending),
        ItemStatus::Running if item.input.is_none() => Some(AcpStatus::Pending),
        ItemStatus::Running if !is_in_background => Some(AcpStatus::InProgress),
        _ => None,
    }
}

impl ShownCalls {
    pub fn new(client: Rc<Client>, session: String) -> Self {
        let (open, finished, subagents, last_plan) = Default::default();
        Self { client, session, cwd: PathBuf::new(), open, finished, subagents, last_plan }
    }

    /// Forgets what was shown, since a load shows every call again.
    pub fn forget(&mut self) {
        *self = Self { cwd: std::mem::take(&mut self.cwd), ..Self::new(self.client.clone(), self.session.clone()) };
    }

    /// The session in which the client shows the items under this call.
    pub fn thread_of(&self, parent: Option<&str>) -> String {
        parent
            .filter(|id| self.subagents.contains(*id))
            .map_or(self.session.clone(), |id| format!("{}/{id}", self.session))
    }

    /// Gives whether the call is new to the client.
    pub fn show(&mut self, item: &Item) -> bool {
        let name = item.tool_name.as_deref().unwrap_or_default();
        if tool_view::keeps_task_list(name) || self.finished.contains(&item.id) {
            return false;
        }
        let (known, status) = (self.open.remove(&item.id), open_status(item));
        let is_new = known.is_none();
        let mut call = known.unwrap_or_else(|| {
            self.call(item.tool_id.as_deref().unwrap_or(&item.id), name, item.parent_tool_id.as_deref())
        });
        if is_new || item.input.is_some() && !call.has_input {
            self.introduce(&mut call, item.input.as_deref(), status.unwrap_or(AcpStatus::InProgress), is_new);
        }
        if status.is_none() {
            self.finished.insert(item.id.clone());
            self.complete(call, item);
            return is_new;
        }
        let activity =
            item.task.as_ref().and_then(|task| task.activity.clone()).filter(|_| call.view.kind != ToolKind::Execute);
        if call.status != status || call.activity != activity {
            let has_progressed = call.activity != activity;
            (call.status, call.activity) = (status, activity);
            self.send(&call, ToolCall { content: has_progressed.then(|| call.content()), ..call.change(status) });
        }
        let rest = call.output.rest_of(&item.text);
        self.open.insert(item.id.clone(), call);
        self.add_output(&item.id, &rest);
        is_new
    }

    fn call(&self, id: &str, name: &str, parent: Option<&str>) -> ShownCall {
        let (thread, parent) = (self.thread_of(parent), parent.map(Into::into));
        ShownCall { id: id.into(), name: name.into(), parent, thread, ..ShownCall::default() }
    }

    fn introduce(&mut self, call: &mut ShownCall, input: Option<&RawValue>, status: AcpStatus, is_new: bool) {
        (call.has_input, call.status) = (input.is_some(), Some(status));
        let input = input.unwrap_or(json::empty_object());
        call.view = tool_view::view(&call.name, input, &self.cwd);
        call.has_terminal = call.view.kind == ToolKind::Execute && self.client.can().terminal_output.is_some();
        if call.has_input && launches_subagent(&call.name) && self.client.can().subagent_sessions {
            self.subagents.insert(call.id.clone());
            call.subagent = Some(self.thread_of(Some(&call.id)));
            self.send_activity(call, Activity::Running);
        }
        self.show_plan(&call.name, input);
        let mut shown = call.describe(input, status);
        if !is_new {
            return self.send(call, shown);
        }
        if call.has_terminal {
            add_meta(&mut shown, "terminal_info", json!({ "terminal_id": call.id, "cwd": self.cwd.to_string_lossy() }));
        }
        self.client.update(&call.thread, Update::ToolCall(shown));
    }

    fn send_activity(&self, call: &ShownCall, state: Activity) {
        if let Some(session_id) = call.subagent.clone() {
            let (title, description) = (call.view.title.clone(), call.view.note.clone());
            self.client.update(&call.thread, Update::Subagent { session_id, title, description, state });
        }
    }

    fn show_plan(&mut self, name: &str, input: &RawValue) {
        let plan = tool_view::plan(name, input).filter(|plan| !plan.is_empty() && *plan != self.last_plan);
        if let Some(content) = plan.filter(|_| self.client.can().markdown_plans) {
            self.last_plan.clone_from(&content);
            let path = Fields::of(input).get::<PathBuf>("planFilePath").filter(|path| path.is_absolute());
            self.client
                .update(&self.session, Update::MarkdownPlan { plan: MarkdownPlan { plan_id: "plan", content, path } });
        }
    }

    /// The whole call as a permission request repeats it, and the session that it is shown in.
    pub fn for_approval(&mut self, request: &PermissionRequest) -> (String, ToolCall) {
        let (tool, input) = (&request.tool, &request.input);
        self.show_plan(&tool.tool_name, input);
        let mut call = self.call(&tool.tool_id, &tool.tool_name, tool.scope.parent_tool_id.as_deref());
        call.view = tool_view::view(&call.name, input, &self.cwd);
        call.has_terminal = self.open.values().any(|open| open.id == call.id && open.has_terminal);
        let shown = call.describe(input, AcpStatus::Pending);
        (call.thread, shown)
    }

    pub fn count_as_approved(&mut self, tool_id: &str) {
        self.open.values_mut().filter(|call| call.id == tool_id).for_each(|call| call.is_approved = true);
    }

    pub fn add_output(&mut self, item_id: &str, text: &str) {
        let is_command = |call: &&mut ShownCall| call.view.kind == ToolKind::Execute && !text.is_empty();
        let Some(call) = self.open.get_mut(item_id).filter(is_command) else { return };
        call.output.add(text);
        let call = &self.open[item_id];
        if call.has_terminal {
            return self.write_terminal(call, text);
        }
        let content = Some(vec![ToolContent::fenced("console", call.output.preview())]);
        self.send(call, ToolCall { content, ..call.change(None) });
    }

    /// ACP can't take a call back, so one that will have no result fails.
    pub fn abandon(&mut self, item_id: &str) {
        self.finished.remove(item_id);
        if let Some(call) = self.open.remove(item_id) {
            self.complete(
                call,
                &Item { status: ItemStatus::Failed, text: "The call was not made.".into(), ..Item::default() },
            );
        }
    }

    /// Ends the open calls, of which the engine will send no more news.
    pub fn abandon_all(&mut self) {
        for call in std::mem::take(&mut self.open).into_values() {
            self.complete(call, &Item { status: ItemStatus::Interrupted, ..Item::default() });
        }
    }

    fn complete(&self, call: ShownCall, item: &Item) {
        let is_ok = call.is_approved || matches!(item.status, ItemStatus::Completed | ItemStatus::Running);
        let mut shown = call.change(Some(if is_ok { AcpStatus::Completed } else { AcpStatus::Failed }));
        let (texts, media): (Vec<_>, Vec<_>) =
            item.content.iter().flatten().map(content::for_client).partition(|block| block.as_text().is_some());
        let for_model = texts.iter().filter_map(AcpContent::as_text).collect::<Vec<_>>().join("\n");
        let text = match item.status {
            ItemStatus::Denied => tool_output::without_error_tags(&for_model),
            ItemStatus::Interrupted if item.text.is_empty() => "Stopped.",
            _ => &item.text,
        };
        shown.raw_output = Some(json::raw(&text)).filter(|_| !call.is_approved);
        if let Some(result) = item.result.as_ref().and_then(|result| serde_json::from_str::<Value>(result.get()).ok()) {
            shown.meta.get_or_insert_default()["claudeCode"]["toolResponse"] = result;
        }
        match call.view.kind {
            ToolKind::Execute if call.has_terminal => {
                self.write_terminal(&call, &call.output.rest_of(text));
                let exit_code = if is_ok { Some(0) } else { tool_output::exit_code(&for_model) };
                add_meta(
                    &mut shown,
                    "terminal_exit",
                    json!({ "terminal_id": call.id, "exit_code": exit_code, "signal": null }),
                );
            }
            ToolKind::Edit if is_ok => {
                let patch = item.patch.as_deref().filter(|_| item.truncated != Some(true));
                if let Some((locations, content)) =
                    call.view.path.as_ref().zip(patch).and_then(|(path, patch)| hunks(path, patch))
                {
                    (shown.locations, shown.content) = (Some(locations), Some(content));
                }
            }
            // The plan stays in view, whatever became of it.
            ToolKind::SwitchMode => {}
            kind => {
                let text = Some(text).filter(|text| !text.is_empty()).map(|text| match kind {
                    ToolKind::Execute => ToolContent::fenced("console", text),
                    _ if !is_ok || matches!(kind, ToolKind::Read | ToolKind::Search) => ToolContent::fenced("", text),
                    _ => ToolContent::text(text.into()),
                });
                let media = media.into_iter().map(|content| ToolContent::Content { content });
                shown.content = Some(text.into_iter().chain(media).chain(call.session()).collect());
            }
        }
        let stop_reason =
            if is_ok { Some("end_turn") } else { (item.status == ItemStatus::Interrupted).then_some("cancelled") };
        self.send_activity(&call, Activity::Idle { stop_reason });
        self.send(&call, shown);
    }

    fn write_terminal(&self, call: &ShownCall, data: &str) {
        if let Some(member) = self.client.can().terminal_output.filter(|_| !data.is_empty()) {
            let mut change = call.change(None);
            add_meta(&mut change, member, json!({ "terminal_id": call.id, "data": data }));
            self.send(call, change);
        }
    }

    fn send(&self, call: &ShownCall, change: ToolCall) {
        self.client.update(&call.thread, Update::ToolCallChange(change));
    }
}

/// Each hunk as the text before and after. Gives `None` for a new file, whose input shows all of it already.
fn hunks(path: &Path, patch: &str) -> Option<(Vec<FileLocation>, Vec<ToolContent>)> {
    // The header is left out, since its names are not quoted as git's are.
    let (header, body) = patch.split_at(patch.find("\n@@ ")? + 1);
    let body = body.replace("\r\n", "\n");
    let patch = Patch::from_str(&body).ok().filter(|_| !header.starts_with("--- /dev/null\n"))?;
    let show = |hunk: &diffy::Hunk<str>| {
        let (mut old, mut new_text) = (String::new(), String::new());
        for line in hunk.lines() {
            match *line {
                Line::Context(text) => [&mut old, &mut new_text].into_iter().for_each(|side| side.push_str(text)),
                Line::Delete(text) => old.push_str(text),
                Line::Insert(text) => new_text.push_str(text),
            }
        }
        let location = FileLocation { path: path.into(), line: hunk.new_range().start().max(1).try_into().ok() };
        (location, ToolContent::Diff { path: path.into(), old_text: Some(old), new_text })
    };
    Some(patch.hunks().iter().map(show).unzip())
}

impl ShownCall {
    fn change(&self, status: Option<AcpStatus>) -> ToolCall {
        let mut meta = json!({ "claudeCode": { "toolName": self.name } });
        if let Some(parent) = &self.parent {
            meta["claudeCode"]["parentToolUseId"] = parent.as_str().into();
        }
        ToolCall { tool_call_id: self.id.clone(), status, meta: Some(meta), ..ToolCall::default() }
    }

    fn session(&self) -> Option<ToolContent> {
        self.subagent.clone().map(|session_id| ToolContent::Session { session_id })
    }

    /// A diff comes first, since some clients look no further.
    fn content(&self) -> Vec<ToolContent> {
        let first = match (self.view.path.clone(), self.view.change.clone()) {
            (Some(path), Some((old_text, new_text))) => Some(ToolContent::Diff { path, old_text, new_text }),
            _ if self.has_terminal => Some(ToolContent::Terminal { terminal_id: self.id.clone() }),
            _ => self.view.note.clone().map(ToolContent::text),
        };
        first.into_iter().chain(self.activity.clone().map(ToolContent::text)).chain(self.session()).collect()
    }

    fn describe(&self, input: &RawValue, status: AcpStatus) -> ToolCall {
        ToolCall {
            name: Some(self.name.clone()),
            title: Some(self.view.title.clone()),
            kind: Some(self.view.kind),
            content: Some(self.content()),
            locations: Some(Vec::from_iter(
                self.view.path.clone().map(|path| FileLocation { path, line: self.view.line }),
            )),
            raw_input: Some(input.to_owned()),
            ..self.change(Some(status))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_of_a_hunk_is_the_text_of_its_file() {
        let patch =
            "--- /f\n+++ /f\n@@ -1,2 +1,2 @@\n a\n--- b\n+é\n@@ -9,1 +12,1 @@\n-y\n\\ No newline at end of file\n+z\n";
        let (locations, content) = hunks(Path::new("/f"), patch).unwrap();
        let diff = |old, new| json!({ "type": "diff", "path": "/f", "oldText": old, "newText": new });
        assert_eq!(json!(content), json!([diff("a\n-- b\n", "a\né\n"), diff("y", "z\n")]));
        assert_eq!(locations[1].line, Some(12));
    }
}
