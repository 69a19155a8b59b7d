//! The choices of a permission request, and what each one does. Their ids are those that clients know.

use serde::Serialize;

use super::session::Session;
use crate::claude::settings::always_allow;
use crate::claude::tools::tool_view;
use crate::wire::events::ToolRef;
use crate::wire::options::PermissionMode;
use crate::wire::requests::{Behavior, PermissionRequest, PermissionResult};

#[derive(Serialize)]
pub struct PermissionOption {
    #[serde(rename = "optionId")]
    pub id: &'static str,
    name: String,
    kind: Kind,
    #[serde(skip)]
    effect: Effect,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    AllowOnce,
    AllowAlways,
    RejectOnce,
}

enum Effect {
    Answer(PermissionResult),
    /// End this turn, and carry the plan out in a new conversation.
    StartAfresh {
        plan: String,
        mode: PermissionMode,
    },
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

fn choice(id: &'static str, name: impl Into<String>, kind: Kind, result: PermissionResult) -> PermissionOption {
    PermissionOption { id, name: name.into(), kind, effect: Effect::Answer(result) }
}

pub fn choices(session: &Session, request: &PermissionRequest) -> Vec<PermissionOption> {
    if let Some(plan) = tool_view::plan(&request.tool.tool_name, &request.input) {
        return plan_choices(session, plan);
    }
    let mut choices = vec![choice("allow-once", "Yes", Kind::AllowOnce, allow())];
    if let Some(grant) = always_allow::grant(request, session.traits.borrow().keeps_rules) {
        let result = PermissionResult { updated_permissions: Some(grant.updates), ..allow() };
        choices.push(choice("allow-with-updates", format!("Yes, and {}", grant.summary), Kind::AllowAlways, result));
    }
    choices.push(choice("reject", "No", Kind::RejectOnce, deny("The user refused this call.")));
    choices
}

/// The mildest choice of each kind comes first, since some clients take the first of a kind.
fn plan_choices(session: &Session, plan: String) -> Vec<PermissionOption> {
    use PermissionMode::{AcceptEdits, Auto, Bypass, Default};
    let modes = [
        ("exit-plan-default", "Yes, and ask before each change", Kind::AllowOnce, Default),
        ("exit-plan-accept-edits", "Yes, and accept its edits", Kind::AllowAlways, AcceptEdits),
        ("exit-plan-auto", "Yes, in auto mode", Kind::AllowAlways, Auto),
        ("exit-plan-bypass", "Yes, and bypass permissions", Kind::AllowAlways, Bypass),
    ];
    let mut choices = Vec::new();
    for (id, name, kind, mode) in modes.into_iter().filter(|(.., mode)| session.permits(mode.name())) {
        let result = PermissionResult { updated_permissions: Some(vec![always_allow::set_mode(mode)]), ..allow() };
        choices.push(choice(id, name, kind, result));
    }
    if !plan.is_empty() && session.running_prompt().is_some() && !session.traits.borrow().literal_prompts {
        let (id, name, mode) = match session.permits(Auto.name()) {
            true => ("exit-plan-clear-auto", "Yes, in a fresh context and in auto mode", Auto),
            false => ("exit-plan-clear-accept-edits", "Yes, in a fresh context, and accept its edits", AcceptEdits),
        };
        choices.push(PermissionOption {
            id,
            name: name.into(),
            kind: Kind::AllowAlways,
            effect: Effect::StartAfresh { plan, mode },
        });
    }
    choices.push(choice("reject", "No, keep planning", Kind::RejectOnce, end_turn("The user wants to keep planning.")));
    choices
}

impl PermissionOption {
    pub fn take(self, session: &Session, tool: &ToolRef) -> PermissionResult {
        match self.effect {
            Effect::Answer(result) => result,
            Effect::StartAfresh { plan, mode } => {
                if let Some(prompt) = session.running_prompt() {
                    prompt.fresh_start.replace(Some((plan, mode.name())));
                    session.tools.borrow_mut().count_as_approved(&tool.tool_id);
                }
                end_turn("The user approved the plan, and it goes on in a fresh context.")
            }
        }
    }
}
