//! The files that the CLI keeps beside its transcripts.

pub mod config;
pub mod locations;
pub mod registry;
pub mod spelling;
pub mod temp_dir;
pub mod todos;
