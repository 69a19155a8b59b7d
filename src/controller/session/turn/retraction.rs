//! `message.retracted`: the CLI takes back a reply that it can't use, after the host has seen it whole.

use super::shown_blocks::ShownBlock;
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::wire::events::{BlockDiscarded, Event};

pub fn retract(parts: &mut Parts, frame_uuids: &[String], cx: &mut Context) {
    for uuid in frame_uuids {
        while let Some(ShownBlock { owner, message_id, .. }) = parts.turns.shown_blocks.take(uuid) {
            match parts.turns.current.as_mut().filter(|turn| turn.owner() == owner) {
                Some(turn) => turn.blocks.answer.retract(&message_id),
                // Nothing of a turn may follow its end.
                None if matches!(owner, Owner::Turn(_)) => continue,
                None => {}
            }
            cx.emit(Event::MessageRetracted(BlockDiscarded { scope: owner.scope(parts.id), message_id }));
        }
    }
}
