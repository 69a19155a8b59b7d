//! Offline mode: its scripts, and its seal.

use std::net::TcpListener;

use crate::harness::*;

/// What a shell under the CLI prints.
fn shell(sidecar: &mut Sidecar, command: &str) -> String {
    let turn = sidecar.submit(script(json!([bash(command), "{{tool_result}}"])));
    sidecar.allow();
    sidecar.completed(&turn)["text"].as_str().unwrap().into()
}

fn asking_session(launch: Launch) -> Sidecar {
    launch.session(json!({ "settings": { "permissions": { "ask": ["Bash"] } } }))
}

#[test]
fn the_script_in_the_manual_plays() {
    let manual = include_str!("../../docs/offline.md");
    let example = manual.split("```json").nth(1).unwrap().split("```").next().unwrap();
    let rules = serde_json::from_str::<Value>(example).unwrap()["rules"].take();
    let tool = json!({ "name": "get_weather", "description": "d", "input_schema": { "type": "object" } });
    let mut sidecar = Launch::new().rules(rules).session(json!({ "tools": [tool], "allowed_tools": ["get_weather"] }));
    let turn = sidecar.submit("How is the Weather?");
    assert_eq!(sidecar.event("thinking.completed")["text"], "I need data.");
    let call = sidecar.request("tool.call");
    sidecar.answer(&call, json!({ "content": "sleet" }));
    assert_eq!(sidecar.completed(&turn)["text"], "Oslo reports sleet.");
    for retries in [1, 2] {
        assert_eq!(sidecar.turn("Are you busy?")["text"], "Back again.");
        assert_eq!(sidecar.seen("notice").iter().filter(|notice| notice["code"] == "retry").count(), retries);
    }
    assert_eq!(sidecar.turn("no rule")["text"], "You said: no rule");
    assert_eq!(sidecar.turn("weather @@[\"inline wins\"]@@")["text"], "inline wins");
}

#[test]
fn steps_repeat_wait_and_run_in_parallel() {
    let mut sidecar = Launch::new().session(json!({}));
    let text = [
        json!({ "text": "a", "repeat": 3, "delay_ms": 1 }),
        json!({ "delay_ms": 1 }),
        json!({ "more": "{{tool_result}}" }),
    ];
    let completed = sidecar.turn(script(json!([[bash("echo one"), bash("echo two")], text])));
    assert!(["aaaone\ntwo", "aaatwo\none"].contains(&completed["text"].as_str().unwrap()), "{completed}");
    assert_eq!(sidecar.sandbox.model_requests().len(), 2);
    assert_eq!(sidecar.turn(script(json!([bash("echo past the end")])))["text"], "ok");
}

#[test]
fn a_cut_is_streamed_again_and_an_error_event_is_not() {
    let mut sidecar = Launch::new().session(json!({}));
    for fault in [json!({ "break": "cut", "times": 1 }), json!({ "break": "error" })] {
        assert_eq!(sidecar.turn(script(json!([[{ "text": "a" }, fault, { "more": "b" }]])))["text"], "ab");
    }
    let streamed: Vec<_> = sidecar.sandbox.model_requests().iter().map(|request| request["stream"] == true).collect();
    assert_eq!(streamed, [true, true, true, false]);
}

#[test]
fn a_retry_is_counted_though_the_cli_adds_a_reminder_to_it() {
    let mut sidecar = Launch::new().session(json!({ "max_retries": 2 }));
    let reply = json!([{ "thinking": "Hm" }, { "text": "a" }, { "break": "error", "times": 1 }]);
    assert_eq!(sidecar.turn(script(json!([reply])))["status"], "completed");
    assert_eq!(sidecar.sandbox.model_requests().len(), 2);
}

#[test]
fn a_bad_inline_script_fails_only_its_own_turn() {
    let mut sidecar = Launch::new().session(json!({}));
    let failed = sidecar.turn(script(json!([{ "txt": "a" }])));
    assert!(failed["error"]["message"].as_str().unwrap().contains("unknown field `txt`"), "{failed}");
    assert_eq!(sidecar.turn("next")["text"], "You said: next");
}

#[test]
fn a_bad_script_file_is_named_with_the_place() {
    let exit = Launch::new().rules(json!([{ "replies": [{ "txt": "a" }] }])).spawn().exit();
    assert_eq!(exit.code, Some(3));
    assert!(exit.stderr.contains("script.json") && exit.stderr.contains("rules[0].replies[0].txt"), "{exit:?}");
}

#[test]
fn the_cli_inherits_nothing_and_its_folders_go_at_the_exit() {
    let launch = Launch::new().without_offline_flags().args(["--offline"]);
    let mut sidecar = asking_session(launch.env("ANTHROPIC_AUTH_TOKEN", "inherited").env("MY_OWN", "inherited"));
    assert_eq!(shell(&mut sidecar, "env | grep -c inherite[d]; true"), "0");
    let temp = sidecar.sandbox.root().join("tmp");
    let home = shell(&mut sidecar, "printenv HOME");
    assert!(std::path::Path::new(&home).starts_with(&temp), "{home}");
    sidecar.finish();
    for dir in [temp, sidecar.sandbox.root().join("home")] {
        assert_eq!(dir.read_dir().unwrap().count(), 0, "{dir:?}");
    }
}

#[test]
fn options_that_lead_to_an_account_are_refused() {
    let mut sidecar = Launch::new().greeted();
    for (options, named) in [
        (json!({ "env": { "ANTHROPIC_BASE_URL": null } }), "ANTHROPIC_BASE_URL"),
        (json!({ "config_dir": sidecar.sandbox.root().join("home/.claude") }), "config_dir"),
        (json!({ "env": { "HOME": sidecar.sandbox.work() } }), "HOME"),
        (json!({ "settings": { "env": { "CLAUDE_CONFIG_DIR": sidecar.sandbox.work() } } }), "CLAUDE_CONFIG_DIR"),
        (json!({ "settings": { "apiKeyHelper": "echo made-up" } }), "apiKeyHelper"),
    ] {
        let error = sidecar.refused("session.start", options);
        assert!(error["message"].as_str().unwrap().contains(named), "{error}");
    }
}

#[test]
fn a_settings_file_cannot_lead_away_from_the_scripted_model() {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", elsewhere.local_addr().unwrap());
    let sandbox = Sandbox::new();
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "made-up", "HTTP_PROXY": url } });
    sandbox.write(".claude/settings.json", settings.to_string());
    sandbox.write(sandbox.config_dir().join("settings.json"), settings.to_string());
    let mut sidecar = Launch::inside(&sandbox).session(json!({ "setting_sources": ["user", "project"] }));
    assert_eq!(sidecar.turn("hi")["text"], "You said: hi");
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[test]
fn the_users_own_home_is_refused_as_the_offline_dir() {
    let sandbox = Sandbox::new();
    let launch = Launch::inside(&sandbox).without_offline_flags().args(["--offline", "--offline-dir", "../home"]);
    let exit = launch.spawn().exit();
    assert!(exit.code == Some(3) && exit.stderr.contains("real Claude Code config"), "{exit:?}");
    assert_eq!(sandbox.root().join("home").read_dir().unwrap().count(), 0);
}

#[test]
fn a_reply_has_the_stop_reason_usage_and_ids_that_its_script_chose() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["Bash"], "raw_events": true }));
    let call = json!({ "tool": "Bash", "id": "call_7", "input": { "command": "true" } });
    let first =
        json!([{ "text": "a" }, { "stop": "max_tokens", "usage": { "input_tokens": 700, "output_tokens": 90 } }]);
    let hidden = json!({ "block": { "type": "redacted_thinking", "data": "sealed" } });
    let completed = sidecar.turn(script(json!([first, [hidden, call, { "message_id": "msg_chosen" }], "end"])));
    assert_eq!((&completed["usage"]["input_tokens"], &completed["usage"]["output_tokens"]), (&json!(720), &json!(100)));
    let conversation = sidecar.last_conversation();
    for expected in ["Output token limit hit", "call_7", "sealed"] {
        assert!(conversation.contains(expected), "{expected}: {conversation}");
    }
    assert!(sidecar.lines().iter().any(|line| line.contains("msg_chosen")));
}

#[test]
fn each_attempt_gets_its_own_reply() {
    let mut sidecar = Launch::new().session(json!({}));
    let unusable = json!([{ "text": "<invoke broken" }, { "stop": "tool_use" }]);
    assert_answered(&sidecar.turn(script(json!([{ "attempts": [unusable, "second try"] }]))), "second try");
    let details = json!({ "type": "refusal", "category": "cyber", "explanation": "no" });
    let refusal = json!([{ "text": "refused" }, { "stop": "refusal", "stop_details": details }]);
    let replies = json!([refusal, { "attempts": [refusal, "from the fallback model"] }]);
    assert_answered(&sidecar.turn(script(replies)), "from the fallback model");
}

#[test]
fn a_subscriber_is_told_the_quota_in_the_headers() {
    let sandbox = Sandbox::new();
    sandbox.write("script.json", json!({ "subscription": true, "rules": [] }).to_string());
    let launch = Launch::inside(&sandbox).without_offline_flags().args(["--offline=script.json"]);
    let mut sidecar = launch.session(json!({ "raw_events": true }));
    let soon = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    let headers = json!({
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": soon,
        "anthropic-ratelimit-unified-5h-utilization": 0.42,
        "anthropic-ratelimit-unified-5h-reset": soon,
    });
    assert_answered(&sidecar.turn(script(json!([[{ "text": "hi" }, { "headers": headers }]]))), "hi");
    let raw = sidecar.event_where("cli.raw", |raw| raw.to_string().contains("rate_limit_event"));
    assert!(raw.to_string().contains(r#""utilization":0.42"#), "{raw}");
}
