//! The built sidecar seen from outside, on the real CLI and the scripted model.
#![cfg(unix)]

mod doctor;
mod harness;
mod peers;
mod processes;
