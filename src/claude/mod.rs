//! The CLI's formats: its flags, its link, its settings and its tools. It knows no session and no front end.

pub mod files;
pub mod instructions;
pub mod launch;
pub mod link;
pub mod settings;
pub mod tools;
