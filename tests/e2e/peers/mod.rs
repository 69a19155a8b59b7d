//! Profiles, discovery and messages between sessions. Every receiver is one that its test started.

mod delivery;
mod discovery;
mod inbound;
mod profiles;
mod receipts;
mod rename;
mod support;
mod text;
