//! The script format, in a file or inline in a prompt. `docs/offline.md` describes it.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::step::ScriptedReply;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"rules": [{"match": "hi", "replies": ["Hello."]}]}"#)]
pub struct ModelScript {
    /// The CLI logs in as a subscriber, and so reads the quota headers of replies.
    #[serde(default)]
    pub subscription: bool,
    pub rules: Vec<ScriptRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a rule such as {"match": "hi", "replies": ["Hello."]}"#)]
pub struct ScriptRule {
    #[serde(rename = "match", default)]
    pub phrase: String,
    pub replies: Vec<ScriptedReply>,
}

pub fn parse_file(bytes: &[u8]) -> Result<ModelScript, String> {
    parse(&crate::text::of_file(bytes).map_err(|error| error.to_string())?)
}

/// The script between `@@[` and `]@@`, if the prompt has one. Scripts nest, so the outermost marks count.
pub fn parse_inline(prompt: &str) -> Option<Result<Vec<ScriptedReply>, String>> {
    prompt.get(prompt.find("@@[")? + 2..prompt.rfind("]@@")? + 1).map(parse)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let parsed = serde_path_to_error::deserialize(&mut reader).map_err(|error| error.to_string())?;
    reader.end().map_err(|error| error.to_string())?;
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (reply, named) in [
            (r#"[{"txt": "a"}]"#, "rules[0].replies[0][0].txt: unknown field `txt`, expected one of `text`"),
            (r#"{"text": "a", "tool": "Bash"}"#, "`tool` doesn't go with"),
            (r#"{"text": "a", "times": 1}"#, "`times` doesn't go with"),
            (r#"{"more": "a"}"#, "`more` needs"),
            (r#"[{"text": "a"}, {"status": 500}]"#, "`status` must come before"),
            (r#"{"status": 200}"#, "from 400 to 599"),
            (r#"{"tool": "Bash", "input": "ls"}"#, "must be an object"),
            (r#"{"break": "snap"}"#, "expected `cut` or `error`"),
            (r#"{"text": "a", "stop": "refusal"}"#, "`stop` doesn't go with"),
            (r#"[{"stop": "refusal"}, {"message_id": "m"}]"#, "together in one step"),
            (r#"{"headers": {"a b": 1}}"#, "the header `a b` holds"),
            (r#"{"headers": {"Content-Length": 1}}"#, "sets the header `content-length` itself"),
            (r#"{"attempts": []}"#, "at least one reply"),
            (r#"[{"attempts": ["a"]}, {"text": "b"}]"#, "only step"),
            ("{}", "a step needs"),
            ("7", "expected a reply"),
        ] {
            let problem = parse_file(format!("\u{feff}{{\"rules\": [\r\n{{\"replies\": [{reply}]}}]}}").as_bytes())
                .err()
                .unwrap();
            assert!(problem.contains(named) && problem.contains("line 2"), "{problem}");
        }
    }

    #[test]
    fn inline_scripts_nest_and_need_both_marks() {
        let nested = r#"go @@[{"tool": "Agent", "input": {"prompt": "@@[\"inner\"]@@"}}, "outer"]@@ now"#;
        assert_eq!(parse_inline(nested).unwrap().unwrap().len(), 2);
        assert!(["plain", "@@[ open", "]@@ and @@["].iter().all(|prompt| parse_inline(prompt).is_none()));
        assert!(parse_inline("@@[oops]@@").unwrap().is_err());
    }
}
