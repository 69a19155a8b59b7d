use serde_json::{Value, json};

use super::*;

/// One recording, so each line may quote an earlier one.
#[track_caller]
fn check(lines: &[(&str, &str, &str)]) {
    let mut mask = Mask::default();
    for (kind, line, recorded) in lines {
        assert_eq!(mask.line(kind, Some(1), line).get(), *recorded);
    }
}

#[test]
fn secrets_are_masked_wherever_they_appear_and_the_conversation_is_not() {
    let conversation = r#"{"message":{"content":[{"input":{"env":"sesame-1","n":1.50}}]},"text":"sesame-1"}"#;
    check(&[
        ("from_host", r#"{"env":{"A":"sesame-1","B":null,"C":7}}"#, r#"{"env":{"A":"***","B":null,"C":0}}"#),
        ("from_host", r#"{"\u0065nv":{"A":"x"},"env":{"B":"y"}}"#, r#"{"env":{"A":"***"},"env":{"B":"***"}}"#),
        ("from_cli", conversation, conversation),
        ("to_host", r#"{"error":{"message":"bad key sesame-1"}}"#, r#"{"error":{"message":"bad key ***"}}"#),
        (
            "from_host",
            r#"{"mcp_servers":{"input":{"command":"run","args":["k"],"url":"https://u:p@h/a?k=v"}}}"#,
            r#"{"mcp_servers":{"input":{"command":"***","args":["***"],"url":"https://***@h/***"}}}"#,
        ),
        (
            "from_cli",
            r#"{"error":"sesame-2 at http://h?q failed","config":{"headers":{"A":"Bearer sesame-2"}}}"#,
            r#"{"error":"*** at http://h?*** failed","config":{"headers":{"A":"***"}}}"#,
        ),
        (
            "from_cli",
            r#"{"effective":{"a":"b"},"sources":[{"settings":{"a":"b"}}],"applied":{"model":"m"}}"#,
            r#"{"effective":{"a":"***"},"sources":[{"settings":{"a":"***"}}],"applied":{"model":"m"}}"#,
        ),
        ("from_host", r#"{"extra_args":["--a=b","--c","d"]}"#, r#"{"extra_args":["--a=***","--c","***"]}"#),
        (
            "from_host_aside",
            r#"{"id":1,"op":"session.start","params":{"envs":"k"}}"#,
            r#"{"id":1,"op":"session.start","params":{"envs":"***"}}"#,
        ),
        ("from_host_aside", "  key-1", r#""  ***-*""#),
        ("from_cli", r#"Warning: {"env":"k"#, r#""Warning: {\"***\":\"*""#),
        ("to_host", r#"{"code":"cliOutput","message":"A=k"}"#, r#"{"code":"cliOutput","message":"A=*"}"#),
        (
            "from_cli",
            r#"{"authUrl":"https://h/login?state=s","state":"s","callbackPort":80}"#,
            r#"{"authUrl":"https://h/login?***","state":"***","callbackPort":80}"#,
        ),
    ]);
}

#[test]
fn a_cli_control_is_masked_on_both_links_and_the_sidecars_own_request_is_not() {
    let own = r#"{"type":"control_response","response":{"request_id":"8","response":{"new":"b"}}}"#;
    check(&[
        (
            "from_host",
            r#"{"kind":"request","id":3,"op":"cli.control","params":{"request":{"subtype":"x","code":"a"}}}"#,
            r#"{"kind":"request","id":3,"op":"cli.control","params":{"request":{"subtype":"x","code":"***"}}}"#,
        ),
        (
            "to_cli",
            r#"{"type":"control_request","request_id":"7","request":{"subtype":"x","code":"a"}}"#,
            r#"{"type":"control_request","request_id":"7","request":{"subtype":"x","code":"***"}}"#,
        ),
        ("from_cli", own, own),
        (
            "from_cli",
            r#"{"type":"control_response","response":{"request_id":"7","response":{"new":"b","n":2}}}"#,
            r#"{"type":"control_response","response":{"request_id":"7","response":{"new":"***","n":2}}}"#,
        ),
        (
            "to_host",
            r#"{"kind":"response","id":3,"result":{"new":"b","n":2}}"#,
            r#"{"kind":"response","id":3,"result":{"new":"***","n":2}}"#,
        ),
    ]);
}

#[test]
fn no_shape_of_an_option_shows_its_secret_nor_does_the_error_that_quotes_it() {
    let long = format!("sesame{}", "x".repeat(9000));
    let as_text = json!({ "a": { "env": { "KEY": "one\nsesame-1" } } }).to_string();
    let shapes = [
        json!(as_text),
        json!(long),
        json!(["--key sesame-1", "-psesame-2", "-sesame-3", "--key=sesame-4"]),
        json!({ "KEY=sesame-1": null, "Authorization: Bearer sesame-2": "" }),
        json!({ "a": { "type": "sesame-1", "command": "run --key sesame-2", "environment": { "KEY": "sesame-3" } } }),
        json!({ "a": { "url": "https://me:sesame-1@host/s/sesame-2/mcp", "serverUrl": "https://host?k=sesame-3" } }),
        json!({ "a": { "url": "sesame-1", "content": "sesame-2", "mcpServers": [{ "b": { "token": "sesame-3" } }] } }),
    ];
    for option in ["env", "settings", "mcp_servers", "agents", "extra_args", "misspelt"] {
        for shape in &shapes {
            let params = json!({ option: shape });
            let request = json!({ "kind": "request", "id": 1, "op": "session.start", "params": params }).to_string();
            let is_valid = is_valid_request(&Fields::parse(&request).unwrap());
            let mut mask = Mask::default();
            let recorded = mask.line(if is_valid { "from_host" } else { "from_host_aside" }, None, &request);
            let quoted = format!("{:?}", shape.as_str().map_or(shape.to_string(), str::to_owned));
            let error = json!({ "error": { "message": json::prefix(&quoted, 300), "data": { "path": quoted } } });
            let both = format!("{recorded}{}", mask.line("to_host", None, &error.to_string()));
            assert!(!both.contains("sesame"), "{option}: {both}");
        }
    }
}

/// A new free-form option fails here until it has a rule.
#[test]
fn every_free_form_option_has_a_rule() {
    let document = crate::wire::schema::document();
    let definitions = document["$defs"].as_object().unwrap();
    let options = definitions.values().map(|it| &it["properties"]).find(|it| it.get("extra_args").is_some()).unwrap();
    let is_free_form = |schema: &Value| schema.get("additionalProperties").is_some_and(|rest| *rest != false);
    let free_form: Vec<_> = options.as_object().unwrap().iter().filter(|(_, schema)| is_free_form(schema)).collect();
    assert!(free_form.len() >= 4);
    for (name, _) in free_form {
        let rule = MaskRule::Typed.of_member(name, json::empty_object(), &Fields::of(json::empty_object()));
        assert!(rule != MaskRule::Typed, "`{name}` may hold a secret");
    }
}
