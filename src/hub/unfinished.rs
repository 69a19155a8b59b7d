//! The beginnings of turns, tool calls and blocks that have not ended. History has none of these whole, so they are
//! kept when the log drops them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::numbered::{EventPart, NumberedEvent};

#[derive(Clone, Default)]
pub struct OpenBeginnings {
    /// By the id of the turn, the tool call or the block.
    open: BTreeMap<Box<str>, Beginning>,
}

#[derive(Clone)]
struct Beginning {
    /// The start, or the newest delta.
    event: Rc<NumberedEvent>,
    /// All the deltas as one.
    text: String,
}

impl OpenBeginnings {
    /// Takes a session's events in order.
    pub fn note(&mut self, event: &Rc<NumberedEvent>) {
        let Some((id, part)) = &event.part else { return };
        match (part, self.open.get_mut(id)) {
            (EventPart::End, _) => _ = self.open.remove(id),
            (EventPart::Text(piece) | EventPart::Input(piece), Some(block)) => {
                block.event = event.clone();
                block.text += piece;
            }
            _ => {
                let text = event.piece().unwrap_or_default().into();
                self.open.insert(id.clone(), Beginning { event: event.clone(), text });
            }
        }
    }

    /// In the order of their `seq`.
    pub fn into_events(self) -> Vec<Rc<NumberedEvent>> {
        let whole = |Beginning { event, text }| match event.piece() {
            Some(_) => Rc::new(event.with_piece(&text)),
            None => event,
        };
        let mut events: Vec<_> = self.open.into_values().map(whole).collect();
        events.sort_by_key(|event| event.seq);
        events
    }
}
