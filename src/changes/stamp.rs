//! What the file system says of a file without reading it.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

pub const SECOND: i64 = 1_000_000_000;
/// The kinds of file, as Unix and git number them in a mode.
pub const KIND: u32 = 0o170_000;
pub const FILE: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;
pub const FOLDER: u32 = 0o040_000;

/// The times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub modified: i64,
    pub changed: i64,
    pub size: u64,
    pub inode: u64,
    pub mode: u32,
}

pub fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

impl Stamp {
    pub fn is_folder(&self) -> bool {
        self.mode & KIND == FOLDER
    }

    /// Pipes, sockets and devices have none.
    pub fn has_content(&self) -> bool {
        matches!(self.mode & KIND, FILE | LINK)
    }

    /// A second write within one tick of the clock leaves the stamp as it is.
    pub fn is_racy(&self, now: i64) -> bool {
        !is_clearly_before(self.changed, now)
    }
}

/// A file system's clock ticks slowly, so a file's time may be up to one tick early.
pub fn is_clearly_before(file_time: i64, moment: i64) -> bool {
    let tick = if file_time % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
    file_time <= moment - tick
}

#[cfg(unix)]
mod system {
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    /// A name is found much faster in an open folder than by its whole path.
    pub struct OpenFolder(OwnedFd);

    impl OpenFolder {
        pub fn open(path: &Path) -> io::Result<Self> {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
        }

        pub fn stamp(&self, name: &OsStr) -> io::Result<Stamp> {
            stamp_at(&self.0, name)
        }
    }

    pub fn stamp_of(path: &Path) -> io::Result<Stamp> {
        stamp_at(CWD, path.as_os_str())
    }

    #[allow(clippy::unnecessary_cast, reason = "the members' types differ between systems")]
    fn stamp_at(folder: impl AsFd, name: &OsStr) -> io::Result<Stamp> {
        let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let time = |seconds: i64, nanoseconds: i64| seconds.wrapping_mul(SECOND).wrapping_add(nanoseconds);
        Ok(Stamp {
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
        })
    }
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub struct OpenFolder(std::path::PathBuf);

    impl OpenFolder {
        pub fn open(path: &Path) -> io::Result<Self> {
            Ok(Self(path.into()))
        }

        pub fn stamp(&self, name: &OsStr) -> io::Result<Stamp> {
            stamp_of(&self.0.join(name))
        }
    }

    pub fn stamp_of(path: &Path) -> io::Result<Stamp> {
        let metadata = std::fs::symlink_metadata(path)?;
        let mode = match metadata.file_type() {
            kind if kind.is_symlink() => LINK,
            kind if kind.is_dir() => FOLDER,
            _ if metadata.permissions().readonly() => FILE | 0o444,
            _ => FILE | 0o644,
        };
        let modified = nanoseconds(metadata.modified()?);
        Ok(Stamp { modified, changed: modified, size: metadata.len(), inode: 0, mode })
    }
}

pub use self::system::{OpenFolder, stamp_of};

pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
