//! The files that carry secrets to the program. The guard owns them, so they go even when the sidecar is killed.

use std::io::{self, Write};
use std::path::PathBuf;

/// It is in memory. The program opens it through the guard's `/proc` entry, so its shells inherit no descriptor.
#[cfg(target_os = "linux")]
pub struct PrivateFile(std::fs::File);

#[cfg(target_os = "linux")]
impl PrivateFile {
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        use rustix::fs::{MemfdFlags, Mode, fchmod, memfd_create};
        let mut file = std::fs::File::from(memfd_create("claude-sidecar", MemfdFlags::CLOEXEC)?);
        // `/proc` already keeps other users out, so a sandbox may refuse this.
        let _ = fchmod(&file, Mode::RUSR | Mode::WUSR);
        file.write_all(contents)?;
        Ok(Self(file))
    }

    pub fn path(&self) -> io::Result<PathBuf> {
        let (guard, descriptor) = (std::fs::read_link("/proc/self")?, std::os::fd::AsRawFd::as_raw_fd(&self.0));
        Ok(PathBuf::from("/proc").join(guard).join(format!("fd/{descriptor}")))
    }
}

/// It has mode 0600.
#[cfg(not(target_os = "linux"))]
pub struct PrivateFile(tempfile::NamedTempFile);

#[cfg(not(target_os = "linux"))]
impl PrivateFile {
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        let mut file = tempfile::NamedTempFile::with_prefix("claude-sidecar-")?;
        file.write_all(contents)?;
        Ok(Self(file))
    }

    pub fn path(&self) -> io::Result<PathBuf> {
        Ok(self.0.path().to_owned())
    }
}
