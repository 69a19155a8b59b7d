//! The files that carry secrets to the program. The guard owns them, so they go even when the sidecar is killed.

use std::io::{self, Write};
use std::path::PathBuf;

use tempfile::NamedTempFile;

pub enum PrivateFile {
    /// The program opens it through the guard's `/proc` entry, so its shells inherit no descriptor.
    #[cfg(target_os = "linux")]
    InMemory(std::fs::File),
    /// Of mode 0600.
    Named(NamedTempFile),
}

impl PrivateFile {
    pub fn named(contents: &[u8]) -> io::Result<Self> {
        let mut file = NamedTempFile::with_prefix("claude-sidecar-")?;
        file.write_all(contents)?;
        Ok(Self::Named(file))
    }

    #[cfg(target_os = "linux")]
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        use rustix::fs::{MemfdFlags, Mode, fchmod, memfd_create};
        let mut file = std::fs::File::from(memfd_create("claude-sidecar", MemfdFlags::CLOEXEC)?);
        // `/proc` already keeps other users out, so a sandbox may refuse this.
        let _ = fchmod(&file, Mode::RUSR | Mode::WUSR);
        file.write_all(contents)?;
        Ok(Self::InMemory(file))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        Self::named(contents)
    }

    pub fn path(&self) -> io::Result<PathBuf> {
        match self {
            #[cfg(target_os = "linux")]
            Self::InMemory(file) => {
                let (guard, descriptor) = (std::fs::read_link("/proc/self")?, std::os::fd::AsRawFd::as_raw_fd(file));
                Ok(PathBuf::from("/proc").join(guard).join(format!("fd/{descriptor}")))
            }
            Self::Named(file) => Ok(file.path().to_owned()),
        }
    }
}
