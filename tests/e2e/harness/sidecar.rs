//! A running sidecar, as its host sees it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

#[cfg(unix)]
use super::Signal;
use super::dialogue::Dialogue;
use super::invariants::{self, Ending};
use super::{DEADLINE, Sandbox, holds_in_time, processes};

/// Each wait takes the oldest frame that fits and that no wait took before, so it may have come earlier.
/// Dropping it ends stdin, waits for the exit and checks the protocol's invariants.
pub struct Sidecar {
    pub sandbox: Sandbox,
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<Vec<u8>>,
    paused: Arc<(Mutex<bool>, Condvar)>,
    stderr: NamedTempFile,
    dialogue: Dialogue,
    taken: Vec<bool>,
    last_id: u64,
    ending: Ending,
    exited: bool,
}

#[derive(Debug)]
pub struct Exit {
    /// None if a signal killed it.
    pub code: Option<i32>,
    pub stderr: String,
}

impl Sidecar {
    pub(super) fn spawn(sandbox: Sandbox, mut command: Command) -> Self {
        let stderr = NamedTempFile::new_in(sandbox.root()).unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&stderr).unwrap());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("can't run {:?}: {error}", command.get_program()));
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        let paused = Arc::<(Mutex<bool>, Condvar)>::default();
        let gate = paused.clone();
        std::thread::spawn(move || read_lines(stdout, &gate, &sender));
        let (dialogue, taken, ending) = (Dialogue::default(), Vec::new(), Ending::Whole);
        Self { sandbox, child, stdin, lines, paused, stderr, dialogue, taken, last_id: 0, ending, exited: false }
    }

    /// A sidecar that has exited is no failure here: what the test waits for next shows it.
    pub fn send_raw(&mut self, bytes: impl AsRef<[u8]>) {
        self.dialogue.record_sent(bytes.as_ref());
        _ = self.stdin.as_mut().expect("stdin is open").write_all(bytes.as_ref());
    }

    /// For a frame that reaches the sidecar in another way, such as in a recording.
    #[allow(dead_code, reason = "the conformance player uses it")]
    pub fn count_as_sent(&mut self, frame: &Value) {
        self.dialogue.record_sent(frame.to_string().as_bytes());
    }

    pub fn send_frame(&mut self, frame: Value) {
        self.send_raw(format!("{frame}\n"));
    }

    /// Returns the request's id, without waiting.
    pub fn send(&mut self, op: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send_frame(json!({ "kind": "request", "id": self.last_id, "op": op, "params": params }));
        self.last_id
    }

    /// The whole frame.
    #[track_caller]
    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.wait(&format!("the response to {id}"), |frame| frame["kind"] == "response" && frame["id"] == id)
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn call(&mut self, op: &str, params: Value) -> Value {
        self.outcome(op, params, "result")
    }

    /// The error of a request that must be refused.
    #[track_caller]
    pub fn refused(&mut self, op: &str, params: Value) -> Value {
        self.outcome(op, params, "error")
    }

    #[track_caller]
    fn outcome(&mut self, op: &str, params: Value, member: &str) -> Value {
        let id = self.send(op, params);
        let response = self.response(id);
        assert!(response.get(member).is_some(), "the response to {op} has no {member}: {response}");
        response[member].clone()
    }

    /// Returns the turn's id.
    #[track_caller]
    pub fn submit(&mut self, text: impl AsRef<str>) -> String {
        self.call("input.submit", json!({ "text": text.as_ref() }))["turn_id"].as_str().unwrap().into()
    }

    /// The params of this turn's `turn.completed`.
    #[track_caller]
    pub fn completed(&mut self, turn_id: &str) -> Value {
        self.event_where("turn.completed", |params| params["turn_id"] == turn_id)
    }

    /// Submits, and waits for the `turn.completed`.
    #[track_caller]
    pub fn turn(&mut self, text: impl AsRef<str>) -> Value {
        let turn_id = self.submit(text);
        self.completed(&turn_id)
    }

    /// The event's params.
    #[track_caller]
    pub fn event(&mut self, op: &str) -> Value {
        self.event_where(op, |_| true)
    }

    #[track_caller]
    pub fn event_where(&mut self, op: &str, fits: impl Fn(&Value) -> bool) -> Value {
        self.wait(op, |frame| frame["kind"] == "event" && frame["op"] == op && fits(&frame["params"]))["params"].take()
    }

    /// The whole frame of a request from the sidecar.
    #[track_caller]
    pub fn request(&mut self, op: &str) -> Value {
        self.wait(op, |frame| frame["kind"] == "request" && frame["op"] == op)
    }

    pub fn answer(&mut self, request: &Value, result: Value) {
        self.send_frame(json!({ "kind": "response", "id": request["id"], "result": result }));
    }

    pub fn answer_error(&mut self, request: &Value, message: &str) {
        let error = json!({ "code": "internal", "message": message });
        self.send_frame(json!({ "kind": "response", "id": request["id"], "error": error }));
    }

    /// Allows the next `permission.request`, and returns its params.
    #[track_caller]
    pub fn allow(&mut self) -> Value {
        let mut request = self.request("permission.request");
        self.answer(&request, json!({ "behavior": "allow" }));
        request["params"].take()
    }

    #[track_caller]
    pub fn wait(&mut self, what: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let Some(frame) = self.try_wait(DEADLINE, fits) else { panic!("gave up waiting for {what}") };
        frame
    }

    /// None once `patience` has passed, or at the end of stdout.
    pub fn try_wait(&mut self, patience: Duration, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let (deadline, mut index) = (Instant::now() + patience, 0);
        while index < self.taken.len() || self.receive(deadline).is_ok() {
            if !self.taken[index] && fits(&self.dialogue.received[index]) {
                self.taken[index] = true;
                return Some(self.dialogue.received[index].clone());
            }
            index += 1;
        }
        None
    }

    fn receive(&mut self, deadline: Instant) -> Result<(), RecvTimeoutError> {
        let time_left = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout)?;
        let line = self.lines.recv_timeout(time_left)?;
        if line.ends_with(b"\n") || self.ending > Ending::Cut {
            self.dialogue.record_received(line).unwrap();
            self.taken.push(false);
        }
        Ok(())
    }

    /// Every frame up to the newest one that a wait has seen.
    pub fn frames(&self) -> &[Value] {
        &self.dialogue.received
    }

    /// `frames`, as they were written.
    pub fn lines(&self) -> &[String] {
        &self.dialogue.received_lines
    }

    /// The params of those `frames` that have this op.
    pub fn seen(&self, op: &str) -> Vec<Value> {
        self.frames().iter().filter(|frame| frame["op"] == op).map(|frame| frame["params"].clone()).collect()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.stderr).unwrap()).into()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn descendants(&self) -> Vec<u32> {
        processes::descendants(self.pid())
    }

    #[cfg(unix)]
    pub fn signal(&mut self, signal: Signal) {
        self.ending = if signal == Signal::KILL { Ending::Cut } else { Ending::Closed };
        processes::signal(self.pid(), signal);
    }

    /// While paused, the host is one that has stopped reading.
    pub fn pause_reading(&self, paused: bool) {
        *self.paused.0.lock().unwrap() = paused;
        self.paused.1.notify_all();
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Ends stdin, and waits for the exit.
    #[track_caller]
    pub fn finish(&mut self) -> Exit {
        self.close_stdin();
        self.exit()
    }

    /// Waits for the exit, reads the remaining frames and checks the invariants.
    #[track_caller]
    pub fn exit(&mut self) -> Exit {
        assert!(holds_in_time(|| self.child.try_wait().unwrap().is_some()), "the sidecar doesn't exit");
        let code = self.child.wait().unwrap().code();
        self.exited = true;
        if *self.paused.0.lock().unwrap() {
            self.ending = Ending::Cut;
        } else if code != Some(0) && self.ending == Ending::Whole {
            self.ending = Ending::Closed;
        }
        self.pause_reading(false);
        let deadline = Instant::now() + DEADLINE;
        let end = std::iter::repeat_with(|| self.receive(deadline)).find_map(Result::err);
        assert_eq!(end, Some(RecvTimeoutError::Disconnected), "stdout outlives the sidecar");
        if let Err(broken) = invariants::check(&self.dialogue, self.ending) {
            panic!("the protocol is broken: {broken}");
        }
        Exit { code, stderr: self.stderr() }
    }

    /// Ends the sidecar and all under it, with no checks.
    pub fn abandon(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let descendants = self.descendants();
            descendants.into_iter().chain([self.pid()]).for_each(processes::kill);
            _ = self.child.wait();
        }
        self.exited = true;
    }

    pub fn report(&self) -> String {
        format!("--- dialogue\n{}--- stderr\n{}", self.dialogue, self.stderr())
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        let finish = std::panic::AssertUnwindSafe(|| {
            if !std::thread::panicking() && !self.exited {
                assert_eq!(self.finish().code, Some(0), "the exit code at the end of stdin");
            }
        });
        let finished = std::panic::catch_unwind(finish);
        if std::thread::panicking() || finished.is_err() {
            eprintln!("{}", self.report());
            self.abandon();
        }
        finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
}

fn read_lines(stdout: impl Read, paused: &(Mutex<bool>, Condvar), lines: &Sender<Vec<u8>>) {
    let mut stdout = BufReader::new(stdout);
    loop {
        drop(paused.1.wait_while(paused.0.lock().unwrap(), |paused| *paused));
        let mut line = Vec::new();
        if stdout.read_until(b'\n', &mut line).unwrap_or(0) == 0 || lines.send(line).is_err() {
            return;
        }
    }
}
