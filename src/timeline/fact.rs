//! What a session tells its timeline besides its events.

use uuid::Uuid;

use crate::wire::changes::FileChange;
use crate::wire::content::Block;

pub enum Fact {
    Accepted {
        turn_id: Uuid,
        text: String,
        content: Option<Vec<Block>>,
    },
    /// A prompt that had not run when the session last ended is accepted again.
    Requeued {
        turn_id: Uuid,
    },
    /// The next event about this call is its first, and history has it under this id.
    CallNamed {
        tool_id: String,
        id: String,
    },
    /// The call's result is only a sign that its turn is being stopped.
    CallCut {
        tool_id: String,
    },
    /// The block with this id is no reply of the model.
    CommandOutput {
        id: String,
    },
    /// The summary of the compaction that has just ended.
    Summary(String),
    /// The end of a command's output that was too long for its result.
    OutputEnd {
        tool_id: String,
        text: String,
    },
    RequestEnded {
        id: u64,
        tool_id: String,
    },
    /// All that a turn has changed, after its background work has added to that.
    LateChanges {
        turn_id: Uuid,
        changes: Vec<FileChange>,
    },
    Cleared,
    /// The stored items that are gone.
    Rewound(Vec<String>),
}
