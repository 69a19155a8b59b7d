//! The `patch` of an edit, checked by applying it.

use std::process::Command;

use super::*;

/// Runs the step on a file that holds `before`, and applies its patch to a copy.
#[track_caller]
fn check(sidecar: &mut Sidecar, name: &str, before: Option<&str>, tool: &str, mut input: Value) {
    let (file, copy) = (sidecar.sandbox.path(name), sidecar.sandbox.write("copy", before.unwrap_or_default()));
    input["file_path"] = json!(file);
    let read = before.map(|text| call("Read", json!({ "file_path": sidecar.sandbox.write(name, text) })));
    sidecar.turn(script(read.into_iter().chain([call(tool, input)]).collect()));
    let completed = sidecar.event_where("tool.completed", |completed| completed["tool_name"] == tool);
    let patch = completed["patch"].as_str().unwrap_or_else(|| panic!("{name} has no patch: {completed}"));
    let mut apply = Command::new("patch");
    let applied = apply.args(["--binary", "--fuzz=0", "--force"]).arg(&copy).arg(sidecar.sandbox.write("diff", patch));
    assert!(applied.output().expect("patch runs").status.success(), "{name}: {patch:?} does not apply");
    assert_eq!(std::fs::read_to_string(copy).unwrap(), std::fs::read_to_string(file).unwrap(), "{name}: {patch:?}");
}

#[test]
fn a_patch_turns_the_old_file_into_the_new_one() {
    let mut sidecar = Launch::new().session(json!({ "permission_mode": "acceptEdits" }));
    let long = format!("old\n{}old\n", "same\n".repeat(20));
    for (name, before, old, new) in [
        ("plain", "a\nold\nb\n", "old", "new\nnewer"),
        ("two hunks", &long, "old", "new"),
        ("no final newline", "a\nold", "old", "new"),
        ("signs", "-- a & $b\nold\n++ é\n", "old", "$& \\n"),
        ("emptied", "old\n", "old\n", ""),
        ("tabs", "\tif a {\n\t\told\n\t}\n", "old", "new\n\t\tnewer"),
        ("two hunks with tabs", &long.replace('\n', "\n\t"), "old", "new\nnewer"),
        ("spaces to a tab", "all:\n  make\n", "  make", "\tmake"),
        ("deleted line", "\ta\nold\n\tb", "old", ""),
        ("bom", "\u{feff}a\nold\n", "old", "new"),
        ("crlf", "a\r\nold\r\nb", "old", "new\nnewer"),
    ] {
        check(
            &mut sidecar,
            name,
            Some(before),
            "Edit",
            json!({ "old_string": old, "new_string": new, "replace_all": true }),
        );
    }
    for (name, before, content) in [
        ("created", None, "a\n\tb\n"),
        ("created open", None, "a"),
        ("replaced", Some("\ta\nb\n"), "\ta\n\tc"),
        ("filled", Some(""), "a\n"),
        ("crlf to lf", Some("a\r\nb\r\n"), "a\nb\nc\n"),
        ("crlf kept", Some("a\r\nb\r\n"), "a\r\nc\r\n"),
        ("lf to crlf", Some("a\nb\n"), "a\r\nc\r\n"),
    ] {
        check(&mut sidecar, name, before, "Write", json!({ "content": content }));
    }
    check(&mut sidecar, "created by edit", None, "Edit", json!({ "old_string": "", "new_string": "a\n" }));
    assert!(
        sidecar.seen("tool.completed").iter().all(|tool| tool["tool_name"] != "Read" || tool.get("patch").is_none())
    );
}

#[test]
fn an_edit_whose_bytes_are_not_certain_has_no_patch() {
    let mut sidecar = Launch::new().session(json!({ "permission_mode": "acceptEdits" }));
    for (name, before) in [("mixed", &b"a\r\nold\nb\r\n"[..]), ("utf-16", b"\xff\xfeo\0l\0d\0\n\0")] {
        let file = sidecar.sandbox.write(name, before);
        let edit = call("Edit", json!({ "file_path": file, "old_string": "old", "new_string": "new" }));
        sidecar.turn(script(json!([call("Read", json!({ "file_path": file })), edit])));
        let edited = sidecar.event_where("tool.completed", |tool| tool["tool_name"] == "Edit");
        assert_eq!((&edited["is_error"], edited.get("patch")), (&json!(false), None), "{name}");
    }
}
