//! What belongs to the program as a whole: its flags, its log, its exit codes and its subcommands.

pub mod acp_args;
pub mod args;
pub mod doctor;
pub mod logging;
pub mod run_cli;
pub mod transfer;
