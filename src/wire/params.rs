//! Reads params strictly, with errors that name the member and the nearest known one.

use serde::de::DeserializeOwned;

use super::error::Refusal;
use crate::json;

const MAX_PROBLEM_BYTES: usize = 600;

pub fn read<T: DeserializeOwned>(params: &str) -> Result<T, Refusal> {
    if !params.starts_with('{') {
        return Err(Refusal::bad_param("params", "expected an object"));
    }
    // Tracking the path slows every good request, so only a bad one is read again with it.
    serde_json::from_str(params)
        .or_else(|_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(params)).map_err(explain))
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Refusal {
    let path = error.path().to_string();
    let message = error.inner().to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
    if let Some((unknown, known)) = problem.strip_prefix("unknown field `").and_then(|rest| rest.split_once("`, ")) {
        let hint = nearest(unknown, known.split('`').skip(1).step_by(2));
        let hint = hint.map(|name| format!("; the nearest known one is `{name}`")).unwrap_or_default();
        return Refusal::bad_param(json::prefix(&path, MAX_PROBLEM_BYTES), format!("unknown member{hint}"));
    }
    if let Some(member) = problem.strip_prefix("missing field `").or(problem.strip_prefix("duplicate field `")) {
        let member = member.trim_end_matches('`');
        let path = if path == "." { member.to_owned() } else { format!("{path}.{member}") };
        return Refusal::bad_param(path, if problem.starts_with("missing") { "is required" } else { "is given twice" });
    }
    Refusal::bad_param(path, json::prefix(problem, MAX_PROBLEM_BYTES))
}

pub fn nearest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let unknown = json::prefix(unknown, 100).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&unknown, &name.to_lowercase());
    known.into_iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::options::Start;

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
            ("[]", "params: expected an object"),
        ] {
            assert_eq!(read::<Start>(params).err().unwrap().message, message);
        }
    }
}
