//! Shapes of transcript that the CLI can't be made to write on demand. The end-to-end tests cover those that it can.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::process::environment::Environment;
use crate::store::record::Depth;
use crate::store::*;
use crate::wire::stored::HistoryParams;

const ID: Uuid = Uuid::from_u128(1);

struct Disk {
    store: Store,
    config: TempDir,
}

impl Disk {
    fn with(records: &[Value]) -> Self {
        let (config, mut env) = (TempDir::new().unwrap(), Environment::default());
        env.set(crate::claude::files::config::CONFIG_DIR_VAR, config.path());
        let disk = Self { store: Store::new(&env), config };
        disk.write("-w", ID, records);
        disk
    }

    fn session(&self) -> SessionStore {
        self.store.session(SessionId(ID), None, Depth::Places)
    }

    /// A string stands for a line as it is.
    fn write(&self, folder: &str, id: Uuid, records: &[Value]) {
        let folder = self.config.path().join("projects").join(folder);
        let lines = records.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), String::from) + "\n");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{id}.jsonl")), lines.collect::<String>()).unwrap();
    }

    fn history(&self, limit: u32) -> Vec<String> {
        let (mut params, mut all) = (HistoryParams { limit: Some(limit), ..Default::default() }, Vec::new());
        loop {
            let page = self.session().history(&params, &CancellationToken::new()).unwrap();
            assert!(page.next_cursor.is_none() || page.messages.len() == limit as usize);
            all.splice(0..0, page.messages.iter().map(|message| brief(&json!(message))));
            params.cursor = page.next_cursor;
            if params.cursor.is_none() {
                return all;
            }
        }
    }

    fn list(&self, params: Value) -> Value {
        json!(self.store.list(&serde_json::from_value(params).unwrap(), &CancellationToken::new()).unwrap())["sessions"]
            .take()
    }
}

fn brief(message: &Value) -> String {
    match message["tool_id"].as_str() {
        Some(tool) => format!("{tool}={}", message["content"][0]["text"].as_str().unwrap_or("?")),
        None => message["text"].as_str().unwrap().into(),
    }
}

fn link(parent: &str, uuid: &str, kind: &str, message: Value) -> Value {
    let parent = Some(parent).filter(|parent| !parent.is_empty());
    json!({ "parentUuid": parent, "type": kind, "message": message, "uuid": uuid, "cwd": "/w" })
}

fn user(parent: &str, text: &str) -> Value {
    link(parent, text, "user", json!({ "content": text }))
}

fn reply(parent: &str, text: &str) -> Value {
    link(parent, text, "assistant", json!({ "id": text, "content": [{ "type": "text", "text": text }] }))
}

fn call(parent: &str, message: &str, tool: &str) -> Value {
    let block = json!({ "type": "tool_use", "id": tool, "name": "Bash", "input": {} });
    link(parent, tool, "assistant", json!({ "id": message, "content": [block] }))
}

fn result(tool: &str) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": tool, "content": "ok" });
    link(tool, &format!("{tool}-result"), "user", json!({ "content": [block] }))
}

fn rewound_to(leaf: Option<&str>) -> Value {
    json!({ "type": "last-prompt", "leafUuid": leaf, "explicit": true })
}

fn with(mut record: Value, member: &str, value: Value) -> Value {
    record[member] = value;
    record
}

#[track_caller]
fn check(records: &[Value], expected: &[&str]) {
    let disk = Disk::with(records);
    for limit in [1, 2, 100] {
        assert_eq!(disk.history(limit), expected, "in pages of {limit}");
    }
}

#[test]
fn a_gap_is_not_bridged_to_a_rewound_turn() {
    check(
        &[user("", "a"), reply("a", "b"), user("b", "gone"), rewound_to(Some("b")), json!("{\"torn"), reply("c", "d")],
        &["a", "b", "d"],
    );
    check(&[user("", "gone"), rewound_to(None), json!("{\"torn"), reply("c", "d")], &["d"]);
}

#[test]
fn a_leaf_that_was_never_written_is_passed_over() {
    check(&[user("", "a"), reply("a", "b"), rewound_to(Some("lost"))], &["a", "b"]);
}

#[test]
fn the_other_writer_of_a_file_is_left_out() {
    let records = [
        user("", "a"),
        call("a", "m", "t"),
        user("a", "other"),
        result("t"),
        reply("other", "x"),
        reply("t-result", "b"),
    ];
    check(&records, &["a", "t@m=ok", "b"]);
}

#[test]
fn sidechains_and_quoted_records_are_left_out() {
    let blob = json!({ "type": "api-request-blob", "message": { "content": "b" }, "quoted": user("a", "c") });
    check(&[user("", "a"), with(user("", "side"), "isSidechain", json!(true)), blob], &["a"]);
}

#[test]
fn a_lone_surrogate_a_bom_and_lost_writes_cost_nothing() {
    let lone = reply("a", "b").to_string().replace(r#""text":"b""#, r#""text":"b\ud83d""#);
    let records = [json!(format!("\u{feff}{}", user("", "a"))), json!(lone), json!(format!("\0\0{}", user("b", "c")))];
    check(&records, &["a", "b\u{fffd}", "c"]);
}

#[test]
fn parallel_calls_survive_a_long_dead_branch_after_them() {
    let mut records = vec![user("", "a"), call("a", "m", "t1"), call("t1", "m", "t2"), result("t2"), result("t1")];
    records.extend((0..20_000).map(|n| result(&format!("dead{n}"))));
    records.push(user("t1-result", "b"));
    assert_eq!(Disk::with(&records).history(100), ["a", "t1@m=ok", "t2@m=ok", "b"]);
}

#[test]
fn blocks_without_an_index_are_counted() {
    let disk = Disk::with(&[call("", "m", "t1"), call("t1", "m", "t2"), result("t2"), result("t1")]);
    let page = disk.session().history(&HistoryParams::default(), &CancellationToken::new()).unwrap();
    assert_eq!(page.messages.iter().map(|message| &message.id).collect::<Vec<_>>(), ["m:0", "m:1"]);
}

#[test]
fn a_page_ends_once_past_16_mib() {
    let long = |parent, uuid| link(parent, uuid, "user", json!({ "content": "x".repeat(9 << 20) }));
    let disk = Disk::with(&[user("", "a"), long("a", "b"), long("b", "c")]);
    let page = disk.session().history(&HistoryParams::default(), &CancellationToken::new()).unwrap();
    assert_eq!((page.messages.len(), page.next_cursor.is_some()), (2, true));
}

#[test]
fn directories_that_share_a_folder_keep_their_own_sessions() {
    let disk = Disk::with(&[]);
    for (id, cwd) in [(2, "/a/b"), (3, "/a.b"), (4, "/moved/from/here")] {
        disk.write("-a-b", Uuid::from_u128(id), &[with(user("", cwd), "cwd", json!(cwd))]);
    }
    let listed = disk.list(json!({ "cwd": "/a/b/" }));
    let mut cwds: Vec<_> = listed.as_array().unwrap().iter().map(|it| it["cwd"].as_str().unwrap()).collect();
    cwds.sort_unstable();
    assert_eq!(cwds, ["/a/b", "/moved/from/here"]);
}

#[test]
fn a_title_and_a_move_are_found_behind_a_long_line() {
    let disk = Disk::with(&[
        user("", "a"),
        json!({ "type": "custom-title", "customTitle": "mine" }),
        json!({ "type": "ai-title", "aiTitle": "generated" }),
        json!({ "type": "relocated", "relocatedCwd": "/new" }),
        json!({ "type": "padding", "text": "x".repeat(1 << 20) }),
    ]);
    let summary = disk.session().summary().unwrap();
    assert_eq!((summary.title.as_deref(), summary.cwd), (Some("mine"), Some("/new".into())));
}

#[test]
fn a_search_ignores_case_in_any_script_and_sees_through_escapes() {
    let text = format!("{} İ ΟΔΟΣ say \"Hi\"\nÉ {}", "a".repeat(70), "z".repeat(70));
    let disk = Disk::with(&[user("", &text)]);
    for query in ["οδος", "SAY \"hi\"", "\"\né", "i οδ"] {
        let snippet = disk.list(json!({ "query": query }))[0]["snippet"].to_string();
        assert!(snippet.starts_with("\"…a") && snippet.contains("ΟΔΟΣ") && snippet.ends_with("z…\""), "{snippet}");
    }
    assert_eq!(disk.list(json!({ "query": "parentUuid" })), json!([]));
}

/// A turn whose calls finish in the given order, and the messages that it shows.
fn turn(name: usize, parent: &str, order: &[usize]) -> (Vec<Value>, Vec<String>) {
    let (prompt, answer, tool) = (format!("p{name}"), format!("a{name}"), |n| format!("t{name}.{n}"));
    let (mut records, mut shown, mut last) = (vec![user(parent, &prompt)], vec![prompt.clone()], prompt);
    for n in 0..order.len() {
        records.push(call(&last, &format!("m{name}"), &tool(n)));
        shown.push(format!("{}@m{name}=ok", tool(n)));
        last = tool(n);
    }
    records.extend(order.iter().map(|&n| result(&tool(n))));
    records.push(reply(records.last().unwrap()["uuid"].as_str().unwrap(), &answer));
    shown.push(answer);
    (records, shown)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: Some(Box::new(proptest::test_runner::FileFailurePersistence::WithSource("seeds"))),
        ..Default::default()
    })]

    #[test]
    fn pages_add_up_and_a_torn_line_costs_only_itself(
        turns in prop::collection::vec(
            ((0..4usize).prop_flat_map(|calls| Just((0..calls).collect::<Vec<_>>()).prop_shuffle()), any::<bool>()),
            1..6,
        ),
        limit in 1..8u32,
        torn: prop::sample::Index,
    ) {
        let (mut records, mut shown, mut leaf) = (Vec::new(), Vec::<String>::new(), String::new());
        for (name, (order, is_rewound)) in turns.iter().enumerate() {
            let (more_records, more_shown) = turn(name, &leaf, order);
            records.extend(more_records);
            if *is_rewound {
                records.push(with(rewound_to(shown.last().map(String::as_str)), "cutUuid", json!(format!("p{name}"))));
            } else {
                shown.extend(more_shown);
                leaf = format!("a{name}");
            }
        }
        prop_assert_eq!(&Disk::with(&records).history(limit), &shown);

        let torn = torn.index(records.len());
        if let Some(uuid) = records[torn]["uuid"].as_str().map(String::from) {
            records[torn] = json!(records[torn].to_string()[..30]);
            shown.retain(|message| message.split('@').next() != Some(&uuid));
            for message in shown.iter_mut().filter(|message| message.split_once('@').is_some_and(|(call, _)| format!("{call}-result") == uuid)) {
                *message = message.replace("=ok", "=?");
            }
            prop_assert_eq!(Disk::with(&records).history(limit), shown);
        }
    }
}

#[test]
fn prompts_from_an_editor_and_shell_commands_show_as_they_were_typed() {
    let opened = json!({ "type": "text", "text": "<ide_opened_file>The user opened a.py.</ide_opened_file>" });
    for (content, shown) in [
        (json!([opened, { "type": "text", "text": "Fix it" }]), "Fix it"),
        (json!("<ide_selection>1: x</ide_selection>\nWhy?\n<system-reminder>Be brief.</system-reminder>"), "Why?"),
        (json!("What is <ide_selection>x</ide_selection>"), "What is <ide_selection>x</ide_selection>"),
        (json!("<bash-input>ls</bash-input>"), "! ls"),
    ] {
        let disk = Disk::with(&[with(user("", "a"), "message", json!({ "role": "user", "content": content }))]);
        assert_eq!(disk.history(1), [shown]);
        assert_eq!(disk.list(json!({}))[0]["first_prompt"], shown);
    }
}

#[test]
fn a_record_that_was_cut_short_is_not_saved() {
    let disk = Disk::with(&[user("", "a"), json!(r#"{"uuid":"b","message":{"content":"Hel"#)]);
    let path = disk.session().transcript().unwrap().unwrap();
    assert_eq!(["a", "b", "c"].map(|uuid| super::saved::has_record(&path, uuid).unwrap()), [true, false, false]);
}
