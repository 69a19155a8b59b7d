//! Picks the reply to a request. No IO.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use super::built_in;
use super::request::{Prompt, Request};
use super::script::{self, Fault, Reply, Rule, Step};
use crate::claude::conversation::BARE_TOOL_SERVER;

const TOOL_RESULT_MARK: &str = "{{tool_result}}";

pub struct Model {
    rules: Vec<Rule>,
    /// How often each step with `times` has failed, by the hash of its place in a conversation.
    failures: Mutex<HashMap<u64, u32>>,
}

impl Model {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self { rules, failures: Mutex::default() }
    }

    /// The steps of this attempt. If one of them fails, it is the last.
    pub fn steps(&self, request: &Request) -> Vec<Step> {
        let mut steps = Vec::new();
        for (index, mut step) in self.reply(request).0.into_iter().enumerate() {
            match &mut step {
                Step::Fail { fault: Fault::Error, .. } if !request.stream => continue,
                Step::Fail { times: Some(times), .. } if self.count_attempt(request, index) > times.get() => continue,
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
        steps
    }

    fn reply(&self, request: &Request) -> Reply {
        if !request.model.starts_with("claude-") {
            return refusal(404, format!("model: {}", request.model));
        }
        let (prompt, given) = request.prompt();
        let replies = match prompt {
            Prompt::Compaction => return Reply::text("<summary>The conversation so far.</summary>"),
            Prompt::TaskEnded(text) => self.by_rule(text).unwrap_or_else(|| vec![Reply::text("A task has ended.")]),
            Prompt::Text(text) => match script::parse_inline(text) {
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

    fn count_attempt(&self, request: &Request, step: usize) -> u32 {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let place =
            failures.hasher().hash_one((request.metadata.to_string(), request.prompt(), request.length(), step));
        *failures.entry(place).and_modify(|count| *count = count.saturating_add(1)).or_insert(1)
    }
}

fn refusal(status: u16, message: String) -> Reply {
    Reply(vec![Step::Fail { fault: Fault::Status { status, message }, times: None }])
}
