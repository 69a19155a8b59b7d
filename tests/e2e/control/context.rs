//! What the model is told, and where settings come from.

use super::*;

const OWN_PROMPT: &str = "authorized security testing";

fn system(sidecar: &mut Sidecar) -> Value {
    next_request(sidecar)["system"].take()
}

fn resume(sidecar: &mut Sidecar, mut options: Value) {
    options["session_id"] = sidecar.call("session.read", json!({}))["session_id"].take();
    sidecar.call("session.close", json!({}));
    sidecar.call("session.resume", options);
}

#[test]
fn a_large_system_prompt_replaces_the_default_and_lasts_through_a_wake() {
    let (prompt, appended) = ("--be brief ".repeat(20_000) + "end", "be kind ".repeat(20_000) + "end");
    let mut sidecar = Launch::new().session(json!({ "system_prompt": prompt, "append_system_prompt": appended }));
    for _ in 0..2 {
        let system = system(&mut sidecar);
        assert!(holds(&system, &prompt) && holds(&system, &appended) && !holds(&system, OWN_PROMPT));
        put_to_sleep(&mut sidecar);
    }
}

#[test]
fn a_system_prompt_takes_effect_on_resume_and_after_its_wake() {
    let mut sidecar = Launch::new().session(json!({}));
    assert_holds(&system(&mut sidecar), OWN_PROMPT);

    resume(&mut sidecar, json!({ "append_system_prompt": "second-prompt" }));
    let appended = system(&mut sidecar);
    assert!(holds(&appended, OWN_PROMPT) && holds(&appended, "second-prompt"));

    resume(&mut sidecar, json!({ "system_prompt": "third-prompt", "append_system_prompt": "" }));
    for _ in 0..2 {
        let system = system(&mut sidecar);
        assert!(holds(&system, "third-prompt") && !holds(&system, "second-prompt") && !holds(&system, OWN_PROMPT));
        put_to_sleep(&mut sidecar);
    }

    resume(&mut sidecar, json!({}));
    assert_holds(&system(&mut sidecar), "third-prompt");
}

/// A folder with instructions, and with hooks and a server that each leave a file when they run.
fn start_in_project(options: Value) -> Sidecar {
    let mut sidecar = Launch::new().greeted();
    let sandbox = &sidecar.sandbox;
    let hook = |file| json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": format!("touch {file}") }] }] } });
    write_user_settings(sandbox, hook("user-ran"));
    sandbox.write(sandbox.config_dir().join("CLAUDE.md"), "user-instructions");
    sandbox.write("CLAUDE.md", "project-instructions");
    sandbox.write(".claude/rules/style.md", "project-rule");
    sandbox.write(".claude/settings.json", hook("project-ran").to_string());
    sandbox.write(".claude/settings.local.json", hook("local-ran").to_string());
    sandbox.write(".claude/skills/deploy/SKILL.md", "---\ndescription: project-skill\n---\nDeploy.");
    sandbox.write(".claude/agents/helper.md", "---\nname: helper\ndescription: project-agent\n---\nHelp.");
    sandbox.write(
        ".mcp.json",
        json!({ "mcpServers": { "s": { "command": "touch", "args": ["server-ran"] } } }).to_string(),
    );
    sidecar.call("session.start", options);
    sidecar
}

#[track_caller]
fn check_loaded(options: Value, expected: &[&str]) {
    let mut sidecar = start_in_project(options.clone());
    let request = next_request(&mut sidecar);
    let told = ["user-instructions", "project-instructions", "project-rule", "project-skill", "project-agent"];
    let ran = ["user-ran", "project-ran", "local-ran", "server-ran"];
    if expected.contains(&"server-ran") {
        wait_until("the folder's server has started", || sidecar.sandbox.path("server-ran").exists());
    }
    let told = told.into_iter().filter(|text| holds(&request, text));
    let loaded: Vec<_> = told.chain(ran.into_iter().filter(|file| sidecar.sandbox.path(file).exists())).collect();
    assert_eq!(loaded, expected, "{options}");
}

#[test]
fn by_default_a_folder_gives_its_instructions_and_nothing_else() {
    check_loaded(json!({}), &["user-instructions", "project-instructions", "project-rule", "user-ran"]);
    check_loaded(json!({ "project_instructions": false }), &["user-instructions", "user-ran"]);
}

#[test]
fn setting_sources_choose_what_runs() {
    check_loaded(json!({ "setting_sources": [] }), &["project-instructions", "project-rule"]);
    check_loaded(
        json!({ "setting_sources": ["project", "local"] }),
        &[
            "project-instructions",
            "project-rule",
            "project-skill",
            "project-agent",
            "project-ran",
            "local-ran",
            "server-ran",
        ],
    );
    check_loaded(
        json!({ "setting_sources": ["project"], "project_instructions": false }),
        &["project-skill", "project-agent", "project-ran", "server-ran"],
    );
}

#[test]
fn env_wins_over_settings_and_no_secret_reaches_argv() {
    let mut sidecar = Launch::new().greeted();
    write_user_settings(&sidecar.sandbox, json!({ "env": { "A": "user", "B": "user", "C": "user" } }));
    sidecar
        .sandbox
        .write("own.json", format!("\u{feff}{}\r\n", json!({ "env": { "A": "hush-file", "B": "hush-file" } })));
    for (settings, b) in
        [(json!("own.json"), "hush-file"), (json!({ "env": { "A": "x", "B": "hush-inline" } }), "hush-inline")]
    {
        let state = sidecar.call(
            "session.start",
            json!({
                "env": { "A": "hush-env" },
                "settings": settings,
                "mcp_servers": { "s": { "command": "true", "env": { "TOKEN": "hush-server" } } },
                "agents": { "helper": { "description": "Helps.", "prompt": "hush-agent" } },
                "allowed_tools": ["Bash"],
            }),
        );
        let turn = sidecar.submit(echoing(bash("printenv A B C")));
        assert_eq!(sidecar.completed(&turn)["text"], format!("hush-env\n{b}\nuser"));
        let listed =
            std::process::Command::new("ps").args(["-ww", "-o", "args=", "-p", &state["cli_pid"].to_string()]).output();
        let argv = String::from_utf8(listed.unwrap().stdout).unwrap();
        assert!(argv.contains("--settings") && !argv.contains("hush") && !sidecar.stderr().contains("hush"), "{argv}");
        sidecar.call("session.close", json!({}));
    }
    assert_bad_param(&mut sidecar, "session.start", json!({ "settings": "missing.json" }), "settings");
}

#[test]
fn settings_that_the_cli_would_ignore_are_refused() {
    let mut sidecar = Launch::new().greeted();
    write_user_settings(&sidecar.sandbox, json!({ "model": 5 }));
    let options = json!({ "ask_all": true, "settings": { "cleanupPeriodDays": "soon" } });
    assert_bad_param(&mut sidecar, "session.start", options, "settings.cleanupPeriodDays");

    // The user's own broken file is no fault of the host's.
    sidecar.call("session.start", json!({ "ask_all": true, "settings": { "cleanupPeriodDays": 9 } }));
    sidecar.submit(echoing(bash("ls")));
    sidecar.allow();
}

#[test]
fn session_context_counts_what_the_model_would_get() {
    let mut sidecar = Launch::new().session(json!({}));
    let context = sidecar.call("session.context", json!({}));
    assert!((1..context["max_tokens"].as_u64().unwrap()).contains(&context["tokens"].as_u64().unwrap()), "{context}");
    let categories = context["categories"].as_array().unwrap();
    assert!(
        categories.iter().any(|part| part["name"] == "System prompt" && part["tokens"].as_u64() > Some(0)),
        "{context}"
    );

    let turn = sidecar.submit(script(json!([[{ "text": "a" }, { "wait_for": "go" }]])));
    sidecar.event("message.delta");
    assert!(sidecar.call("session.context", json!({}))["tokens"].as_u64() > Some(0));
    sidecar.sandbox.write("go", "");
    assert_eq!(sidecar.completed(&turn)["text"], "a");
}

#[test]
fn a_compaction_does_not_repeat_the_command_before_it() {
    let mut sidecar = Launch::new().session(json!({}));
    ["hi", "hi again", "/model sonnet"].iter().for_each(|prompt| _ = sidecar.turn(prompt));
    assert_eq!(sidecar.turn("/compact")["text"], "");
    assert_eq!(sidecar.seen("message.completed").len(), 3);
}
