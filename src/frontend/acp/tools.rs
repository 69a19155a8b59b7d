//! A session's tool calls, from the first piece of their input to their result.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::Client;
use super::terminal::LiveOutput;
use super::update::{Content, Location, Status, ToolCall, ToolContent, Update};
use super::{content, diff};
use crate::claude::tools::tool_view::{self, Kind, View};
use crate::json;
use crate::wire::content::Block;

pub struct Tools {
    client: Rc<Client>,
    session: String,
    pub cwd: PathBuf,
    open: HashMap<String, Call>,
}

/// Which call is meant.
#[derive(Clone, Copy)]
pub struct CallRef<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub parent: Option<&'a str>,
}

pub struct Outcome<'a> {
    pub content: &'a [Block],
    pub is_error: bool,
    pub patch: Option<&'a str>,
    /// The object that the tool itself returned.
    pub result: Option<&'a RawValue>,
}

#[derive(Default)]
struct Call {
    view: View,
    /// The client has a terminal under the call's id.
    has_terminal: bool,
    /// The CLI is told that the call was denied, but the user approved it.
    is_approved: bool,
    parent: Option<String>,
    name: String,
    output: LiveOutput,
}

impl CallRef<'_> {
    fn change(self, status: Option<Status>) -> ToolCall {
        let mut meta = json!({ "claudeCode": { "toolName": self.name } });
        if let Some(parent) = self.parent {
            meta["claudeCode"]["parentToolUseId"] = parent.into();
        }
        ToolCall { tool_call_id: self.id.into(), status, meta: Some(meta), ..ToolCall::default() }
    }
}

fn add_meta(call: &mut ToolCall, name: &str, value: Value) {
    call.meta.get_or_insert_default()[name] = value;
}

impl Tools {
    pub fn new(client: Rc<Client>, session: String) -> Self {
        Self { client, session, cwd: PathBuf::new(), open: HashMap::new() }
    }

    /// The input is still being written.
    pub fn announce(&mut self, tool: CallRef) {
        if !self.open.contains_key(tool.id) {
            self.show(tool, None, Status::Pending);
        }
    }

    /// Some clients hide a pending call, and nothing tells when one that needs no approval begins to run.
    pub fn start(&mut self, tool: CallRef, input: &RawValue) {
        self.show(tool, Some(input), Status::InProgress);
    }

    fn show(&mut self, tool: CallRef, input: Option<&RawValue>, status: Status) {
        if tool_view::keeps_task_list(tool.name) {
            return;
        }
        let view = tool_view::view(tool.name, input.unwrap_or(json::empty_object()), &self.cwd);
        let has_terminal = view.kind == Kind::Execute && self.client.can().terminal_output.is_some();
        let call =
            Call { view, has_terminal, name: tool.name.into(), parent: tool.parent.map(Into::into), ..Call::default() };
        let mut shown = call.describe(tool, input, status);
        if self.open.insert(tool.id.into(), call).is_some() {
            return self.send(shown);
        }
        if has_terminal {
            add_meta(&mut shown, "terminal_info", json!({ "terminal_id": tool.id, "cwd": self.cwd.to_string_lossy() }));
        }
        self.client.update(&self.session, Update::ToolCall(shown));
    }

    /// The whole call as a permission request repeats it.
    pub fn await_approval(&self, tool: CallRef, input: &RawValue) -> ToolCall {
        let shown = match self.open.get(tool.id) {
            Some(call) => call.describe(tool, Some(input), Status::Pending),
            None => {
                let call = Call { view: tool_view::view(tool.name, input, &self.cwd), ..Call::default() };
                call.describe(tool, Some(input), Status::Pending)
            }
        };
        if self.open.contains_key(tool.id) {
            self.send(tool.change(Some(Status::Pending)));
        }
        shown
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.contains_key(id)
    }

    pub fn resume(&self, tool: CallRef) {
        if self.open.contains_key(tool.id) {
            self.send(tool.change(Some(Status::InProgress)));
        }
    }

    pub fn count_as_approved(&mut self, id: &str) {
        if let Some(call) = self.open.get_mut(id) {
            call.is_approved = true;
        }
    }

    /// A background command's call has ended already, and shows no more.
    pub fn show_output(&mut self, id: &str, text: &str, skipped_bytes: Option<u64>) {
        let Some(piece) = self.open.get_mut(id).map(|call| call.output.add(text, skipped_bytes)) else { return };
        let call = &self.open[id];
        let tool = CallRef { id, name: &call.name, parent: call.parent.as_deref() };
        if call.has_terminal {
            return self.write_terminal(tool, &piece);
        }
        let content = Some(vec![ToolContent::fenced("console", call.output.preview())]);
        self.send(ToolCall { content, ..tool.change(None) });
    }

    /// ACP can't take a call back, so one that will have no result fails.
    pub fn abandon(&mut self, tool: CallRef, why: &str) {
        self.complete(tool, Outcome { content: &[Block::text(why)], is_error: true, patch: None, result: None });
    }

    pub fn complete(&mut self, tool: CallRef, outcome: Outcome) {
        let Some(call) = self.open.remove(tool.id) else { return };
        if call.is_approved {
            return self.send(tool.change(Some(Status::Completed)));
        }
        let mut shown = tool.change(Some(if outcome.is_error { Status::Failed } else { Status::Completed }));
        let blocks: Vec<_> = outcome.content.iter().map(content::for_client).collect();
        let text = only_text(&blocks);
        shown.raw_output = Some(text.as_ref().map_or_else(|| json::raw(&outcome.content), json::raw));
        if let Some(result) = outcome.result.and_then(|result| serde_json::from_str::<Value>(result.get()).ok()) {
            shown.meta.get_or_insert_default()["claudeCode"]["toolResponse"] = result;
        }
        match call.view.kind {
            Kind::Execute if call.has_terminal => {
                let text = text.unwrap_or_default();
                let (exit_code, output) = tool_view::shell_result(&text, outcome.is_error);
                self.write_terminal(tool, &call.output.rest_of(output));
                let exit = json!({ "terminal_id": tool.id, "exit_code": exit_code, "signal": null });
                add_meta(&mut shown, "terminal_exit", exit);
            }
            Kind::Edit if !outcome.is_error => call.show_patch(outcome.patch, &mut shown),
            // The plan stays in view, whatever became of it.
            Kind::SwitchMode => {}
            kind => {
                let show = |block| match (block, kind) {
                    (Content::Text { text }, Kind::Execute) => ToolContent::fenced("console", &text),
                    (Content::Text { text }, _) if outcome.is_error || matches!(kind, Kind::Read | Kind::Search) => {
                        ToolContent::fenced("", tool_view::without_markup(&text))
                    }
                    (content, _) => ToolContent::Content { content },
                };
                shown.content = Some(blocks.into_iter().map(show).collect());
            }
        }
        self.send(shown);
    }

    fn write_terminal(&self, tool: CallRef, data: &str) {
        if let Some(member) = self.client.can().terminal_output.filter(|_| !data.is_empty()) {
            let mut change = tool.change(None);
            add_meta(&mut change, member, json!({ "terminal_id": tool.id, "data": data }));
            self.send(change);
        }
    }

    fn send(&self, change: ToolCall) {
        self.client.update(&self.session, Update::ToolCallChange(change));
    }
}

fn only_text(blocks: &[Content]) -> Option<String> {
    let texts = blocks.iter().map(|block| if let Content::Text { text } = block { Some(text.as_str()) } else { None });
    texts.collect::<Option<Vec<_>>>().map(|texts| texts.join("\n"))
}

impl Call {
    /// A diff comes first in the content, since some clients look no further.
    fn describe(&self, tool: CallRef, input: Option<&RawValue>, status: Status) -> ToolCall {
        let View { kind, title, path, line, change, note } = self.view.clone();
        let content = match (path.clone(), change) {
            (Some(path), Some((old_text, new_text))) => Some(ToolContent::Diff { path, old_text, new_text }),
            _ if self.has_terminal => Some(ToolContent::Terminal { terminal_id: tool.id.into() }),
            _ => note.map(ToolContent::text),
        };
        ToolCall {
            name: Some(tool.name.into()),
            title: Some(title),
            kind: Some(kind),
            content: Some(Vec::from_iter(content)),
            locations: Some(Vec::from_iter(path.map(|path| Location { path, line }))),
            raw_input: Some(input.unwrap_or(json::empty_object()).to_owned()),
            ..tool.change(Some(status))
        }
    }

    /// The input of a new file shows all of it already.
    fn show_patch(&self, patch: Option<&str>, shown: &mut ToolCall) {
        let hunks = patch.filter(|patch| !diff::creates_file(patch)).map(diff::hunks).unwrap_or_default();
        let Some(path) = self.view.path.as_ref().filter(|_| !hunks.is_empty()) else { return };
        shown.locations =
            Some(hunks.iter().map(|hunk| Location { path: path.clone(), line: Some(hunk.line) }).collect());
        let show =
            |hunk: diff::Hunk| ToolContent::Diff { path: path.clone(), old_text: Some(hunk.old), new_text: hunk.new };
        shown.content = Some(hunks.into_iter().map(show).collect());
    }
}
