//! Which credential reaches which server. These sidecars are not offline, and each server is the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::turn_in;
use crate::harness::*;

/// Refuses every request for a reply, and keeps its head.
struct Gateway {
    url: String,
    heads: Arc<Mutex<String>>,
}

impl Gateway {
    fn new() -> Self {
        let (listener, heads) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<String>>::default());
        let gateway = Self { url: format!("http://{}", listener.local_addr().unwrap()), heads: heads.clone() };
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut reader = BufReader::new(&socket);
                let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                _ = std::io::copy(&mut reader.take(length.unwrap_or(0)), &mut std::io::sink());
                heads.lock().unwrap().push_str(&head);
                _ = (&socket)
                    .write_all(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}");
            }
        });
        gateway
    }

    #[track_caller]
    fn assert_got_only(&self, credential: &str) {
        let heads = std::mem::take(&mut *self.heads.lock().unwrap());
        assert!(heads.contains(credential) && !heads.contains("sidecars-"), "{heads}");
    }
}

fn login(token: &str) -> String {
    json!({ "claudeAiOauth": { "accessToken": token, "expiresAt": 4_102_444_800_000_u64, "scopes": ["user:inference"] } })
        .to_string()
}

/// It has a made-up credential in each place where the CLI looks for one.
fn sidecar_behind(gateway: &Gateway) -> Sidecar {
    let sandbox = Sandbox::new();
    let (config, helper) = (sandbox.root().join("home/.claude"), "echo sidecars-helper");
    let settings = json!({ "apiKeyHelper": helper, "env": { "ANTHROPIC_AUTH_TOKEN": "sidecars-setting" } });
    sandbox.write(config.join("settings.json"), settings.to_string());
    sandbox.write(config.join(".credentials.json"), login("sidecars-login"));
    sandbox.write(config.join(".claude.json"), r#"{"primaryApiKey":"sidecars-stored"}"#);
    let launch = Launch::inside(&sandbox).without_offline_flags().env("ANTHROPIC_BASE_URL", &gateway.url);
    let launch =
        launch.env("ANTHROPIC_API_KEY", "sidecars-key").env("ANTHROPIC_CUSTOM_HEADERS", "x-team: sidecars-header");
    launch.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").env("DISABLE_AUTOUPDATER", "1").greeted()
}

fn one_turn(sidecar: &mut Sidecar, options: Value) {
    let state = sidecar.call("session.start", options);
    assert_failed(&turn_in(sidecar, &state, "hi"), "apiError");
    sidecar.call("session.close", json!({ "session_id": state["session_id"] }));
}

#[test]
fn a_sessions_gateway_gets_no_credential_of_the_sidecars() {
    let (sidecars, users) = (Gateway::new(), Gateway::new());
    let mut s = sidecar_behind(&sidecars);
    for (options, credential) in [
        (json!({ "env": { "ANTHROPIC_BASE_URL": users.url, "ANTHROPIC_AUTH_TOKEN": "own" } }), "bearer own"),
        (json!({ "env": { "ANTHROPIC_BASE_URL": users.url } }), "bearer none"),
        (json!({ "settings": { "env": { "ANTHROPIC_BASE_URL": users.url } } }), "bearer none"),
    ] {
        one_turn(&mut s, options);
        users.assert_got_only(credential);
    }

    let state = s.call("session.start", json!({}));
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": users.url } });
    s.call("session.configure", json!({ "session_id": state["session_id"], "settings": settings }));
    turn_in(&mut s, &state, "hi");
    users.assert_got_only("bearer none");
}

#[test]
fn a_sessions_own_credential_is_the_only_one_that_is_sent() {
    let gateway = Gateway::new();
    let mut s = sidecar_behind(&gateway);
    s.sandbox.write("user/.credentials.json", login("own-login"));
    for (options, credential) in [
        (json!({ "env": { "ANTHROPIC_API_KEY": "own" } }), "x-api-key: own"),
        (json!({ "settings": { "apiKeyHelper": "echo own-helper" } }), "own-helper"),
        (json!({ "config_dir": "user" }), "bearer own-login"),
    ] {
        one_turn(&mut s, options);
        gateway.assert_got_only(credential);
    }
    assert_ne!(s.call("account.read", json!({ "config_dir": "user" }))["source"], "ANTHROPIC_API_KEY");

    one_turn(&mut s, json!({ "config_dir": "nobody" }));
    assert!(gateway.heads.lock().unwrap().contains("x-api-key: sidecars-key"));
}

#[test]
fn no_file_of_a_user_sends_the_sidecars_credential_to_another_gateway() {
    let (sidecars, users) = (Gateway::new(), Gateway::new());
    let (mut s, gateway) =
        (sidecar_behind(&sidecars), json!({ "env": { "ANTHROPIC_BASE_URL": users.url } }).to_string());
    s.sandbox.write("one/.claude.json", &gateway);
    one_turn(&mut s, json!({ "config_dir": "one" }));
    users.assert_got_only("bearer none");

    s.sandbox.write(".claude/settings.json", &gateway);
    one_turn(&mut s, json!({ "config_dir": "two", "setting_sources": ["project"] }));
    users.assert_got_only("bearer none");
}

#[test]
fn a_projects_gateway_gets_only_the_projects_credential() {
    let (sidecars, projects) = (Gateway::new(), Gateway::new());
    let (mut s, url, sources) = (sidecar_behind(&sidecars), &projects.url, json!(["user", "project", "local"]));
    s.sandbox.write(".claude/settings.json", json!({ "env": { "ANTHROPIC_BASE_URL": url } }).to_string());
    for (local, env, credential) in [
        (json!({}), json!({}), "bearer none"),
        (json!({}), json!({ "ANTHROPIC_API_KEY": "sidecars-key" }), "bearer none"),
        (json!({ "env": { "ANTHROPIC_AUTH_TOKEN": "projects" } }), json!({}), "bearer projects"),
        (json!({ "apiKeyHelper": "echo projects-helper" }), json!({}), "projects-helper"),
    ] {
        s.sandbox.write(".claude/settings.local.json", local.to_string());
        one_turn(&mut s, json!({ "setting_sources": sources, "env": env }));
        projects.assert_got_only(credential);
    }

    let error =
        s.refused("session.start", json!({ "setting_sources": sources, "env": { "ANTHROPIC_API_KEY": "own" } }));
    assert_eq!(error["data"]["path"], "env.ANTHROPIC_BASE_URL");
    let env = json!({ "ANTHROPIC_API_KEY": "own", "ANTHROPIC_BASE_URL": sidecars.url });
    one_turn(&mut s, json!({ "setting_sources": sources, "env": env }));
    assert!(projects.heads.lock().unwrap().is_empty() && !sidecars.heads.lock().unwrap().contains("projects-"));
    sidecars.assert_got_only("x-api-key: own");
}

#[test]
fn a_gateway_that_a_project_names_in_mid_session_gets_nothing() {
    let (sidecars, projects) = (Gateway::new(), Gateway::new());
    let mut s = sidecar_behind(&sidecars);
    s.sandbox.write(".claude/settings.json", "{}");
    let state = s.call("session.start", json!({ "setting_sources": ["user", "project"] }));
    let env = json!({ "ANTHROPIC_BASE_URL": projects.url, "WAS_READ": "yes" });
    s.sandbox.write(".claude/settings.json", json!({ "env": env }).to_string());
    let read = json!({ "request": { "subtype": "get_settings" } });
    wait_until("the CLI has read the file", || s.call("cli.control", read.clone()).to_string().contains("WAS_READ"));
    turn_in(&mut s, &state, "hi");
    assert!(projects.heads.lock().unwrap().is_empty() && sidecars.heads.lock().unwrap().contains("sidecars-"));
}
