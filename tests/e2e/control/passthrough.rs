//! `cli.control`, `raw_events` and `extra_args`: the ways to the CLI itself.

use super::*;

fn control(subtype: &str) -> Value {
    json!({ "request": { "subtype": subtype } })
}

#[test]
fn a_control_request_gets_the_clis_answer() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["Bash(make *)"] }));
    assert_holds(&sidecar.call("cli.control", control("list_permission_rules")), "make *");
    sidecar.turn("hi");
    put_to_sleep(&mut sidecar);
    let file = sidecar.sandbox.write("note.txt", "walrus");
    assert_holds(
        &sidecar.call("cli.control", json!({ "request": { "subtype": "read_file", "path": file } })),
        "walrus",
    );
    assert_eq!(sidecar.refused("cli.control", control("read_file"))["code"], "cliFailed");
    for subtype in ["no_such_request", "can_use_tool", "hook_callback"] {
        assert_eq!(sidecar.refused("cli.control", control(subtype))["code"], "unsupported");
    }
    assert_eq!(sidecar.turn("hi")["status"], "completed");
}

#[test]
fn a_control_request_that_an_op_owns_or_a_wake_would_lose_is_refused() {
    let mut sidecar = Launch::new().session(json!({}));
    let subtypes = "initialize interrupt end_session set_model set_permission_mode rename_session get_context_usage \
        mcp_message mcp_set_servers rewind_files rewind_conversation cancel_async_message update_queued_message \
        stop_task side_question apply_flag_settings set_max_thinking_tokens set_cwd set_mcp_permission_mode_override \
        set_peer_delivery seed_read_state register_repo_root claim_session remote_control ask_remote_control \
        channel_enable select_chrome_browser";
    for subtype in subtypes.split(' ') {
        assert_bad_param(&mut sidecar, "cli.control", control(subtype), "request.subtype");
    }
    for request in
        [json!({}), json!([]), json!({ "subtype": 5 }), json!({ "subtype": "reload_plugins", "add_plugins": [] })]
    {
        assert_bad_param(&mut sidecar, "cli.control", json!({ "request": request }), "request.subtype");
    }
    let twice = r#"{"subtype":"get_usage","subt\u0079pe":"set_permission_mode","mode":"plan"}"#;
    sidecar.send_raw(
        format!(r#"{{"kind":"request","id":"twice","op":"cli.control","params":{{"request":{twice}}}}}"#) + "\n",
    );
    assert_eq!(sidecar.response("twice")["error"]["code"], "malformedRequest");
    sidecar.call("cli.control", control("reload_plugins"));
}

#[test]
fn raw_events_carry_each_line_of_the_cli() {
    let mut sidecar = Launch::new().session(json!({ "raw_events": true }));
    assert_eq!(sidecar.turn("hi")["text"], "You said: hi");
    for kind in ["system", "stream_event", "assistant", "result"] {
        sidecar.event_where("cli.raw", |raw| raw["frame"]["type"] == kind);
    }
}

#[test]
fn extra_args_reach_the_cli_in_both_spellings() {
    for extra_args in [json!(["--agent", "pirate"]), json!(["--strict-mcp-config", "--agent=pirate"])] {
        let agents = json!({ "pirate": { "description": "Talks oddly.", "prompt": "be-a-pirate" } });
        let mut sidecar = Launch::new().session(json!({ "agents": agents, "extra_args": extra_args }));
        assert_holds(&next_request(&mut sidecar)["system"], "be-a-pirate");
    }
}

#[test]
fn no_spelling_takes_over_the_stream() {
    let mut sidecar = Launch::new().greeted();
    let arguments = "--output-format=text --input-format --print -p -pv -c -- - prompt --verbose=false --resume \
        --permission-prompt-tool=x --permission-prompts=none --sdk-url=x --session-id --settings={} --model \
        --args-from-env --await-initialize --await-claim --initialize-fields=settings --managed-settings-in-initialize";
    for argument in arguments.split(' ') {
        assert_bad_param(&mut sidecar, "session.start", json!({ "extra_args": [argument] }), "extra_args[0]");
        let behind_a_flag = json!({ "extra_args": ["--debug=x", argument] });
        assert_bad_param(&mut sidecar, "session.start", behind_a_flag, "extra_args[1]");
    }
    // Behind a flag that takes no value, a word would be a prompt or one of the CLI's commands.
    for extra_args in
        [json!(["--no-such-flag"]), json!(["--output-form=text"]), json!(["--strict-mcp-config", "a prompt"])]
    {
        assert_bad_param(&mut sidecar, "session.start", json!({ "extra_args": extra_args }), "extra_args");
    }
}
