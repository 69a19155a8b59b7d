//! Picks the reply to a request. No IO.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use super::built_in;
use super::envelope::Envelope;
use super::request::{ModelPrompt, Request};
use super::script::{self, Reply, ScriptRule};
use super::step::{Fault, Step};
use crate::claude::link::conversation::BARE_TOOL_SERVER;

const TOOL_RESULT_MARK: &str = "{{tool_result}}";

pub struct Model {
    rules: Vec<ScriptRule>,
    /// How often each step with `times` or `attempts` was reached, by the hash of its place in a conversation.
    attempts: Mutex<HashMap<u64, u32>>,
}

/// What to send for one attempt.
pub struct ReplyPlan {
    pub steps: Vec<Step>,
    pub envelope: Envelope,
}

impl Model {
    pub fn new(rules: Vec<ScriptRule>) -> Self {
        Self { rules, attempts: Mutex::default() }
    }

    /// The steps of this attempt. If one of them fails, it is the last.
    pub fn plan(&self, request: &Request) -> ReplyPlan {
        let Reply(mut scripted) = self.reply(request);
        // Where in the reply a step stands: the attempts that lead to it, then its index.
        let mut path = Vec::new();
        while let [Step::Attempts(replies)] = &mut scripted[..] {
            let chosen = (self.count_attempt(request, &path, None) as usize).min(replies.len()) - 1;
            path.push(chosen);
            scripted = replies.swap_remove(chosen).0;
        }
        let envelope = scripted.iter().find_map(|step| match step {
            Step::Envelope(envelope) => Some(Envelope::clone(envelope)),
            _ => None,
        });
        let mut steps = Vec::new();
        let mut hides_text = false;
        for (index, mut step) in scripted.into_iter().enumerate() {
            match &mut step {
                Step::Thinking { deltas, on_request } => {
                    hides_text = *on_request && !request.wants_thinking_summaries();
                    if hides_text {
                        deltas.repeat = 0;
                    }
                }
                Step::More(_) if hides_text => continue,
                Step::Text(_) => hides_text = false,
                _ => {}
            }
            match &mut step {
                Step::Envelope(_) => continue,
                Step::Fail { fault: Fault::Error, .. } if !request.stream => continue,
                Step::Fail { times: Some(times), .. }
                    if self.count_attempt(request, &path, Some(index)) > times.get() =>
                {
                    continue;
                }
                Step::Fail { .. } => {
                    steps.push(step);
                    break;
                }
                Step::Text(deltas) | Step::More(deltas) if deltas.text.contains(TOOL_RESULT_MARK) => {
                    deltas.text = deltas.text.replace(TOOL_RESULT_MARK, &request.tool_result());
                }
                Step::Tool { name, .. } if name.starts_with(char::is_lowercase) && !name.starts_with("mcp__") => {
                    *name = format!("mcp__{BARE_TOOL_SERVER}__{name}");
                }
                _ => {}
            }
            steps.push(step);
        }
        ReplyPlan { steps, envelope: envelope.unwrap_or_default() }
    }

    fn reply(&self, request: &Request) -> Reply {
        if !request.model.starts_with("claude-") {
            return refusal(404, format!("model: {}", request.model));
        }
        let (prompt, given) = request.prompt();
        let replies = match prompt {
            ModelPrompt::Compaction => return Reply::text("<summary>The conversation so far.</summary>"),
            ModelPrompt::TaskEnded(text) => {
                self.by_rule(text).unwrap_or_else(|| vec![Reply::text("A task has ended.")])
            }
            ModelPrompt::Text(text) => match script::parse_inline(text) {
                Some(Ok(replies)) => replies,
                Some(Err(problem)) => return refusal(400, format!("the inline script is not valid: {problem}")),
                None => self.by_rule(text).unwrap_or_else(|| built_in::replies(text, &request.tools)),
            },
        };
        replies.into_iter().nth(given).unwrap_or_else(|| Reply::text("ok"))
    }

    fn by_rule(&self, prompt: &str) -> Option<Vec<Reply>> {
        let prompt = prompt.to_lowercase();
        self.rules.iter().find(|rule| prompt.contains(&rule.phrase.to_lowercase())).map(|rule| rule.replies.clone())
    }

    fn count_attempt(&self, request: &Request, path: &[usize], step: Option<usize>) -> u32 {
        let mut attempts = self.attempts.lock().unwrap_or_else(PoisonError::into_inner);
        let place =
            attempts.hasher().hash_one((request.metadata.to_string(), request.prompt(), request.length(), path, step));
        *attempts.entry(place).and_modify(|count| *count = count.saturating_add(1)).or_insert(1)
    }
}

fn refusal(status: u16, message: String) -> Reply {
    Reply(vec![Step::Fail { fault: Fault::Status { status, error_type: None, message }, times: None }])
}
