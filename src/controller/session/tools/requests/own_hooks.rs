//! Answers the sidecar's own hooks. Some wait for the disk: before an edit for the file's line ends, which the CLI does
//! not report, and after a call or a prompt for the instructions that go with its files.

use crate::claude::instructions::touched_files;
use crate::claude::link::control;
use crate::claude::link::frames::HookCallback;
use crate::claude::settings::hooks;
use crate::controller::chores::{Chore, ChoreId, Product};
use crate::controller::context::Context;
use crate::controller::session::cli::waiting_hooks::WaitingHook;
use crate::controller::session::parts::Parts;
use crate::store::record::layouts::LayoutLine;

pub fn answer(parts: &mut Parts, cli_request_id: String, callback: &HookCallback, cx: &mut Context) {
    let mut lookup = WaitingHook {
        cli_request_id,
        event: callback.input.string("hook_event_name"),
        agent_id: callback.agent_id.clone(),
        tool_id: callback.tool.as_ref().map(|call| call.id.clone()).unwrap_or_default(),
        edited_file: None,
    };
    let is_wanted = callback.precedes_edit || hooks::may_bring_instructions(&lookup.event);
    let mut paths = if is_wanted { touched_files::in_hook_input(&callback.input) } else { Vec::new() };
    let chore = if callback.precedes_edit {
        lookup.edited_file = paths.pop();
        lookup.edited_file.clone().map(Chore::ReadLayout)
    } else {
        let is_needed = !paths.is_empty() && parts.durable.config.needs_instructions(None);
        is_needed.then(|| Chore::FindInstructions { state: Box::new(parts.durable.clone()), paths })
    };
    match chore {
        Some(chore) => parts.cli.observed.hooks.begin(cx.begin_chore(parts.key, chore), lookup),
        None => finish(parts, &lookup, cx),
    }
}

pub fn looked_up(parts: &mut Parts, chore: ChoreId, product: Option<Product>, cx: &mut Context) {
    let Some(lookup) = parts.cli.observed.hooks.end(chore) else { return };
    match product {
        Some(Product::Layout(layout)) => {
            parts.tools.calls.note_layout(&lookup.tool_id, *layout);
            let line = lookup.edited_file.as_ref().and_then(|file| LayoutLine::new(&lookup.tool_id, file, *layout));
            parts.files.record.note_layout(line);
        }
        Some(Product::Instructions(files)) => parts.cli.observed.hooks.add_instructions(&lookup.agent_id, *files),
        _ => {}
    }
    finish(parts, &lookup, cx);
}

fn finish(parts: &mut Parts, lookup: &WaitingHook, cx: &mut Context) {
    let context = parts.cli.observed.hooks.take_instructions(&lookup.agent_id);
    parts.cli.write(control::answer(&lookup.cli_request_id, &hooks::with_context(&lookup.event, context)), cx);
}
