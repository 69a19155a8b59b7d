//! Makes sure that a new CLI has the restrictions that its settings name. It starts without them, and prints no frame,
//! when it can't read a file or run its sandbox.

use std::path::Path;

use serde_json::json;
use serde_json::value::RawValue;

use super::process::{CONTROL_TIMEOUT, OnResponse};
use crate::claude::link::control::Request;
use crate::claude::link::settings_report::{self, SandboxWish, SettingsReport};
use crate::controller::context::Context;
use crate::controller::resolved::Warning;
use crate::controller::session::parts::Parts;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::NoticeCode;

/// `answer` is a new CLI's answer to `get_settings`. The error is why it must not run.
pub fn check_settings(parts: &mut Parts, answer: &RawValue, cx: &mut Context) -> Result<(), Refusal> {
    let report = SettingsReport::read(answer);
    parts.durable.locations.follow(&report.variables());
    check_files(parts, &report)?;
    if !parts.cli.is_starting() {
        return Ok(());
    }
    let mut ask = |request, then| parts.cli.ask(&request, then, Some(CONTROL_TIMEOUT), &mut parts.timers, cx);
    match report.sandbox() {
        SandboxWish::None => {}
        SandboxWish::Required => _ = ask(Request::GetSandboxDialog, OnResponse::RequiredSandbox),
        SandboxWish::IfAvailable => _ = ask(Request::GetSandboxDialog, OnResponse::Sandbox),
    }
    if report.has_allow_rules_of_folder() && !parts.lifecycle.is_ready() {
        ask(Request::ListPermissionRules, OnResponse::FolderRules);
    }
    Ok(())
}

fn check_files(parts: &mut Parts, report: &SettingsReport) -> Result<(), Refusal> {
    let (surveyed, errors) = (&parts.cli.observed.surveyed, report.errors());
    let mut warnings = Vec::new();
    // A flaw in one of the user's files comes first, since our own settings may hold a copy of it.
    let is_among = |files: &[std::path::PathBuf], file: &str| files.iter().any(|it| it == Path::new(file));
    let (of_files, others): (Vec<_>, Vec<_>) =
        errors.iter().partition(|it| is_among(&surveyed.settings_files, &it.file));
    for error in of_files.into_iter().chain(others) {
        let is_known = is_among(&surveyed.settings_files, &error.file);
        if !is_known && !report.has_source("flagSettings") {
            // They carry `ask_all` and the granted rules too.
            return Err(Refusal::bad_param(format!("settings.{}", error.path), &error.message));
        }
        // Managed settings lose only the value that is wrong.
        let is_partial = !is_known && !error.path.is_empty() && report.has_source("policySettings");
        if is_partial {
            warnings.push(Warning::ignored(&error.file, &error.flaw()));
        } else if is_among(&surveyed.dispensable, &error.file) {
            let problem = format!("Claude Code ignores this whole file until it is mended: {}", error.flaw());
            warnings.push(Warning::ignored(&error.file, &problem));
        } else {
            let message = format!(
                "Claude Code would ignore all settings in {}, and so their restrictions; mend that file: {}",
                error.file,
                error.flaw()
            );
            return Err(Refusal::new(ErrorCode::MalformedRequest, message).with_data(json!({ "path": error.file })));
        }
    }
    if !parts.lifecycle.is_ready() {
        parts.warnings.extend(warnings);
    }
    Ok(())
}

/// `answer` is that to `get_sandbox_dialog`. A sandbox that the CLI does not confirm does not count.
pub fn require_sandbox(answer: Option<&RawValue>) -> Result<(), Refusal> {
    let unconfirmed = || Some("the CLI did not say whether it runs".to_owned());
    let Some(reason) = answer.map_or_else(unconfirmed, settings_report::why_no_sandbox) else { return Ok(()) };
    let message = format!(
        "the settings turn the sandbox on, and it can't run: {reason}. To run commands without it, set \
         `sandbox.failIfUnavailable` to false"
    );
    Err(Refusal::new(ErrorCode::CliFailed, message).with_data(json!({ "path": "settings.sandbox" })))
}

pub fn note_sandbox(parts: &mut Parts, answer: Option<&RawValue>) {
    if let Some(reason) = answer.and_then(settings_report::why_no_sandbox) {
        let message = format!("commands run without a sandbox, as `sandbox.failIfUnavailable` allows: {reason}");
        let data = json!({ "path": "settings.sandbox" });
        parts.warnings.push(Warning { code: NoticeCode::SandboxUnavailable, message, data });
    }
}

/// `answer` is that to `list_permission_rules`.
pub fn note_folder_rules(parts: &mut Parts, answer: Option<&RawValue>) {
    if answer.is_some_and(settings_report::lacks_allow_rules_of_folder) {
        let problem = "Claude Code ignores the allow rules in the folder's settings, since the folder is not trusted; \
            run `claude` there once and accept its question, or give the rules in `allowed_tools`";
        parts.warnings.push(Warning::ignored("setting_sources", problem));
    }
}
