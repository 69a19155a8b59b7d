//! Writes files: the store's own, and those that a revert restores.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::version::Content;

/// Creates the file if need be, for this user alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false);
    options
}

pub fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Where the revert of this id builds the file. The name is fixed, so that what a kill leaves can be found.
pub fn draft_path(path: &Path, id: Uuid) -> PathBuf {
    path.with_file_name(format!(".revert-{id}"))
}

pub fn write_draft(draft: &Path, content: &Content) -> io::Result<()> {
    if content.is_link() {
        return link(&content.bytes, draft);
    }
    let mut file = private_file().write(true).create_new(true).open(draft)?;
    file.write_all(&content.bytes)?;
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(content.mode & 0o777);
    #[cfg(not(unix))]
    let permissions = {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(content.mode & 0o200 == 0);
        permissions
    };
    file.set_permissions(permissions)
}

#[cfg(unix)]
fn link(target: &[u8], path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(target), path)
}

#[cfg(windows)]
fn link(target: &[u8], path: &Path) -> io::Result<()> {
    let target = Path::new(std::str::from_utf8(target).map_err(io::Error::other)?);
    match path.parent().is_some_and(|folder| folder.join(target).is_dir()) {
        true => std::os::windows::fs::symlink_dir(target, path),
        false => std::os::windows::fs::symlink_file(target, path),
    }
}

/// The folders above the path that do not exist, the innermost first.
pub fn missing_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take_while(|folder| !fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir()))
}
