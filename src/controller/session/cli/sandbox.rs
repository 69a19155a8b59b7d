//! The notice `sandboxUnavailable`. A CLI that can't start its sandbox runs commands without it, and prints no frame.

use serde_json::json;
use serde_json::value::RawValue;

use super::process::{CONTROL_TIMEOUT, OnResponse};
use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::controller::context::Context;
use crate::controller::resolved::Warning;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

/// `settings` is a new CLI's answer to `get_settings`.
pub fn check(parts: &mut Parts, settings: Option<&RawValue>, cx: &mut Context) {
    if parts.cli.is_starting() && settings.is_some_and(answers::wants_sandbox) {
        parts.cli.ask(&Request::GetSandboxDialog, OnResponse::Sandbox, Some(CONTROL_TIMEOUT), &mut parts.timers, cx);
    }
}

pub fn checked(parts: &mut Parts, answer: Option<&RawValue>) {
    if let Some(reason) = answer.and_then(answers::why_no_sandbox) {
        let message =
            format!("commands run without a sandbox; set `sandbox.failIfUnavailable` to refuse that: {reason}");
        let data = json!({ "path": "settings.sandbox" });
        parts.cli_info.warn(vec![Warning { code: NoticeCode::SandboxUnavailable, message, data }]);
    }
}
