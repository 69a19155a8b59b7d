//! The lock that keeps two sidecars off one transcript. The CLI has none, and two writers would branch the file.
//!
//! Each claim on a session is one byte of a shared, empty lock file. The system frees a dead holder's locks, a thousand open
//! sessions cost one descriptor, and nothing is left to clean up.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::id::SessionId;
use crate::disk;

pub const LOCK_FILE: &str = "sessions.lock";

/// On Unix these locks belong to the process, and closing any descriptor of the file drops them all. So each file is
/// opened once, here, and this table tells the holders within the process apart.
static OPEN_FILES: Mutex<BTreeMap<PathBuf, LockFile>> = Mutex::new(BTreeMap::new());

struct LockFile {
    file: File,
    /// How many share each byte. It is 0 for a byte that one holds alone.
    held: BTreeMap<u64, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// A CLI runs on the transcript.
    Writing,
    /// The session is open, and may be asleep. Any number of sidecars can claim that at once.
    Open,
    /// Nobody has the session open, and nobody can open it.
    Unused,
    /// Its CLI is idle, and its sidecar lets go of it when asked.
    Idle,
    /// Another sidecar asks for that.
    Wanted,
}

/// Held until it is dropped.
pub struct SessionLock {
    path: PathBuf,
    byte: u64,
}

pub enum LockAttempt {
    Taken(SessionLock),
    /// With the holder's pid, where the system tells it.
    Held(Option<u32>),
}

impl SessionLock {
    pub fn try_take(own_dir: &Path, id: SessionId, claim: Claim) -> io::Result<LockAttempt> {
        let byte = byte_of(id, claim);
        disk::create_folder(own_dir)?;
        let path = own_dir.canonicalize()?.join(if matches!(claim, Claim::Idle | Claim::Wanted) {
            "offers.lock"
        } else {
            LOCK_FILE
        });
        let mut open_files = OPEN_FILES.lock().unwrap_or_else(PoisonError::into_inner);
        let mut lock_file = match open_files.remove(&path) {
            Some(open) => open,
            None => {
                let file = OpenOptions::new().create(true).truncate(false).read(true).write(true).open(&path)?;
                LockFile { file, held: BTreeMap::new() }
            }
        };
        let (is_shared, taken) = (claim == Claim::Open, || LockAttempt::Taken(Self { path: path.clone(), byte }));
        let attempt = match lock_file.held.get_mut(&byte) {
            Some(holders @ 1..) if is_shared => {
                *holders += 1;
                Ok(taken())
            }
            Some(_) => Ok(LockAttempt::Held(Some(std::process::id()))),
            None => system::try_lock(&lock_file.file, byte, is_shared).map(|outcome| match outcome {
                Ok(()) => {
                    lock_file.held.insert(byte, is_shared.into());
                    taken()
                }
                Err(pid) => LockAttempt::Held(pid),
            }),
        };
        if !lock_file.held.is_empty() {
            open_files.insert(path, lock_file);
        } else {
            // Closed while the table is still ours, so that it can't drop another thread's new lock.
            drop(lock_file);
        }
        attempt
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        let mut open_files = OPEN_FILES.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(lock_file) = open_files.get_mut(&self.path) else { return };
        if let Some(holders @ 2..) = lock_file.held.get_mut(&self.byte) {
            *holders -= 1;
            return;
        }
        lock_file.held.remove(&self.byte);
        system::unlock(&lock_file.file, self.byte);
        if lock_file.held.is_empty() {
            open_files.remove(&self.path);
        }
    }
}

/// Below 2^62, which every system takes as an offset.
fn byte_of(id: SessionId, claim: Claim) -> u64 {
    (super::hash::stable_hash(id.0.into_bytes()) >> 3) * 2 + u64::from(!matches!(claim, Claim::Writing | Claim::Idle))
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    pub fn try_lock(file: &File, byte: u64, is_shared: bool) -> io::Result<Result<(), Option<u32>>> {
        let kind = if is_shared { libc::F_RDLCK } else { libc::F_WRLCK };
        match control(file, libc::F_SETLK, kind as _, byte) {
            Ok(_) => Ok(Ok(())),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                let holder = control(file, libc::F_GETLK, libc::F_WRLCK as _, byte)?;
                Ok(Err(u32::try_from(holder.l_pid).ok().filter(|pid| *pid != 0)))
            }
            Err(error) => Err(error),
        }
    }

    pub fn unlock(file: &File, byte: u64) {
        _ = control(file, libc::F_SETLK, libc::F_UNLCK as _, byte);
    }

    fn control(file: &File, command: libc::c_int, kind: libc::c_short, byte: u64) -> io::Result<libc::flock> {
        // SAFETY: the struct holds only integers.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        (range.l_type, range.l_whence, range.l_start, range.l_len) = (kind, libc::SEEK_SET as _, byte as _, 1);
        // SAFETY: the descriptor is open, and these commands take a pointer to one `flock`.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut range) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(range),
        }
    }
}

#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
    };
    use windows_sys::Win32::System::IO::OVERLAPPED;

    pub fn try_lock(file: &File, byte: u64, is_shared: bool) -> io::Result<Result<(), Option<u32>>> {
        let flags = LOCKFILE_FAIL_IMMEDIATELY | if is_shared { 0 } else { LOCKFILE_EXCLUSIVE_LOCK };
        let mut place = OVERLAPPED::default();
        (place.Anonymous.Anonymous.Offset, place.Anonymous.Anonymous.OffsetHigh) = (byte as u32, (byte >> 32) as u32);
        // SAFETY: the handle is open and not asynchronous, so the call is done with `place` when it returns.
        if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut place) } != 0 {
            return Ok(Ok(()));
        }
        let error = io::Error::last_os_error();
        if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) { Ok(Err(None)) } else { Err(error) }
    }

    pub fn unlock(file: &File, byte: u64) {
        // SAFETY: the handle is open, and the rest are plain values.
        unsafe { UnlockFile(file.as_raw_handle(), byte as u32, (byte >> 32) as u32, 1, 0) };
    }
}
