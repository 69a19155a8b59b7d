//! The Agent Client Protocol, version 1, which editors speak. `docs/acp.md` is its manual.
//!
//! Each request of the client is a task that calls the `Engine`. The sessions' items and events are translated as
//! they are delivered, so all that a request caused is written before its response.

mod account;
mod agent;
mod asks;
mod client;
mod content;
mod dispatch;
mod engine;
#[cfg(any(test, fuzzing))]
#[path = "../../../tests/fuzz/acp.rs"]
pub mod fuzz;
mod relay;
mod requests;
mod rewording;
mod rpc;
mod session;
mod update;

use std::ffi::OsString;
use std::future::poll_fn;
use std::process::ExitCode;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use tokio::task::spawn_local;

use self::agent::Agent;
use self::rpc::RpcMessage;
use super::{FrontEnd, ProtocolError, stdio};
use crate::runtime::Runtime;
use crate::transport::lines::Line;

/// How long the requests that the shutdown cut short get to be answered.
const LAST_RESPONSES_WAIT: Duration = Duration::from_millis(250);

pub struct AcpFlags {
    pub allow_bypass: bool,
    pub trust_folders: bool,
    pub hide_claude_auth: bool,
    pub is_recorded: bool,
    /// With `--daemon`: the flags for a relay.
    pub daemon: Option<Vec<OsString>>,
    /// The words of the command line that mean nothing here.
    pub ignored: Vec<String>,
}

pub async fn serve(runtime: Rc<Runtime>, flags: AcpFlags) -> std::io::Result<ExitCode> {
    let agent = Agent::connect(runtime.clone(), flags);
    let code = stdio::serve(runtime.clone(), Acp(agent.clone()), false).await;
    agent.leave_daemon();
    let last_responses = async {
        agent.all_answered().await;
        runtime.outbox().backlog_at_most(0).await;
    };
    tokio::time::timeout(LAST_RESPONSES_WAIT, last_responses).await.ok();
    code
}

struct Acp(Rc<Agent>);

impl FrontEnd for Acp {
    async fn receive(&mut self, mut line: Line) -> Result<(), ProtocolError> {
        let agent = self.0.clone();
        match rpc::decode(&mut line) {
            RpcMessage::Blank => {}
            RpcMessage::Invalid { id, error } => agent.client.respond(id, Err(error)),
            RpcMessage::Response { id, outcome } => agent.client.take_answer(id, outcome),
            RpcMessage::Call { id, method, params } => {
                self.start(agent.serve(id.map(ToOwned::to_owned), method, params.to_owned())).await;
            }
        }
        Ok(())
    }

    fn finish(&mut self) {}
}

impl Acp {
    /// Runs the work up to its first wait before the next line is read, so that messages act in the order sent.
    async fn start(&self, work: impl Future<Output = ()> + 'static) {
        let mut task = self.0.flushing(work);
        if poll_fn(|context| Poll::Ready(std::pin::Pin::new(&mut task).poll(context))).await.is_pending() {
            spawn_local(task);
        }
    }
}
