//! Stored sessions: the CLI's transcripts, and the sidecar's record beside them.
//!
//! The transcripts are the user's data, and are never rewritten. One gains a line for a title, a tag or a mend, and is
//! replaced or removed only when the host asks for just that.

mod bundle;
mod changes;
mod copy;
mod error;
mod files;
mod fork;
mod hand_over;
mod hash;
mod id;
mod list;
mod lock;
mod named_files;
pub mod output_file;
mod paging;
mod paths;
pub mod record;
mod root;
mod session;
mod tidying;
mod timeline;
pub mod transcript;
mod unfinished;

#[cfg(any(test, fuzzing))]
pub use self::bundle::fuzz;
pub use self::fork::Fork;
pub use self::id::{SessionId, TranscriptId};
pub use self::lock::{Claim, LockAttempt, SessionLock};
pub use self::paths::slug;
pub use self::root::Store;
pub use self::session::SessionStore;
pub use self::timeline::LeftOff;
pub use self::transcript::attachments::AttachedPart;
pub use self::transcript::cost::SavedCost;
pub use self::transcript::cut::{Checkpoint, Cut, CutPoint};
pub use self::transcript::last_turn::LastTurn;
pub use self::unfinished::Unfinished;
