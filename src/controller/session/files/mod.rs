//! The session's files: its record, and whether its turns reach the transcript.

mod record;
pub mod saving;
mod transcript_checks;

#[derive(Default)]
pub struct SavedState {
    pub record: record::RecordKeeper,
    pub transcript: transcript_checks::TranscriptChecks,
}
