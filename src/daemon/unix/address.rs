//! Where a daemon's socket, lock and log are, and the checks that keep other users away from them.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

pub const FOLDER_VAR: &str = "CLAUDE_SIDECAR_DAEMON_DIR";
/// Not XDG_RUNTIME_DIR, which is removed when the user's last login ends: that is just when a daemon is needed.
const UNDER_HOME: &str = ".local/state/claude-sidecar";
pub const SOCKET_SUFFIX: &str = ".sock";

pub struct DaemonFiles {
    pub name: String,
    pub folder: PathBuf,
}

/// Creates the folder if it is missing, and refuses one that another user could reach into.
pub fn private_folder() -> io::Result<PathBuf> {
    let chosen = std::env::var_os(FOLDER_VAR).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(UNDER_HOME)));
    let folder = folder.ok_or_else(|| io::Error::other(format!("there is no home folder; set {FOLDER_VAR}")))?;
    let folder = std::path::absolute(folder)?;
    let refuse = |why: String| {
        io::Error::other(format!("the daemons' folder {} {why}, or name another in {FOLDER_VAR}", folder.display()))
    };
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let found = created.and_then(|()| folder.symlink_metadata());
    match found.map_err(|error| refuse(format!("can't be created ({error}); mend that")))? {
        found if !found.is_dir() => Err(refuse("is a link; remove it".into())),
        found if found.uid() != geteuid().as_raw() => Err(refuse("belongs to another user; remove it".into())),
        found if found.mode() & 0o077 != 0 => Err(refuse("is open to other users; run `chmod 700` on it".into())),
        _ => Ok(folder),
    }
}

impl DaemonFiles {
    pub fn of(name: &str) -> io::Result<Self> {
        let address = Self { name: name.into(), folder: private_folder()? };
        let socket = address.socket();
        SocketAddr::from_pathname(&socket).map(|_| address).map_err(|_| {
            io::Error::other(format!(
                "{} is too long for a socket; name a short folder in {FOLDER_VAR}",
                socket.display()
            ))
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.file(SOCKET_SUFFIX)
    }

    pub fn log(&self) -> PathBuf {
        self.file(".log")
    }

    /// An empty temp folder for a daemon that is about to start. The starter's own may be removed long before the daemon ends.
    pub fn new_temp_folder(&self) -> io::Result<PathBuf> {
        let folder = self.file(".tmp");
        std::fs::remove_dir_all(&folder).ok();
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.map_err(|error| io::Error::other(format!("can't create {}: {error}", folder.display())))?;
        Ok(folder)
    }

    fn file(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}{suffix}", self.name))
    }

    pub fn open_log(&self) -> io::Result<File> {
        open_private(&self.log())
    }

    /// A daemon holds this for all of its life, and the system frees it however that ends. `None` means it is held.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        let lock = open_private(&self.file(".lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Gives `None` if nothing listens.
    pub fn connect(&self) -> io::Result<Option<UnixStream>> {
        let socket = self.socket();
        let connected = UnixStream::connect(&socket).and_then(|stream| check_peer(stream.as_fd()).map(|()| stream));
        match connected {
            Ok(stream) => Ok(Some(stream)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
            Err(error) => Err(io::Error::other(format!("can't connect to {}: {error}", socket.display()))),
        }
    }
}

fn open_private(path: &Path) -> io::Result<File> {
    let opened = File::options().create(true).append(true).mode(0o600).open(path);
    opened.map_err(|error| io::Error::other(format!("can't open {}: {error}", path.display())))
}

/// Both ends check: a daemon runs commands for its host, and a host gives the daemon its environment.
pub fn check_peer(socket: BorrowedFd) -> io::Result<()> {
    match peer_user(socket)? {
        user if user == geteuid().as_raw() => Ok(()),
        user => Err(io::Error::other(format!("the other end belongs to another user, {user}"))),
    }
}

#[cfg(target_os = "linux")]
fn peer_user(socket: BorrowedFd) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(socket)?.uid.as_raw())
}

#[cfg(not(target_os = "linux"))]
fn peer_user(socket: BorrowedFd) -> io::Result<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: the descriptor is open, and both pointers are to live integers of the right type.
    let failed = unsafe { libc::getpeereid(std::os::fd::AsRawFd::as_raw_fd(&socket), &mut user, &mut group) } != 0;
    if failed { Err(io::Error::last_os_error()) } else { Ok(user) }
}
