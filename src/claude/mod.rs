//! The link to the CLI. It knows nothing of the host protocol.

pub mod locate;
pub mod tree;
pub mod version;
