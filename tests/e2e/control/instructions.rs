//! The project's instructions reach the model as they do when the CLI loads the whole folder.

use super::*;

const FILES: [(&str, &str); 16] = [
    ("CLAUDE.md", "@outside.md"),
    ("CLAUDE.local.md", ""),
    ("outside.md", ""),
    (".claude/CLAUDE.md", ""),
    (".claude/rules/all.md", ""),
    (".claude/rules/excluded.md", ""),
    ("other/CLAUDE.md", ""),
    ("package/CLAUDE.md", ""),
    ("package/CLAUDE.local.md", "@notes.md"),
    ("package/notes.md", ""),
    ("package/AGENTS.md", ""),
    ("package/.claude/rules/rust.md", "---\npaths: \"**/*.{rs,toml}\"\n---"),
    ("package/read/CLAUDE.md", ""),
    ("package/read/.claude/rules/all.md", ""),
    ("package/shown/CLAUDE.local.md", ""),
    ("package/named/CLAUDE.md", ""),
];

/// How often the model has each file after each of three turns.
fn counts(files: &[(&str, &str)], mut options: Value) -> Vec<Vec<usize>> {
    let mut sidecar = Launch::new().greeted();
    for (name, start) in files {
        sidecar.sandbox.write(name, format!("{start}\n(text of {name})"));
    }
    let [file, ..] =
        ["read/a.rs", "shown/a", "named/a"].map(|name| sidecar.sandbox.write(format!("package/{name}"), "a"));
    (options["cwd"], options["settings"]) = (json!("package"), json!({ "claudeMdExcludes": ["**/excluded.md"] }));
    sidecar.call("session.start", options);
    let read = call("Read", json!({ "file_path": file }));
    let count = |prompt| {
        sidecar.turn(prompt);
        let request = last_request(&sidecar).to_string();
        files.iter().map(|(name, _)| request.matches(&format!("(text of {name})")).count()).collect()
    };
    ["hi".into(), script(json!([read, read, bash("cat shown/a")])), "see @named/a".into()].map(count).into()
}

#[test]
fn each_file_is_loaded_once_and_when_the_cli_would_load_it() {
    let agents =
        [("AGENTS.md", ""), ("package/AGENTS.md", ""), ("package/read/AGENTS.md", ""), ("package/shown/CLAUDE.md", "")];
    for files in [&FILES[..], &agents] {
        let of_cli = counts(files, json!({ "setting_sources": ["user", "project", "local"] }));
        assert_eq!(counts(files, json!({})), of_cli);
        assert!(of_cli[0].contains(&1) && of_cli[0] != of_cli[1]);
    }
    for sources in [json!([]), json!(["project", "local"])] {
        let none = counts(&FILES[..3], json!({ "setting_sources": sources, "project_instructions": false }));
        assert_eq!(none, [[0; 3]; 3]);
    }
}

#[test]
fn a_subagent_gets_them_and_a_long_file_arrives_whole() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write("CLAUDE.local.md", "local-rule");
    sidecar.sandbox.write("sub/CLAUDE.md", format!("{}last-rule", "a rule\n".repeat(2000)));
    let read = call("Read", json!({ "file_path": sidecar.sandbox.write("sub/a", "a") }));
    sidecar.call("session.start", json!({}));
    sidecar.turn(script(json!([subagent(json!([read, "read"]), false), "done"])));
    let requests = sidecar.sandbox.model_requests();
    assert!(requests.iter().all(|request| holds(request, "local-rule")));
    assert_eq!(requests.iter().map(|it| holds(it, "last-rule")).collect::<Vec<_>>(), [false, false, true, false]);
}

#[test]
fn no_link_or_import_brings_in_a_file_that_the_model_may_not_read() {
    let mut sidecar = Launch::new().greeted();
    let sandbox = sidecar.sandbox.clone();
    let outside = sandbox.write("../private", "made-up-secret");
    sandbox.write(".env", "made-up-secret");
    sandbox.write(".claude/settings.json", r#"{ "permissions": { "deny": ["Read(/.env)"] } }"#);
    sandbox.write("CLAUDE.local.md", "local-rule @.env @../private");
    std::os::unix::fs::symlink(outside, sandbox.path("AGENTS.md")).unwrap();
    sidecar.call("session.start", json!({}));
    let request = next_request(&mut sidecar);
    assert!(holds(&request, "local-rule") && !holds(&request, "made-up-secret"));
    sandbox.write("CLAUDE.md", "shared-rule @.env");
    put_to_sleep(&mut sidecar);
    sidecar.turn("/clear");
    let request = next_request(&mut sidecar);
    assert!(holds(&request, "shared-rule") && !holds(&request, "made-up-secret"));
}
