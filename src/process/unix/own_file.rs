//! The sidecar's own executable, for a system that can start a program only by its path.
//!
//! An upgrade may replace or delete the file while the sidecar runs, and a guard of another version would not
//! understand it. So the file is held open, and copied when its path no longer leads to it.

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub struct OwnFile {
    path: PathBuf,
    file: File,
}

impl OwnFile {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::open(&path)?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A private copy that can be run, which goes when it is dropped. `None` while the path is still good.
    pub fn copy_if_replaced(&self) -> io::Result<Option<TempPath>> {
        let held = self.file.metadata()?;
        if self.path.metadata().is_ok_and(|now| (now.dev(), now.ino()) == (held.dev(), held.ino())) {
            return Ok(None);
        }
        let mut copy =
            tempfile::Builder::new().prefix("sidecar-guard-").permissions(Permissions::from_mode(0o700)).tempfile()?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, &mut copy)?;
        Ok(Some(copy.into_temp_path()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_original_is_copied_only_once_its_path_leads_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("program"), "old").unwrap();
        let own = OwnFile::open(folder.path().join("program")).unwrap();
        assert!(own.copy_if_replaced().unwrap().is_none());
        fs::remove_file(own.path()).unwrap();
        assert_eq!(fs::read(own.copy_if_replaced().unwrap().unwrap()).unwrap(), b"old");
        fs::write(own.path(), "new").unwrap();
        assert_eq!(fs::read(own.copy_if_replaced().unwrap().unwrap()).unwrap(), b"old");
    }
}
