//! The built sidecar seen from outside, on the real CLI and the scripted model.
#![cfg(unix)]

mod conversation;
mod doctor;
mod flags;
mod frames;
mod harness;
mod limits;
mod offline;
mod peers;
mod processes;
mod schema;
mod shutdown;
mod startup;
mod stdio;
mod stored;
