//! File operations in which "it isn't there" is an answer, and every other failure is an error.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    if_present(fs::read_dir(folder))?.into_iter().flatten().collect()
}

/// The regular files under `folder`, relative to it and sorted. No link is followed.
pub fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if !if_present(fs::symlink_metadata(folder))?.is_some_and(|metadata| metadata.is_dir()) {
        return Ok(Vec::new());
    }
    let (mut files, mut unread) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = unread.pop() {
        for entry in entries(&folder.join(&inner))? {
            match entry.file_type()? {
                kind if kind.is_dir() => unread.push(inner.join(entry.file_name())),
                kind if kind.is_file() => files.push(inner.join(entry.file_name())),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Removes a file or a whole folder. Of a link, only the link goes.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(metadata) = if_present(fs::symlink_metadata(path))? else { return Ok(()) };
    if_present(if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }).map(drop)
}

/// Makes a folder and its parents for this user alone, as the CLI does.
pub fn create_folder(path: &Path) -> io::Result<()> {
    private_folders().recursive(true).create(path)
}

pub fn private_folders() -> fs::DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut, reason = "there a folder has the rights of the one above it"))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

pub fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    create_folder(parent).map(|()| parent)
}

/// Makes a file that did not exist, for this user alone.
pub fn create_file(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    private_file().write(true).create_new(true).open(path)
}

/// Makes the file if need be, for this user alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false);
    options
}

/// A reader sees the old content or the new, never a part.
pub fn replace_file(path: &Path, content: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(create_parent(path)?)?;
    file.write_all(content.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// One write, so that it can't mix with a CLI's.
pub fn append_line(path: &Path, line: &str) -> io::Result<()> {
    append(OpenOptions::new().read(true).append(true).open(path)?, &format!("{line}\n"))
}

/// Makes the file, for this user alone, if it is not there.
pub fn append_to_private_file(path: &Path, lines: &str) -> io::Result<()> {
    append(private_file().read(true).append(true).open(path)?, lines)
}

/// A torn last line is ended first.
fn append(mut file: File, lines: &str) -> io::Result<()> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    file.write_all(format!("{}{lines}", if last == [b'\n'] { "" } else { "\n" }).as_bytes())
}
