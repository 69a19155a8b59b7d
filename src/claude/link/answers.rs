//! The CLI's answers to our control requests.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::frames::Spend;
use crate::claude::tools::schedule;
use crate::json::{self, Fields, Raw};
use crate::wire::session::ContextCategory;

pub struct Initialized {
    pub models: Raw,
    pub commands: Raw,
    pub agents: Raw,
    pub agent_names: Vec<String>,
    pub account: Map<String, Value>,
    pub credential_source: String,
    pub permission_mode: Option<String>,
    pub default_model: Option<String>,
    /// It goes on with a deferred tool call, in a turn that no input starts.
    pub resumes_deferred_call: bool,
    /// Its results say what was spent since the last one.
    pub reports_own_spending: bool,
    pub usage_check: UsageCheck,
    pub restored_jobs: Vec<schedule::ScheduleChange>,
}

/// What it takes for the CLI to answer `get_usage`.
#[derive(Clone, Copy, Default)]
pub enum UsageCheck {
    #[default]
    Local,
    /// For a subscriber, it also asks the account's server for the plan's limits.
    Remote,
    /// The same, and it reads no other input meanwhile, not even an interrupt.
    Blocking,
}

pub fn initialized(answer: &RawValue) -> Initialized {
    let answer = Fields::of(answer);
    let list = |name| answer.raw_list(name).map_or_else(|| json::raw(&[(); 0]), ToOwned::to_owned);
    let account = answer.object("account");
    let sources = ["apiKeySource", "tokenSource", "subscriptionType", "apiProvider"];
    let capabilities: Vec<String> = answer.get("capabilities").unwrap_or_default();
    let usage_check = if !account.has("subscriptionType") && !account.is("tokenSource", "claude.ai") {
        UsageCheck::Local
    } else if capabilities.iter().any(|name| name == "get_usage_detached_v1") {
        UsageCheck::Remote
    } else {
        UsageCheck::Blocking
    };
    Initialized {
        usage_check,
        restored_jobs: schedule::ScheduleChange::restored(&answer),
        models: list("models"),
        commands: list("commands"),
        agents: list("agents"),
        agent_names: answer.objects("agents").iter().map(|agent| agent.string("name")).collect(),
        account: answer.get("account").unwrap_or_default(),
        credential_source: credential_source(&account, &sources),
        permission_mode: answer.get("current_permission_mode"),
        default_model: answer.objects("models").first().and_then(|model| model.get("resolvedModel")),
        resumes_deferred_call: answer.flag("resumes_deferred_tool"),
        // No CLI declares this, so it goes by a member that came in the same CLI release.
        reports_own_spending: answer.has("capabilities"),
    }
}

/// The model and the effort that are in use.
pub fn applied_settings(answer: &RawValue) -> (Option<String>, Option<String>) {
    let applied = Fields::of(answer).object("applied");
    (applied.get("model"), applied.get("effort"))
}

/// Whether the user has asked for workflows on every task, with `/effort ultracode`.
pub fn wants_ultracode(answer: &RawValue) -> bool {
    Fields::of(answer).object("applied").flag("ultracodeRequested")
}

/// A key that was sent with `apply_flag_settings`, and that `get_settings` does not show.
pub fn missing_setting<'a>(answer: &RawValue, sent: &'a Map<String, Value>) -> Option<&'a str> {
    let sources = Fields::of(answer).objects("sources");
    let ours = sources.iter().find(|source| source.is("source", "flagSettings"));
    let shown: Value = ours.and_then(|source| source.get("settings")).unwrap_or_default();
    let is_shown = |key: &str, value: &Value| match value {
        Value::Object(members) if shown[key].is_object() => {
            members.iter().all(|(name, member)| is_shown_as(member, &shown[key][name]))
        }
        _ => is_shown_as(value, &shown[key]),
    };
    sent.iter().find(|(key, value)| !is_shown(key, value)).map(|(key, _)| key.as_str())
}

/// The CLI merges lists and respells some values, so only their kinds are compared.
fn is_shown_as(sent: &Value, shown: &Value) -> bool {
    match (sent, shown) {
        (Value::Null, _) | (Value::Bool(_) | Value::Number(_), Value::String(_)) => true,
        _ => std::mem::discriminant(sent) == std::mem::discriminant(shown),
    }
}

/// The folder that the session works in, from `list_permission_rules`. A shell's `cd` does not change it.
pub fn working_folder(answer: &RawValue) -> Option<String> {
    Fields::of(answer).object("state").get("originalCwd").filter(|folder: &String| !folder.is_empty())
}

pub fn total_spend(answer: &RawValue) -> Option<Spend> {
    Fields::of(answer).object("session").raw_object("model_usage").map(|models| Spend::of_models(&Fields::of(models)))
}

pub struct TokenCounts {
    pub tokens: u64,
    pub max_tokens: u64,
    pub is_guessed: bool,
    pub categories: Vec<ContextCategory>,
}

pub fn context_usage(answer: &RawValue) -> TokenCounts {
    let answer = Fields::of(answer);
    let count = |fields: &Fields, name| fields.get::<f64>(name).unwrap_or(0.0) as u64;
    TokenCounts {
        tokens: count(&answer, "totalTokens"),
        max_tokens: count(&answer, "maxTokens"),
        is_guessed: answer.is("autocompactSource", "unknown-model"),
        categories: answer
            .objects("categories")
            .iter()
            .map(|part| ContextCategory {
                name: part.string("name"),
                tokens: count(part, "tokens"),
                kind: part.get("kind"),
            })
            .collect(),
    }
}

/// What the model said. An API error comes as a success too, but marked synthetic.
pub fn side_answer(answer: &RawValue) -> Option<String> {
    let answer = Fields::of(answer);
    answer.get("response").filter(|_| !answer.flag("synthetic"))
}

/// A refusal comes as a success too.
pub fn rewound_conversation(answer: &RawValue) -> Result<(), String> {
    let answer = Fields::of(answer);
    let why = || answer.get("error").or_else(|| answer.get("reason")).unwrap_or_default();
    if answer.flag("rewound") { Ok(()) } else { Err(why()) }
}

/// Whether a rewind was refused because the CLI has work, as in a turn that it began by itself.
pub fn rewind_met_work(answer: &RawValue) -> bool {
    let answer = Fields::of(answer);
    ["turn_running", "commands_queued", "prompt_pending"].into_iter().any(|reason| answer.is("reason", reason))
}

/// The full id of the model that `set_model` chose.
pub fn chosen_model(answer: &RawValue) -> Option<String> {
    Fields::of(answer).get("model")
}

pub fn was_backgrounded(answer: &RawValue) -> bool {
    // An older CLI answers with nothing.
    Fields::of(answer).get("backgrounded").unwrap_or(true)
}

pub fn suggested_paths(answer: &RawValue) -> Vec<String> {
    Fields::of(answer).objects("suggestions").iter().filter_map(|suggestion| suggestion.get("path")).collect()
}

/// The first of these members that names where the credential comes from, or `none`.
pub fn credential_source(account: &Fields, members: &[&str]) -> String {
    let mut sources = members.iter().map(|member| account.string(member));
    sources.find(|source| !["", "none", "firstParty"].contains(&source.as_str())).unwrap_or_else(|| "none".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn settings_that_an_older_cli_ignored_are_missing() {
        let shown = json!({ "permissions": { "deny": ["A", "B"] }, "env": { "N": "1" } });
        let answer = json::raw(&json!({ "sources": [{ "source": "flagSettings", "settings": shown }] }));
        for (sent, missing) in [
            (json!({ "permissions": { "deny": ["B"] }, "env": { "N": 1 }, "language": null }), None),
            (json!({ "permissions": { "deny": "B" } }), Some("permissions")),
            (json!({ "permissions": { "ask": ["B"] } }), Some("permissions")),
            (json!({ "cleanupPeriodDays": "soon" }), Some("cleanupPeriodDays")),
        ] {
            assert_eq!(missing_setting(&answer, sent.as_object().unwrap()), missing, "{sent}");
        }
    }
}
