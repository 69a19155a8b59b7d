//! Why something is not covered.

use crate::wire::changes::{NotCovered, NotCoveredReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    FileTooLarge,
    FolderTooLarge,
    StoreFull,
    Ignored,
    Repository,
    Outside,
    Detached,
    EndUnseen,
    Redirected,
    NotTracked,
    NotForked,
    Unreadable,
    NotInGit,
    OddName,
    NotWritten,
    Damaged,
    Elsewhere,
}

impl Gap {
    pub fn at(self, path: impl Into<String>) -> NotCovered {
        use NotCoveredReason as Reason;
        let (reason, message) = match self {
            Self::FileTooLarge => (Reason::FileTooLarge, "The file is over 16 MiB, so no copy of it is kept."),
            Self::FolderTooLarge => (
                Reason::FolderTooLarge,
                "The folder has over 20,000 files or 256 MiB outside git, or over 400,000 files in all, so what shell \
                 commands change here is not kept.",
            ),
            Self::StoreFull => (Reason::StoreFull, "The session already keeps 1 GiB of earlier versions."),
            Self::Ignored => (Reason::Ignored, "Git ignores it, so what shell commands change here is not kept."),
            Self::Repository => (
                Reason::Ignored,
                "A repository's own data changed, such as its commits or its index. That is not taken back.",
            ),
            Self::Outside => (
                Reason::Unobserved,
                "It is outside the session's folders, where a command is followed only to single files.",
            ),
            Self::Detached => {
                (Reason::Unobserved, "A command may have left a job running, whose later writes were not followed.")
            }
            Self::EndUnseen => (Reason::Unobserved, "The end of a call was not seen, so what it changed is unknown."),
            Self::Redirected => (Reason::Unobserved, "A hook sent a call to this file after the call was captured."),
            Self::NotTracked => (Reason::NotTracked, "Changes were not tracked then, so they are not known in full."),
            Self::NotForked => {
                (Reason::NotTracked, "Its versions hold the work of a turn that this fork does not have.")
            }
            Self::Unreadable => (Reason::CaptureFailed, "It could not be read."),
            Self::NotInGit => (Reason::CaptureFailed, "Git does not have the exact bytes of its earlier version."),
            Self::OddName => (Reason::CaptureFailed, "Its name is not Unicode."),
            Self::NotWritten => (Reason::CaptureFailed, "The store of earlier versions could not be written."),
            Self::Damaged => (Reason::CaptureFailed, "The store of earlier versions is damaged."),
            Self::Elsewhere => {
                (Reason::CaptureFailed, "The session was imported, and this file is not one of its folder's own.")
            }
        };
        NotCovered { path: path.into(), reason, message: message.into() }
    }
}
