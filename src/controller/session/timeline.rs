//! Feeds a session's live timeline with all that the session tells, and puts the items' events among the others.

use uuid::Uuid;

use crate::controller::chores::{Chore, ChoreId, Product};
use crate::controller::context::{Context, Key, Output, Topic};
use crate::timeline::fact::Fact;
use crate::timeline::live::Live;
use crate::wire::events::Event;

pub struct Timeline {
    pub live: Live,
    session_id: Uuid,
    /// `None` until the runtime has said in which store the session is.
    store: Option<u64>,
    /// The chores that read the end of a long output, each with its call.
    output_reads: Vec<(ChoreId, String)>,
}

impl Timeline {
    pub fn new(session_id: Uuid) -> Self {
        Self { live: Live::new(session_id), session_id, store: None, output_reads: Vec::new() }
    }

    pub fn note_store(&mut self, store: u64) {
        self.store = Some(store);
    }

    pub fn topic(&self) -> Option<Topic> {
        self.store.map(|store| Topic { store, session_id: self.session_id })
    }

    pub fn is_followed(&self, cx: &Context) -> bool {
        !cx.followed.is_empty() && self.topic().is_some_and(|topic| cx.followed.contains_key(&topic))
    }

    /// Takes in the outputs that no timeline has seen. An item's event goes before the frame that caused it, so a host
    /// that waits for `turn.completed` has the turn's items by then. Without `sends_output`, `shell.output` is only for
    /// the items.
    pub fn show(&mut self, key: Key, sends_output: bool, cx: &mut Context) {
        if cx.shown == cx.outputs.len() {
            return;
        }
        let topic = self.topic().filter(|_| self.is_followed(cx));
        self.live.begin_step(cx.clock(), topic.is_some());
        let mut unseen = std::mem::take(&mut cx.spare_outputs);
        unseen.extend(cx.outputs.drain(cx.shown..));
        for output in unseen.drain(..) {
            let passed = match output {
                Output::Fact(fact) => {
                    self.live.take_fact(*fact);
                    None
                }
                Output::Event(ref event) => {
                    self.live.take_event(event);
                    (sends_output || !matches!(event, Event::ShellOutput(_))).then_some(output)
                }
                Output::Request { id, ref request } => {
                    self.live.take_request(id, request);
                    Some(output)
                }
                other => Some(other),
            };
            if let Some(topic) = topic {
                // Nothing may come between an `error` and its `turn.completed`.
                let error = cx.outputs.pop_if(|last| matches!(last, Output::Event(Event::Error(_))));
                self.live.events().for_each(|event| cx.emit_item(topic, event));
                cx.outputs.extend(error);
            }
            cx.outputs.extend(passed);
        }
        (cx.shown, cx.spare_outputs) = (cx.outputs.len(), unseen);
        for (tool_id, file) in self.live.take_overflows() {
            self.output_reads.push((cx.begin_chore(key, Chore::ReadOutputEnd(file.into())), tool_id));
        }
    }

    /// Returns whether the chore read the end of an output.
    pub fn output_read(&mut self, chore: ChoreId, product: Option<&Product>, cx: &mut Context) -> bool {
        let Some((_, tool_id)) = self.output_reads.extract_if(.., |(id, _)| *id == chore).next() else { return false };
        if let Some(Product::Text(text)) = product {
            cx.tell(Fact::OutputEnd { tool_id, text: text.to_string() });
        }
        true
    }
}
