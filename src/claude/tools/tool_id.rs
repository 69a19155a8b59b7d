//! The `tool_id` that the host sees, in live events and in history alike.
//!
//! The real API gives each call a random id. Some gateways count from `call_0` in every reply. History is read from
//! its newest end and a resumed session remembers no ids, so neither can know whether an id was used before. The rule
//! therefore looks at the id alone: one that is not random is always joined to the id of its reply.

const SEPARATOR: char = '@';
/// Random ids have 20 or more letters and digits in a row, and a UUID ends in 12.
const MIN_RANDOM_RUN: usize = 12;
const MIN_API_RUN: usize = 20;

/// The host's id for the call `cli_id` in the reply `api_message_id`.
pub fn for_host(cli_id: &str, api_message_id: &str) -> String {
    if looks_random(cli_id) { cli_id.into() } else { qualified(cli_id, api_message_id) }
}

/// The id with its reply's. Also for an id that looked random and then came again.
pub fn qualified(cli_id: &str, api_message_id: &str) -> String {
    if api_message_id.is_empty() { cli_id.into() } else { format!("{cli_id}{SEPARATOR}{api_message_id}") }
}

/// The CLI's id in a host's `tool_id`, and the reply's id if it has one.
pub fn split(host_id: &str) -> (&str, Option<&str>) {
    host_id.split_once(SEPARATOR).map_or((host_id, None), |(cli_id, reply)| (cli_id, Some(reply)))
}

/// Leading zeros are a counter's padding. A tool's name, as in `functions.AskUserQuestion:0`, is long but not random.
pub fn looks_random(cli_id: &str) -> bool {
    let mut runs = cli_id.split(|letter: char| !letter.is_ascii_alphanumeric()).map(|run| run.trim_start_matches('0'));
    let is_uuid = cli_id.len().checked_sub(36).and_then(|at| cli_id.get(at..)?.parse::<uuid::Uuid>().ok()).is_some();
    is_uuid || is_in_api_format(cli_id) || runs.any(|run| run.len() >= MIN_RANDOM_RUN && is_mixed(run))
}

/// Such as `toolu_01…` or `toolu_bdrk_01…`. By chance, its random part may have few capitals and digits.
fn is_in_api_format(cli_id: &str) -> bool {
    let Some((prefix, random)) = cli_id.rsplit_once('_') else { return false };
    matches!(prefix.split('_').next(), Some("toolu" | "srvtoolu" | "mcptoolu"))
        && random.len() >= MIN_API_RUN
        && random.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// A name has few capitals and at most a digit or two. Random text has many of one or the other.
fn is_mixed(run: &str) -> bool {
    let count = |is_wanted: fn(&u8) -> bool| run.bytes().filter(is_wanted).count();
    count(u8::is_ascii_digit) >= 4 || count(u8::is_ascii_uppercase) + count(u8::is_ascii_digit) >= 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_id_stays_and_a_counted_one_gains_its_reply() {
        for random in [
            "toolu_01A09q90qw90lq917835lq9",
            "toolu_01abcdefghijkLmnopqrstuv",
            "toolu_vrtx_01abcdefghijkLmnopqrstuv",
            "toolu_bdrk_01WuBnYkTzMdPqRsXeVfGhJc",
            "call_DdmOkpDqYsRtVbNxLwEfAzUu",
            "toolu_349dc587f97741ef8a41bbe188de84ef",
            "call_3f2c1a9e-7b4d-4e0a-9c55-00abcdefabcd",
        ] {
            assert_eq!(for_host(random, "msg_1"), random);
        }
        for counted in ["call_0", "toolu_01", "functions.AskUserQuestion:0", "call_00000000000000000007", "0"] {
            let id = for_host(counted, "msg_1");
            assert_eq!((split(&id), id.as_str()), ((counted, Some("msg_1")), format!("{counted}@msg_1").as_str()));
        }
    }
}
