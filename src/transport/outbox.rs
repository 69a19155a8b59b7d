//! Bytes for the host. Sending never waits; whoever could send without end watches the backlog instead.

use std::cell::OnceCell;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Outbox {
    #[cfg(unix)]
    stream: Option<super::stream::WatchedPipe>,
    /// Started when first needed.
    writer: OnceCell<mpsc::Sender<Vec<u8>>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    backlog: AtomicUsize,
    progress: Notify,
    broken: CancellationToken,
}

impl Outbox {
    pub fn open() -> Self {
        Self {
            #[cfg(unix)]
            stream: super::stream::WatchedPipe::watch(rustix::stdio::stdout()),
            writer: OnceCell::new(),
            shared: Arc::default(),
        }
    }

    pub fn send(&self, mut bytes: Vec<u8>) {
        let written = self.write_at_once(&bytes);
        if written == bytes.len() {
            return;
        }
        bytes.drain(..written);
        let (shared, length) = (&self.shared, bytes.len());
        shared.backlog.fetch_add(length, Ordering::SeqCst);
        if self.writer.get_or_init(|| start_writer(shared.clone())).send(bytes).is_err() {
            shared.backlog.fetch_sub(length, Ordering::SeqCst);
            shared.broken.cancel();
        }
    }

    #[cfg(unix)]
    fn write_at_once(&self, bytes: &[u8]) -> usize {
        let stream = self.stream.as_ref().filter(|_| !bytes.is_empty() && self.backlog() == 0);
        stream.map_or(0, |stream| stream.write_without_blocking(bytes))
    }

    #[cfg(not(unix))]
    fn write_at_once(&self, _: &[u8]) -> usize {
        0
    }

    /// Bytes sent and not yet written.
    pub fn backlog(&self) -> usize {
        self.shared.backlog.load(Ordering::SeqCst)
    }

    pub async fn backlog_at_most(&self, bytes: usize) {
        loop {
            let progress = self.shared.progress.notified();
            if self.backlog() <= bytes {
                return;
            }
            progress.await;
        }
    }

    /// Resolves when the host can read no more.
    pub async fn closed(&self) {
        let broken = &self.shared.broken;
        #[cfg(unix)]
        if let Some(stream) = &self.stream {
            broken.run_until_cancelled(stream.reader_gone()).await;
            return;
        }
        broken.cancelled().await;
    }
}

/// Once stdout is broken the thread discards what it gets, so that nothing waits for it.
fn start_writer(shared: Arc<Shared>) -> mpsc::Sender<Vec<u8>> {
    let (sender, batches) = mpsc::channel::<Vec<u8>>();
    let write_batches = move || {
        for batch in batches {
            if !shared.broken.is_cancelled() && write_stdout(&batch).is_err() {
                shared.broken.cancel();
            }
            shared.backlog.fetch_sub(batch.len(), Ordering::SeqCst);
            shared.progress.notify_waiters();
        }
    };
    if let Err(error) = std::thread::Builder::new().name("stdout".into()).spawn(write_batches) {
        tracing::error!("the thread that writes stdout could not start: {error}");
    }
    sender
}

#[cfg(unix)]
pub fn write_stdout(mut bytes: &[u8]) -> io::Result<()> {
    use rustix::io::Errno;
    let stdout = rustix::stdio::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(stdout, bytes) {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => super::stream::wait_until_ready(stdout, rustix::event::PollFlags::OUT),
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    use std::io::Write;
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}
