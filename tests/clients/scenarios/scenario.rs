//! Plays one scenario on the Rust client, and prints what it saw. test_scenarios.py describes both.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use claude_sidecar_client::wire::{ElicitationAction, ElicitationResult, ItemRole, PermissionMode, TurnCompleted};
use claude_sidecar_client::{
    BoxError, Builder, Event, Hook, Options, Prompt, Result, Sidecar, Tool, ToolError, TurnResult, Uuid,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

static SCENARIO: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(&std::env::args().nth(1).unwrap()).unwrap());
static SEEN: LazyLock<Mutex<Value>> =
    LazyLock::new(|| Mutex::new(json!({ "calls": [], "pieces": [], "seqs": [], "origins": [], "turns": 0 })));

fn see(name: &str, value: impl Serialize) {
    SEEN.lock().unwrap()[name] = json!(value);
}

/// Gives the list's new length.
fn add(list: &str, item: impl Serialize) -> usize {
    let mut seen = SEEN.lock().unwrap();
    let list = seen[list].as_array_mut().unwrap();
    list.push(json!(item));
    list.len()
}

fn shell(command: &str) {
    assert!(std::process::Command::new("sh").args(["-c", command]).status().unwrap().success());
}

fn kill_link() {
    shell("kill -KILL $(cat link.pid) && touch link-killed");
}

#[derive(Deserialize, JsonSchema)]
struct Place {
    city: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Report {
    #[serde(deserialize_with = "existing")]
    city: String,
    degrees: i32,
}

fn existing<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Some(String::deserialize(deserializer)?).filter(|city| city != "Atlantis").ok_or(de::Error::custom("it sank"))
}

fn weather() -> Tool {
    Tool::new("get_weather", "Today's weather.", |Place { city }| async move {
        add("calls", format!("get_weather {city}"));
        match &*city {
            "Atlantis" => return Err(ToolError::new("no such city").into()),
            "Cutoff" => kill_link(),
            _ => {}
        }
        Ok(format!("Sunny in {city}"))
    })
}

fn forecast() -> Tool {
    Tool::new("forecast", "The forecast.", |Place { city }| async move { Ok(Report { city, degrees: 3 }) })
}

async fn broken(_: Place) -> Result<(), BoxError> {
    panic!("nope")
}

async fn book(Place { city }: Place) -> Result<&'static str, BoxError> {
    add("calls", format!("book {city}"));
    Ok("Booked")
}

fn options() -> Options {
    let mut options = Options::new().tool(weather()).tool(forecast()).tool(Tool::new("broken", "Fails.", broken));
    options = options.tool(Tool::new("book", "Books a trip.", book).ask()).on_event(|event| {
        if let Event::TurnStarted(started) = event {
            add("origins", started.origin);
        } else if let Event::TurnCompleted(_) = event {
            let turns = SEEN.lock().unwrap()["turns"].as_u64().unwrap();
            see("turns", turns + 1);
            std::fs::write("first-turn-ended", "").unwrap();
        }
    });
    if SCENARIO["hooks"] == true {
        let guard = Hook::new("PreToolUse", |input| async move {
            add("calls", format!("guard {}", input["tool_name"].as_str().unwrap()));
            Ok(json!({ "decision": "block", "reason": "No forecasts" }))
        });
        options = options.hook(guard.matcher("forecast")).hook(Hook::new("PostToolUse", |input| async move {
            add("calls", format!("after {}", input["tool_name"].as_str().unwrap()));
            Ok(())
        }));
    }
    if let Some(permission) = SCENARIO["permission"].as_str() {
        options = options.on_permission(move |request| async move {
            add("calls", format!("permission {}", request.tool.tool_name));
            assert!(permission != "throw", "nope");
            Ok(permission == "allow")
        });
    }
    if let Some(servers) = SCENARIO.get("mcp_servers") {
        options = options.mcp_servers(servers).on_elicitation(|request| async move {
            add("calls", format!("form {}", request.message));
            let content = json!({ "name": "Ada" }).as_object().cloned();
            Ok(ElicitationResult { action: ElicitationAction::Accept, content })
        });
    }
    SCENARIO["cwd"].as_str().into_iter().fold(options, Options::cwd)
}

fn spawning() -> Builder {
    let words = SCENARIO["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let builder = Sidecar::builder().command(words).offline().on_frame(|line| {
        let frame: Value = serde_json::from_str(line).unwrap();
        if frame["kind"] == "event" {
            add("seqs", &frame["params"]["seq"]);
        }
    });
    SCENARIO["daemon"].as_str().into_iter().fold(builder, Builder::daemon)
}

fn prompt() -> Prompt {
    let prompt = Prompt::from(SCENARIO["prompt"].as_str().unwrap());
    SCENARIO["timeout_ms"].as_u64().map(Duration::from_millis).into_iter().fold(prompt, Prompt::timeout)
}

async fn run() -> Result<TurnResult> {
    if SCENARIO["output"] != true {
        return spawning().run(prompt(), options()).await;
    }
    let TurnResult { output, completed } = spawning().run(prompt(), options().output::<Report>()).await?;
    Ok(TurnResult { output: Some(json!(output)), completed })
}

async fn stream() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(options()).await?;
    let turn = session.send(prompt());
    let mut text = turn.text();
    while let Some(piece) = text.next().await {
        if add("pieces", piece?) == 1 && SCENARIO["kill"] == true {
            kill_link();
        }
    }
    session.settled().await?;
    see("state", session.state().status);
    turn.await
}

async fn cancel() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(options()).await?;
    let turn = session.send(prompt());
    let mut text = turn.text();
    tokio::select! {
        _ = turn.clone() => panic!("the turn ended by itself"),
        _ = text.next() => {}
    }
    see("cancelled", turn.await?.status);
    session.send("Next").await
}

async fn stored() -> Result<TurnResult> {
    let sidecar = spawning().spawn().await?;
    let mut ids = Vec::new();
    for title in ["Older", "Newer"] {
        let session = sidecar.start(Options::new()).await?;
        session.send(prompt()).await?;
        session.rename(title).await?;
        session.close().await?;
        ids.push(session.id());
    }
    see("titles", json!([]));
    let mut sessions = sidecar.sessions().limit(1).newest_first();
    while let Some(stored) = sessions.next().await {
        add("titles", stored?.title);
    }
    let session = sidecar.resume(ids[1], Options::new()).await?;
    session.set_permission_mode(PermissionMode::Plan).await?;
    let result = session.send("Next").await;
    see("state", session.state().permission_mode);
    let history = session.history().limit(3).oldest_first().await?;
    see("history", history.iter().map(|message| json!(message)["role"].take()).collect::<Value>());
    result
}

async fn open() -> Result<TurnResult> {
    let (sidecar, id) = (spawning().spawn().await?, Uuid::new_v4());
    let started = sidecar.open(id, Options::new()).await?;
    started.send("First").await?;
    started.close().await?;
    let resumed = sidecar.open(id, Options::new().tool(forecast())).await?;
    let attached = sidecar.open(id, options()).await?;
    sidecar.open(id, Options::new()).await?;
    see("hows", [started.how(), resumed.how(), attached.how()]);
    resumed.send(prompt()).await
}

async fn kept_rules() -> Result<TurnResult> {
    let sidecar = spawning().spawn().await?;
    let first = sidecar.open(Uuid::new_v4(), Options::new().allowed_tools(["Bash"])).await?;
    first.send("First").await?;
    first.close().await?;
    let session = sidecar.open(first.id(), options()).await?;
    session.set_tools([weather()]).await?;
    session.send(prompt()).await
}

async fn unasked() -> Result<TurnResult> {
    let sidecar = Sidecar::builder().offline_script("script.json").spawn().await?;
    let session = sidecar.open(Uuid::new_v4(), options().allowed_tools(["Bash"])).await?;
    let mut events = session.events();
    session.send(prompt());
    while !matches!(events.next().await.unwrap()?, Event::TurnCompleted(end) if end.caused_by.is_some()) {}
    std::fs::write("settling", "").unwrap();
    session.settled().await?;
    session.turn().unwrap().await
}

async fn own_folder() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(Options::new().config_dir("../user")).await?;
    let result = session.run(prompt()).await;
    session.rename("Open").await?;
    session.close().await?;
    session.rename("Closed").await?;
    let history = session.history().oldest_first().await?;
    see("history", history.iter().map(|message| json!(message)["role"].take()).collect::<Value>());
    result
}

async fn two_runs() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(options()).await?;
    let (first, second) = tokio::join!(biased; session.run(prompt()), session.run("Next"));
    see("second", &second?.text);
    first
}

async fn crowded() -> Result<TurnResult> {
    let sidecar = spawning().arg("--max-awake=1").spawn().await?;
    let older = sidecar.start(Options::new()).await?;
    older.send("First").await?;
    older.close().await?;
    let asleep = sidecar.open(older.id(), Options::new()).await?;
    sidecar.start(Options::new()).await?.send(SCENARIO["prompt"].as_str().unwrap()).text().next().await;
    see("send", asleep.send(prompt()).await.unwrap_err().code());
    see("run", asleep.run(prompt()).await.unwrap_err().code());
    sidecar.run(prompt(), Options::new()).await
}

async fn timeline() -> Result<TurnResult> {
    let sidecar = spawning().spawn().await?;
    let session = sidecar.start(options()).await?;
    session.send("First").await?;
    let mut timeline = session.timeline().limit(1).live().await?;
    drop(sidecar.timeline(session.id()).live().await?);
    while timeline.has_older() {
        timeline.load_older().await?;
    }
    let turn = session.send(prompt());
    loop {
        timeline.changed().await?;
        let last = timeline.items().pop().unwrap();
        if last.text == "So far" {
            std::fs::write("seen", "").unwrap();
        }
        if last.role == ItemRole::Turn && last.turn_id == Some(turn.id().to_string()) {
            break;
        }
    }
    let lines = timeline.items().into_iter().map(|it| format!("{} {:.10}", json!(it.role).as_str().unwrap(), it.text));
    see("items", lines.map(|line| line.trim().to_owned()).collect::<Vec<_>>());
    turn.await
}

async fn undo() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(Options::new().track_changes(true).allowed_tools(["Bash"])).await?;
    let result = session.send(prompt()).await?;
    let changed = session.read_changes().turn_id(result.turn_id).await?.files;
    see("changed", changed.iter().map(|file| &file.path).collect::<Vec<_>>());
    see("restored", session.revert_changes().turn_id(result.turn_id).await?.restored);
    Ok(result)
}

async fn set_tools() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(Options::new().tool(forecast())).await?;
    session.set_tools([weather()]).await?;
    session.send(prompt()).await
}

async fn attach() -> Result<TurnResult> {
    let first = spawning().spawn().await?;
    let session = first.start(options().on_permission(|_| std::future::pending::<Result<bool, _>>())).await?;
    let mut events = session.send(prompt()).events();
    while !matches!(events.next().await.unwrap()?, Event::ToolStarted(_)) {}
    first.close().await;
    spawning().spawn().await?.attach(session.id(), options()).await?.turn().unwrap().await
}

async fn continue_turn() -> Result<TurnResult> {
    let first = spawning().spawn().await?;
    let kill = format!("kill -KILL {}", first.hello().sidecar.pid);
    let killing = Options::new().on_permission(move |_| {
        shell(&kill);
        std::future::pending::<Result<bool, _>>()
    });
    let session = first.start(killing).await?;
    see("setback", session.send(prompt()).await.unwrap_err().code());
    spawning().spawn().await?.resume(session.id(), options().continue_turn(true)).await?.turn().unwrap().await
}

async fn defer() -> Result<TurnResult> {
    let hook = Hook::new("PreToolUse", |_| async {
        Ok(json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "defer" } }))
    });
    let result = spawning().run(prompt(), options().hook(hook)).await?;
    let call = result.deferred.as_ref().unwrap();
    see("deferred", (result.status, &call.tool_name, &call.input));
    spawning().spawn().await?.resume(result.session_id, options()).await?.turn().unwrap().await
}

async fn go_on() -> Result<TurnResult> {
    let session = spawning().spawn().await?.start(options()).await?;
    see("setback", session.send(prompt()).await.unwrap_err().code());
    session.settled().await?;
    session.send("Next").await
}

async fn close() -> Result<TurnResult> {
    let (asked, mut questions) = tokio::sync::mpsc::unbounded_channel();
    let hesitating = Options::new().on_permission(move |_| {
        let (question, answer) = tokio::sync::oneshot::channel::<bool>();
        asked.send(question).unwrap();
        async { Ok(answer.await?) }
    });
    let sidecar = spawning().spawn().await?;
    let session = sidecar.start(hesitating).await?;
    session.send(prompt());
    let question = questions.recv().await.unwrap();
    session.close().await?;
    let result = sidecar.run("Next", Options::new()).await;
    see("withdrawn", question.is_closed());
    result
}

async fn drive() -> Result<TurnResult> {
    match SCENARIO["drive"].as_str().unwrap() {
        "run" => run().await,
        // This client has no plain `turn` beside a session's `send`.
        "stream" | "plain_turn" => stream().await,
        "cancel" => cancel().await,
        "stored" => stored().await,
        "open" => open().await,
        "own_folder" => own_folder().await,
        "timed" => spawning().spawn().await?.start(options()).await?.run(prompt()).await,
        "two_runs" => two_runs().await,
        "crowded" => crowded().await,
        "timeline" => timeline().await,
        "undo" => undo().await,
        "set_tools" => set_tools().await,
        "kept_rules" => kept_rules().await,
        "unasked" => unasked().await,
        "attach" => attach().await,
        "continue_turn" => continue_turn().await,
        "defer" => defer().await,
        "go_on" | "plain_go_on" => go_on().await,
        "close" => close().await,
        other => panic!("no drive is called {other}"),
    }
}

fn note(end: &TurnCompleted) {
    see("text", &end.text);
    see("status", end.status);
    see("tokens", end.usage.total_tokens);
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // It is spawned to show that every future of the client is `Send`.
    match tokio::spawn(drive()).await.unwrap() {
        Ok(result) => {
            note(&result);
            see("output", result.output);
        }
        Err(error) => {
            error.result().into_iter().for_each(note);
            see("error", error.code());
        }
    }
    println!("{}", SEEN.lock().unwrap());
}
