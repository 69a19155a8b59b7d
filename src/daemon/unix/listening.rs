//! The daemon's life: it listens, and ends when it is stopped or has nothing left to do.

use std::cell::RefCell;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::ExitCode;
use std::rc::Rc;

use tokio::net::UnixListener;
use tokio::sync::{OnceCell, watch};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::address::{DaemonFiles, check_peer};
use super::server::{DaemonServer, SHORTEST_WAIT};
use super::{connection, start};
use crate::daemon::DaemonSettings;
use crate::frontend::stdio::{CLOSE_DEADLINE, FLUSH_DEADLINE};
use crate::process::signals;
use crate::runtime::Runtime;

const MAX_LOG_BYTES: i64 = 8 << 20;

pub async fn serve(runtime: Rc<Runtime>, settings: DaemonSettings) -> io::Result<ExitCode> {
    let (socket, stop_signal) = (DaemonFiles::of(&settings.name)?.socket(), signals::any()?);
    // This process holds the lock, so a socket that is there already is a dead daemon's.
    std::fs::remove_file(&socket).ok();
    let listener = UnixListener::bind(&socket)
        .map_err(|error| io::Error::other(format!("can't listen on {}: {error}", socket.display())))?;
    std::fs::set_permissions(&socket, PermissionsExt::from_mode(0o600))?;
    let own_inode = socket.metadata()?.ino();
    start::report_ready();
    tracing::info!(pid = std::process::id(), version = env!("CARGO_PKG_VERSION"), "the daemon started");

    let server = Rc::new(DaemonServer {
        runtime,
        settings,
        hosts: watch::Sender::new(0),
        named_hosts: RefCell::default(),
        stopping: CancellationToken::new(),
        stopped: CancellationToken::new(),
        cli_version: OnceCell::new(),
    });
    spawn_local(server.clone().cli_version());
    let mut connections = JoinSet::new();
    let cause = tokio::select! {
        never = accept(&server, listener, &mut connections) => match never {},
        () = server.unused() => "it had no host and no work",
        () = server.stopping.cancelled() => "it was told to stop",
        () = stop_signal => "it got a signal",
    };
    tracing::info!("the daemon exits, since {cause}");
    // If the folder was removed meanwhile, the socket there is another daemon's.
    if socket.metadata().is_ok_and(|found| found.ino() == own_inode) {
        std::fs::remove_file(&socket).ok();
    }
    let began = Instant::now();
    server.stopping.cancel();
    server.runtime.shut_down(began + CLOSE_DEADLINE).await;
    server.stopped.cancel();
    timeout_at(began + FLUSH_DEADLINE, connections.join_all()).await.ok();
    Ok(ExitCode::SUCCESS)
}

async fn accept(
    server: &Rc<DaemonServer>,
    listener: UnixListener,
    connections: &mut JoinSet<()>,
) -> std::convert::Infallible {
    loop {
        let accepted = listener.accept().await;
        while connections.try_join_next().is_some() {}
        bound_log();
        match accepted.and_then(|(socket, _)| check_peer(socket.as_fd()).map(|()| socket)) {
            Ok(socket) => _ = connections.spawn_local(connection::serve(server.clone(), socket)),
            Err(error) => {
                tracing::warn!("refused a connection: {error}");
                // With no descriptor left, the next try would fail at once too.
                sleep(SHORTEST_WAIT).await;
            }
        }
    }
}

/// The log is stderr, in append mode.
fn bound_log() {
    let log = rustix::stdio::stderr();
    if rustix::fs::fstat(log).is_ok_and(|file| file.st_size > MAX_LOG_BYTES) && rustix::fs::ftruncate(log, 0).is_ok() {
        tracing::info!(pid = std::process::id(), "the log was over 8 MiB, and starts anew");
    }
}
