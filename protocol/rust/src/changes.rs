//! What the agent changed in files, and how that is taken back.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::session::session_params;

session_params! {
    ReadChanges {
        /// Default: all turns of the session.
        pub turn_id: Option<Uuid>,
        /// Only this file, or the files in this folder.
        pub path: Option<String>,
        /// How many files to give at most. Default: 200. A page also ends after 8 MiB of patches.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
        /// The session must be of this config directory, or it is not found.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
    RevertChanges {
        /// Default: all turns of the session.
        pub turn_id: Option<Uuid>,
        /// Takes back the revert that gave this id. It does not go with `turn_id`.
        pub undo_id: Option<Uuid>,
        /// Only these files, and the files in these folders.
        pub paths: Option<Vec<String>>,
        /// Only tell what would happen.
        pub dry_run: Option<bool>,
        /// The session must be of this config directory, or it is not found.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
}

/// What the agent did to one file.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct FileChange {
    /// Relative to the session's folder, with `/` between its parts. A file outside that folder has its absolute path.
    pub path: String,
    pub kind: ChangeKind,
    /// How many lines were added. It is 0 for a binary file.
    pub added: u64,
    /// How many lines were removed. It is 0 for a binary file.
    pub removed: u64,
    /// The file is no text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary: Option<bool>,
    /// Someone else may well have made this change, or a part of it: the call that ran is not expected to write the file, or
    /// it ran in the background, or another session's call ran too. A revert takes the change back only if `paths` names
    /// the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertain: Option<bool>,
    /// The file changed while the agent ran a program that may write any file, such as a build or a script. That counts
    /// as the agent's change, although a user who saved the file in that time can't be told from the program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inferred: Option<bool>,
    /// A unified diff, in `changes.read` only. It is absent for a file that is binary or not UTF-8, and if it would be
    /// over 1 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Added,
    Deleted,
    /// Its bytes, its executable bit or the target of a link changed.
    #[serde(other)]
    Modified,
}

/// A file or folder in which the agent may have changed something that can't be shown or taken back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct NotCovered {
    /// As in a change. `.` is the session's whole folder.
    pub path: String,
    pub reason: NotCoveredReason,
    /// The cause, for people. It may change.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NotCoveredReason {
    /// The file is over 16 MiB.
    FileTooLarge,
    /// The folder has too much outside git for its shell commands to be followed.
    FolderTooLarge,
    /// The session's store of earlier versions is full.
    StoreFull,
    /// A shell command changed something that git ignores, or a repository's own data.
    Ignored,
    /// A command left a job running or changed a folder outside the session's, or a call's end was never seen.
    Unobserved,
    /// The turn ran without `track_changes`.
    NotTracked,
    /// A file could not be read or kept.
    #[serde(other)]
    CaptureFailed,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct ChangedFiles {
    /// In the order of their paths.
    pub files: Vec<FileChange>,
    /// Where the agent may have changed more than `files` shows.
    pub not_covered: Vec<NotCovered>,
    /// It is absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// The `undo_id` of the session's last revert, for a host whose sidecar was killed before it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_undo_id: Option<Uuid>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Reverted {
    /// The paths of the files that were written or removed. A folder is listed, with a `/` at its end, if it is empty or
    /// only got its permissions back.
    pub restored: Vec<String>,
    /// The files that stay as they are.
    pub conflicts: Vec<Conflict>,
    /// What could not be taken back.
    pub not_covered: Vec<NotCovered>,
    /// Takes this revert back. It is absent in a dry run, and if nothing was restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_id: Option<Uuid>,
}

/// A file that a revert left as it is.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Conflict {
    pub path: String,
    pub reason: ConflictReason,
    /// The cause, for people. It may change.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ConflictReason {
    /// The change is `uncertain`, and `paths` does not name the file.
    Uncertain,
    /// A link or a file is where its folder was, a folder is in its place, or it can't be written.
    Blocked,
    /// It was changed since in a way that can't be merged.
    #[serde(other)]
    ChangedSince,
}
