//! The thread that masks and writes a recording. A slow disk ends the recording, and never slows a session.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::format::{self, kind};
use super::mask::{self, Mask};
use crate::controller::context::Key;
use crate::json;

const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// What is left of the 5 s in which the sidecar exits.
const FINISH_WAIT: Duration = Duration::from_millis(300);

/// A panic has to reach the thread too, and its hook has no way to the driver.
static QUEUE: OnceLock<Sender<WriterMessage>> = OnceLock::new();

pub struct RecordedStep {
    pub time: Duration,
    pub kind: &'static str,
    pub session: Option<Key>,
    pub data: StepData,
}

pub enum StepData {
    /// Of a link. Each gets a record of its own.
    Lines(Vec<u8>),
    Facts(Value),
    LastHostLine {
        or_else: String,
    },
}

enum WriterMessage {
    RecordedStep(RecordedStep),
    Finish(Sender<()>),
}

pub struct WriterThread {
    queue: Sender<WriterMessage>,
    backlog: Arc<AtomicUsize>,
    stopped: Cell<bool>,
}

impl WriterThread {
    pub fn start(path: &Path, header: &Value) -> io::Result<Self> {
        let mut file = create_private(path)?;
        file.write_all(format!("{header}\n").as_bytes())?;
        let ((queue, messages), backlog) = (channel(), Arc::<AtomicUsize>::default());
        let output = RecordingFile { file: BufWriter::new(file), mask: Mask::default(), host_line: None };
        let written = backlog.clone();
        std::thread::Builder::new().name("record".into()).spawn(move || {
            if let Err(error) = output.run(&messages, &written) {
                tracing::warn!("--record: the recording ends here, since it can't be written: {error}");
            }
        })?;
        QUEUE.set(queue.clone()).ok();
        Ok(Self { queue, backlog, stopped: Cell::new(false) })
    }

    pub fn send(&self, mut record: RecordedStep) {
        if self.stopped.get() {
            return;
        }
        if self.backlog.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            tracing::warn!("--record: the recording ends here, since its file is over 64 MiB behind");
            record = RecordedStep {
                time: record.time,
                kind: kind::OVERFLOW,
                session: None,
                data: StepData::Facts(Value::Null),
            };
        }
        self.backlog.fetch_add(record.weight(), Ordering::Relaxed);
        let is_last = record.kind == kind::OVERFLOW;
        self.stopped.set(self.queue.send(WriterMessage::RecordedStep(record)).is_err() || is_last);
    }
}

impl RecordedStep {
    fn weight(&self) -> usize {
        size_of::<Self>() + if let StepData::Lines(bytes) = &self.data { bytes.len() } else { 0 }
    }
}

/// Waits a moment for the recording, if there is one, to be written.
pub fn finish() {
    let (written, wait) = channel();
    if QUEUE.get().is_some_and(|queue| queue.send(WriterMessage::Finish(written)).is_ok())
        && wait.recv_timeout(FINISH_WAIT).is_err()
    {
        tracing::warn!("--record: the recording lacks its end, which was not written in time");
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    // A pipe would block, and a device's mode is not ours to change.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is no regular file; name one"));
    }
    let file = crate::disk::private_file().write(true).open(path)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    file.set_len(0).map(|()| file)
}

struct RecordingFile {
    file: BufWriter<File>,
    mask: Mask,
    /// Held until the next record shows whether a session took it.
    host_line: Option<RecordedStep>,
}

impl RecordingFile {
    fn run(mut self, messages: &Receiver<WriterMessage>, backlog: &AtomicUsize) -> io::Result<()> {
        while let Ok(first) = messages.recv() {
            for message in std::iter::once(first).chain(messages.try_iter()) {
                match message {
                    WriterMessage::RecordedStep(record) => {
                        backlog.fetch_sub(record.weight(), Ordering::Relaxed);
                        self.take(record)?;
                    }
                    WriterMessage::Finish(written) => {
                        self.host_line.take().map_or(Ok(()), |line| self.write(line))?;
                        self.file.flush()?;
                        written.send(()).ok();
                    }
                }
            }
            self.file.flush()?;
        }
        Ok(())
    }

    fn take(&mut self, mut record: RecordedStep) -> io::Result<()> {
        // These come between a host's line and the input that the line becomes.
        if matches!(record.kind, kind::LOCATED | kind::CLOCK) {
            return self.write(record);
        }
        match (self.host_line.take(), &record.data) {
            (Some(RecordedStep { data: StepData::Lines(line), .. }), StepData::LastHostLine { or_else }) => {
                let is_whole = or_else.is_empty() || mask::object(&text(line.clone())).is_some();
                record.data = StepData::Lines(if is_whole { line } else { or_else.clone().into() });
            }
            (Some(aside), _) => self.write(aside)?,
            (None, _) => {}
        }
        if record.kind == kind::FROM_HOST_ASIDE {
            self.host_line = Some(record);
            return Ok(());
        }
        self.write(record)
    }

    fn write(&mut self, record: RecordedStep) -> io::Result<()> {
        let session = record.session.map(|key| format!(r#","session":{key}"#)).unwrap_or_default();
        let start = format!(r#"{{"ns":{},"kind":"{}"{session}"#, format::nanoseconds(record.time), record.kind);
        match record.data {
            StepData::Facts(Value::Null) | StepData::LastHostLine { .. } => writeln!(self.file, "{start}}}"),
            StepData::Facts(facts) => writeln!(self.file, r#"{start},"data":{}}}"#, self.mask.json(&json::raw(&facts))),
            StepData::Lines(bytes) => text(bytes).split_terminator('\n').try_for_each(|line| {
                writeln!(self.file, r#"{start},"data":{}}}"#, self.mask.line(record.kind, record.session, line))
            }),
        }
    }
}

fn text(mut bytes: Vec<u8>) -> String {
    json::repair_surrogates(&mut bytes);
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_falls_behind_ends_with_a_mark_and_holds_no_more_memory() {
        let (queue, never_read) = channel();
        let writer = WriterThread { queue, backlog: Arc::default(), stopped: Cell::new(false) };
        for _ in 0..10 {
            let data = StepData::Lines(vec![0; MAX_BACKLOG_BYTES / 2]);
            writer.send(RecordedStep { time: Duration::ZERO, kind: kind::FROM_CLI, session: Some(1), data });
        }
        let kind_of = |message| if let WriterMessage::RecordedStep(record) = message { record.kind } else { "" };
        let kinds: Vec<_> = never_read.try_iter().map(kind_of).collect();
        assert_eq!(kinds, [kind::FROM_CLI, kind::FROM_CLI, kind::OVERFLOW]);
    }
}
