//! Which of a session's requests a host can answer.

use std::collections::BTreeSet;

use crate::wire::daemon::CallbackKind;
use crate::wire::ops::Op;
use crate::wire::options::{Hook, HostTool};
use crate::wire::requests::Request;

#[derive(Clone)]
pub(super) struct Callbacks {
    pub permission: bool,
    elicitation: bool,
    /// By name. `None` stands for all.
    tools: Option<BTreeSet<String>>,
    /// A call names its hook by the index alone, so each counts only at its place. `None` stands for all.
    hooks: Option<Vec<Hook>>,
}

impl Callbacks {
    pub const ALL: Self = Self { permission: true, elicitation: true, tools: None, hooks: None };

    /// What a request that joins a session says of its host. `None` if it says nothing.
    pub fn declared_by(op: &Op) -> Option<Self> {
        const EVERY_KIND: &[CallbackKind] =
            &[CallbackKind::Permission, CallbackKind::Tool, CallbackKind::Hook, CallbackKind::Elicitation];
        let (kinds, tools, hooks) = match op {
            Op::Start(params) => (params.callbacks.as_deref()?, &params.tools, &params.hooks),
            Op::Resume(params) => (params.callbacks.as_deref()?, &params.tools, &params.hooks),
            Op::Open(params) => (params.callbacks.as_deref()?, &params.tools, &params.hooks),
            Op::Attach(params) if params.tools.is_some() || params.hooks.is_some() => {
                (params.callbacks.as_deref().unwrap_or(EVERY_KIND), &params.tools, &params.hooks)
            }
            Op::Attach(params) => (params.callbacks.as_deref()?, &None, &None),
            _ => return None,
        };
        let has = |kind| kinds.contains(&kind);
        let tools = tools.as_ref().map(|tools| tools.iter().map(|tool| tool.name.clone()).collect());
        Some(Self {
            permission: has(CallbackKind::Permission),
            elicitation: has(CallbackKind::Elicitation),
            tools: if has(CallbackKind::Tool) { tools } else { Some(BTreeSet::new()) },
            hooks: if has(CallbackKind::Hook) { hooks.clone() } else { Some(Vec::new()) },
        })
    }

    /// A second open by one connection leaves it what it does not give again.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            permission: self.permission || earlier.permission,
            elicitation: self.elicitation || earlier.elicitation,
            tools: if self.tools.as_ref().is_some_and(BTreeSet::is_empty) { earlier.tools } else { self.tools },
            hooks: if self.hooks.as_ref().is_some_and(Vec::is_empty) { earlier.hooks } else { self.hooks },
        }
    }

    /// The host keeps its earlier tools too, since the change may yet be refused.
    pub fn add_tools(&mut self, tools: &[HostTool]) {
        if let Some(names) = &mut self.tools {
            names.extend(tools.iter().map(|tool| tool.name.clone()));
        }
    }

    pub fn can_answer(&self, request: &Request, session_hooks: &[Hook]) -> bool {
        match request {
            Request::Permission(_) => self.permission,
            Request::Elicitation(_) => self.elicitation,
            Request::ToolCall(call) => self.tools.as_ref().is_none_or(|names| names.contains(&call.tool.tool_name)),
            Request::HookCall(call) => {
                self.hooks.as_ref().is_none_or(|hooks| hooks.get(call.hook) == session_hooks.get(call.hook))
            }
        }
    }
}
