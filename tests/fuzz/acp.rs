//! The fuzz target for ACP's lines. It is a module of the front end, whose parsers are private.

use std::path::Path;

use serde_json::value::RawValue;

use super::client::Capabilities;
use super::content;
use super::requests::{config, handshake, prompt, providers, stored, titles};
use super::rpc::{RpcMessage, decode, params};
use super::session::setup;
use crate::claude::tools::{questions, tool_view};
use crate::transport::lines::Line;
use crate::wire::options::Start;

/// Reads a line as the params of every method. Gives the ops that come of it, with their params.
pub fn ops_of(line: &[u8]) -> Vec<(&'static str, serde_json::Value)> {
    decode(&mut Line::TooLong { start: line.into() });
    let mut line = Line::Whole(line.into());
    let text = match decode(&mut line) {
        RpcMessage::Call { params, .. } | RpcMessage::Response { outcome: Ok(params), .. } => params,
        RpcMessage::Invalid { id, error } => {
            serde_json::to_string(&(id, error)).expect("an error can be sent");
            return Vec::new();
        }
        RpcMessage::Blank | RpcMessage::Response { .. } => return Vec::new(),
    };
    _ = (
        params::<handshake::InitializeParams>(text),
        params::<handshake::Authenticate>(text),
        params::<stored::List>(text),
    );
    _ = (
        params::<config::SetOption>(text),
        params::<prompt::CancelRequest>(text),
        params::<providers::SetProvider>(text),
    );
    Capabilities::read(&serde_json::from_str(text).unwrap_or_default(), "zed");
    let input: &RawValue = serde_json::from_str(text).expect("params are JSON");
    for tool in ["Read", "Edit", "Write", "Grep", questions::TOOL] {
        _ = (tool_view::view(tool, input, Path::new("/work")), questions::read(tool, input));
    }
    let mut ops = Vec::new();
    if let Ok(sdk) = params::<setup::Setup>(text).and_then(|setup| setup.sdk_options()) {
        ops.push(("session.start", serde_json::json!(Start::default().with_options(sdk.options))));
    }
    if let Ok(blocks) = params::<prompt::PromptParams>(text).and_then(|params| content::for_model(params.prompt)) {
        for words in blocks.iter().filter_map(|block| block.text.as_deref()) {
            assert!(words.starts_with(content::without_context(words)));
            assert!(!titles::title_of(words).contains('\n'));
        }
        ops.push(("input.submit", serde_json::json!({ "content": blocks })));
    }
    ops
}

#[test]
fn the_seeds_reach_a_session() {
    let ops: Vec<_> = include_str!("acp.seeds").lines().flat_map(|line| ops_of(line.as_bytes())).collect();
    assert_eq!(ops.iter().map(|(op, _)| *op).collect::<Vec<_>>(), ["session.start", "session.start", "input.submit"]);
}
