//! Requests to the client: approvals, Claude's questions and the forms of MCP servers.
//!
//! Each goes out under the id that the engine gave it. Any answer that is not a clear yes denies.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::agent::Agent;
use super::events::call_ref;
use super::permissions::{self, PermissionOption, allow, deny};
use super::session::Session;
use super::update::ToolCall;
use crate::claude::tools::questions::{self, Question};
use crate::wire::events::ToolRef;
use crate::wire::requests::{
    Behavior, Elicitation, ElicitationAction, ElicitationResult, Labels, PermissionRequest, PermissionResult, Request,
};

pub const ELICIT: &str = "elicitation/create";

pub enum Ask {
    Approval { tool: ToolRef, choices: Vec<PermissionOption> },
    Questions { tool: ToolRef, questions: Vec<Question> },
    Form,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestPermission<'a> {
    session_id: &'a str,
    tool_call: ToolCall,
    options: &'a [PermissionOption],
}

impl Agent {
    pub fn ask(&self, id: u64, request: Request) {
        let ask = match request {
            Request::Permission(request) => {
                self.route(request.tool.scope.session_id).map(|session| self.ask_permission(id, &session, *request))
            }
            Request::Elicitation(request) => {
                self.route(request.scope.session_id).and_then(|session| self.ask_for_server(id, &session, request))
            }
            // No session here has host tools or hooks.
            _ => None,
        };
        match ask {
            Some(ask) => drop(self.asks.borrow_mut().insert(id, ask)),
            None => self.engine.answer(id, &ElicitationResult { action: ElicitationAction::Decline, content: None }),
        }
    }

    fn ask_permission(&self, id: u64, session: &Session, request: PermissionRequest) -> Ask {
        let tool_call =
            session.tools.borrow().await_approval(call_ref(&request.tool), &request.input, request.patch.as_deref());
        if let Some(questions) = questions::read(&request.tool.tool_name, &request.input) {
            let message = if let [only] = &questions[..] { &only.question } else { "Claude has some questions." };
            let params = json!({
                "mode": "form",
                "sessionId": session.name,
                "toolCallId": request.tool.tool_id,
                "message": message,
                "requestedSchema": form(&questions),
            });
            self.client.request(id, ELICIT, params);
            return Ask::Questions { tool: request.tool, questions };
        }
        let choices = permissions::choices(session, &request);
        let params = RequestPermission { session_id: &session.name, tool_call, options: &choices };
        self.client.request(id, "session/request_permission", params);
        Ask::Approval { tool: request.tool, choices }
    }

    /// Gives `None` if the client can't show this kind.
    fn ask_for_server(&self, id: u64, session: &Session, request: Elicitation) -> Option<Ask> {
        let mut params = match request.url {
            Some(url) if self.client.can().urls => {
                json!({ "mode": "url", "url": url, "elicitationId": Uuid::new_v4() })
            }
            None if self.client.can().forms => {
                let given = request.schema.and_then(|schema| serde_json::from_str(schema.get()).ok());
                let mut schema: Map<String, Value> = given.unwrap_or_default();
                schema.insert("type".into(), "object".into());
                schema.entry("properties").or_insert(json!({}));
                json!({ "mode": "form", "requestedSchema": schema })
            }
            _ => return None,
        };
        params["sessionId"] = session.name.clone().into();
        params["message"] = request.message.into();
        params["_meta"] = json!({ "claudeCode": { "mcpServer": request.server } });
        self.client.request(id, ELICIT, params);
        Some(Ask::Form)
    }

    pub fn withdraw(&self, id: u64) {
        if self.asks.borrow_mut().remove(&id).is_some() {
            self.client.withdraw(id);
        }
    }

    pub fn take_answer(&self, id: &RawValue, outcome: Result<&str, String>) {
        let number = id.get().trim_matches('"').parse().ok();
        let Some((id, ask)) = number.and_then(|id| self.asks.borrow_mut().remove_entry(&id)) else { return };
        let answer: Value = outcome.ok().and_then(|result| serde_json::from_str(result).ok()).unwrap_or_default();
        match ask {
            Ask::Approval { tool, choices } => {
                let outcome = &answer["outcome"];
                let is_chosen =
                    |choice: &PermissionOption| outcome["outcome"] == "selected" && outcome["optionId"] == choice.id;
                let session = self.route(tool.scope.session_id);
                let result =
                    choices.into_iter().find(is_chosen).zip(session).map(|(it, session)| it.take(&session, &tool));
                self.decide(id, &tool, result.unwrap_or_else(|| deny("The user did not allow this call.")));
            }
            Ask::Questions { tool, questions } => {
                let result = match answer["action"].as_str() {
                    Some("accept") => {
                        PermissionResult { answers: Some(answers(&questions, &answer["content"])), ..allow() }
                    }
                    // The model hears that there is no answer, and goes on.
                    Some("decline") => allow(),
                    _ => deny("The user closed the question."),
                };
                self.decide(id, &tool, result);
            }
            Ask::Form => {
                let cancel = ElicitationResult { action: ElicitationAction::Cancel, content: None };
                self.engine.answer(id, &serde_json::from_value(answer).unwrap_or(cancel));
            }
        }
    }

    fn decide(&self, id: u64, tool: &ToolRef, result: PermissionResult) {
        if let Some(session) = self.route(tool.scope.session_id).filter(|_| result.behavior == Behavior::Allow) {
            session.tools.borrow().resume(call_ref(tool));
        }
        self.engine.answer(id, &result);
    }
}

/// Each question is two fields: its choices, and the user's own words.
fn form(questions: &[Question]) -> Value {
    let mut fields = Map::new();
    for (index, question) in questions.iter().enumerate() {
        let choice = |option: &questions::Choice| json!({ "const": option.label, "title": option.label, "description": option.description });
        let choices: Vec<_> = question.options.iter().map(choice).collect();
        let mut field = match question.multi_select {
            true => json!({ "type": "array", "items": { "anyOf": choices } }),
            false => json!({ "type": "string", "oneOf": choices }),
        };
        field["title"] = question.header.clone().into();
        if questions.len() > 1 {
            field["description"] = question.question.clone().into();
        }
        fields.insert(format!("question_{index}"), field);
        let own_words = json!({ "type": "string", "title": "Other", "description": "Your own answer, or a remark" });
        fields.insert(format!("question_{index}_custom"), own_words);
    }
    json!({ "type": "object", "properties": fields })
}

fn answers(questions: &[Question], filled: &Value) -> BTreeMap<String, Labels> {
    let mut answers = BTreeMap::new();
    for (index, question) in questions.iter().enumerate() {
        let picked = &filled[format!("question_{index}")];
        let picked = picked.as_array().map_or(std::slice::from_ref(picked), Vec::as_slice);
        let given = picked.iter().chain([&filled[format!("question_{index}_custom")]]);
        let labels: Vec<_> = given.filter_map(Value::as_str).map(str::trim).filter(|it| !it.is_empty()).collect();
        if !labels.is_empty() {
            answers.insert(question.question.clone(), Labels::Many(labels.into_iter().map(Into::into).collect()));
        }
    }
    answers
}
