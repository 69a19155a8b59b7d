//! Notes what goes into the controller and what comes out. It only copies: the writer's thread does the rest.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::format::{self, kind};
use super::writer::{RecordedStep, StepData, WriterThread};
use crate::controller::actions::{Action, Report};
use crate::controller::context::Key;
use crate::controller::{Input, Policy};
use crate::hub::{Delivery, Hub};
use crate::transport::lines::Line;
use crate::wire::ops::{Op, SessionOp};

pub struct Recorder(WriterThread);

impl Recorder {
    pub fn create(path: &Path, policy: &Policy) -> Result<Self, String> {
        WriterThread::start(path, &format::header(policy))
            .map(Self)
            .map_err(|error| format!("--record: {} can't be written: {error}", path.display()))
    }

    /// It counts as an aside, unless `handle` comes next with the input that it became.
    pub fn host_line(&self, line: &Line, now: Duration) {
        let (Line::Whole(bytes) | Line::TooLong { start: bytes }) = line;
        self.note(now, kind::FROM_HOST_ASIDE, None, StepData::Lines(bytes.to_vec()));
    }

    /// Notes frames in which no session has a part.
    pub fn aside(&self, hub: &mut Hub, add: impl FnOnce(&mut Hub), now: Duration) {
        let before = hub.deliveries().len();
        add(hub);
        self.note_frames(now, kind::TO_HOST_ASIDE, &hub.deliveries()[before..]);
    }

    /// The input is noted first, so that one which makes the controller panic is in the file.
    pub fn handle(&self, hub: &mut Hub, input: Input, now: Duration) {
        self.note_input(hub, &input, now);
        let cx = &hub.controller.cx;
        let (ids, actions, deliveries) = (cx.drawn_ids.len(), cx.actions.len(), hub.deliveries().len());
        hub.handle(input, now);
        let cx = &hub.controller.cx;
        if cx.drawn_ids.len() > ids {
            self.note(now, kind::IDS, None, StepData::Facts(json!(cx.drawn_ids[ids..])));
        }
        for (key, action) in &cx.actions[actions..] {
            match action {
                Action::Write(line) => self.note(now, kind::TO_CLI, Some(*key), StepData::Lines(line.clone())),
                Action::Signal(signal) => {
                    self.note(now, kind::SIGNAL, Some(*key), StepData::Facts(format::signal(*signal).into()))
                }
                _ => {}
            }
        }
        self.note_frames(now, kind::TO_HOST, &hub.deliveries()[deliveries..]);
    }

    fn note_frames(&self, now: Duration, kind: &'static str, deliveries: &[Delivery]) {
        for delivery in deliveries {
            if let Delivery::Frame(_, frame) = delivery {
                self.note(now, kind, None, StepData::Lines(serde_json::to_vec(frame).unwrap_or_default()));
            }
        }
    }

    fn note_input(&self, hub: &Hub, input: &Input, now: Duration) {
        let nothing = StepData::Facts(Value::Null);
        let (kind, key, data) = match input {
            Input::Request(caller, Op::Session(SessionOp::Rename(params))) if hub.is_internal(*caller) => (
                kind::PEER_RENAME,
                None,
                StepData::Facts(json!({ "session_id": params.session_id, "title": params.title })),
            ),
            // The line may have been too long to keep.
            Input::Answer(id, Err(message)) => {
                let frame = format!(r#"{{"kind":"response","id":{id},"error":{}}}"#, json!({ "message": message }));
                (kind::FROM_HOST, None, StepData::LastHostLine { or_else: frame })
            }
            Input::Located(located) => (kind::LOCATED, None, StepData::Facts(json!(located))),
            Input::Request(..) | Input::Cancel { .. } | Input::Answer(..) => {
                (kind::FROM_HOST, None, StepData::LastHostLine { or_else: String::new() })
            }
            Input::Report(key, Report::Line(line)) => (kind::FROM_CLI, Some(*key), StepData::Lines((*line).into())),
            Input::Report(key, report) => {
                let (kind, facts) = format::report(report);
                (kind, Some(*key), StepData::Facts(facts))
            }
            // Only a daemon has it, and a daemon is never recorded.
            Input::Attended(..) => return,
            Input::Clock(began_at) => (kind::CLOCK, None, StepData::Facts(json!(began_at))),
            Input::Reread(reading) => (kind::REREAD, None, StepData::Facts(crate::json::raw(reading).get().into())),
            Input::Tick => (kind::TICK, None, nothing),
            Input::HostLeft => (kind::HOST_LEFT, None, nothing),
            Input::Drain => (kind::DRAIN, None, nothing),
            Input::Shutdown => (kind::SHUTDOWN, None, nothing),
            Input::Abandon => (kind::ABANDON, None, nothing),
        };
        self.note(now, kind, key, data);
    }

    fn note(&self, time: Duration, kind: &'static str, session: Option<Key>, data: StepData) {
        self.0.send(RecordedStep { time, kind, session, data });
    }
}
