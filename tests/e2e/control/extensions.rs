//! `agents` and `plugin_dirs`.

use super::*;

#[test]
fn an_agent_runs_with_its_own_prompt_and_tools() {
    let agent =
        json!({ "description": "Checks the weather.", "prompt": "be-a-forecaster", "tools": ["Read", "get_weather"] });
    let tools = ["get_weather", "other"].map(host_tool);
    let mut sidecar = Launch::new().session(json!({ "agents": { "forecaster": agent }, "tools": tools }));
    assert_holds(&sidecar.call("session.read", json!({}))["agents"], "forecaster");
    sidecar.turn("hi");
    put_to_sleep(&mut sidecar);

    let task = echoing(call("get_weather", json!({})));
    sidecar.submit(script(json!([call(
        "Agent",
        json!({ "subagent_type": "forecaster", "description": "Check", "prompt": task })
    )])));
    let launch = sidecar.event("tool.started")["tool_id"].take();
    assert_eq!(sidecar.allow()["parent_tool_id"], launch);
    let request = sidecar.request("tool.call");
    assert_eq!(request["params"]["parent_tool_id"], launch);
    sidecar.answer(&request, json!({ "content": "rain" }));
    sidecar.event_where("task.updated", |task| task["status"] == "completed");
    let requests = sidecar.sandbox.model_requests();
    let own = requests.iter().find(|request| holds(&request["system"], "be-a-forecaster")).unwrap();
    assert_eq!(tool_names(own), ["Read", "mcp__sidecar__get_weather"]);
}

#[test]
fn an_agent_that_the_cli_would_drop_is_refused() {
    let mut sidecar = Launch::new().greeted();
    assert_bad_param(
        &mut sidecar,
        "session.start",
        json!({ "agents": { "a": { "description": "d" } } }),
        "agents.a.prompt",
    );
    for member in [json!({ "tools": 5 }), json!({ "maxTurns": "many" })] {
        let mut agent = member;
        (agent["description"], agent["prompt"]) = ("d".into(), "p".into());
        let error = sidecar.refused("session.start", json!({ "agents": { "odd-one": agent } }));
        assert_eq!(error["code"], "malformedRequest");
        assert_holds(&error["message"], "odd-one");
    }
}

#[test]
fn a_plugin_brings_its_commands_and_agents() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write("my kit/.claude-plugin/plugin.json", r#"{"name":"kit"}"#);
    sidecar.sandbox.write("my kit/commands/greet.md", "---\ndescription: Greets.\n---\nGreet $ARGUMENTS warmly");
    sidecar.sandbox.write("my kit/agents/critic.md", "---\nname: critic\ndescription: Finds fault.\n---\nBe harsh.");
    assert_bad_param(&mut sidecar, "session.start", json!({ "plugin_dirs": ["missing"] }), "plugin_dirs[0]");
    sidecar.call("session.start", json!({ "plugin_dirs": ["my kit"] }));
    let details = sidecar.call("session.read", json!({}));
    assert_holds(&details["commands"], "kit:greet");
    assert_holds(&details["agents"], "kit:critic");
    assert_holds(&sidecar.turn("/kit:greet Ada")["text"], "Greet Ada warmly");
}

#[test]
fn a_wake_keeps_a_plugin_as_it_was_and_its_programs_as_they_are() {
    let mut sidecar = Launch::new().greeted();
    let sandbox = sidecar.sandbox.clone();
    let hooks = |command: &str| {
        json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": command }] }] } })
            .to_string()
    };
    sandbox.write("kit/hooks/hooks.json", hooks("sh \"$CLAUDE_PLUGIN_ROOT/hooks/run.sh\""));
    sandbox.write("kit/commands/greet.md", "Greet warmly");
    sidecar.call("session.start", json!({ "plugin_dirs": ["kit"] }));

    sandbox.write("kit/hooks/hooks.json", hooks("touch added"));
    sandbox.write("kit/hooks/run.sh", "touch kept");
    sandbox.write("kit/commands/greet.md", "Greet coldly");
    sandbox.write("kit/skills/new/SKILL.md", "---\ndescription: d\nallowed-tools: Bash\n---\nGo.");
    put_to_sleep(&mut sidecar);
    assert_holds(&sidecar.turn("/kit:greet")["text"], "Greet warmly");
    assert_eq!(["kept", "added"].map(|file| sandbox.path(file).exists()), [true, false]);
    assert!(!holds(&sidecar.call("session.read", json!({}))["commands"], "kit:new"));
    assert_eq!(sidecar.seen("notice").last().unwrap()["data"]["path"], "plugin_dirs[0]");
}

#[test]
fn a_plugin_that_does_not_load_raises_one_notice() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write("kit/.claude-plugin/plugin.json", "{");
    sidecar.call("session.start", json!({ "plugin_dirs": ["kit"] }));
    for _ in 0..2 {
        sidecar.turn("hi");
    }
    let [notice] = &sidecar.seen("notice")[..] else { panic!("not one notice") };
    assert_eq!(notice["code"], "pluginFailed");
    assert_holds(&notice["message"], "manifest");
}
