//! `--record` and `replay`. `docs/recording.md` describes the file, which every later release has to read.

mod format;
mod mask;
mod recorder;
mod replay;
mod writer;

pub use self::recorder::Recorder;
pub use self::replay::replay;
pub use self::writer::finish;
#[cfg(any(test, fuzzing))]
pub use self::{format::read_report, mask::Mask, replay::play};
