//! Picks the reply to a request. No IO.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use super::built_in;
use super::envelope::Envelope;
use super::request::{MessagesRequest, ModelPrompt};
use super::script::{self, ScriptRule};
use super::step::{Fault, ReplyStep, ScriptedReply};
use crate::claude::tools::names::BARE_TOOL_SERVER;

const TOOL_RESULT_MARK: &str = "{{tool_result}}";

pub struct Model {
    rules: Vec<ScriptRule>,
    /// How often each step with `times` or `attempts` was reached, by the hash of its place in a conversation.
    attempts: Mutex<HashMap<u64, u32>>,
}

/// What to send for one attempt.
pub struct ReplyPlan {
    pub steps: Vec<ReplyStep>,
    pub envelope: Envelope,
}

impl Model {
    pub fn new(rules: Vec<ScriptRule>) -> Self {
        Self { rules, attempts: Mutex::default() }
    }

    /// The steps of this attempt. If one of them fails, it is the last.
    pub fn plan(&self, request: &MessagesRequest) -> ReplyPlan {
        let ScriptedReply(mut scripted) = self.reply(request);
        // Where in the reply a step stands: the attempts that lead to it, then its index.
        let mut path = Vec::new();
        while let [ReplyStep::Attempts(replies)] = &mut scripted[..] {
            let chosen = (self.count_attempt(request, &path, None) as usize).min(replies.len()) - 1;
            path.push(chosen);
            scripted = replies.swap_remove(chosen).0;
        }
        let envelope = scripted.iter().find_map(|step| match step {
            ReplyStep::Envelope(envelope) => Some(Envelope::clone(envelope)),
            _ => None,
        });
        let mut steps = Vec::new();
        let mut hides_text = false;
        for (index, mut step) in scripted.into_iter().enumerate() {
            match &mut step {
                ReplyStep::Thinking { deltas, on_request } => {
                    hides_text = *on_request && !request.wants_thinking_summaries();
                    if hides_text {
                        deltas.repeat = 0;
                    }
                }
                ReplyStep::More(_) if hides_text => continue,
                ReplyStep::Text(_) => hides_text = false,
                _ => {}
            }
            match &mut step {
                ReplyStep::Envelope(_) => continue,
                ReplyStep::Fail { fault: Fault::Error, .. } if !request.stream => continue,
                ReplyStep::Fail { times: Some(times), .. }
                    if self.count_attempt(request, &path, Some(index)) > times.get() =>
                {
                    continue;
                }
                ReplyStep::Fail { .. } => {
                    steps.push(step);
                    break;
                }
                ReplyStep::Text(deltas) | ReplyStep::More(deltas) if deltas.text.contains(TOOL_RESULT_MARK) => {
                    deltas.text = deltas.text.replace(TOOL_RESULT_MARK, &request.tool_result());
                }
                ReplyStep::Tool { name, .. } if name.starts_with(char::is_lowercase) && !name.starts_with("mcp__") => {
                    *name = format!("mcp__{BARE_TOOL_SERVER}__{name}");
                }
                _ => {}
            }
            steps.push(step);
        }
        ReplyPlan { steps, envelope: envelope.unwrap_or_default() }
    }

    fn reply(&self, request: &MessagesRequest) -> ScriptedReply {
        if !request.model.starts_with("claude-") {
            return refusal(404, format!("model: {}", request.model));
        }
        let (prompt, given) = request.prompt();
        let replies = match prompt {
            ModelPrompt::Compaction => return ScriptedReply::text("<summary>The conversation so far.</summary>"),
            ModelPrompt::TaskEnded(text) => {
                self.by_rule(text).unwrap_or_else(|| vec![ScriptedReply::text("A task has ended.")])
            }
            ModelPrompt::Text(text) => match script::parse_inline(text) {
                Some(Ok(replies)) => replies,
                Some(Err(problem)) => return refusal(400, format!("the inline script is not valid: {problem}")),
                None => self.by_rule(text).unwrap_or_else(|| built_in::replies(text, &request.tools)),
            },
        };
        replies.into_iter().nth(given).unwrap_or_else(|| ScriptedReply::text("ok"))
    }

    fn by_rule(&self, prompt: &str) -> Option<Vec<ScriptedReply>> {
        let prompt = prompt.to_lowercase();
        self.rules.iter().find(|rule| prompt.contains(&rule.phrase.to_lowercase())).map(|rule| rule.replies.clone())
    }

    fn count_attempt(&self, request: &MessagesRequest, path: &[usize], step: Option<usize>) -> u32 {
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        let place =
            attempts.hasher().hash_one((request.metadata.to_string(), request.prompt(), request.length(), path, step));
        *attempts.entry(place).and_modify(|count| *count = count.saturating_add(1)).or_insert(1)
    }
}

fn refusal(status: u16, message: String) -> ScriptedReply {
    ScriptedReply(vec![ReplyStep::Fail { fault: Fault::Status { status, error_type: None, message }, times: None }])
}
