//! `permission.request`, and the host's decision.

use super::Session;
use super::asks::Subject;
use crate::claude::control::{self, Decision};
use crate::claude::conversation::{STRUCTURED_OUTPUT_TOOL, declared_tool_name};
use crate::claude::frames::PermissionAsk;
use crate::controller::config;
use crate::controller::context::{Ask, AskKind, Context};
use crate::json::{self, Fields, Raw};
use crate::wire::events::ToolRef;
use crate::wire::params;
use crate::wire::requests::{Behavior, Labels, PermissionRequest, PermissionResult, Request};

impl Session {
    pub(super) fn ask_permission(&mut self, id: String, mut ask: PermissionAsk, cx: &mut Context) {
        if ask.tool.name == STRUCTURED_OUTPUT_TOOL {
            let allow = Decision::Allow { updated_input: Some(ask.tool.input), updated_permissions: Vec::new() };
            return self.write(control::answer(&id, &allow), cx);
        }
        let scope = self.scope_of_call(&mut ask.tool, ask.agent_id.as_deref(), cx);
        let tool_name = declared_tool_name(&ask.tool.name);
        let request = PermissionRequest {
            tool: ToolRef { scope: scope.clone(), tool_id: ask.tool.id.clone(), tool_name: tool_name.into() },
            input: ask.tool.input.to_owned(),
            suggestions: ask.suggestions.into_iter().map(config::for_host).collect(),
            reason: ask.reason,
            blocked_path: ask.blocked_path,
        };
        let kind = AskKind::Permission { tool_name: tool_name.to_owned() };
        let subject = Subject { scope: scope.clone(), tool_id: Some(ask.tool.id.clone()), cli_request: id, kind };
        self.ask(&Request::Permission(request), subject, cx);
    }

    /// The line for the CLI, or what is wrong with the host's result.
    pub(super) fn decide(&mut self, ask: &Ask, result: &str) -> Result<Vec<u8>, String> {
        // serde would read `{"allow":null}` as the word.
        if Fields::parse_start(result).raw_object("behavior").is_some() {
            return Err("behavior: expected `allow` or `deny`".into());
        }
        let result: PermissionResult = params::read_result(result)?;
        let params = json::raw(&ask.request);
        let asked = Fields::of(&params);
        if result.behavior == Behavior::Deny {
            self.tools.mark_denied(&asked.string("tool_id"));
            let message = result.message.filter(|message| !message.trim().is_empty());
            let message = message.unwrap_or_else(|| format!("{} was refused", asked.string("tool_name")));
            let deny = Decision::Deny { message: &message, interrupt: result.interrupt == Some(true) };
            return Ok(control::answer(&ask.cli_request, &deny));
        }
        if result.interrupt == Some(true) {
            return Err("interrupt: goes with a denial only".into());
        }
        let updated_input = updated_input(&result, &asked)?;
        let mut updated_permissions = result.updated_permissions.unwrap_or_default();
        self.grants.extend(&mut updated_permissions, &self.config)?;
        Ok(control::answer(
            &ask.cli_request,
            &Decision::Allow { updated_input: updated_input.as_deref(), updated_permissions },
        ))
    }
}

fn updated_input(result: &PermissionResult, asked: &Fields) -> Result<Option<Raw>, String> {
    let edited = result.updated_input.as_deref();
    // The CLI reads an empty object as no change, and would run the unedited call.
    let is_empty = |input| Fields::of(input).values().next().is_none();
    if edited.is_some_and(|input| {
        !input.get().starts_with('{') || is_empty(input) && !asked.raw("input").is_none_or(is_empty)
    }) {
        return Err("updated_input: expected an object that holds the call's whole input".into());
    }
    let Some(answers) = &result.answers else { return Ok(result.updated_input.clone()) };
    let mut input = edited.map_or_else(|| asked.object("input"), Fields::of);
    let questions = input.objects("questions");
    let mut joined = serde_json::Map::new();
    for (question, labels) in answers {
        if !questions.iter().any(|asked| asked.is("question", question)) {
            return Err(format!("answers: the call has no question `{}`", json::prefix(question, 200)));
        }
        let labels = match labels {
            Labels::One(label) => label.clone(),
            Labels::Many(labels) => labels.join(", "),
        };
        joined.insert(question.clone(), labels.into());
    }
    let joined = json::raw(&joined);
    input.set("answers", &joined);
    Ok(Some(json::raw(&input)))
}
