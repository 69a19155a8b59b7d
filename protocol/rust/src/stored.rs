//! Stored sessions: their history, their list, and the ops that tidy and move them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::content::Block;
use super::session::session_params;
use crate::json::Raw;

/// Defines the params that ask for one page of a session. `flatten` would let unknown members pass.
macro_rules! page_params {
    (#[doc = $about:literal] $name:ident, #[doc = $limit:literal] limit { $($members:tt)* }) => {
        #[doc = $about]
        #[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// A stored or an open session. Default: the one that is open.
            pub session_id: Option<Uuid>,
            /// The session's directory, which is looked at first.
            pub cwd: Option<PathBuf>,
            /// The profile that holds the session.
            pub profile: Option<String>,
            /// A config directory in place of a `profile`, as in the option of that name.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub config_dir: Option<PathBuf>,
            #[doc = $limit]
            #[schemars(range(min = 1, max = 10_000))]
            pub limit: Option<u32>,
            /// The `next_cursor` of the previous page.
            pub cursor: Option<String>,
            $($members)*
        }
    };
}
pub(super) use page_params;

page_params! {
    /// Asks for one page of a conversation, as the user saw it.
    HistoryParams,
    /// The most messages on the page. Default 100.
    limit {
        /// Read the history of the subagent that this tool call launched.
        pub tool_id: Option<String>,
    }
}

/// The newest messages before the cursor.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct HistoryPage {
    /// Oldest first.
    pub messages: Vec<HistoryMessage>,
    /// Leads to older messages, and stays valid while the transcript grows. Absent on the oldest page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// One message of a conversation. Skip those with a `role` that you don't know.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct HistoryMessage {
    /// Unique in the conversation. For a block of text or thinking it is the live `message_id`.
    pub id: String,
    /// RFC 3339.
    pub timestamp: String,
    #[serde(flatten)]
    pub body: HistoryBody,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum HistoryBody {
    /// A prompt, a steer or a slash command.
    User {
        /// The id that `input.submit` returned.
        turn_id: String,
        text: String,
        /// All of the prompt's blocks, if it has any besides text.
        #[serde(skip_serializing_if = "Option::is_none")]
        content: Option<Vec<Block>>,
        origin: PromptOrigin,
    },
    /// One block of a reply.
    Assistant { text: String },
    /// One block of thinking.
    Thinking { text: String },
    /// A tool call with its result.
    Tool {
        tool_id: String,
        tool_name: String,
        #[serde(deserialize_with = "crate::json::buffered")]
        input: Raw,
        /// Absent if no result is recorded.
        #[serde(skip_serializing_if = "Option::is_none")]
        content: Option<Vec<Block>>,
        /// Absent if no result is recorded.
        #[serde(skip_serializing_if = "Option::is_none")]
        is_error: Option<bool>,
        /// The host, a hook or a rule refused the call.
        #[serde(skip_serializing_if = "Option::is_none")]
        denied: Option<bool>,
        /// A unified diff, for edits. That of a call which no sidecar ran has LF line ends, as the CLI stored it.
        #[serde(skip_serializing_if = "Option::is_none")]
        patch: Option<String>,
        /// The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool. An edit's
        /// `originalFile` is left out.
        #[serde(default, deserialize_with = "crate::json::buffered_option", skip_serializing_if = "Option::is_none")]
        result: Option<Raw>,
        /// The largest members of `result` were left out, to keep it within 64 KiB.
        #[serde(skip_serializing_if = "Option::is_none")]
        result_truncated: Option<bool>,
        /// Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out.
        #[serde(skip_serializing_if = "Option::is_none")]
        truncated: Option<bool>,
    },
    /// Something that neither the user nor the model said.
    System { subtype: SystemSubtype, text: String },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Who sent a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PromptOrigin {
    Host,
    Background,
    Peer,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// What a system message reports: the summary of a `compaction`, the output of a slash `command`, that a turn was
/// `interrupted`, or an API `error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SystemSubtype {
    Compaction,
    Command,
    Interrupted,
    Error,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Asks for one page of the stored sessions.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListParams {
    /// Only the sessions of this directory. Default: those of every directory.
    pub cwd: Option<PathBuf>,
    /// The profile that holds the sessions.
    pub profile: Option<String>,
    /// A config directory in place of a `profile`, as in the option of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_dir: Option<PathBuf>,
    /// Only sessions with this text in their title, a prompt or a reply. Case is ignored.
    pub query: Option<String>,
    /// The most sessions on the page. Default 100.
    #[schemars(range(min = 1, max = 10_000))]
    pub limit: Option<u32>,
    /// The `next_cursor` of the previous page.
    pub cursor: Option<String>,
}

/// The newest sessions before the cursor.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct SessionPage {
    /// Newest first.
    pub sessions: Vec<StoredSession>,
    /// Leads to older sessions. With a `query`, the page that it leads to may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// The transcripts and folders that this user may not read, and that the page therefore lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
}

/// A session that has had a prompt.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct StoredSession {
    pub session_id: Uuid,
    /// The directory that a resume runs in.
    pub cwd: String,
    /// The file of its current transcript.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// Absent if it was never archived. A later prompt makes it false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<bool>,
    /// The first 200 characters of the first prompt.
    pub first_prompt: String,
    /// When its last message was written, in RFC 3339.
    pub updated_at: String,
    /// The branch that was checked out last, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_branch: Option<String>,
    /// The size of its transcripts.
    pub bytes: u64,
    /// With a `query`: the newest match and the text around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
}

session_params! {
    TagParams {
        /// It replaces the session's tag. With none, or a blank one, the tag is removed.
        pub tag: Option<String>,
        /// The profile of a stored session.
        pub profile: Option<String>,
        /// A config directory in place of a `profile`, as in the option of that name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
    ArchiveParams {
        /// False brings the session back.
        pub archived: bool,
        /// The profile of a stored session.
        pub profile: Option<String>,
        /// A config directory in place of a `profile`, as in the option of that name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
    DeleteParams {
        /// The profile of a stored session.
        pub profile: Option<String>,
        /// A config directory in place of a `profile`, as in the option of that name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
    ExportParams {
        /// The tar file to write. One that exists is replaced.
        pub path: PathBuf,
        /// The profile of a stored session.
        pub profile: Option<String>,
        /// A config directory in place of a `profile`, as in the option of that name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
}

/// The file that an export wrote.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Exported {
    /// The id under which an import stores it.
    pub session_id: Uuid,
    /// The size of the file.
    pub bytes: u64,
}

/// Asks to store an exported session here.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportParams {
    /// A file that `session.export` wrote.
    pub path: PathBuf,
    /// The directory that the session goes on in. Default: where it is stored already, or else the sidecar's own.
    pub cwd: Option<PathBuf>,
    /// The profile to store it in.
    pub profile: Option<String>,
    /// A config directory in place of a `profile`, as in the option of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_dir: Option<PathBuf>,
}

/// A session that is now stored here.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Imported {
    /// The id that it had when it was exported.
    pub session_id: Uuid,
    /// The directory that a resume runs in.
    pub cwd: String,
}
