//! A temporary folder that is removed even if the sidecar is killed. A guard of its own makes it and removes it.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::Child;

use super::system::{self, OrphanReaper};
use super::{GUARD_TIMEOUT, guard, spawn_guard};

pub const GUARD_FLAG: &str = "--folder-guard";

pub struct PassingFolder {
    path: PathBuf,
    /// The guard removes the folder when this closes.
    link: UnixStream,
    guard: Child,
    _known_as_guard: OrphanReaper,
}

impl PassingFolder {
    pub async fn new() -> io::Result<Self> {
        let (mut link, guard_link) = UnixStream::pair()?;
        let (guard, reaper) = OrphanReaper::around(|own_file| spawn_guard(own_file, GUARD_FLAG, guard_link))?;
        let (parent, mut path) = (std::path::absolute(std::env::temp_dir())?, Vec::new());
        link.write_all(&[parent.as_os_str().as_bytes(), b"\0"].concat()).await?;
        link.read_to_end(&mut path).await?;
        if path.is_empty() {
            return Err(io::Error::other(format!("no folder can be made in {}", parent.display())));
        }
        Ok(Self { path: OsString::from_vec(path).into(), link, guard, _known_as_guard: reaper })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Dropping it removes it too, but a moment later.
    pub async fn remove(mut self) {
        drop(self.link);
        _ = tokio::time::timeout(GUARD_TIMEOUT, self.guard.wait()).await;
    }
}

pub fn run_guard() -> ExitCode {
    if keep_folder().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn keep_folder() -> io::Result<()> {
    // Out of reach of a terminal's Ctrl-C, and of a kill of the host's whole group.
    rustix::process::setsid()?;
    system::set_process_name(guard::NAME);
    let mut link = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let parent = io::BufRead::split(io::BufReader::new(&link), 0).next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let folder = tempfile::Builder::new()
        .prefix("claude-sidecar-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir_in(OsString::from_vec(parent))?;
    link.write_all(folder.path().as_os_str().as_bytes())?;
    link.shutdown(Shutdown::Write)?;
    link.read_to_end(&mut Vec::new()).map(drop)
}
