//! The receivers that these tests start, and the steps that they share.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::harness::*;

/// A sidecar with no session, and what it takes to run more CLIs against its model.
pub struct Sender {
    pub sidecar: Sidecar,
    sealed_env: BTreeMap<String, String>,
}

impl Sender {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        let env_file = sandbox.root().join("env");
        let noting_env = wrapper(&sandbox, &format!("env > '{}'; exec", env_file.display()));
        let sidecar = Launch::inside(&sandbox).cli(noting_env).greeted();
        let listed = fs::read_to_string(env_file).expect("hello asks the CLI for its version");
        let pairs = listed.lines().filter_map(|line| line.split_once('='));
        let sealed_env: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        assert!(sealed_env["ANTHROPIC_BASE_URL"].starts_with("http://127.0.0.1:"));
        Self { sidecar, sealed_env }
    }

    pub fn cli(&self) -> Command {
        let mut command = Command::new(real_cli());
        command.env_clear().envs(&self.sealed_env).current_dir(self.sidecar.sandbox.work());
        command
    }

    /// Starts Claude Code as a person does, and waits for its prompt.
    pub fn terminal(&mut self, args: &[&str]) -> Terminal {
        let (sandbox, key) = (&self.sidecar.sandbox, &self.sealed_env["ANTHROPIC_API_KEY"]);
        let first_run_answers = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": { "approved": [key[key.len() - 20..]], "rejected": [] },
            "projects": { sandbox.work().to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        fs::write(sandbox.config_dir().join(".claude.json"), first_run_answers.to_string()).unwrap();

        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, rustix::fs::Mode::empty()).unwrap();
        let mut command = self.cli();
        command.env("TERM", "xterm-256color").args(["--permission-mode", "default"]).args(args);
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        let terminal = Terminal(command.spawn().unwrap());
        std::thread::spawn(move || std::io::copy(&mut File::from(master), &mut std::io::sink()));
        await_status(&mut self.sidecar, terminal.pid(), "idle");
        terminal
    }
}

/// A shell script that runs the real CLI, with `before` in front of that command.
pub fn wrapper(sandbox: &Sandbox, before: &str) -> PathBuf {
    sandbox.write_program("claude", &format!("{before} '{}' \"$@\"\nexit $?", real_cli().display()))
}

pub struct Terminal(Child);

impl Terminal {
    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        descendants(self.pid()).into_iter().chain([self.pid()]).for_each(|pid| signal(pid, Signal::KILL));
        _ = self.0.wait();
    }
}

/// A stream-json session in a sidecar of its own, through which the test sees what the receiver sees.
pub struct Receiver {
    pub host: Sidecar,
    pub pid: u32,
    pub session_id: Value,
}

impl Receiver {
    pub fn accepting(sender: &mut Sidecar) -> Self {
        Self::with(sender, json!({ "accept_peer_messages": true }))
    }

    pub fn with(sender: &mut Sidecar, options: Value) -> Self {
        let mut host = Launch::inside(&sender.sandbox).greeted();
        let state = host.call("session.start", options);
        await_status(sender, cli_pid(&state), "idle");
        Self { host, pid: cli_pid(&state), session_id: state["session_id"].clone() }
    }

    /// Starts a turn that waits for an approval. Once allowed, its tool runs until `release`.
    pub fn ask(&mut self, sender: &mut Sidecar) -> (String, Value) {
        let turn = self.host.submit(script(json!([bash("touch running; until [ -e released ]; do sleep 0.05; done")])));
        let request = self.host.request("permission.request");
        await_status(sender, self.pid, "waiting");
        (turn, request)
    }

    /// Starts a turn whose tool runs until `release`.
    pub fn occupy(&mut self, sender: &mut Sidecar) -> String {
        let (turn, request) = self.ask(sender);
        self.host.answer(&request, json!({ "behavior": "allow" }));
        wait_until("the tool runs", || self.host.sandbox.path("running").exists());
        await_status(sender, self.pid, "busy");
        turn
    }

    pub fn release(&self) {
        self.host.sandbox.write("released", "");
    }

    /// The CLI notes a message in its transcript on receipt, before any turn takes it.
    pub fn await_queued(&self, text: &str) {
        wait_until("the peer has queued the message", || transcripts(&self.host.sandbox).contains(text));
    }

    /// Writes to its socket as another program would, with none of the sidecar's care.
    pub fn write_raw(&self, content: &str) {
        let record: Value =
            serde_json::from_slice(&fs::read(record_file(&self.host.sandbox, self.pid)).unwrap()).unwrap();
        let frame = json!({ "type": "user", "from": "did:other", "message": { "role": "user", "content": content } });
        let mut socket = UnixStream::connect(record["messagingSocketPath"].as_str().unwrap()).unwrap();
        socket.write_all(format!("{frame}\n").as_bytes()).unwrap();
    }

    pub fn peer_turn(&mut self) -> Value {
        self.host.event_where("turn.started", |turn| turn["origin"] == "peer")
    }
}

/// A record for the test's own process, with a socket that only listens. It shows what is written, and how often.
pub struct Tap {
    listener: UnixListener,
    pub pid: u32,
    pub socket: PathBuf,
}

impl Tap {
    pub fn new(sandbox: &Sandbox, status: &str) -> Self {
        let (pid, socket) = (std::process::id(), sandbox.root().join("tap.sock"));
        let listener = UnixListener::bind(&socket).unwrap();
        listener.set_nonblocking(true).unwrap();
        write_record(sandbox, pid, json!({ "peerProtocol": 1, "messagingSocketPath": socket, "status": status }));
        Self { listener, pid, socket }
    }

    /// The frames written since the last call.
    pub fn frames(&self) -> Vec<Value> {
        let read = |(mut connection, _): (UnixStream, _)| {
            let mut line = String::new();
            connection.set_nonblocking(false).and_then(|()| connection.read_to_string(&mut line)).unwrap();
            serde_json::from_str(&line).unwrap()
        };
        std::iter::from_fn(|| self.listener.accept().ok()).map(read).collect()
    }
}

pub fn record_file(sandbox: &Sandbox, pid: u32) -> PathBuf {
    sandbox.config_dir().join(format!("sessions/{pid}.json"))
}

pub fn write_record(sandbox: &Sandbox, pid: u32, more: Value) {
    let record = json!({ "pid": pid, "sessionId": "5e551011-0000-4000-8000-000000000000", "cwd": sandbox.work() });
    sandbox.write(record_file(sandbox, pid), with(record, more).to_string());
}

pub fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

pub fn cli_pid(state: &Value) -> u32 {
    state["cli_pid"].as_u64().unwrap().try_into().unwrap()
}

pub fn peers(sender: &mut Sidecar, params: Value) -> Vec<Value> {
    sender.call("peer.list", params)["peers"].as_array().unwrap().clone()
}

#[track_caller]
pub fn await_status(sender: &mut Sidecar, pid: u32, status: &str) {
    let has_it = |peer: &Value| peer["pid"] == pid && peer["status"] == status;
    wait_until(&format!("{pid} is {status}"), || peers(sender, json!({})).iter().any(has_it));
}

pub fn message(pid: u32, text: &str, more: Value) -> Value {
    with(json!({ "to": format!("pid:{pid}"), "text": text, "from": "tests" }), more)
}

/// Returns the `msg_id`.
#[track_caller]
pub fn post(sender: &mut Sidecar, pid: u32, text: &str, more: Value) -> Value {
    sender.call("peer.send", message(pid, text, more))["msg_id"].clone()
}

/// The state of the message's next receipt.
#[track_caller]
pub fn receipt(sender: &mut Sidecar, msg_id: &Value) -> Value {
    sender.event_where("peer.receipt", |receipt| receipt["msg_id"] == *msg_id)["state"].take()
}

#[track_caller]
pub fn expect_receipts(sender: &mut Sidecar, msg_id: &Value, states: &[&str]) {
    states.iter().for_each(|state| assert_eq!(receipt(sender, msg_id), *state));
}

/// The message's receipts up to the newest frame that a wait has seen.
pub fn receipts_so_far(sender: &Sidecar, msg_id: &Value) -> Vec<Value> {
    let own = sender.seen("peer.receipt").into_iter().filter(|receipt| receipt["msg_id"] == *msg_id);
    own.map(|mut receipt| receipt["state"].take()).collect()
}

/// The conversation in each request that the model got, as JSON text. Requests with no tools are the CLI's chores.
pub fn conversations(sandbox: &Sandbox) -> Vec<String> {
    let has_tools = |request: &Value| request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    sandbox.model_requests().into_iter().filter(has_tools).map(|request| request["messages"].to_string()).collect()
}

/// Which request, counted from 0, first has this text.
#[track_caller]
pub fn first_request_with(sandbox: &Sandbox, text: &str) -> usize {
    let find = || conversations(sandbox).iter().position(|conversation| conversation.contains(text));
    wait_until(&format!("the model gets {text:?}"), || find().is_some());
    find().unwrap()
}

/// Everything in the default profile's transcripts.
pub fn transcripts(sandbox: &Sandbox) -> String {
    let children = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = children(sandbox.config_dir().join("projects")).flat_map(children);
    files.filter_map(|file| fs::read(file).ok()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}
