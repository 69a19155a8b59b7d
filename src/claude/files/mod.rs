//! The files that the CLI keeps beside its transcripts.

pub mod registry;
pub mod temp_dir;
pub mod todos;
