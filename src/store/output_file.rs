//! The file in which the CLI keeps a command's output that was too long for the model.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::timeline::output::{MAX_OUTPUT_BYTES, end_of};

/// Like a command's result, it ends in no line break.
pub fn read_end(path: &Path) -> io::Result<String> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is no plain file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    // A character that the start cuts in two lies before what is kept.
    let wanted = 2 * MAX_OUTPUT_BYTES as u64;
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(wanted)))?;
    file.take(wanted).read_to_end(&mut bytes)?;
    Ok(end_of(String::from_utf8_lossy(&bytes).trim_end(), MAX_OUTPUT_BYTES).into())
}
