//! Diagnostics on stderr. A host may never read that, so a full pipe costs log lines and never stalls the sidecar.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::MakeWriterExt;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const QUEUED_LINES: usize = 1024;
const FLUSH_WAIT: Duration = Duration::from_millis(200);

enum LogEntry {
    Line(Vec<u8>),
    Flush(SyncSender<()>),
}

/// Its thread starts with the first line, which a quiet run never has.
static QUEUE: OnceLock<SyncSender<LogEntry>> = OnceLock::new();

pub fn start() {
    let wanted = std::env::var("RUST_LOG").ok().filter(|wanted| !wanted.is_empty());
    let targets: Targets = wanted.and_then(|wanted| wanted.parse().ok()).unwrap_or_default();
    // RUST_LOG may be meant for the host, and must not hide why the sidecar exits.
    let floor = targets.default_level().unwrap_or(LevelFilter::WARN).max(LevelFilter::WARN);
    let format = tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE).with_writer(|| Queued).with_target(false);
    format.finish().with(targets.with_default(floor)).init();
}

/// Editors show whatever comes on stderr as an error, so only errors go there, whatever RUST_LOG says.
/// The rest goes to `agent.log` in the folder that CLAUDE_AGENT_LOGS names.
pub fn start_for_editor() {
    let open = |folder: &Path| -> io::Result<File> {
        std::fs::create_dir_all(folder)?;
        OpenOptions::new().append(true).create(true).open(folder.join("agent.log"))
    };
    let folder = std::env::var_os("CLAUDE_AGENT_LOGS").filter(|folder| !folder.is_empty());
    let format = tracing_subscriber::fmt().with_target(false);
    let stderr = (|| Queued).with_max_level(Level::ERROR);
    match folder.map(|folder| open(folder.as_ref())) {
        Some(Ok(file)) => format.with_max_level(Level::DEBUG).with_writer(stderr.and(file)).init(),
        unopened => {
            format.with_max_level(Level::ERROR).with_writer(stderr).init();
            if let Some(Err(error)) = unopened {
                tracing::error!("CLAUDE_AGENT_LOGS: no log can be written there: {error}");
            }
        }
    }
}

pub fn flush() {
    let (written, wait) = sync_channel(1);
    if QUEUE.get().is_some_and(|queue| queue.try_send(LogEntry::Flush(written)).is_ok()) {
        wait.recv_timeout(FLUSH_WAIT).ok();
    }
}

struct Queued;

impl Write for Queued {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        QUEUE.get_or_init(start_thread).try_send(LogEntry::Line(line.to_vec())).ok();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_thread() -> SyncSender<LogEntry> {
    let (queue, entries) = sync_channel(QUEUED_LINES);
    let write_entries = move || {
        for entry in entries {
            match entry {
                LogEntry::Line(line) => io::stderr().write_all(&line).ok(),
                LogEntry::Flush(written) => written.send(()).ok(),
            };
        }
    };
    std::thread::Builder::new().name("stderr".into()).spawn(write_entries).ok();
    queue
}
