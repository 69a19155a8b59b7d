//! The one connection on stdin and stdout, whose end is the sidecar's shutdown.

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use bytes::BytesMut;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::Decoder;

use super::{FrontEnd, MAX_LINE_BYTES, ProtocolError, exit_codes};
use crate::process::signals;
use crate::runtime::Runtime;
use crate::transport::Inbox;
use crate::transport::lines::{LineDecoder, READ_BYTES};

/// A host that writes on and never reads is not read either, past this much output.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// How long the sessions get to close, and then the host to read. Both keep the exit within 5 s.
pub const CLOSE_DEADLINE: Duration = Duration::from_millis(3900);
pub const FLUSH_DEADLINE: Duration = Duration::from_millis(4400);

/// Serves the host until it leaves or a signal comes. With `drain`, the end of stdin first finishes the submitted work.
pub async fn serve(runtime: Rc<Runtime>, mut front_end: impl FrontEnd, drain: bool) -> std::io::Result<ExitCode> {
    let outbox = runtime.outbox();
    let (mut inbox, stop_signal) = (Inbox::open()?, signals::any()?);
    let converse = async {
        read_lines(&mut inbox, &runtime, &mut front_end).await?;
        if drain {
            runtime.drain().await;
            outbox.backlog_at_most(0).await;
        }
        Ok::<(), ProtocolError>(())
    };
    let outcome = tokio::select! {
        outcome = converse => outcome,
        () = stop_signal => Ok(()),
        () = outbox.closed() => Ok(()),
    };
    let began = Instant::now();
    front_end.finish();
    runtime.shut_down(began + CLOSE_DEADLINE).await;
    timeout_at(began + FLUSH_DEADLINE, outbox.backlog_at_most(0)).await.ok();
    Ok(outcome.map_or(ExitCode::from(exit_codes::PROTOCOL), |()| ExitCode::SUCCESS))
}

/// Gives the front end each line until the input ends. A daemon reads each of its hosts with this too.
pub async fn read_lines(
    inbox: &mut Inbox,
    runtime: &Rc<Runtime>,
    front_end: &mut impl FrontEnd,
) -> Result<(), ProtocolError> {
    let (mut decoder, mut buffer) = (LineDecoder::new(MAX_LINE_BYTES), BytesMut::new());
    let outbox = runtime.outbox();
    loop {
        if outbox.backlog() > MAX_BACKLOG_BYTES {
            tokio::select! {
                () = outbox.backlog_at_most(MAX_BACKLOG_BYTES) => {}
                () = inbox.hung_up() => {}
            }
        }
        let count = inbox.read(&mut buffer).await;
        let next_line = if count == 0 { LineDecoder::decode_eof } else { LineDecoder::decode };
        while let Ok(Some(line)) = next_line(&mut decoder, &mut buffer) {
            front_end.receive(line).await?;
        }
        runtime.flush();
        match count {
            0 => return Ok(()),
            // More is waiting, and reading it would not yield by itself.
            _ if count > READ_BYTES / 16 => tokio::task::yield_now().await,
            _ => tokio::task::coop::consume_budget().await,
        }
    }
}
