//! How a conversation is shown to the host. Live events and history share these rules, so they agree.

/// The CLI's tool for `output_schema`. The host never sees it as a tool.
pub const STRUCTURED_OUTPUT_TOOL: &str = "StructuredOutput";
/// What the model is told under `continue_turn`. The CLI's own switch for that hides the open call from the model, which
/// then makes it again.
pub const CONTINUATION: &str = "The program was stopped in the middle of your last turn, and has been started again. The \
    user did not stop you, and their request still stands, so go on with it. Your last tool calls may have run in part \
    or in full, even if they are shown as rejected or cut off. Check what they did before you repeat one.";
/// What the model is told when a turn goes on under `wait_for_quota`.
pub const AFTER_USAGE_LIMIT: &str = "A usage limit held up your last turn, and has now been reset. The user's request \
    still stands, so go on with it from where you were.";
/// The result of a deferred call that had started when its CLI was killed. The next CLI would run it again.
pub const NOT_REPEATED: &str = "This call had started when the program was stopped, so it may have run in part or in full. \
    It was not run again, and the user did not refuse it. Check what it did before you repeat it.";

/// The `message_id` of a block of the main conversation. Deltas need it before the CLI gives the block a uuid.
/// A subagent's blocks and a command's output have no deltas to wait for, and go by that uuid.
pub fn block_id(api_message_id: &str, index: usize) -> String {
    format!("{api_message_id}:{index}")
}

/// A peer's text without the words that the CLI puts around it for the model, if they are there.
pub fn without_peer_notice(text: String) -> String {
    let inner = || {
        let rest = text.strip_prefix("Another Claude session sent a message")?.split_once('\n')?.1;
        Some(rest.rsplit_once("\n\nThis came from another Claude session")?.0.into())
    };
    inner().unwrap_or(text)
}
