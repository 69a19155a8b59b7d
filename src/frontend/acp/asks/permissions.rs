//! What an approval shows and offers, and what each choice does. Their ids are those that clients know.

use std::io::ErrorKind;

use serde::Serialize;

use crate::claude::settings::always_allow;
use crate::claude::tools::patch::{PlannedEdit, path_in};
use crate::claude::tools::tool_view;
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::update::ToolContent;
use crate::runtime::preview;
use crate::wire::options::PermissionMode;
use crate::wire::requests::{Behavior, PermissionRequest, PermissionResult};

#[derive(Serialize)]
pub struct PermissionOption<T> {
    #[serde(rename = "optionId")]
    pub id: String,
    name: String,
    kind: OptionKind,
    #[serde(skip)]
    pub meaning: T,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionKind {
    AllowOnce,
    AllowAlways,
    RejectOnce,
}

pub enum Effect {
    Answer(PermissionResult),
    /// The same command is not asked about again, even where no rule of the CLI can cover it.
    AlwaysAllow(PermissionResult),
    /// End this turn, and carry the plan out in a new conversation.
    StartAfresh {
        plan: String,
        mode: PermissionMode,
    },
}

impl<T> PermissionOption<T> {
    pub fn new(id: impl Into<String>, name: impl Into<String>, kind: OptionKind, meaning: T) -> Self {
        Self { id: id.into(), name: name.into(), kind, meaning }
    }
}

pub fn allow() -> PermissionResult {
    PermissionResult {
        behavior: Behavior::Allow,
        message: None,
        updated_input: None,
        updated_permissions: None,
        answers: None,
        interrupt: None,
    }
}

pub fn deny(message: &str) -> PermissionResult {
    PermissionResult { behavior: Behavior::Deny, message: Some(message.into()), ..allow() }
}

fn end_turn(message: &str) -> PermissionResult {
    PermissionResult { interrupt: Some(true), ..deny(message) }
}

/// The whole file before and after, as one diff: some clients show only the first, and some number it from line 1.
pub async fn whole_change(request: &PermissionRequest) -> Option<ToolContent> {
    let (name, input) = (&request.tool.tool_name, &request.input);
    let change = PlannedEdit::of_call(name, input, &path_in(name, input)?)?;
    let compare = move || {
        let on_disk = match preview::read_text(change.path()) {
            Ok(text) => Some(text),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(_) if change.replaces_file() => Some("(all that the file holds now, which can't be shown)\n".into()),
            Err(_) => return None,
        };
        let (old, new_text) = change.versions(on_disk.as_deref())?;
        Some(ToolContent::Diff { path: change.path().into(), old_text: on_disk.and(Some(old)), new_text })
    };
    tokio::time::timeout(preview::TIME_LIMIT, tokio::task::spawn_blocking(compare)).await.ok()?.ok()?
}

pub fn was_always_allowed(session: &AcpSession, request: &PermissionRequest) -> bool {
    let is_planning = session.choices.borrow().mode == PermissionMode::Plan.name();
    !is_planning
        && always_allow::exact_command(request).is_some_and(|it| session.allowed_commands.borrow().contains(&it))
}

pub fn choices(session: &AcpSession, request: &PermissionRequest) -> Vec<PermissionOption<Effect>> {
    if let Some(plan) = tool_view::plan(&request.tool.tool_name, &request.input) {
        return plan_choices(session, plan);
    }
    let mut choices = vec![PermissionOption::new("allow-once", "Yes", OptionKind::AllowOnce, Effect::Answer(allow()))];
    if let Some(grant) = always_allow::grant(request, session.traits.borrow().keeps_rules) {
        let effect = Effect::AlwaysAllow(PermissionResult { updated_permissions: Some(grant.updates), ..allow() });
        let name = format!("Yes, and {}", grant.summary);
        choices.push(PermissionOption::new("allow-with-updates", name, OptionKind::AllowAlways, effect));
    }
    let refusal = Effect::Answer(deny("The user refused this call."));
    choices.push(PermissionOption::new("reject", "No", OptionKind::RejectOnce, refusal));
    choices
}

/// A client with one key for each kind takes the first of that kind, or the last. So the mildest option of a kind stands in both places.
fn plan_choices(session: &AcpSession, plan: String) -> Vec<PermissionOption<Effect>> {
    use PermissionMode::{AcceptEdits, Auto, Bypass, Default};
    let in_mode = |id: &str, name: &str, mode| {
        let result = PermissionResult { updated_permissions: Some(vec![always_allow::set_mode(mode)]), ..allow() };
        let kind = if mode == Default { OptionKind::AllowOnce } else { OptionKind::AllowAlways };
        session.permits(mode.name()).then(|| PermissionOption::new(id, name, kind, Effect::Answer(result)))
    };
    let mut choices = vec![
        in_mode("exit-plan-default", "Yes, and ask before each change", Default),
        in_mode("exit-plan-accept-edits", "Yes, and accept its edits", AcceptEdits),
        in_mode("exit-plan-auto", "Yes, in auto mode", Auto),
        in_mode("exit-plan-bypass", "Yes, and bypass permissions", Bypass),
    ];
    if !plan.is_empty() && session.running_prompt().is_some() && !session.traits.borrow().literal_prompts {
        let (id, name, mode) = match session.permits(Auto.name()) {
            true => ("exit-plan-clear-auto", "Yes, in a fresh context and in auto mode", Auto),
            false => ("exit-plan-clear-accept-edits", "Yes, in a fresh context, and accept its edits", AcceptEdits),
        };
        choices.push(Some(PermissionOption::new(
            id,
            name,
            OptionKind::AllowAlways,
            Effect::StartAfresh { plan, mode },
        )));
    }
    if !session.client.can().shows_all_options && choices.iter().flatten().count() > 2 {
        choices.push(in_mode("exit-plan-keep-context", "Yes, in this context, and accept its edits", AcceptEdits));
    }
    let refusal = Effect::Answer(end_turn("The user wants to keep planning."));
    choices.push(Some(PermissionOption::new("reject", "No, keep planning", OptionKind::RejectOnce, refusal)));
    choices.into_iter().flatten().collect()
}

impl Effect {
    pub fn take(self, session: &AcpSession, request: &PermissionRequest) -> PermissionResult {
        match self {
            Self::Answer(result) => result,
            Self::AlwaysAllow(result) => {
                session.allowed_commands.borrow_mut().extend(always_allow::exact_command(request));
                result
            }
            Self::StartAfresh { plan, mode } => {
                if let Some(prompt) = session.running_prompt() {
                    prompt.fresh_start.replace(Some((plan, mode.name())));
                    session.tools.borrow_mut().count_as_approved(&request.tool.tool_id);
                }
                end_turn("The user approved the plan, and it goes on in a fresh context.")
            }
        }
    }
}
