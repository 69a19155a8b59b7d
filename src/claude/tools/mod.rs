//! The CLI's tools: their names, inputs and results.

pub mod builtin_tools;
pub mod names;
pub mod patch;
pub mod pattern;
pub mod questions;
pub mod schedule;
pub mod schema;
pub mod shell_output;
mod shell_programs;
mod shell_syntax;
mod shell_writes;
pub mod tool_content;
pub mod tool_id;
pub mod tool_outcome;
pub mod tool_output;
pub mod tool_view;
pub mod writes;
