//! The sidecar's own protocol: the hello gate, and frames in both directions.

pub mod decode;
#[cfg(test)]
mod decode_tests;
mod encoder;

use std::rc::Rc;

use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::JoinHandle;

use self::decode::Decoded;
use self::encoder::Encoder;
use super::{FrontEnd, ProtocolError};
use crate::hub::ConnectionId;
use crate::hub::host_frame::HostFrame;
use crate::runtime::Runtime;
use crate::transport::Outbox;
use crate::transport::lines::Line;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::{Frame, PROTOCOL, RequestId};
use crate::wire::ops::{self, Op};
use crate::wire::options;
use crate::wire::process::{Daemon, Greeting, Hello, Sidecar};

const TOO_LARGE: &str = "the frame is over 64 MiB; put large data in a file and name the file instead";

enum Gate {
    Closed,
    /// This `hello` waits for the CLI's version.
    Greeting {
        id: RequestId,
        daemon: Option<Daemon>,
        hello: Box<Hello>,
    },
    Open,
}

/// The way to one host: stdout, or a daemon's socket.
pub trait HostLink {
    fn send(&self, lines: Vec<u8>);

    /// Whether this host is served, and by which daemon if by one.
    fn admit(&self, hello: &Hello) -> Result<Option<Daemon>, Refusal>;
}

impl HostLink for Outbox {
    fn send(&self, lines: Vec<u8>) {
        Outbox::send(self, lines);
    }

    fn admit(&self, _: &Hello) -> Result<Option<Daemon>, Refusal> {
        Ok(None)
    }
}

pub struct Native {
    runtime: Rc<Runtime>,
    link: Rc<dyn HostLink>,
    pub connection: ConnectionId,
    /// A malformed line is answered and skipped.
    keep_going: bool,
    cli_version: JoinHandle<Option<String>>,
    gate: Gate,
    line_number: u64,
    /// Why the connection ends, if the host broke the protocol.
    pub last_violation: Option<String>,
}

impl FrontEnd for Native {
    async fn receive(&mut self, mut line: Line) -> Result<(), ProtocolError> {
        self.runtime.record_host_line(&line);
        self.dispatch(decode::decode(&mut line)).await
    }

    fn finish(&mut self) {
        self.answer_hello(None);
    }
}

impl Native {
    pub fn connect(
        runtime: Rc<Runtime>,
        link: Rc<dyn HostLink>,
        keep_going: bool,
        cli_version: JoinHandle<Option<String>>,
    ) -> Self {
        let connection = runtime.connect(Rc::new(Encoder::new(link.clone())));
        Self {
            runtime,
            link,
            connection,
            keep_going,
            cli_version,
            gate: Gate::Closed,
            line_number: 0,
            last_violation: None,
        }
    }

    async fn dispatch(&mut self, line: Decoded<'_>) -> Result<(), ProtocolError> {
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
                self.runtime.answer_from(self.connection, &id, Err("the host's answer was over 64 MiB".into()));
            }
            (Decoded::Frame(HostFrame::BadKind { id }) | Decoded::TooLarge(HostFrame::BadKind { id }), _) => {
                self.refuse(&id, Refusal::bad_param("kind", "a host sends `request` or `response`"));
            }
            (Decoded::Frame(HostFrame::Response { id, answer }), _) => {
                self.runtime.answer_from(self.connection, &id, answer)
            }
            (Decoded::Frame(HostFrame::Request { id, op, params }), _) => {
                let op = op.ok_or_else(|| Refusal::bad_param("op", "is required, as a string"));
                match op.and_then(|op| Op::read(&op, params)) {
                    Ok(op) => self.runtime.request(self.connection, id, op),
                    Err(refusal) => self.refuse(&id, refusal),
                }
            }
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
                let daemon = match self.link.admit(&hello) {
                    Ok(daemon) => daemon,
                    Err(refusal) => return self.violation(&id, refusal),
                };
                tracing::info!("greeted by {}", hello.client.clone().unwrap_or_else(|| "a host".into()));
                self.gate = Gate::Greeting { id, daemon, hello: Box::new(hello) };
                let version = (&mut self.cli_version).await;
                self.answer_hello(version.ok().flatten());
            }
        }
        Ok(())
    }

    fn answer_hello(&mut self, cli_version: Option<String>) {
        let Gate::Greeting { id, daemon, hello } = std::mem::replace(&mut self.gate, Gate::Open) else { return };
        let is_served = |op: &&&str| daemon.is_some() || !matches!(**op, "session.attach" | "session.detach");
        let greeting = Greeting {
            protocol: PROTOCOL,
            sidecar: Sidecar {
                name: env!("CARGO_PKG_NAME").into(),
                version: env!("CARGO_PKG_VERSION").into(),
                pid: std::process::id(),
            },
            cli_version: cli_version.unwrap_or_else(|| "unknown".into()),
            sdk_version: "none".into(),
            ops: ops::NAMES.iter().filter(is_served).map(ToString::to_string).collect(),
            options: options::NAMES.iter().map(ToString::to_string).collect(),
            offline: self.runtime.launcher().offline,
            daemon,
            received_ids: None,
        };
        self.runtime.greet(self.connection, id, *hello, greeting);
    }

    fn refuse(&self, id: &RequestId, refusal: Refusal) {
        self.runtime.send(self.connection, Frame::Response { id: id.clone(), outcome: Err(refusal) });
    }

    fn violation(&mut self, id: &RequestId, refusal: Refusal) -> Result<(), ProtocolError> {
        tracing::error!("{}", refusal.message);
        self.last_violation = Some(refusal.message.clone());
        self.refuse(id, refusal);
        Err(ProtocolError)
    }
}
