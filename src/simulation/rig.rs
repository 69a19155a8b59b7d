//! A controller whose every frame and action is checked. A broken promise panics with the dialogue so far.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use super::dice::Dice;
use super::file_work::FileWork;
use super::promises::{Promises, Verdict, ensure, text};
use super::screen::Screen;
use super::visitors::Visitors;
use crate::controller::actions::{Action, Report};
use crate::controller::chores::Chore;
use crate::controller::context::Key;
use crate::controller::{Input, Policy};
use crate::hub::host_frame::HostFrame;
use crate::hub::{ConnectionId, Delivery, Hub, LogLimits};
use crate::json::Fields;
use crate::recording::read_report;

const SHOWN_LINES: usize = 200;
const MAX_TICKS_AT_ONCE: usize = 10_000;

/// What the runtime owes a session.
#[derive(Clone, Copy, PartialEq)]
enum Owed {
    Exit,
    Release,
}

pub struct Rig {
    hub: Hub,
    connection: ConnectionId,
    /// Only around a daemon.
    visitors: Option<Visitors>,
    pub now: Duration,
    pub promises: Promises,
    /// What the rig has of each open session's timeline, once it has read a page.
    pub screens: BTreeMap<String, Screen>,
    pub frames: Vec<Value>,
    /// Those that the caller has yet to carry out.
    pub actions: Vec<(Key, Action)>,
    owed: BTreeMap<Key, Owed>,
    files: FileWork,
    last_id: u64,
    last_frame_at: Duration,
    dialogue: Vec<String>,
}

impl Rig {
    pub fn new(policy: Policy) -> Self {
        Self::around(Hub::new(policy))
    }

    /// The rig's own connection makes the requests and watches. Visitors are asked in its place.
    pub fn daemon(policy: Policy, log_limits: LogLimits) -> Self {
        let mut rig = Self::around(Hub::for_daemon(policy, log_limits, Duration::ZERO));
        rig.hub.stop_asking(rig.connection);
        Self { visitors: Some(Visitors::default()), ..rig }
    }

    fn around(mut hub: Hub) -> Self {
        Self {
            visitors: None,
            connection: hub.connect(),
            hub,
            now: Duration::ZERO,
            promises: Promises::default(),
            screens: BTreeMap::new(),
            frames: Vec::new(),
            actions: Vec::new(),
            owed: BTreeMap::new(),
            files: FileWork::default(),
            last_id: 0,
            last_frame_at: Duration::ZERO,
            dialogue: Vec::new(),
        }
    }

    /// Whether a daemon with no host would begin its linger.
    pub fn is_idle(&self) -> bool {
        self.hub.idle_since().is_some()
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn request(&mut self, op: &str, params: Value) -> u64 {
        let id = self.new_id();
        self.host(&json!({ "kind": "request", "id": id, "op": op, "params": params }));
        id
    }

    /// A visitor comes, attaches, detaches or leaves.
    pub fn visit(&mut self, session: Uuid, dice: &mut Dice) {
        if let Some(visitors) = &mut self.visitors {
            self.dialogue.push(visitors.step(&mut self.hub, &session.to_string(), dice));
            self.take_deliveries();
        }
    }

    /// Returns whether a request had to be given a visitor to answer it.
    pub fn attend(&mut self) -> bool {
        let has_come = self.visitors.as_mut().is_some_and(|visitors| visitors.attend(&mut self.hub));
        self.take_deliveries();
        has_come
    }

    pub fn host(&mut self, frame: &Value) {
        if let (Some(visitors), Some(id)) =
            (&self.visitors, frame["id"].as_u64().filter(|_| frame["kind"] == "response"))
        {
            let Some(holder) = visitors.holders(id).next() else { return };
            let has_ended = self.hub.controller.open_request(id).is_none();
            let is_accepted = self.hub.accept_answer(holder, &id.into()) || has_ended;
            self.check(ensure(is_accepted, "the answer of a host that was asked is ignored"));
        }
        assert!(self.host_line(&frame.to_string()), "no frame for a session: {frame}");
    }

    /// Returns whether the frame is one for the sessions.
    pub fn host_line(&mut self, line: &str) -> bool {
        let Some(input) = HostFrame::read(&Fields::parse(line).unwrap()).into_input(&mut self.hub, self.connection)
        else {
            return false;
        };
        self.promises.host_sent(&read(line));
        self.feed(format!("host> {line}"), input);
        true
    }

    /// Starts the first session, and greets as its CLI.
    pub fn open(&mut self, options: Value) {
        self.request("session.start", options);
        self.recorded(1, "launched", &json!({}));
        let answer = json!({ "capabilities": [] });
        for id in ["1", "2"] {
            self.cli(json!({ "type": "control_response", "response": { "request_id": id, "response": answer } }));
        }
    }

    /// A frame of the first session's CLI.
    pub fn cli(&mut self, frame: Value) {
        self.line(1, &frame.to_string());
    }

    pub fn line(&mut self, key: Key, line: &str) {
        self.feed(format!("cli{key}> {line}"), Input::Report(key, Report::Line(line)));
    }

    /// A report as a recording holds it.
    pub fn recorded(&mut self, key: Key, kind: &str, data: &Value) {
        let report = read_report(kind, &Fields::of(&crate::json::raw(data))).unwrap();
        self.report(key, &format!("{kind} {data}"), report);
    }

    /// Answers the newest chore.
    #[cfg(test)]
    pub fn finish_chore(&mut self, mut product: Value) {
        let mut chores = self
            .actions
            .iter()
            .filter_map(|(key, it)| if let Action::Do(id, _) = it { Some((*key, *id)) } else { None });
        let (key, id) = chores.next_back().expect("a chore was given");
        product["chore"] = id.into();
        self.recorded(key, "done", &product);
    }

    /// Ends each wait for the transcript, as when the CLI has stored what was waited for.
    pub fn finish_waits(&mut self) {
        let is_wait = |(key, action): &(Key, Action)| match action {
            Action::Do(id, Chore::Await(..)) => Some((*key, *id)),
            _ => None,
        };
        for (key, id) in self.actions.iter().filter_map(is_wait).collect::<Vec<_>>() {
            self.recorded(key, "done", &serde_json::json!({ "chore": id }));
        }
    }

    pub fn report(&mut self, key: Key, what: &str, report: Report) {
        if matches!(report, Report::Exited { .. } | Report::LaunchFailed(_)) {
            self.owed.remove(&key);
        }
        if let Report::Done(id, _) = report {
            self.files.ended(id);
        }
        self.feed(format!("cli{key}: {what}"), Input::Report(key, report));
    }

    /// A session asks for the output of a running command for as long as that runs, so only a frame is progress.
    pub fn last_progress(&self) -> Duration {
        self.last_frame_at
    }

    /// Moves the clock to the next deadline, if there is one by then.
    pub fn tick_by(&mut self, latest: Duration) -> bool {
        let Some(deadline) = self.hub.controller.deadline().filter(|deadline| *deadline <= latest) else {
            return false;
        };
        self.now = self.now.max(deadline);
        self.feed(format!("tick at {:?}", self.now), Input::Tick);
        true
    }

    pub fn wait(&mut self, span: Duration) {
        let end = self.now + span;
        let comes_to_rest = (0..MAX_TICKS_AT_ONCE).any(|_| !self.tick_by(end));
        self.check(ensure(comes_to_rest, "the timers never rest"));
        self.now = end;
    }

    pub fn feed(&mut self, what: String, input: Input) {
        self.dialogue.push(what);
        while self.hub.controller.cx.scripted_ids.len() < 8 {
            let id = Uuid::from_u64_pair(0xd, self.new_id() + (1 << 32));
            self.hub.controller.cx.scripted_ids.push_back(id);
        }
        self.hub.handle(input, self.now);
        for (key, action) in std::mem::take(&mut self.hub.controller.cx.actions) {
            let verdict = self.check_action(key, &action);
            self.check(verdict);
            self.actions.push((key, action));
        }
        self.take_deliveries();
    }

    fn take_deliveries(&mut self) {
        let deliveries = self.hub.take_deliveries();
        for delivery in &deliveries {
            let (to, line) = match delivery {
                Delivery::Frame(to, frame) => (*to, serde_json::to_string(frame).unwrap()),
                Delivery::Numbered(to, event) => (*to, serde_json::to_string(event).unwrap()),
                Delivery::Internal(..) => continue,
            };
            self.last_frame_at = self.now;
            let is_own = to == self.connection;
            self.dialogue.push(if is_own { format!("  host< {line}") } else { format!("  {to:?}< {line}") });
            let frame = read(&line);
            if is_own && self.show(&frame) {
                continue;
            }
            let verdict = match &mut self.visitors {
                Some(visitors) if !is_own => visitors.was_sent(to, &frame),
                // A watcher is told of the end of requests that it never got.
                Some(visitors) if frame["op"] == "request.cancelled" => visitors.rig_was_sent(&frame),
                Some(visitors) if frame["kind"] == "event" => {
                    visitors.rig_was_sent(&frame).and_then(|()| self.promises.sidecar_sent(&frame))
                }
                _ => self.promises.sidecar_sent(&frame),
            };
            self.check(verdict);
            if is_own || frame["kind"] == "request" {
                self.frames.push(frame);
            }
        }
        if let Some(visitors) = self.visitors.as_ref().filter(|_| !deliveries.is_empty()) {
            self.check(visitors.all_are_up_to_date(&self.hub));
        }
    }

    /// Returns whether the frame is an event of a timeline.
    fn show(&mut self, frame: &Value) -> bool {
        let (page, session) = (&frame["result"], text(&frame["params"]["session_id"]));
        if page["items"].is_array() {
            let screen = self.screens.entry(text(&page["session_id"]).into()).or_insert_with(|| Screen::of(page));
            let verdict = screen.agrees_with(page);
            self.check(verdict);
        } else if frame["op"] == "session.closed" {
            let screen = self.screens.remove(session).unwrap_or_default();
            self.check(screen.has_nothing_open());
        }
        self.screens.get_mut(session).into_iter().for_each(|screen| screen.take(frame));
        text(&frame["op"]).starts_with("item.")
    }

    fn check_action(&mut self, key: Key, action: &Action) -> Verdict {
        let owed = match action {
            Action::Write(line) => {
                let line = std::str::from_utf8(line).unwrap();
                self.dialogue.push(format!("  cli{key}< {}", line.trim_end()));
                ensure(line.find(['\r', '\n']) == Some(line.len() - 1), "no single line for the CLI")?;
                return self.promises.cli_was_sent(&read(line));
            }
            Action::Do(id, chore) => return self.files.began(*id, chore),
            Action::GiveUp(id) => {
                self.files.ended(*id);
                return Ok(());
            }
            Action::Launch(_) => Owed::Exit,
            Action::Release { .. } => Owed::Release,
            _ => return Ok(()),
        };
        ensure(self.owed.insert(key, owed).is_none(), "a launch or a release while a CLI runs, or after the release")
    }

    /// After a shutdown.
    pub fn check_all_ended(&self) {
        self.check(self.promises.nothing_is_open());
        let controller = &self.hub.controller;
        self.check(ensure(controller.is_empty(), "a session is left"));
        self.check(ensure(controller.cx.host_requests.is_empty(), "a request is left in the registry"));
        self.check(ensure(controller.deadline().is_none(), "a deadline is left"));
        self.check(ensure(
            controller.queued_bytes.reserve(crate::controller::queued_bytes::QueuedBytes::LIMIT).is_ok(),
            "queued bytes are still counted",
        ));
    }

    pub fn check(&self, verdict: Verdict) {
        if let Err(broken) = verdict {
            let shown = &self.dialogue[self.dialogue.len().saturating_sub(SHOWN_LINES)..];
            let shown: Vec<_> = shown.iter().map(|line| crate::json::prefix(line, 400)).collect();
            panic!("broken promise: {broken}\n{}", shown.join("\n"));
        }
    }
}

/// JSON that only passes through may hold a number or a depth that `Value` can't.
fn read(line: &str) -> Value {
    fn members(fields: &Fields, depth: u8) -> Value {
        let member = |value: &serde_json::value::RawValue| match serde_json::from_str(value.get()) {
            Ok(value) => value,
            Err(_) if depth > 0 => members(&Fields::of(value), depth - 1),
            Err(_) => Value::Null,
        };
        fields.iter().map(|(name, value)| (name, member(value))).collect()
    }
    serde_json::from_str(line).unwrap_or_else(|_| members(&Fields::parse(line).expect("a line is a JSON object"), 1))
}
