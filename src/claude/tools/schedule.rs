//! What the CLI's scheduling tools say that they did. Their jobs run only while a CLI does.

use jiff::Timestamp;
use serde_json::value::RawValue;

use crate::json::Fields;

/// Stands for the id of a wake-up, which the CLI doesn't give.
const WAKEUP: &str = "wakeup";

pub enum ScheduleChange {
    /// `last_run` is absent for a job that recurs, and on a CLI that doesn't give the time.
    Added {
        id: String,
        last_run: Option<Timestamp>,
    },
    Removed {
        ids: Vec<String>,
    },
}

impl ScheduleChange {
    /// The cron jobs that a CLI took over from its transcript, out of its answer to `initialize`.
    pub fn restored(answer: &Fields) -> Vec<Self> {
        let added = |job: &Fields| {
            let last_run = time(job, "next_fire_at").filter(|_| !job.flag("recurring"));
            Some(Self::Added { id: job.get("id")?, last_run })
        };
        answer.object("work_in_flight").objects("session_cron_list").iter().filter_map(added).collect()
    }

    /// `details` is the structured result of a call that succeeded.
    pub fn read(tool_name: &str, details: &RawValue) -> Option<Self> {
        let fields = || Fields::of(details);
        Some(match tool_name {
            "CronCreate" => {
                let last_run = time(&fields(), "nextFireAt").filter(|_| !fields().flag("recurring"));
                Self::Added { id: fields().get("id")?, last_run }
            }
            "CronDelete" => {
                let wakeup = fields().flag("endedLoopWakeup").then(|| WAKEUP.to_owned());
                Self::Removed { ids: fields().get("id").into_iter().chain(wakeup).collect() }
            }
            "ScheduleWakeup" if fields().flag("stopped") => Self::Removed { ids: vec![WAKEUP.into()] },
            "ScheduleWakeup" => {
                let last_run = time(&fields(), "scheduledFor").filter(|time| *time > Timestamp::UNIX_EPOCH)?;
                Self::Added { id: WAKEUP.into(), last_run: Some(last_run) }
            }
            _ => return None,
        })
    }
}

fn time(fields: &Fields, member: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(fields.get::<f64>(member)? as i64).ok()
}
