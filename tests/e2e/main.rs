//! The built sidecar seen from outside, on the real CLI and the scripted model.
#![cfg(unix)]

mod account;
mod changes;
mod control;
mod conversation;
mod daemon;
mod doctor;
mod faults;
mod flags;
mod frames;
mod harness;
mod limits;
mod offline;
mod panel;
mod peers;
mod processes;
mod recording;
mod schema;
mod shutdown;
mod sleep;
mod startup;
mod stdio;
mod stored;
mod timeline;
mod turns;
mod users;
