//! The link to the host: reads its frames until it leaves, then shuts down.

pub mod decode;
#[cfg(test)]
mod decode_tests;
mod dispatch;
mod jobs;
mod peers;
mod signals;
mod stored;

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use bytes::BytesMut;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::Decoder;

use self::dispatch::{Dispatcher, ProtocolError};
use crate::controller::Input;
use crate::program::exit;
use crate::runtime::Driver;
use crate::transport::lines::{LineDecoder, READ_BYTES};
use crate::transport::{Inbox, Outbox};

/// A host that writes on and never reads is not read either, past this much output.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// The process is gone within 5 s.
const CLOSE_DEADLINE: Duration = Duration::from_millis(3900);
const FLUSH_DEADLINE: Duration = Duration::from_millis(4400);

pub struct Manners {
    pub drain: bool,
    pub keep_going: bool,
}

pub async fn serve(
    driver: Rc<Driver>,
    manners: Manners,
    cli_version: JoinHandle<Option<String>>,
) -> std::io::Result<ExitCode> {
    let mut dispatcher = Dispatcher::new(driver.clone(), manners.keep_going, cli_version);
    let outbox = driver.outbox();
    let (mut inbox, stop_signal) = (Inbox::open()?, signals::any()?);
    let converse = async {
        read_frames(&mut inbox, outbox, &driver, &mut dispatcher).await?;
        if manners.drain {
            driver.feed(Input::HostLeft);
            driver.flush();
            dispatcher.jobs.all_done().await;
            dispatcher.peers.courier.all_settled().await;
            finish(Input::Drain, &driver, &dispatcher).await;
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
    dispatcher.greet_without_waiting();
    if timeout_at(began + CLOSE_DEADLINE, finish(Input::Shutdown, &driver, &dispatcher)).await.is_err() {
        dispatcher.jobs.cancel_all();
        driver.feed(Input::Abandon);
        driver.flush();
    }
    dispatcher.peers.courier.abandon_all();
    timeout_at(began + FLUSH_DEADLINE, outbox.backlog_at_most(0)).await.ok();
    Ok(outcome.map_or(ExitCode::from(exit::PROTOCOL), |()| ExitCode::SUCCESS))
}

async fn finish(how: Input<'_>, driver: &Rc<Driver>, dispatcher: &Dispatcher) {
    driver.feed(how);
    driver.flush();
    driver.all_sessions_closed().await;
    dispatcher.jobs.all_done().await;
}

async fn read_frames(
    inbox: &mut Inbox,
    outbox: &Outbox,
    driver: &Rc<Driver>,
    dispatcher: &mut Dispatcher,
) -> Result<(), ProtocolError> {
    let (mut decoder, mut buffer) = (LineDecoder::new(decode::MAX_LINE_BYTES), BytesMut::new());
    loop {
        if outbox.backlog() > MAX_BACKLOG_BYTES {
            tokio::select! {
                () = outbox.backlog_at_most(MAX_BACKLOG_BYTES) => {}
                () = inbox.hung_up() => {}
            }
        }
        let count = inbox.read(&mut buffer).await;
        let next_line = if count == 0 { LineDecoder::decode_eof } else { LineDecoder::decode };
        while let Ok(Some(mut line)) = next_line(&mut decoder, &mut buffer) {
            driver.record_host_line(&line);
            dispatcher.dispatch(decode::decode(&mut line)).await?;
        }
        driver.flush();
        match count {
            0 => return Ok(()),
            // More is waiting, and reading it would not yield by itself.
            _ if count > READ_BYTES / 16 => tokio::task::yield_now().await,
            _ => tokio::task::coop::consume_budget().await,
        }
    }
}
