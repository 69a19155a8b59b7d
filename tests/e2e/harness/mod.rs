//! Drives a sidecar as a host does. The conformance runner shares it.

pub mod dialogue;
pub mod invariants;
mod launch;
mod processes;
mod sandbox;
mod scenes;
#[path = "../../../src/simulation/screen.rs"]
#[allow(dead_code, reason = "the golden dialogues use the rest")]
mod screen;
mod sidecar;

use std::time::{Duration, Instant};

#[cfg(unix)]
pub use rustix::process::Signal;
pub use serde_json::{Value, json};

pub use self::launch::Launch;
#[cfg(unix)]
pub use self::processes::signal;
pub use self::processes::{descendants, is_alive, kill, wait_until_gone};
pub use self::sandbox::{SIDECAR, STAND_IN, Sandbox, real_cli};
pub use self::scenes::*;
pub use self::screen::Screen;
pub use self::sidecar::Sidecar;

/// How long a test waits for anything before it fails.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// A prompt that carries its own replies, as `docs/offline.md` describes.
pub fn script(replies: Value) -> String {
    format!("go @@{replies}@@")
}

/// The step that calls Bash.
pub fn bash(command: &str) -> Value {
    json!({ "tool": "Bash", "input": { "command": command } })
}

/// For what raises no frame, such as a file or the end of a process.
#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(holds_in_time(holds), "gave up waiting until {what}");
}

fn holds_in_time(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > DEADLINE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}
