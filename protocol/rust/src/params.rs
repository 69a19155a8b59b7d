//! Reads params strictly, with errors that name the member and the nearest known one.

use serde::de::DeserializeOwned;

use super::error::Refusal;
use crate::json;

const MAX_PROBLEM_BYTES: usize = 600;
/// Below this, the nearest name is no misspelling, and to offer it would mislead.
const MIN_LIKENESS: f64 = 0.85;

pub fn read<T: DeserializeOwned>(params: &str) -> Result<T, Refusal> {
    if !params.starts_with('{') {
        return Err(Refusal::bad_param("params", "expected an object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(params)).map_err(explain)
}

/// Reads the host's answer to one of our requests, or says what is wrong with it.
pub fn read_result<T: DeserializeOwned>(result: &str) -> Result<T, String> {
    if !result.starts_with('{') {
        return Err("result: expected an object".into());
    }
    read(result).map_err(|refusal| refusal.message)
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Refusal {
    let path = error.path().to_string();
    let message = error.inner().to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    if let Some((unknown, known)) = problem.strip_prefix("unknown field `").and_then(|rest| rest.split_once("`, ")) {
        let hint = hint(unknown, &known.split('`').skip(1).step_by(2).collect::<Vec<_>>());
        return Refusal::bad_param(json::prefix(&path, MAX_PROBLEM_BYTES), format!("unknown member{hint}"));
    }
    if let Some(member) = problem.strip_prefix("missing field `").or(problem.strip_prefix("duplicate field `")) {
        let member = member.trim_end_matches('`');
        let path = if path == "." { member.to_owned() } else { format!("{path}.{member}") };
        return Refusal::bad_param(path, if problem.starts_with("missing") { "is required" } else { "is given twice" });
    }
    Refusal::bad_param(path, json::prefix(&in_json_words(problem), MAX_PROBLEM_BYTES))
}

fn hint(unknown: &str, known: &[&str]) -> String {
    match nearest(unknown, known.iter().copied()) {
        Some(name) if likeness(unknown, name) >= MIN_LIKENESS => format!("; the nearest known one is `{name}`"),
        Some(_) => format!("; the known ones are `{}`", known.join("`, `")),
        None => String::new(),
    }
}

/// serde names Rust's types, which mean nothing to a host in another language.
fn in_json_words(problem: &str) -> String {
    let Some((found, expected)) = problem.rsplit_once(", expected ") else { return problem.into() };
    let found = match found {
        "invalid type: map" => "invalid type: object",
        "invalid type: sequence" => "invalid type: list",
        other => other,
    };
    let expected = match expected {
        "a sequence" => "a list",
        "a map" => "an object",
        "f64" => "a number",
        "u16" | "u32" | "u64" | "usize" => "a whole number, not negative",
        other if other.starts_with("a nonzero u") => "a whole number above 0",
        other if other.starts_with("struct ") || other.starts_with("internally tagged enum ") => "an object",
        other => other,
    };
    format!("{found}, expected {expected}")
}

pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().max_by(|one, other| likeness(unknown, one).total_cmp(&likeness(unknown, other)))
}

/// Whether one letter is missing, added, changed, or swapped with its neighbour.
pub fn is_one_slip_from(written: &str, name: &str) -> bool {
    written.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(written, name) == 1
}

fn likeness(unknown: &str, name: &str) -> f64 {
    strsim::jaro_winkler(&json::prefix(unknown, 100).to_lowercase(), &name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Start;

    #[test]
    fn a_refusal_names_the_path_and_the_fix() {
        for (params, message) in [
            (
                r#"{"disalowed_tools":[]}"#,
                "disalowed_tools: unknown member; the nearest known one is `disallowed_tools`",
            ),
            (r#"{"hooks":[{"evnt":1}]}"#, "hooks[0].evnt: unknown member; the nearest known one is `event`"),
            (r#"{"hooks":[{}]}"#, "hooks[0].event: is required"),
            (r#"{"persist":"no"}"#, r#"persist: invalid type: string "no", expected a boolean"#),
            (
                r#"{"hooks":[{"on":1}]}"#,
                "hooks[0].on: unknown member; the known ones are `event`, `matcher`, `timeout_ms`, `optional`",
            ),
            (r#"{"tools":["Bash"]}"#, r#"tools[0]: invalid type: string "Bash", expected an object"#),
            (r#"{"hooks":{}}"#, "hooks: invalid type: object, expected a list"),
            (r#"{"max_turns":"3"}"#, r#"max_turns: invalid type: string "3", expected a whole number above 0"#),
            ("[]", "params: expected an object"),
        ] {
            assert_eq!(read::<Start>(params).err().unwrap().message, message);
        }
    }
}
