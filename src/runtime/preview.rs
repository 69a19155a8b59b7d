//! Reads the file that a call is about to change, for the `patch` of its `permission.request`.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::Runtime;
use crate::claude::tools::patch::{MAX_FILE_BYTES, PlannedEdit};
use crate::controller::actions::Report;
use crate::controller::context::Key;

/// The user's dialog waits for this, and a network drive may never answer.
pub const TIME_LIMIT: Duration = Duration::from_secs(1);

impl Runtime {
    pub(super) async fn preview(self: Rc<Self>, key: Key, cli_request_id: String, change: PlannedEdit) {
        let work = tokio::task::spawn_blocking(move || match read_text(change.path()) {
            Ok(text) => change.patch(Some(&text)),
            Err(error) if error.kind() == ErrorKind::NotFound => change.patch(None),
            Err(_) => None,
        });
        let patch = tokio::time::timeout(TIME_LIMIT, work).await.ok().and_then(Result::ok).flatten();
        self.report(key, Report::Previewed { cli_request_id, patch });
    }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    // Merely opening a FIFO or a device can block, or have an effect.
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let mut options = OpenOptions::new();
    // The file may have become one since the check.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let mut text = String::new();
    let size = options.read(true).open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_string(&mut text)?;
    if size > MAX_FILE_BYTES { Err(ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_of_text_within_the_limit_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        assert!(std::process::Command::new("mkfifo").arg(path("fifo")).status().unwrap().success());
        std::fs::write(path("latin-1"), b"caf\xe9").unwrap();
        std::fs::write(path("large"), vec![b'a'; MAX_FILE_BYTES + 1]).unwrap();
        let errors = ["fifo", ".", "latin-1", "large", "new"].map(|name| read_text(&path(name)).unwrap_err().kind());
        use ErrorKind::*;
        assert_eq!(errors, [InvalidInput, InvalidInput, InvalidData, FileTooLarge, NotFound]);
    }
}
