//! The `result` frame, which ends a turn.

use uuid::Uuid;

use super::spend::Spend;
use super::{SpendByModel, login_hint};
use crate::json::{Fields, Raw};

pub struct TurnResult {
    pub inputs: Vec<Uuid>,
    pub transcript_id: Option<Uuid>,
    pub ending: TurnEnding,
    pub text: Option<String>,
    /// The CLI ended the turn on purpose, though with no error.
    pub early_stop: Option<EarlyStop>,
    pub structured_output: Option<Raw>,
    /// The call that a hook put off, which ended the turn.
    pub deferred: Option<DeferredToolUse>,
    /// False for a local command or a blocked prompt.
    pub called_model: bool,
    /// The CLI began this turn by itself.
    pub unsolicited: bool,
    /// Since the previous result, if the CLI says so.
    pub spent: Option<Spend>,
    /// This turn's tokens, with no subagent's and no price.
    pub main_usage: Spend,
    /// Since the conversation began or was cleared.
    pub total: Spend,
    pub spent_by_model: Option<SpendByModel>,
    pub total_by_model: SpendByModel,
}

#[derive(serde::Deserialize)]
pub struct DeferredToolUse {
    pub id: String,
    pub name: String,
    pub input: Raw,
}

pub enum TurnEnding {
    Success,
    Aborted,
    MaxTurns(String),
    MaxBudget(String),
    NoStructuredOutput(String),
    Api(ApiError),
    Failed(String),
}

pub struct EarlyStop {
    /// The CLI's own name for the cause.
    pub reason: String,
    pub explanation: &'static str,
}

const TOOL_UNAVAILABLE: &str = "tool_deferred_unavailable";

impl EarlyStop {
    pub fn lacks_deferred_tool(&self) -> bool {
        self.reason == TOOL_UNAVAILABLE
    }

    fn read(line: &Fields) -> Option<Self> {
        let unavailable = line.get("stop_reason").filter(|reason: &String| reason == TOOL_UNAVAILABLE);
        let reason = unavailable.or_else(|| line.get("terminal_reason"))?;
        let explanation = match &*reason {
            TOOL_UNAVAILABLE => "the deferred call's tool is missing; resume with that tool, or send a new prompt",
            "completed" | "aborted_streaming" | "aborted_tools" => return None,
            "hook_stopped" | "stop_hook_prevented" => "a hook stopped the turn",
            "background_requested" => "the turn's work moved to the background",
            "conversation_ended" => "the model ended the conversation; start a new session",
            "five_hour_line_reached" => "the turn stopped at the account's five-hour usage limit",
            _ => "the CLI stopped the turn early",
        };
        Some(Self { reason, explanation })
    }
}

#[derive(Clone)]
pub struct ApiError {
    pub kind: ApiErrorKind,
    pub status: Option<u16>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ApiErrorKind {
    Auth,
    Billing,
    RateLimited,
    Overloaded,
    ModelNotFound,
    PromptTooLong,
    Refusal,
    MaxTokens,
    /// The CLI took an image or a document out of the conversation, and tries again without it.
    MediaRemoved,
    Other,
}

impl ApiError {
    pub(super) fn new(name: &str, status: Option<u16>, message: String) -> Self {
        let kind = match (name, status) {
            ("refusal", _) => ApiErrorKind::Refusal,
            ("max_output_tokens", _) => ApiErrorKind::MaxTokens,
            ("media_removed", _) => ApiErrorKind::MediaRemoved,
            ("billing_error" | "account_on_hold", _) | (_, Some(402)) => ApiErrorKind::Billing,
            (
                "authentication_failed" | "oauth_org_not_allowed" | "verification_required" | "cloud_credential_error",
                _,
            )
            | (_, Some(401 | 403)) => ApiErrorKind::Auth,
            ("overloaded", _) | (_, Some(529)) => ApiErrorKind::Overloaded,
            ("rate_limit", _) | (_, Some(429)) => ApiErrorKind::RateLimited,
            ("prompt_too_long" | "blocking_limit", _) | (_, Some(413)) => ApiErrorKind::PromptTooLong,
            // A gateway may answer 404 or 500 when no model of its own takes images.
            _ if blames_media(&message) => ApiErrorKind::Other,
            (_, Some(400 | 422)) if blames_model(&message) => ApiErrorKind::ModelNotFound,
            ("model_not_found", _) | (_, Some(404)) => ApiErrorKind::ModelNotFound,
            _ => ApiErrorKind::Other,
        };
        Self { kind, status, message: login_hint::rewritten(message) }
    }

    /// The error that an `assistant` frame reports in place of a reply.
    pub(super) fn of_reply(line: &Fields, message: &Fields, text: String) -> Self {
        let name = if message.is("stop_reason", "refusal") {
            "refusal".into()
        } else {
            line.get::<String>("api_error").filter(|name| name == "media_removed").unwrap_or(line.string("error"))
        };
        Self::new(&name, line.get("api_error_status"), text)
    }

    /// Whether it is about something that the conversation holds, and so comes again with each later turn.
    pub fn blames_conversation(&self) -> bool {
        let parts = [
            "messages.",
            "messages[",
            "content block",
            "tool_use",
            "tool_result",
            "surrogate",
            "content filter",
            "download the file",
        ];
        blames_media(&self.message) || matches!(self.status, Some(400 | 422)) && has_any(&self.message, &parts)
    }

    /// Older CLIs give the status in the result alone.
    pub fn completed_by(&self, other: &Self) -> Self {
        let kind = if self.kind == ApiErrorKind::Other { other.kind } else { self.kind };
        Self { kind, status: self.status.or(other.status), message: self.message.clone() }
    }
}

fn has_any(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// The words are whole, so that a model's name such as `gpt-image-1` does not count.
fn blames_media(message: &str) -> bool {
    let mut words = message.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    let is_medium =
        |word: &str| ["image", "images", "pdf", "multimodal"].iter().any(|it| word.eq_ignore_ascii_case(it));
    words.any(is_medium)
}

/// Gateways have no common code for a model that they don't know.
fn blames_model(message: &str) -> bool {
    let named =
        ["invalid model", "unknown model", "unsupported model", "valid model", "no such model", "model identifier"];
    let missing = ["not found", "not_found", "does not exist", "not exist", "no healthy deployment"];
    has_any(message, &named) || has_any(message, &["model"]) && has_any(message, &missing)
}

impl TurnResult {
    pub fn read(line: &Fields) -> Self {
        let total = Spend::of_models(&line.object("modelUsage"));
        let main_usage = Spend::of_usage(&line.object("usage"));
        let spent = match line.raw_object("model_usage_since_last_result") {
            Some(models) => Some(Spend::of_models(&Fields::of(models))),
            None => (total.tokens() == 0).then_some(main_usage),
        };
        Self {
            inputs: inputs(line),
            transcript_id: line.get("session_id"),
            ending: read_ending(line),
            text: line.get("result"),
            early_stop: EarlyStop::read(line),
            structured_output: line.raw("structured_output").map(ToOwned::to_owned),
            deferred: line.get("deferred_tool_use").filter(|call: &DeferredToolUse| call.input.get().starts_with('{')),
            called_model: line.get::<u64>("num_turns") != Some(0) && !line.has("local_command"),
            unsolicited: line.has("origin"),
            spent,
            main_usage,
            total,
            spent_by_model: line.raw_object("model_usage_since_last_result").map(SpendByModel::read),
            total_by_model: line.raw_object("modelUsage").map(SpendByModel::read).unwrap_or_default(),
        }
    }
}

/// The inputs that a frame says its turn took in.
pub(super) fn inputs(line: &Fields) -> Vec<Uuid> {
    let listed = line.get::<Vec<String>>("user_message_uuids").or_else(|| Some(vec![line.get("user_message_uuid")?]));
    listed.unwrap_or_default().iter().filter_map(|id| id.parse().ok()).collect()
}

/// The subtype alone misleads: an API failure is a `success`, and an interrupt an error.
fn read_ending(line: &Fields) -> TurnEnding {
    let (subtype, reason) = (line.string("subtype"), line.string("terminal_reason"));
    let message = || {
        let errors = line.get::<Vec<String>>("errors").unwrap_or_default();
        let readable: Vec<_> = errors.into_iter().filter(|error| !error.starts_with("[ede_diagnostic]")).collect();
        let messages = [readable.join("; "), line.string("result")];
        let name = if reason.is_empty() { &subtype } else { &reason };
        let unexplained = || format!("the CLI ended the turn, and gave no more reason than `{name}`");
        messages.into_iter().find(|message| !message.is_empty()).unwrap_or_else(unexplained)
    };
    let status = line.get("api_error_status");
    match (&*subtype, &*reason) {
        (_, "aborted_streaming" | "aborted_tools") => TurnEnding::Aborted,
        ("error_max_turns", _) => TurnEnding::MaxTurns(message()),
        ("error_max_budget_usd", _) => TurnEnding::MaxBudget(message()),
        ("error_max_structured_output_retries", _) => TurnEnding::NoStructuredOutput(message()),
        _ if !line.flag("is_error") && !subtype.starts_with("error") => TurnEnding::Success,
        (_, "api_error" | "prompt_too_long" | "blocking_limit") => {
            TurnEnding::Api(ApiError::new(&reason, status, message()))
        }
        _ if status.is_some() => TurnEnding::Api(ApiError::new(&reason, status, message())),
        _ => TurnEnding::Failed(login_hint::rewritten(message())),
    }
}
