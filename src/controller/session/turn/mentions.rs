//! Tells the host of each `@file` in a prompt that the model does not get.

use uuid::Uuid;

use crate::claude::link::mentions;
use crate::controller::actions::{Action, Mentions};
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::controller::resolved::Warning;
use crate::controller::session::parts::Parts;

/// The CLI is taking this input in, and so reads its files now.
pub fn check(parts: &Parts, input: Uuid, cx: &mut Context) {
    let prompt = parts.turns.queue.sent_prompt(input).filter(|prompt| !prompt.literal);
    let paths = prompt.map(|prompt| mentions::in_prompt(&prompt.content)).unwrap_or_default();
    if !paths.is_empty() {
        let (place, folder) = (parts.durable.place(), parts.durable.working_folder().into());
        cx.act(parts.key, Action::CheckMentions(Box::new(Mentions { turn_id: input, place, folder, paths })));
    }
}

/// The news may come after its turn has ended.
pub fn left_out(parts: &Parts, turn_id: Uuid, Warning { code, message, data }: Warning, cx: &mut Context) {
    let owner = Owner::turn_or_session(parts.turns.running().filter(|running| *running == turn_id));
    parts.notice_for(&owner, code, &message, Some(data), cx);
}
