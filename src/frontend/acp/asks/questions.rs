//! Claude's questions: one form, or for a client without forms one approval for each, whose options are the answers.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::ELICIT;
use super::permissions::{OptionKind, PermissionOption, allow, deny};
use crate::claude::tools::questions::{self, Question};
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::update::{ToolCall, ToolContent};
use crate::wire::requests::{Labels, PermissionResult};

type Answers = BTreeMap<String, Labels>;

pub async fn ask(session: &AcpSession, thread: &str, call: ToolCall, questions: &[Question]) -> PermissionResult {
    let answers = match session.client.can().forms {
        true => ask_by_form(session, thread, &call, questions).await,
        false => ask_by_options(session, thread, call, questions).await,
    };
    match answers {
        // With none, the model hears that there is no answer, and goes on.
        Some(answers) => PermissionResult { answers: Some(answers).filter(|it| !it.is_empty()), ..allow() },
        None => deny("The user closed the question."),
    }
}

async fn ask_by_form(session: &AcpSession, thread: &str, call: &ToolCall, questions: &[Question]) -> Option<Answers> {
    let message = if let [only] = questions { &only.question } else { "Claude has some questions." };
    let params = json!({
        "mode": "form",
        "sessionId": thread,
        "toolCallId": call.tool_call_id,
        "message": message,
        "requestedSchema": form(questions),
    });
    let answer = session.ask_user(ELICIT, params).await;
    match answer["action"].as_str()? {
        "accept" => Some(answers(questions, &answer["content"])),
        "decline" => Some(Answers::new()),
        _ => None,
    }
}

/// A question that takes several answers is asked until the user is done.
async fn ask_by_options(
    session: &AcpSession,
    thread: &str,
    mut call: ToolCall,
    questions: &[Question],
) -> Option<Answers> {
    let mut answers = Answers::new();
    for question in questions {
        let row = |choice: &questions::OfferedAnswer| {
            format!("- **{}** {}", choice.label, choice.description.as_deref().unwrap_or_default())
        };
        call.title = Some(question.question.clone());
        call.content = Some(vec![ToolContent::text(question.options.iter().map(row).collect::<Vec<_>>().join("\n"))]);
        let mut chosen: Vec<String> = Vec::new();
        while chosen.len() < if question.multi_select { question.options.len() } else { 1 } {
            let left = question.options.iter().enumerate().filter(|(_, choice)| !chosen.contains(&choice.label));
            let mut options: Vec<_> = left
                .map(|(at, it)| {
                    PermissionOption::new(format!("answer-{at}"), &it.label, OptionKind::AllowOnce, Some(&it.label))
                })
                .collect();
            let end =
                if chosen.is_empty() { "Skip this question".into() } else { format!("Only {}", chosen.join(", ")) };
            options.push(PermissionOption::new("reject", end, OptionKind::RejectOnce, None));
            let Some(label) = session.choose(thread, &call, options).await? else { break };
            chosen.push(label.clone());
        }
        if !chosen.is_empty() {
            answers.insert(question.question.clone(), Labels::Many(chosen));
        }
    }
    Some(answers)
}

/// Each question is two fields: its choices, and the user's own words.
fn form(questions: &[Question]) -> Value {
    let mut fields = Map::new();
    for (index, question) in questions.iter().enumerate() {
        let choice = |option: &questions::OfferedAnswer| json!({ "const": option.label, "title": option.label, "description": option.description });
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

fn answers(questions: &[Question], filled: &Value) -> Answers {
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
