//! Prints the frames that a recording's host got. A recording of this release is fed through the controller again, with no
//! CLI. That of another is shown as it was recorded, since its controller asked other things.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::value::RawValue;

use super::format::{self, RELEASE, VERSION, kind};
use crate::controller::Input;
use crate::controller::actions::Report;
use crate::hub::host_frame::HostFrame;
use crate::hub::{ConnectionId, Delivery, Hub};
use crate::json::{self, Fields};
use crate::transport::Batch;
use crate::wire::ops::{Op, SessionOp};

pub fn replay(path: &Path) -> Result<(), String> {
    let mut output = BufWriter::new(io::stdout().lock());
    let outcome = File::open(path).and_then(|file| play(BufReader::new(file), &mut output));
    match outcome.and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("{} can't be replayed: {error}", path.display()))
        }
        _ => Ok(()),
    }
}

pub fn play(file: impl BufRead, output: &mut impl Write) -> io::Result<()> {
    let mut lines = RecordingLines { file, number: 0 };
    let mut player = Player::new(&lines.next()?.unwrap_or_default())?;
    // An input waits for the next record, which may hold the ids that it drew.
    let mut held: Option<String> = None;
    loop {
        let line = lines.next();
        let record = line.as_ref().ok().and_then(|line| Fields::parse(line.as_ref()?).ok()).unwrap_or_default();
        let ids = record.get("data").filter(|_| record.is("kind", kind::IDS));
        player.hub.controller.cx.scripted_ids = ids.unwrap_or_default();
        if let Some(earlier) = held.take() {
            player.play(&Fields::parse(&earlier)?, output)?;
        }
        held = line?;
        if held.is_none() {
            return Ok(());
        }
    }
}

struct RecordingLines<R> {
    file: R,
    number: u64,
}

impl<R: BufRead> RecordingLines<R> {
    fn next(&mut self) -> io::Result<Option<String>> {
        loop {
            let mut bytes = Vec::new();
            if self.file.read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.number += 1;
            let text = crate::text::lossy(&bytes);
            let line = text.trim_ascii();
            match Fields::parse(line) {
                _ if line.is_empty() => {}
                Ok(_) => return Ok(Some(line.into())),
                Err(_) if self.number == 1 => return Ok(None),
                Err(_) if self.file.fill_buf()?.is_empty() => {
                    tracing::warn!("the last line, {}, is torn, so the replay ends before it", self.number);
                }
                Err(_) => {
                    return Err(io::Error::other(format!("line {} is no JSON object; mend or remove it", self.number)));
                }
            }
        }
    }
}

struct Player {
    hub: Hub,
    connection: ConnectionId,
    batch: Batch,
    is_run_again: bool,
}

impl Player {
    fn new(header: &str) -> io::Result<Self> {
        let header = Fields::parse(header).unwrap_or_default();
        let problem = match header.raw("recording").map(RawValue::get) {
            None => "its first line is no recording's header in UTF-8; give a file that --record wrote".into(),
            Some(version) if version.parse() != Ok(VERSION) => format!(
                "its format has version {}, and this sidecar reads version {VERSION}; use a newer claude-sidecar",
                json::prefix(version, 20)
            ),
            Some(_) => {
                let mut hub = Hub::new(format::read_policy(&header));
                let (connection, batch) = (hub.connect(), Batch::default());
                return Ok(Self { hub, connection, batch, is_run_again: header.is("sidecar", RELEASE) });
            }
        };
        Err(io::Error::other(problem))
    }

    fn play(&mut self, record: &Fields, output: &mut impl Write) -> io::Result<()> {
        let (key, data) = (record.get("session").unwrap_or(0), record.object("data"));
        let line;
        let input = match &*record.string("kind") {
            shown if shown == kind::TO_HOST_ASIDE || shown == kind::TO_HOST && !self.is_run_again => {
                record.raw_object("data").inspect(|frame| self.batch.push(frame));
                None
            }
            other if !self.is_run_again && other != kind::OVERFLOW => None,
            kind::FROM_HOST => HostFrame::read(&data).into_input(&mut self.hub, self.connection).or_else(|| {
                tracing::warn!("skipped a frame of the host that this release does not take: {}", data.string("op"));
                None
            }),
            kind::FROM_CLI => {
                line = record.get::<String>("data").or_else(|| Some(record.raw("data")?.get().into()));
                line.as_deref().map(|line| Input::Report(key, Report::Line(line)))
            }
            kind::CLOCK => record.get("data").map(Input::Clock),
            kind::REREAD => serde_json::from_str(&record.string("data")).ok().map(Input::Reread),
            kind::TICK => Some(Input::Tick),
            kind::PEER_RENAME => record
                .get("data")
                .map(|params| Input::Request(self.hub.internal_caller(), Op::Session(SessionOp::Rename(params)))),
            kind::HOST_LEFT => Some(Input::HostLeft),
            kind::DRAIN => Some(Input::Drain),
            kind::SHUTDOWN => Some(Input::Shutdown),
            kind::ABANDON => Some(Input::Abandon),
            kind::LOCATED => record.get("data").map(Input::Located),
            kind::OVERFLOW => {
                tracing::warn!("the recording ends before the run did, since its file fell too far behind");
                None
            }
            other => format::read_report(other, &data).map(|report| Input::Report(key, report)),
        };
        if let Some(input) = input {
            // Time never runs backward, whatever an edited file says.
            let now = Duration::from_nanos(record.get("ns").unwrap_or(0)).max(self.hub.controller.cx.now);
            self.feed(input, now);
        }
        output.write_all(&self.batch.take())
    }

    fn feed(&mut self, input: Input, now: Duration) {
        self.hub.handle(input, now);
        for delivery in self.hub.take_deliveries() {
            if let Delivery::Frame(_, frame) = delivery {
                self.batch.push(&frame);
            }
        }
        self.hub.controller.cx.drawn_ids.clear();
        self.hub.controller.cx.actions.clear();
    }
}
