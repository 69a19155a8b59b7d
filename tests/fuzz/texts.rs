//! The target for the small languages and files. An input's first word names the reader, and the rest is its text.

use std::path::Path;

use bytes::BytesMut;
use serde_json::value::RawValue;
use tokio_util::codec::Decoder;

use crate::claude::files::registry::RegistryRecord;
use crate::claude::settings;
use crate::claude::settings::{matcher, rule_flaw, rule_text, rules};
use crate::claude::tools::patch::{self, PlannedEdit};
use crate::claude::tools::pattern;
use crate::claude::tools::schema::{self, OutputSchema};
use crate::claude::tools::shell_output::{Cursor, Tail};
use crate::json::Fields;
use crate::offline::script;
use crate::peers::profiles;
use crate::transport::lines::{Line, LineDecoder};

pub fn read(input: &[u8]) {
    let Some(space) = memchr::memchr(b' ', input) else { return };
    let bytes = &input[space + 1..];
    let text = &*String::from_utf8_lossy(bytes);
    let json = || serde_json::from_str::<&RawValue>(text).ok();
    match &input[..space] {
        b"lines" => lines(bytes),
        b"rule" => rule(text),
        b"pattern" => {
            _ = (matcher::for_cli(text), matcher::flaw_for_host("PreToolUse", text), matcher::flaw("Stop", text));
            _ = pattern::for_unicode_mode(text);
        }
        b"schema" => {
            _ = json().map(schema::tool::input_schema);
            if let Ok(Ok(schema)) = serde_json::from_str(text).map(OutputSchema::new) {
                assert!(Fields::parse(&schema.text).is_ok());
            }
        }
        b"settings" => _ = serde_json::from_str(text).map(|settings| settings::review::review(&settings)),
        b"edit" => json().into_iter().for_each(edit),
        b"output" => {
            let mut cursor = Cursor::default();
            let tails: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
            for (index, tail) in tails.iter().enumerate() {
                cursor.advance(&Tail::read(tail), index + 1 == tails.len());
            }
        }
        b"script" => _ = (script::parse_file(bytes), script::parse_inline(text)),
        b"profiles" => profiles::check(bytes),
        b"registry" => _ = RegistryRecord::read(&Fields::parse_start(text)),
        _ => {}
    }
}

/// The lines are the same however the bytes arrive.
fn lines(bytes: &[u8]) {
    let read = |step: usize| {
        let (mut decoder, mut buffer, mut lines) = (LineDecoder::new(16), BytesMut::new(), Vec::new());
        for chunk in bytes.chunks(step) {
            buffer.extend_from_slice(chunk);
            lines.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
        }
        let whole = |line| if let Line::Whole(bytes) = line { Some(bytes) } else { None };
        lines.into_iter().map(whole).collect::<Vec<_>>()
    };
    assert_eq!(read(3), read(usize::MAX));
}

fn rule(entry: &str) {
    for rule in rule_text::split(entry).unwrap_or_default() {
        assert!(entry.contains(rule) && !rule_text::tool_name(rule).is_empty());
        _ = (rule_flaw::find(rule, |_| false), rule_flaw::substitute(rule), rules::cli_rule(rule));
        rule_text::anchored(rule, Path::new(entry));
    }
}

/// One object stands for a file tool's input, its result and, in `on_disk`, the file.
fn edit(call: &RawValue) {
    patch::unified_diff(call, |_| patch::Layout::of_text(&Fields::of(call).string("on_disk")));
    let on_disk = Fields::of(call).text("on_disk");
    for tool in ["Write", "Edit", "NotebookEdit"] {
        let change = patch::path_in(tool, call).and_then(|path| PlannedEdit::of_call(tool, call, &path));
        _ = change.map(|change| change.patch(on_disk.as_deref()));
    }
}
