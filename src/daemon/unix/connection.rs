//! One connection to the daemon, from its opening to its farewell.

use std::io;
use std::rc::Rc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::task::spawn_local;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::handshake::{self, ClientOpening, DaemonFarewell, DaemonStatus, FAREWELL_MARK, HostOpening};
use super::server::DaemonServer;
use crate::claude::launch::shell_env::ShellVariables;
use crate::daemon::DaemonFlags;
use crate::frontend::exit_codes;
use crate::frontend::native::{HostLink, Native};
use crate::frontend::stdio::{CLOSE_DEADLINE, read_lines};
use crate::transport::{Inbox, SocketOutbox};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::process::{Daemon, Hello};

/// Room for the largest environment that a process can be given.
const MAX_OPENING_BYTES: u64 = 32 << 20;
const MAX_HOSTS: usize = 256;

pub async fn serve(server: Rc<DaemonServer>, socket: UnixStream) {
    let (mut reader, writer) = socket.into_split();
    let opening =
        match timeout(handshake::WAIT, read_opening(&mut reader)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(opening) => opening,
            Err(error) => return tracing::warn!("ended a connection that did not open as a relay does: {error}"),
        };
    if server.stopping.is_cancelled() {
        return;
    }
    let outbox = SocketOutbox::new(writer);
    outbox.send(handshake::encode(&DaemonStatus {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").into(),
        hosts: *server.hosts.borrow(),
        sessions: server.runtime.controller().states().count(),
    }));
    let mut last_bytes = Vec::new();
    match opening {
        ClientOpening::Status => {}
        ClientOpening::Stop => server.stopping.cancel(),
        ClientOpening::Host(host) => {
            last_bytes.push(FAREWELL_MARK);
            last_bytes.extend(handshake::encode(&serve_host(server, host, reader, outbox.clone()).await));
        }
    }
    outbox.finish(last_bytes).await;
}

/// The client sends nothing more until it has been answered, so the buffer holds no frame.
async fn read_opening(reader: &mut OwnedReadHalf) -> io::Result<ClientOpening> {
    let mut line = Vec::new();
    BufReader::new(reader.take(MAX_OPENING_BYTES)).read_until(b'\n', &mut line).await?;
    handshake::read_opening(&line)
}

async fn serve_host(
    server: Rc<DaemonServer>,
    host: HostOpening,
    reader: OwnedReadHalf,
    outbox: Rc<SocketOutbox>,
) -> DaemonFarewell {
    let (runtime, name) = (&server.runtime, &server.settings.name);
    server.hosts.send_modify(|count| *count += 1);
    let mut environment = host.environment();
    if server.settings.shell_env {
        environment.vars = ShellVariables::read(&environment.vars).await.add_to(environment.vars);
    }
    if runtime.launcher().offline {
        environment.vars = crate::offline::reseal(&runtime.launcher().env, &environment.vars);
    }
    let link =
        Rc::new(SocketLink { server: server.clone(), flags: host.flags, outbox, replaced: CancellationToken::new() });
    let cli_version = spawn_local(server.clone().cli_version());
    let mut front_end = Native::connect(runtime.clone(), link.clone(), host.keep_going, cli_version);
    let connection = front_end.connection;
    runtime.set_environment(connection, environment);

    let converse = async {
        let mut inbox = Inbox::Socket(reader);
        let Some(outcome) = server.stopping.run_until_cancelled(read_lines(&mut inbox, runtime, &mut front_end)).await
        else {
            return std::future::pending().await;
        };
        // The host can answer no more, but it may still read the answers to what it asked.
        runtime.stop_asking(connection);
        timeout(CLOSE_DEADLINE, runtime.all_answered(connection)).await.ok();
        outcome
    };
    let (exit_code, message) = tokio::select! {
        // What a replaced connection has yet to deliver must not run, since the newer one sends it again.
        biased;
        () = link.replaced.cancelled() => {
            (exit_codes::DISMISSED, Some("a newer connection with the same `host_id` took this one's place".into()))
        }
        why = link.outbox.given_up() => (exit_codes::DAEMON_LOST, Some(format!("the daemon `{name}` dropped a host that {why}"))),
        outcome = converse => match outcome {
            Ok(()) => (0, None),
            Err(_) => (exit_codes::PROTOCOL, front_end.last_violation.take()),
        },
        () = server.stopped.cancelled() => (exit_codes::DISMISSED, Some(format!("the daemon `{name}` was stopped"))),
    };
    tracing::info!("a host left: {}", message.as_deref().unwrap_or("its input ended"));
    runtime.disconnect(connection);
    link.replaced.cancel();
    server.named_hosts.borrow_mut().retain(|_, replaced| !replaced.is_cancelled());
    server.hosts.send_modify(|count| *count -= 1);
    DaemonFarewell { exit_code, message }
}

struct SocketLink {
    server: Rc<DaemonServer>,
    flags: DaemonFlags,
    outbox: Rc<SocketOutbox>,
    replaced: CancellationToken,
}

impl HostLink for SocketLink {
    fn send(&self, lines: Vec<u8>) {
        self.outbox.send(lines);
    }

    fn admit(&self, hello: &Hello) -> Result<Option<Daemon>, Refusal> {
        let (server, name) = (&self.server, &self.server.settings.name);
        server.settings.flags.check(&self.flags, name)?;
        if *server.hosts.borrow() > MAX_HOSTS {
            let message = format!("the daemon has {MAX_HOSTS} hosts; end one, or use another name");
            return Err(Refusal::new(ErrorCode::LimitReached, message));
        }
        if let Some(host_id) = &hello.host_id
            && let Some(earlier) = server.named_hosts.borrow_mut().insert(host_id.clone(), self.replaced.clone())
        {
            earlier.cancel();
        }
        Ok(Some(Daemon { name: name.clone(), pid: std::process::id(), version: env!("CARGO_PKG_VERSION").into() }))
    }
}
