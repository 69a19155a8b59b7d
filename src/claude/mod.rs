//! The link to the CLI. It knows nothing of the host protocol.
