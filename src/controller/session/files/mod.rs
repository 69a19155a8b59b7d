//! The session's files: its record, and whether its turns reach the transcript.

pub mod record;
pub mod saving;
pub mod storage;
