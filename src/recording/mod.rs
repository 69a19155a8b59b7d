//! `--record` and `replay`. `docs/recording.md` describes the file, which every later release has to read.

mod format;
mod mask;
mod recorder;
mod replay;
mod writer;

#[cfg(any(test, fuzzing))]
pub use self::format::read_report;
#[cfg(fuzzing)]
pub use self::mask::Mask;
pub use self::recorder::Recorder;
pub use self::replay::replay;
pub use self::writer::finish;
