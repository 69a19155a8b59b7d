//! Turns the frames for one host into lines.

use std::cell::RefCell;
use std::rc::Rc;

use super::HostLink;
use crate::hub::NumberedEvent;
use crate::runtime::Recipient;
use crate::transport::Batch;
use crate::wire::events::Event;
use crate::wire::frame::Frame;

/// What follows the piece of text in a delta's frame, of which it is the last member.
const DELTA_END: &str = "}}";

pub struct Encoder {
    lines: RefCell<Lines>,
    link: Rc<dyn HostLink>,
}

impl Encoder {
    pub fn new(link: Rc<dyn HostLink>) -> Self {
        Self { lines: RefCell::default(), link }
    }
}

impl Recipient for Encoder {
    fn deliver(&self, frame: Frame) {
        self.lines.borrow_mut().push(frame);
    }

    fn deliver_numbered(&self, event: &NumberedEvent) {
        self.lines.borrow_mut().batch.push(event);
    }

    fn flush(&self) {
        self.link.send(self.lines.borrow_mut().batch.take());
    }
}

/// The deltas of one block differ only in their piece of text, so all that precedes it is encoded once.
#[derive(Default)]
struct Lines {
    batch: Batch,
    /// Without its piece.
    last_delta: Option<Frame>,
    delta_start: Vec<u8>,
}

impl Lines {
    fn push(&mut self, mut frame: Frame) {
        let piece = match &mut frame {
            Frame::Event(Event::MessageDelta(block) | Event::ThinkingDelta(block)) => std::mem::take(&mut block.text),
            Frame::Event(Event::ToolDelta(delta)) => std::mem::take(&mut delta.partial_json),
            _ => return self.batch.push(&frame),
        };
        if !self.last_delta.as_ref().is_some_and(|last| is_same_block(last, &frame)) {
            self.delta_start.clear();
            // Ids and names always encode.
            serde_json::to_writer(&mut self.delta_start, &frame).ok();
            self.delta_start.truncate(self.delta_start.len().saturating_sub(r#""""#.len() + DELTA_END.len()));
            self.last_delta = Some(frame);
        }
        self.batch.push_between(&self.delta_start, &piece, DELTA_END.as_bytes());
    }
}

fn is_same_block(one: &Frame, other: &Frame) -> bool {
    let (Frame::Event(one), Frame::Event(other)) = (one, other) else { return false };
    match (one, other) {
        (Event::MessageDelta(one), Event::MessageDelta(other))
        | (Event::ThinkingDelta(one), Event::ThinkingDelta(other)) => one == other,
        (Event::ToolDelta(one), Event::ToolDelta(other)) => one == other,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::wire::events::{BlockText, Scope, ToolDelta, ToolRef};

    #[test]
    fn a_frame_is_encoded_alike_whatever_came_before_it() {
        let mut frames = Vec::new();
        for (session, turn, parent, id, text) in [
            (1, Some(1), None, "a", "one"),
            (1, Some(1), None, "a", "\"}}\n\u{2028}é"),
            (2, Some(1), None, "a", ""),
            (1, None, None, "a", "one"),
            (1, Some(1), Some("p"), "a", "one"),
            (1, Some(1), None, "b\"", "one"),
        ] {
            let (session_id, turn_id) = (Uuid::from_u128(session), turn.map(Uuid::from_u128));
            let scope = Scope { session_id, turn_id, parent_tool_id: parent.map(Into::into) };
            let block = BlockText { scope: scope.clone(), message_id: id.into(), text: text.into() };
            let tool = ToolRef { scope, tool_id: id.into(), tool_name: "Bash".into() };
            let events = [
                Event::MessageDelta(block.clone()),
                Event::ThinkingDelta(block.clone()),
                Event::MessageCompleted(block),
                Event::ToolDelta(ToolDelta { tool, partial_json: text.into() }),
            ];
            frames.extend(events.map(Frame::Event));
        }
        let (mut lines, mut plain) = (Lines::default(), Batch::default());
        for frame in frames.iter().flat_map(|first| frames.iter().flat_map(move |second| [first, second])) {
            lines.push(frame.clone());
            plain.push(frame);
            assert_eq!(String::from_utf8(lines.batch.take()), String::from_utf8(plain.take()));
        }
    }
}
