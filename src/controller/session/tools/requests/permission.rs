//! `permission.request`, and the host's decision.

use serde_json::value::RawValue;

use super::asking::{ask_host, owner_of_call};
use crate::claude::link::control::{self, Decision};
use crate::claude::link::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::claude::link::frames::PermissionAsk;
use crate::claude::settings::rules;
use crate::claude::tools::builtin_tools;
use crate::claude::tools::patch::PlannedEdit;
use crate::controller::actions::Action;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::granting;
use crate::json::{self, Fields, Raw};
use crate::wire::params;
use crate::wire::requests::{Behavior, Labels, PermissionRequest, PermissionResult, Request};

pub fn ask(parts: &mut Parts, cli_request_id: String, mut ask: PermissionAsk, cx: &mut Context) {
    if ask.tool.name == STRUCTURED_OUTPUT_TOOL {
        let allow = Decision::Allow { updated_input: Some(ask.tool.input), updated_permissions: Vec::new() };
        return parts.cli.write(control::answer(&cli_request_id, &allow), cx);
    }
    let owner = owner_of_call(parts, &mut ask.tool, ask.agent_id.as_deref(), cx);
    let tool = parts.tools.calls.reference(&ask.tool, &owner);
    let kind = HostRequestKind::Permission { tool_name: tool.tool_name.clone() };
    let request = Request::Permission(Box::new(PermissionRequest {
        tool,
        input: ask.tool.input.to_owned(),
        suggestions: ask.suggestions.into_iter().map(rules::suggestion_for_host).collect(),
        reason: ask.reason,
        blocked_path: ask.blocked_path,
        description: ask.description,
        reason_type: ask.reason_type,
        patch: None,
        unchecked: ask.unchecked.then_some(true),
        needs_person: ask.needs_person.then_some(true),
        no_always: ask.no_always.then_some(true),
    }));
    let written_path = parts.tools.calls.written_path(&ask.tool.id);
    let change = written_path.and_then(|path| PlannedEdit::of_call(&ask.tool.name, ask.tool.input, path));
    let open = HostRequest { request, kind, owner, tool_id: Some(ask.tool.id), cli_request_id };
    match change {
        Some(change) => {
            cx.act(parts.key, Action::Preview { cli_request_id: open.cli_request_id.clone(), change });
            parts.tools.requests.hold(open);
        }
        None => ask_host(parts, open, cx),
    }
}

/// Asks the host now, unless the request has ended while its file was read.
pub fn previewed(parts: &mut Parts, cli_request_id: &str, patch: Option<String>, cx: &mut Context) {
    let Some(mut open) = parts.tools.requests.take_held(cli_request_id) else { return };
    if let Request::Permission(request) = &mut open.request {
        request.patch = patch;
    }
    ask_host(parts, open, cx);
}

pub fn read_answer(parts: &mut Parts, open: &HostRequest, result: &str) -> Result<Vec<u8>, String> {
    let Request::Permission(asked) = &open.request else { return Err("no permission was asked for".into()) };
    // serde would read `{"allow":null}` as the word.
    if Fields::parse_start(result).raw_object("behavior").is_some() {
        return Err("behavior: expected `allow` or `deny`".into());
    }
    let result: PermissionResult = params::read_result(result)?;
    let interrupt = result.interrupt == Some(true);
    if result.behavior == Behavior::Deny {
        parts.tools.calls.mark_denied(&asked.tool.tool_id);
        let message = result.message.filter(|message| !message.trim().is_empty());
        let message = message.unwrap_or_else(|| format!("{} was refused", asked.tool.tool_name));
        return Ok(control::answer(&open.cli_request_id, &Decision::Deny { message: &message, interrupt }));
    }
    if interrupt {
        return Err("interrupt: goes with a denial only".into());
    }
    let updated_input = updated_input(&result, &asked.input)?;
    let mut updated_permissions = result.updated_permissions.unwrap_or_default();
    granting::take_in(parts, &mut updated_permissions)?;
    parts.tools.calls.mark_allowed(&asked.tool.tool_id);
    let allow = Decision::Allow { updated_input: updated_input.as_deref(), updated_permissions };
    Ok(control::answer(&open.cli_request_id, &allow))
}

fn updated_input(result: &PermissionResult, original: &RawValue) -> Result<Option<Raw>, String> {
    let edited = result.updated_input.as_deref();
    // The CLI reads an empty object as no change, and would run the unedited call.
    let is_empty = |input| Fields::of(input).values().next().is_none();
    if edited.is_some_and(|input| !input.get().starts_with('{') || is_empty(input) && !is_empty(original)) {
        return Err("updated_input: expected an object that holds the call's whole input".into());
    }
    let Some(answers) = &result.answers else { return Ok(result.updated_input.clone()) };
    let answers = answers.iter().map(|(question, labels)| match labels {
        Labels::One(label) => (question.as_str(), std::slice::from_ref(label)),
        Labels::Many(labels) => (question.as_str(), labels.as_slice()),
    });
    builtin_tools::with_answers(edited.unwrap_or(original), answers)
        .map(Some)
        .map_err(|question| format!("answers: the call has no question `{}`", json::prefix(question, 200)))
}
