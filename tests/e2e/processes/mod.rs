//! Nothing outlives its session or the sidecar, and no process shows a secret.
#![cfg(target_os = "linux")]

mod exits;
mod jobs;
mod kills;
mod launching;
mod leftovers;
mod secrets;
mod sessions;
mod version;
