//! The beginnings of turns, tool calls and blocks that have not ended. History has none of these whole, so they are
//! kept when the log drops them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Deserialize;

use super::log::NumberedEvent;
use crate::json::{self, Fields};

#[derive(Clone, Default)]
pub struct Unfinished {
    /// By the id of the turn, the tool call or the block.
    open: BTreeMap<String, Beginning>,
}

#[derive(Clone)]
struct Beginning {
    /// The start, or the newest delta.
    event: Rc<NumberedEvent>,
    /// All the deltas as one.
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Members<'a> {
    #[serde(borrow)]
    turn_id: Cow<'a, str>,
    #[serde(borrow)]
    tool_id: Cow<'a, str>,
    #[serde(borrow)]
    message_id: Cow<'a, str>,
    #[serde(borrow, alias = "partial_json")]
    text: Cow<'a, str>,
}

impl Unfinished {
    /// Takes a session's events in order.
    pub fn note(&mut self, event: &Rc<NumberedEvent>) {
        let Some((subject @ ("turn" | "tool" | "message" | "thinking"), step)) = event.op.split_once('.') else {
            return;
        };
        let members: Members = serde_json::from_str(event.params.get()).unwrap_or_default();
        let id = match subject {
            "turn" => members.turn_id,
            "tool" => members.tool_id,
            _ => members.message_id,
        };
        match (step, self.open.get_mut(&*id)) {
            ("delta", Some(block)) => {
                block.event = event.clone();
                block.text += &members.text;
            }
            ("delta", None) => {
                _ = self.open.insert(id.into(), Beginning { event: event.clone(), text: members.text.into() })
            }
            ("started", _) => _ = self.open.insert(id.into(), Beginning { event: event.clone(), text: String::new() }),
            ("completed" | "discarded", _) => _ = self.open.remove(&*id),
            _ => {}
        }
    }

    /// In the order of their `seq`.
    pub fn into_events(self) -> Vec<Rc<NumberedEvent>> {
        let mut events: Vec<_> = self.open.into_values().map(Beginning::into_event).collect();
        events.sort_by_key(|event| event.seq);
        events
    }
}

impl Beginning {
    fn into_event(self) -> Rc<NumberedEvent> {
        let NumberedEvent { seq, op, ref params } = *self.event;
        if !op.ends_with(".delta") {
            return self.event;
        }
        let (text, mut members) = (json::raw(&self.text), Fields::of(params));
        members.set(if members.has("text") { "text" } else { "partial_json" }, &text);
        Rc::new(NumberedEvent { seq, op, params: json::raw(&members) })
    }
}
