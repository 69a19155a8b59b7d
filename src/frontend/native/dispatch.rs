//! The hello gate, and the way from each frame to the part that serves it.

use std::rc::Rc;

use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use super::decode::Decoded;
use super::jobs::Jobs;
use super::peers::Peers;
use super::stored;
use crate::controller::Input;
use crate::runtime::Driver;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::{HostFrame, PROTOCOL, RequestId};
use crate::wire::ops::{self, Op, SessionOp};
use crate::wire::options;
use crate::wire::process::{Cancellation, Greeting, Hello, Sidecar};

const TOO_LARGE: &str = "the frame is over 64 MiB; put large data in a file and name the file instead";

/// The host broke the protocol and has been told. The sidecar exits.
pub struct ProtocolError;

enum Gate {
    Closed,
    /// This `hello` waits for the CLI's version.
    Greeting(RequestId),
    Open,
}

pub struct Dispatcher {
    driver: Rc<Driver>,
    pub jobs: Rc<Jobs>,
    pub peers: Rc<Peers>,
    keep_going: bool,
    cli_version: JoinHandle<Option<String>>,
    gate: Gate,
    line_number: u64,
}

impl Dispatcher {
    pub fn new(driver: Rc<Driver>, keep_going: bool, cli_version: JoinHandle<Option<String>>) -> Self {
        Self {
            jobs: Jobs::new(driver.clone()),
            peers: Peers::new(driver.clone()),
            driver,
            keep_going,
            cli_version,
            gate: Gate::Closed,
            line_number: 0,
        }
    }

    pub async fn dispatch(&mut self, line: Decoded<'_>) -> Result<(), ProtocolError> {
        self.line_number += 1;
        match (line, matches!(self.gate, Gate::Open)) {
            (Decoded::Blank, _) => {}
            (Decoded::Malformed(cause), _) => {
                let message = format!("line {} is no frame: {cause}", self.line_number);
                let refusal =
                    Refusal::new(ErrorCode::MalformedFrame, message).with_data(json!({ "line": self.line_number }));
                return self
                    .violation(&RequestId::default(), refusal)
                    .or_else(|error| self.keep_going.then_some(()).ok_or(error));
            }
            (Decoded::Frame(HostFrame::Request { id, op, params }), false) if op.as_deref() == Some("hello") => {
                return self.greet(id, params).await;
            }
            (Decoded::Frame(frame) | Decoded::TooLarge(frame), false) => {
                let id = if let HostFrame::Request { id, .. } = frame { id } else { RequestId::default() };
                let message =
                    r#"the first frame must be {"kind":"request","id":1,"op":"hello","params":{"protocol":1}}"#;
                return self.violation(&id, Refusal::new(ErrorCode::HelloRequired, message));
            }
            (Decoded::TooLarge(HostFrame::Request { id, .. }), _) => {
                self.refuse(&id, Refusal::new(ErrorCode::FrameTooLarge, TOO_LARGE))
            }
            (Decoded::TooLarge(HostFrame::Response { id, .. }), _) => {
                self.driver.feed(Input::Answer(id, Err("the host's answer was over 64 MiB".into())));
            }
            (Decoded::Frame(HostFrame::BadKind { id }) | Decoded::TooLarge(HostFrame::BadKind { id }), _) => {
                self.refuse(&id, Refusal::bad_param("kind", "a host sends `request` or `response`"));
            }
            (Decoded::Frame(HostFrame::Response { id, answer }), _) => self.driver.feed(Input::Answer(id, answer)),
            (Decoded::Frame(HostFrame::Request { id, op, params }), _) => {
                let op = op.ok_or_else(|| Refusal::bad_param("op", "is required, as a string"));
                if let Err(refusal) = op.and_then(|op| self.run(id.clone(), Op::read(&op, params)?)) {
                    self.refuse(&id, refusal);
                }
            }
        }
        Ok(())
    }

    fn run(&self, id: RequestId, op: Op) -> Result<(), Refusal> {
        let driver = &self.driver;
        match op {
            Op::Hello(_again) => return Err(Refusal::bad_param("op", "`hello` is sent once, as the first frame")),
            Op::Start(start) => driver.feed(Input::Start(id, start)),
            Op::Resume(resume) => driver.feed(Input::Resume(id, resume)),
            Op::History(params) => self.jobs.read(id, stored::history(driver, params)?),
            Op::List(params) => self.jobs.read(id, stored::list(driver, params)),
            Op::ProfileList(_) => self.jobs.task(id, self.peers.clone().profiles()),
            Op::PeerList(params) => self.jobs.task(id, self.peers.clone().list(params)),
            Op::PeerSend(params) => self.jobs.task(id, self.peers.clone().send(params)?),
            Op::PeerRename(params) => self.jobs.committed_task(id, self.peers.clone().rename(params)),
            Op::Cancel(cancel) if self.jobs.cancel(&cancel.id) => {
                driver.write(|frames| frames.respond(&id, Ok(Cancellation { cancelled: true })));
            }
            Op::Cancel(cancel) => driver.feed(Input::Cancel { request: id, target: cancel.id }),
            Op::Session(SessionOp::Rename(params)) if stored::is_stored(driver, params.session_id.as_deref()) => {
                self.jobs.write(id, stored::rename(driver, params)?);
            }
            Op::Session(op) => driver.feed(Input::Request(id, op)),
        }
        Ok(())
    }

    async fn greet(&mut self, id: RequestId, params: Option<&RawValue>) -> Result<(), ProtocolError> {
        match crate::wire::params::read::<Hello>(params.map_or("{}", RawValue::get)) {
            Err(refusal) => self.refuse(&id, refusal),
            Ok(Hello { protocol, .. }) if protocol.is_null() => {
                self.refuse(&id, Refusal::bad_param("protocol", "is required"))
            }
            Ok(Hello { protocol, .. }) if protocol.as_f64() != Some(PROTOCOL as f64) => {
                let message =
                    format!("the host speaks protocol {protocol}, and this sidecar speaks protocol {PROTOCOL}");
                let data = json!({ "requested": protocol, "supported": PROTOCOL });
                return self.violation(&id, Refusal::new(ErrorCode::UnsupportedVersion, message).with_data(data));
            }
            Ok(hello) => {
                tracing::info!("greeted by {}", hello.client.unwrap_or_else(|| "a host".into()));
                self.gate = Gate::Greeting(id);
                let version = (&mut self.cli_version).await;
                self.answer_hello(version.ok().flatten());
            }
        }
        Ok(())
    }

    /// For a shutdown that finds `hello` still waiting.
    pub fn greet_without_waiting(&mut self) {
        self.answer_hello(None);
    }

    fn answer_hello(&mut self, cli_version: Option<String>) {
        let Gate::Greeting(id) = std::mem::replace(&mut self.gate, Gate::Open) else { return };
        let greeting = Greeting {
            protocol: PROTOCOL,
            sidecar: Sidecar {
                name: env!("CARGO_PKG_NAME"),
                version: env!("CARGO_PKG_VERSION"),
                pid: std::process::id(),
            },
            cli_version: cli_version.unwrap_or_else(|| "unknown".into()),
            sdk_version: "none",
            ops: ops::NAMES,
            options: options::NAMES,
            offline: self.driver.launcher().offline,
        };
        self.driver.write(|frames| frames.respond(&id, Ok(greeting)));
    }

    fn refuse(&self, id: &RequestId, refusal: Refusal) {
        self.driver.write(|frames| frames.refuse(id, refusal));
    }

    fn violation(&self, id: &RequestId, refusal: Refusal) -> Result<(), ProtocolError> {
        tracing::error!("{}", refusal.message);
        self.refuse(id, refusal);
        Err(ProtocolError)
    }
}
