//! Writes the files that a revert restores.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::version::FileContent;
use crate::disk::{private_file, private_folders};

/// Where the revert of this id builds the file. The name is fixed, so that what a kill leaves can be found.
pub fn draft_path(path: &Path, id: Uuid) -> PathBuf {
    path.with_file_name(format!(".revert-{id}"))
}

pub fn write_draft(draft: &Path, content: &FileContent) -> io::Result<()> {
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

/// Moves the draft to its place, over what is there.
pub fn replace(path: &Path, draft: &Path) -> io::Result<()> {
    // Windows renames nothing over a read-only file, or over a link to a folder.
    if cfg!(windows) && fs::symlink_metadata(path).is_ok_and(|old| old.is_symlink() || old.permissions().readonly()) {
        remove_file(path)?;
    }
    fs::rename(draft, path)
}

/// Removes a file or a link.
pub fn remove_file(path: &Path) -> io::Result<()> {
    #[cfg(windows)]
    {
        let metadata = fs::symlink_metadata(path)?;
        if std::os::windows::fs::FileTypeExt::is_symlink_dir(&metadata.file_type()) {
            return fs::remove_dir(path);
        }
        let mut permissions = metadata.permissions();
        if permissions.readonly() && metadata.is_file() {
            #[allow(clippy::permissions_set_readonly_false, reason = "on Windows this gives nobody a right")]
            permissions.set_readonly(false);
            fs::set_permissions(path, permissions)?;
        }
    }
    fs::remove_file(path)
}

/// Nobody else can look into it until it has its mode.
pub fn make_folder(path: &Path) -> io::Result<()> {
    private_folders().create(path)
}

#[cfg(unix)]
pub fn set_folder_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode & 0o7777))
}

/// There a new folder has the rights of the one above it.
#[cfg(not(unix))]
pub fn set_folder_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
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
