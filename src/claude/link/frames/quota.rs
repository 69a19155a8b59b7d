//! The `rate_limit_event` frame: how much of a subscription's limits is used.

use crate::json::Fields;
use crate::wire::meters::{Quota, QuotaStatus, QuotaWindow};

pub(super) fn read(info: &Fields) -> Option<Quota> {
    let status = match &*info.text("status")? {
        "allowed" => QuotaStatus::Allowed,
        "rejected" => QuotaStatus::Rejected,
        _ => QuotaStatus::Warning,
    };
    let mut windows: Vec<_> =
        info.object("unifiedWindows").iter().map(|(name, figures)| read_window(name, &Fields::of(figures))).collect();
    // The frame's own figures are about one window, and are all that an older CLI gives.
    let window: Option<String> = info.get("rateLimitType");
    if let Some(named) = window.as_deref().map(|name| read_window(name, info)) {
        match windows.iter_mut().find(|listed| listed.name == named.name) {
            Some(listed) => {
                listed.used = listed.used.or(named.used);
                listed.resets_at = listed.resets_at.take().or(named.resets_at);
            }
            None => windows.push(named),
        }
    }
    Some(Quota { status, window, windows })
}

/// Paid extra usage goes on past a limit, and may have a limit of its own that resets sooner.
pub(super) fn blocks_until(info: &Fields) -> Option<jiff::Timestamp> {
    let extra = time(info, "overageResetsAt").filter(|_| info.is("overageStatus", "rejected"));
    let is_blocked = info.is("status", "rejected") && !info.flag("isUsingOverage");
    time(info, "resetsAt").into_iter().chain(extra).min().filter(|_| is_blocked)
}

fn time(figures: &Fields, name: &str) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(figures.get::<f64>(name)? as i64).ok()
}

fn read_window(name: &str, figures: &Fields) -> QuotaWindow {
    let reset = time(figures, "resetsAt");
    QuotaWindow { name: name.into(), used: figures.get("utilization"), resets_at: reset.map(|time| time.to_string()) }
}
