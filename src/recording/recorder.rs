//! Notes what goes into the controller and what comes out. It only copies: the writer's thread does the rest.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::format::{self, kind};
use super::writer::{Data, Record, Writer};
use crate::controller::context::{Action, Key, Report};
use crate::controller::{Controller, Input, Policy};
use crate::transport::lines::Line;
use crate::wire::frame::Frames;
use crate::wire::ops::SessionOp;

pub struct Recorder(Writer);

impl Recorder {
    pub fn create(path: &Path, policy: &Policy) -> Result<Self, String> {
        Writer::start(path, &format::header(policy))
            .map(Self)
            .map_err(|error| format!("--record: {} can't be written: {error}", path.display()))
    }

    /// It counts as an aside, unless `handle` comes next with the input that it became.
    pub fn host_line(&self, line: &Line, now: Duration) {
        let (Line::Whole(bytes) | Line::TooLong { start: bytes }) = line;
        self.note(now, kind::FROM_HOST_ASIDE, None, Data::Lines(bytes.to_vec()));
    }

    pub fn write_aside(&self, frames: &mut Frames, write: impl FnOnce(&mut Frames), now: Duration) {
        let before = frames.bytes().len();
        write(frames);
        self.note(now, kind::TO_HOST_ASIDE, None, Data::Lines(frames.bytes()[before..].to_vec()));
    }

    /// The input is noted first, so that one which makes the controller panic is in the file.
    pub fn handle(&self, controller: &mut Controller, input: Input, now: Duration) {
        self.note_input(&input, now);
        let cx = &controller.cx;
        let (ids, actions, frames) = (cx.drawn_ids.len(), cx.actions.len(), cx.frames.bytes().len());
        controller.handle(input, now);
        let cx = &controller.cx;
        if cx.drawn_ids.len() > ids {
            self.note(now, kind::IDS, None, Data::Facts(json!(cx.drawn_ids[ids..])));
        }
        for (key, action) in &cx.actions[actions..] {
            match action {
                Action::Write(line) => self.note(now, kind::TO_CLI, Some(*key), Data::Lines(line.clone())),
                Action::Signal(signal) => {
                    self.note(now, kind::SIGNAL, Some(*key), Data::Facts(format::signal(*signal).into()))
                }
                _ => {}
            }
        }
        if cx.frames.bytes().len() > frames {
            self.note(now, kind::TO_HOST, None, Data::Lines(cx.frames.bytes()[frames..].to_vec()));
        }
    }

    fn note_input(&self, input: &Input, now: Duration) {
        let nothing = Data::Facts(Value::Null);
        let (kind, key, data) = match input {
            Input::Request(id, SessionOp::Rename(params)) if id.is_inner() => (
                kind::PEER_RENAME,
                None,
                Data::Facts(json!({ "session_id": params.session_id, "title": params.title })),
            ),
            // The line may have been too long to keep.
            Input::Answer(id, Err(message)) => {
                let frame = format!(r#"{{"kind":"response","id":{id},"error":{}}}"#, json!({ "message": message }));
                (kind::FROM_HOST, None, Data::LastHostLine { or_else: frame })
            }
            Input::Start(..) | Input::Resume(..) | Input::Request(..) | Input::Cancel { .. } | Input::Answer(..) => {
                (kind::FROM_HOST, None, Data::LastHostLine { or_else: String::new() })
            }
            Input::Report(key, Report::Line(line)) => (kind::FROM_CLI, Some(*key), Data::Lines((*line).into())),
            Input::Report(key, report) => {
                let (kind, facts) = format::report(report);
                (kind, Some(*key), Data::Facts(facts))
            }
            Input::Tick => (kind::TICK, None, nothing),
            Input::HostLeft => (kind::HOST_LEFT, None, nothing),
            Input::Drain => (kind::DRAIN, None, nothing),
            Input::Shutdown => (kind::SHUTDOWN, None, nothing),
            Input::Abandon => (kind::ABANDON, None, nothing),
        };
        self.note(now, kind, key, data);
    }

    fn note(&self, time: Duration, kind: &'static str, session: Option<Key>, data: Data) {
        self.0.send(Record { time, kind, session, data });
    }
}
