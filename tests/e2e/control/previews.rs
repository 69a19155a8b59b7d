//! The `patch` of a permission request, checked against the one that follows.

use super::*;

/// Allows the call on a file that holds `before`, and returns the patches of its request and of its completion.
#[track_caller]
fn patches(sidecar: &mut Sidecar, name: &str, before: Option<&[u8]>, tool: &str, mut input: Value) -> [Value; 2] {
    let path = if tool == "NotebookEdit" { "notebook_path" } else { "file_path" };
    if input.get(path).is_none() {
        input[path] = json!(sidecar.sandbox.path(name));
    }
    let read = before.map(|bytes| call("Read", json!({ "file_path": sidecar.sandbox.write(name, bytes), "limit": 5 })));
    let turn = sidecar.submit(script(read.into_iter().chain([call(tool, input)]).collect()));
    let request = sidecar.request("permission.request");
    sidecar.answer(&request, json!({ "behavior": "allow" }));
    let completed = sidecar.event_where("tool.completed", |call| call["tool_id"] == request["params"]["tool_id"]);
    sidecar.completed(&turn);
    assert_eq!(completed["is_error"], false, "{name}: {completed}");
    [request["params"]["patch"].clone(), completed["patch"].clone()]
}

#[track_caller]
fn assert_all_previewed(cases: Vec<(&str, Option<&str>, &str, Value)>) {
    let mut sidecar = Launch::new().session(json!({}));
    let wrong = cases.into_iter().filter_map(|(name, before, tool, input)| {
        let [preview, made] = patches(&mut sidecar, name, before.map(str::as_bytes), tool, input);
        (preview.is_null() || preview != made).then(|| format!("{name}:\n{preview}\n{made}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn edit(old: &str, new: &str) -> Value {
    json!({ "old_string": old, "new_string": new })
}

#[test]
fn an_edit_is_previewed() {
    let all = |old, new| json!({ "old_string": old, "new_string": new, "replace_all": true });
    let long = format!("\told\n{}", "\ta line that stays\n".repeat(20_000));
    let relative = json!({ "file_path": "./relative", "old_string": "old", "new_string": "new" });
    let cases = [
        ("plain", "a\n\told\nb", edit("old", "new  \n$& newer")),
        ("crlf", "a\r\nold\r\nb\r\n", edit("old\nb", "new\nc")),
        ("lone cr", "a\nold\nb\rc\n", edit("old", "new")),
        ("curly", "é “old” isn’t\n", edit("\"old\" isn't", "(\"new\") 'is' it's")),
        ("curly kept", "“old”\n", edit("“old”", "\"new\"")),
        ("all", "old old\n1\n2\n3\n4\n5\n6\n7\nold\n", all("old", "new")),
        ("all curly", "“old”\n“old”\n", all("\"old\"", "\"new\"")),
        ("deleted line", "a\nold\nb\n", edit("old", "")),
        ("bom", "\u{feff}a\nold\n", edit("old", "new")),
        ("escapes", "caf\\u00e9 old\n", edit("old", "né")),
        ("long", &long, edit("old", "new")),
        ("relative", "old\n", relative),
    ];
    let cases = cases.into_iter().map(|(name, before, input)| (name, Some(before), "Edit", input));
    assert_all_previewed(cases.chain([("new", None, "Edit", edit("", "a\n"))]).collect());
}

#[test]
fn a_write_and_a_notebook_edit_are_previewed() {
    let cell = |id| json!({ "cell_type": "code", "execution_count": 1, "id": id, "metadata": {}, "outputs": [], "source": ["é"] });
    let notebook = format!(
        "{:#}\n",
        json!({ "cells": [cell("a"), cell("b")], "metadata": {}, "nbformat": 4, "nbformat_minor": 5 })
    );
    let write = |content| json!({ "content": content });
    assert_all_previewed(vec![
        ("folder/new", None, "Write", write("a \n\tb")),
        ("new crlf", None, "Write", write("a\r\nb\r\n")),
        ("empty", Some(""), "Write", write("a\n")),
        ("replaced", Some("\ta\nb\n"), "Write", write("\ta\nc\n")),
        ("crlf", Some("a\r\nb\r\n"), "Write", write("a\nc\n")),
        ("crlf kept", Some("a\r\nb\r\n"), "Write", write("a\r\nc\r\n")),
        ("bom", Some("\u{feff}a\nb\n"), "Write", write("a\nc\n")),
        ("only a bom", Some("\u{feff}"), "Write", write("a\n")),
        ("relative", None, "Write", json!({ "file_path": "relative", "content": "a" })),
        ("a.ipynb", Some(&notebook), "NotebookEdit", json!({ "cell_id": "b", "new_source": "1\n2" })),
        (
            "b.ipynb",
            Some(notebook.trim_end()),
            "NotebookEdit",
            json!({ "cell_id": "a", "new_source": "", "edit_mode": "delete" }),
        ),
    ]);
}

#[test]
fn a_file_that_is_not_utf_8_is_asked_about_with_no_patch() {
    let mut sidecar = Launch::new().session(json!({}));
    let [preview, _] = patches(&mut sidecar, "utf-16", Some(b"\xff\xfeo\0l\0d\0\n\0"), "Edit", edit("old", "new"));
    assert_eq!(preview, Value::Null);
}
