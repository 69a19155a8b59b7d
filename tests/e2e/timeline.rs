//! The timeline: what its items hold, and that live, late and stored ones are the same.

use serde_json::{Value, json};

use crate::harness::*;

/// A host that follows one session from the page that it read.
struct Follower {
    session: Value,
    screen: Screen,
    taken: usize,
}

impl Follower {
    fn new(s: &mut Sidecar, mut params: Value) -> Self {
        params["follow"] = true.into();
        let page = s.call("timeline.read", params);
        let taken = s.frames().iter().rposition(|frame| frame["result"] == page).unwrap();
        Self { session: page["session_id"].clone(), screen: Screen::of(&page), taken }
    }

    fn items(&mut self, s: &Sidecar) -> Vec<Value> {
        let new = s.frames()[self.taken..].iter().filter(|frame| frame["params"]["session_id"] == self.session);
        new.for_each(|frame| self.screen.take(frame));
        self.taken = s.frames().len();
        self.screen.items()
    }

    #[track_caller]
    fn until(&mut self, s: &mut Sidecar, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        while !holds(&self.items(s)) {
            s.wait("a change of an item", |frame| frame["op"].as_str().is_some_and(|op| op.starts_with("item.")));
        }
        self.items(s)
    }

    /// Ends the sidecar, and gives another that has read the same items from the store, also a few at a time.
    #[track_caller]
    fn restart(&mut self, mut s: Sidecar) -> Sidecar {
        s.finish();
        self.items(&s);
        let mut later = Launch::inside(&s.sandbox).greeted();
        for limit in [1000, 1, 3] {
            let items = read_all(&mut later, &self.session, limit);
            self.screen.agrees_with(&json!({ "items": items })).unwrap_or_else(|problem| panic!("{limit}: {problem}"));
            assert_eq!(items.len(), self.screen.items().len());
        }
        later
    }
}

fn read_all(s: &mut Sidecar, session: &Value, limit: usize) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let mut page = s.call("timeline.read", json!({ "session_id": session, "limit": limit, "cursor": cursor }));
        let found = page["items"].as_array().unwrap();
        assert!(found.iter().filter(|item| item["parent_tool_id"].is_null()).count() <= limit);
        items.extend(found.iter().cloned());
        cursor = page["next_cursor"].take();
        if cursor.is_null() {
            return Screen::of(&json!({ "items": items })).items();
        }
    }
}

/// Each item as its role or subtype, with its status unless that is `completed`.
fn outline(items: &[Value]) -> String {
    let word = |item: &Value| {
        let name = item["subtype"].as_str().or(item["role"].as_str()).unwrap();
        let indent = if item["parent_tool_id"].is_null() { "" } else { ">" };
        format!("{indent}{name}:{}", item["status"].as_str().unwrap()).replace(":completed", "")
    };
    items.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn calls(items: &[Value]) -> Vec<&Value> {
    items.iter().filter(|item| item["role"] == "tool").collect()
}

fn followed(options: Value) -> (Sidecar, Follower) {
    let mut s = Launch::new().session(options);
    let follower = Follower::new(&mut s, json!({}));
    (s, follower)
}

/// Leaves the transcripts as a terminal would have: with no record.
fn remove_records(s: &Sidecar) {
    std::fs::remove_dir_all(s.sandbox.config_dir().join("claude-sidecar")).unwrap();
}

#[test]
fn a_call_waits_with_its_approval_and_a_prompt_shows_while_it_is_queued() {
    let (mut s, mut f) = followed(json!({}));
    s.submit(script(
        json!([[{ "thinking": "Hm" }, { "text": "One" }, { "more": " two" }, bash("touch a")], bash("touch b"), "A"]),
    ));
    let (second, request) = (s.submit(says("B")), s.request("permission.request"));
    let items = f.items(&s);
    assert_eq!(outline(&items), "user thinking assistant tool:waiting user:queued");
    assert_eq!(items[3]["approval"], json!({ "id": request["id"], "op": request["op"], "params": request["params"] }));
    s.answer(&request, json!({ "behavior": "allow" }));
    let request = s.request("permission.request");
    s.answer(&request, json!({ "behavior": "deny" }));
    let (end, items) = (s.completed(&second), f.items(&s));
    assert_eq!(outline(&items), "user thinking assistant tool tool:denied assistant turn user assistant turn");
    assert_eq!((&items[2]["text"], &items[9]["cost_usd"]), (&json!("One two"), &end["cost_usd"]));
    let history = s.call("session.history", json!({}));
    let ids =
        |all: &[Value]| all.iter().filter(|it| it["role"] != "turn").map(|it| it["id"].clone()).collect::<Vec<_>>();
    assert_eq!(ids(&items), ids(history["messages"].as_array().unwrap()));
    f.restart(s);
}

#[test]
fn a_command_shows_its_own_output_and_no_words_for_the_model() {
    let (mut s, mut f) = followed(json!({ "allowed_tools": ["Bash"] }));
    let commands = ["echo out; echo err >&2; exit 3", "true", "seq 1 50000", "seq 1 50000; exit 1"].map(bash);
    s.turn(script(json!([commands, "A"])));
    let stopped = s.submit(script(json!([bash("echo so far; sleep 600")])));
    f.until(&mut s, |items| calls(items).len() == 5 && calls(items)[4]["text"] == "so far\n");
    s.call("turn.interrupt", json!({ "turn_id": stopped }));
    let items = f.items(&s);
    assert_eq!(
        outline(&items),
        "user tool:failed tool tool tool:failed assistant turn user tool:interrupted turn:interrupted"
    );
    let texts: Vec<_> = calls(&items).iter().map(|call| call["text"].as_str().unwrap()).collect();
    assert_eq!([texts[0], texts[1], texts[4]], ["out\nerr", "", "so far\n"]);
    for long in [texts[2], texts[3]] {
        assert!(long.len() <= 64 << 10 && long.lines().all(|line| line.parse::<u32>().is_ok()), "{long}");
    }
    assert!(texts[2].ends_with("49999\n50000"));
    assert!(s.seen("shell.output").is_empty(), "the session did not ask for that event");
    let mut later = f.restart(s);
    remove_records(&later);
    let unmarked = read_all(&mut later, &f.session, 2);
    assert_eq!((outline(&unmarked), &unmarked[3]["text"]), (outline(&items), &items[3]["text"]));
}

#[test]
fn a_background_command_shows_no_closing_line_of_the_cli() {
    let (mut s, mut f) = followed(json!({ "allowed_tools": ["Bash"] }));
    let commands = ["echo done", "printf failed; exit 3", "true", "echo stopped; sleep 600"];
    s.turn(script(json!([commands.map(|command| in_background(bash(command))), "A"])));
    let items = f.until(&mut s, |items| calls(items)[3]["text"] == "stopped\n");
    s.call("task.stop", json!({ "task_id": calls(&items)[3]["task"]["task_id"] }));
    f.until(&mut s, |items| calls(items).iter().all(|call| call["status"] != "running"));
    // The CLI answers in order, so the last readings of the output have come by then.
    s.call("session.context", json!({}));
    let items = f.items(&s);
    let texts: Vec<_> = calls(&items).iter().map(|call| call["text"].as_str().unwrap()).collect();
    assert_eq!(texts, ["done\n", "failed", "", "stopped\n"]);
}

#[test]
fn a_stopped_command_keeps_its_output_though_nobody_followed_it() {
    let mut s = Launch::new().session(json!({ "allowed_tools": ["Bash"], "raw_events": true }));
    s.submit(script(json!([bash("echo so far; sleep 600")])));
    let read = s.event_where("cli.raw", |raw| raw["frame"]["response"]["response"]["output"] == "so far\n");
    s.call("turn.interrupt", json!({}));
    s.finish();
    let items = read_all(&mut Launch::inside(&s.sandbox).greeted(), &read["session_id"], 9);
    assert_eq!(outline(&items), "user tool:interrupted turn:interrupted");
    assert!(items[1]["text"] == "so far\n" && s.seen("shell.output").is_empty(), "{items:?}");
}

#[test]
fn a_subagents_items_come_with_its_call() {
    let (mut s, mut f) = followed(json!({ "allowed_tools": ["Bash"] }));
    s.turn(script(json!([subagent(json!([bash("echo near"), "Near"]), false), "A"])));
    let launch = s.turn(script(json!([subagent(json!([held_bash("go"), "Far"]), true), "B"])));
    let items = f.until(&mut s, |items| calls(items).len() == 4 && calls(items)[3]["input"].is_object());
    assert_eq!((&calls(&items)[2]["status"], &calls(&items)[2]["task"]["type"]), (&json!("running"), &json!("agent")));
    s.open("go");
    s.background_turn();
    let items = f.items(&s);
    let texts: Vec<_> = calls(&items).iter().map(|call| &call["text"]).collect();
    assert_eq!(
        (texts, &items.last().unwrap()["caused_by"]),
        (json!(["Near", "near", "Far", ""]).as_array().unwrap().iter().collect(), &launch["turn_id"])
    );
    let mut later = f.restart(s);
    remove_records(&later);
    let unmarked = outline(&read_all(&mut later, &f.session, 2));
    assert_eq!(
        unmarked,
        "user tool >tool >assistant assistant turn user tool >tool >assistant assistant turn assistant turn"
    );
}

#[test]
fn paging_goes_on_across_markers_and_a_rewind_removes_its_items() {
    let (mut s, mut f) = followed(json!({}));
    for prompt in [&says("A"), "/compact", "/cost", "/clear", &says("B")] {
        s.turn(prompt);
    }
    let kept = "user assistant turn user compaction turn user command turn user clear turn user assistant turn";
    assert_eq!(outline(&f.items(&s)), kept);
    let unwanted = s.turn(script(json!([subagent(json!(["Helped"]), false), "C"])));
    s.turn(says("D"));
    s.call("session.rewind", json!({ "before_turn": unwanted["turn_id"] }));
    assert_eq!(outline(&f.items(&s)), kept);
    assert_eq!(s.seen("item.removed").len(), 8);
    f.restart(s);
}

#[test]
fn a_fork_has_the_items_up_to_its_cut() {
    let (mut s, mut f) = followed(json!({}));
    let (_, cut, _) = (s.turn(says("A")), s.turn(says("B")), s.turn("/cost"));
    let fork =
        s.call("session.resume", json!({ "session_id": f.session, "fork": true, "before_turn": cut["turn_id"] }));
    assert_eq!(read_all(&mut s, &fork["session_id"], 2), f.items(&s)[..3]);
}

#[test]
fn what_runs_in_a_source_has_ended_for_its_fork() {
    let (mut s, f) = followed(json!({ "allowed_tools": ["Bash"] }));
    s.turn(script(json!([in_background(held_bash("never")), "A"])));
    // A CLI would begin a turn about the task that the fork lacks.
    let fork = s.call("session.resume", json!({ "session_id": f.session, "fork": true, "asleep": true }));
    assert_eq!(outline(&read_all(&mut s, &f.session, 9)), "user tool:running assistant turn");
    assert_eq!(outline(&read_all(&mut s, &fork["session_id"], 9)), "user tool:interrupted assistant turn");
}

#[test]
fn text_that_a_killed_cli_never_stored_stays() {
    let (mut s, mut f) = followed(json!({}));
    let turn = s.submit(script(json!([[{ "text": "Half" }, { "hang": true }]])));
    s.event("message.delta");
    s.kill_cli();
    s.completed(&turn);
    let items = f.items(&s);
    assert_eq!(outline(&items), "user assistant:interrupted turn:failed");
    assert_eq!((&items[1]["text"], &items[2]["error"]["code"]), (&json!("Half"), &json!("cliExited")));
    f.restart(s);
}

#[test]
fn another_sidecar_follows_a_session_until_its_sidecar_is_killed() {
    let (mut s, mut near) = followed(json!({}));
    s.turn(says("A"));
    let mut other = Launch::inside(&s.sandbox).greeted();
    let mut far = Follower::new(&mut other, json!({ "session_id": near.session }));
    s.turn(says("B"));
    let seen_near = near.items(&s);
    far.until(&mut other, |items| items == seen_near);
    s.submit(script(json!([bash("touch a")])));
    s.submit(says("never"));
    let done = "user assistant turn user assistant turn user";
    far.until(&mut other, |items| outline(items) == format!("{done} tool:waiting user:queued"));
    s.signal(Signal::KILL);
    s.exit();
    let cut = format!("{done} tool:interrupted turn:interrupted user:interrupted");
    assert_eq!(outline(&read_all(&mut other, &near.session, 2)), cut);
    far.until(&mut other, |items| outline(items) == cut);
    other.call("session.resume", json!({ "session_id": near.session }));
    other.turn(says("C"));
    assert_eq!(outline(&far.items(&other)), format!("{cut} user assistant turn"));
    assert_eq!(near.items(&s)[..7], far.items(&other)[..7]);
    far.restart(other);
}

#[test]
fn a_session_that_no_sidecar_runs_is_followed_through_its_transcript() {
    let (mut s, first) = followed(json!({}));
    s.turn(says("A"));
    s.finish();
    remove_records(&s);
    let mut s = Launch::inside(&s.sandbox).greeted();
    let mut f = Follower::new(&mut s, json!({ "session_id": first.session }));
    let prompt = script(json!([held_bash("go"), "B"]));
    let args = ["cli", "--resume", first.session.as_str().unwrap(), "--allowedTools=Bash", "--print", &prompt];
    let mut terminal = Launch::inside(&s.sandbox)
        .command()
        .args(args)
        .stdin(std::process::Stdio::null())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    f.until(&mut s, |items| outline(items) == "user assistant turn user tool:running");
    s.open("go");
    f.until(&mut s, |items| outline(items) == "user assistant turn user tool assistant turn");
    assert!(terminal.wait().unwrap().success());
    assert!(!s.sandbox.config_dir().join("claude-sidecar/sessions").exists());
    f.restart(s);
}

#[test]
fn a_host_can_ask_for_the_timeline_alone_and_stop_following() {
    let mut s = Launch::new().session(json!({ "persist": false }));
    let mut f = Follower::new(&mut s, json!({ "only": true }));
    let end = s.turn(script(json!([bash("echo hi"), "A"])));
    assert_eq!(outline(&f.items(&s)), "user tool assistant turn");
    assert!(
        ["message.delta", "message.completed", "tool.started", "tool.completed"].iter().all(|op| s.seen(op).is_empty())
    );
    assert_eq!(s.state()["context_tokens"], end["context_tokens"]);
    s.call("timeline.unfollow", json!({}));
    s.turn(says("B"));
    assert_eq!((f.items(&s).len(), s.seen("message.completed").len()), (4, 1));
    assert_eq!(read_all(&mut s, &f.session, 2).len(), 7);
}

#[test]
fn a_session_that_comes_back_asleep_has_its_context_meter() {
    let (mut s, mut f) = followed(json!({}));
    s.turn(says("A"));
    let meter = |state: &Value| ["context_tokens", "max_context_tokens"].map(|name| state[name].as_u64().unwrap());
    let before = meter(&s.state());
    let opened = f.restart(s).call("session.open", json!({ "session_id": f.session }));
    assert_eq!((meter(&opened), &opened["status"]), (before, &json!("asleep")));
}

#[test]
fn a_bad_read_is_refused_with_its_cause() {
    let mut s = Launch::new().session(json!({}));
    for params in
        [json!({ "cursor": "x" }), json!({ "cursor": "5-x.y" }), json!({ "limit": 0 }), json!({ "only": true })]
    {
        let (name, refusal) =
            (params.as_object().unwrap().keys().next().unwrap(), s.refused("timeline.read", params.clone()));
        assert!(refusal["message"].as_str().unwrap().contains(name), "{refusal}");
    }
    assert_eq!(s.refused("timeline.read", json!({ "session_id": uuid::Uuid::new_v4() }))["code"], "unknownSession");
}
