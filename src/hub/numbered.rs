//! An event as a daemon keeps and sends it.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use crate::json::{self, Fields, Raw};
use crate::wire::events::Event;

/// It is kept as JSON, so it is encoded once for all hosts, and its size is known.
pub struct NumberedEvent {
    pub seq: u64,
    op: &'static str,
    /// The event's params, with the `seq` among them.
    params: Raw,
    /// The id of the turn, the tool call or the block that it is a part of, and which part.
    pub(super) part: Option<(Box<str>, EventPart)>,
}

pub(super) enum EventPart {
    Start,
    Text(Box<str>),
    /// A piece of a tool call's input.
    Input(Box<str>),
    End,
}

#[derive(Serialize)]
struct Params<'a> {
    #[serde(flatten)]
    event: &'a Event,
    seq: u64,
}

impl NumberedEvent {
    pub(super) fn new(seq: u64, event: &Event) -> Self {
        Self { seq, op: event.op(), params: json::raw(&Params { event, seq }), part: part_of(event) }
    }

    pub(super) fn bytes(&self) -> usize {
        let id = self.part.as_ref().map_or(0, |(id, _)| id.len());
        size_of::<Self>() + self.params.get().len() + id + self.piece().map_or(0, str::len)
    }

    /// What a delta adds to its block.
    pub(super) fn piece(&self) -> Option<&str> {
        match &self.part.as_ref()?.1 {
            EventPart::Text(piece) | EventPart::Input(piece) => Some(piece),
            EventPart::Start | EventPart::End => None,
        }
    }

    /// The same delta with another piece, to be sent and not kept.
    pub(super) fn with_piece(&self, piece: &str) -> Self {
        let (piece, mut members) = (json::raw(&piece), Fields::of(&self.params));
        members.set(if matches!(self.part, Some((_, EventPart::Input(_)))) { "partial_json" } else { "text" }, &piece);
        Self { seq: self.seq, op: self.op, params: json::raw(&members), part: None }
    }
}

fn part_of(event: &Event) -> Option<(Box<str>, EventPart)> {
    let (id, part) = match event {
        Event::TurnStarted(turn) => (turn.turn_id.to_string(), EventPart::Start),
        Event::TurnCompleted(turn) => (turn.turn_id.to_string(), EventPart::End),
        Event::MessageDelta(block) | Event::ThinkingDelta(block) => {
            (block.message_id.clone(), EventPart::Text(block.text.as_str().into()))
        }
        Event::MessageCompleted(block) | Event::ThinkingCompleted(block) => (block.message_id.clone(), EventPart::End),
        Event::MessageDiscarded(block) => (block.message_id.clone(), EventPart::End),
        Event::ToolDelta(delta) => (delta.tool.tool_id.clone(), EventPart::Input(delta.partial_json.as_str().into())),
        Event::ToolStarted(call) => (call.tool.tool_id.clone(), EventPart::Start),
        Event::ToolCompleted(call) => (call.tool.tool_id.clone(), EventPart::End),
        Event::ToolDiscarded(tool) => (tool.tool_id.clone(), EventPart::End),
        _ => return None,
    };
    Some((id.into(), part))
}

/// Serializes as the whole frame.
impl Serialize for NumberedEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut frame = serializer.serialize_map(None)?;
        frame.serialize_entry("kind", "event")?;
        frame.serialize_entry("op", self.op)?;
        frame.serialize_entry("params", &self.params)?;
        frame.end()
    }
}
