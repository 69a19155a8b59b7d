//! The sidecar finds the CLI's files wherever settings or a script around the CLI have put them.

use std::path::Path;

use super::*;

/// Runs a command whose output has to stream, and deletes the session, whose files have to leave `base`.
#[track_caller]
fn check_temp_files(sidecar: &mut Sidecar, base: &Path) {
    let id =
        sidecar.call("session.start", json!({ "live_output": true, "allowed_tools": ["Bash"] }))["session_id"].take();
    // Nothing but its file tells of this command, since it never becomes a task.
    let turn = sidecar.submit(echoing(bash("echo early; until [ -e seen ]; do sleep 0.05; done")));
    assert_holds(&sidecar.event("shell.output")["text"], "early");
    sidecar.sandbox.write("seen", "");
    sidecar.completed(&turn);
    let children = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let has_files = || children(base).flat_map(|it| children(&it)).any(|it| it.join(id.as_str().unwrap()).exists());
    sidecar.call("session.close", json!({}));
    assert!(has_files());
    sidecar.call("session.delete", json!({ "session_id": id }));
    assert!(!has_files());
}

#[test]
fn settings_may_move_the_temp_folder_and_the_list_but_not_the_store() {
    let mut sidecar = Launch::new().greeted();
    let (base, elsewhere) = (sidecar.sandbox.root().join("t"), sidecar.sandbox.root().join("elsewhere"));
    let env = json!({
        "CLAUDE_CODE_TMPDIR": base, "CLAUDE_CODE_TASK_LIST_ID": "our list", "CLAUDE_CONFIG_DIR": elsewhere,
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    });
    write_user_settings(&sidecar.sandbox, json!({ "env": env }));
    check_temp_files(&mut sidecar, &base);
    assert!(!elsewhere.join("projects").exists());
    sidecar.call("session.start", json!({ "todos": true }));
    sidecar.turn(echoing(call("TaskCreate", json!({ "subject": "one", "description": "why" }))));
    sidecar.event_where("session.updated", |state| state["todos"][0]["text"] == "one");
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_around_the_cli_may_move_the_temp_folder() {
    let sandbox = Sandbox::new();
    let base = sandbox.root().join("t");
    let variables = format!("CLAUDE_CODE_TMPDIR={} CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", base.display());
    let cli = sandbox.write_program("wrapped", &format!("{variables} exec {} \"$@\"", real_cli().display()));
    check_temp_files(&mut Launch::inside(&sandbox).cli(cli).greeted(), &base);
}
