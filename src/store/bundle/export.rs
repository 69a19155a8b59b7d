//! Writes a session's files to a tar file, which appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tar::{Builder, Header, HeaderMode};
use tempfile::NamedTempFile;
use uuid::Uuid;

use super::*;
use crate::store::disk::{self, if_present};
use crate::store::error::StoreError;
use crate::store::files::SessionFiles;
use crate::store::transcript::rewrite::BUFFER_BYTES;

const HEADER_BYTES: u64 = 512;

/// Returns the size of the tar file.
pub fn write(id: Uuid, cwd: &Path, files: &SessionFiles, path: &Path) -> Result<u64, StoreError> {
    let sources = sources(files)?;
    let placeholder = |(name, _, metadata): &ExportedFile| ManifestFile {
        name: name.clone(),
        bytes: metadata.len(),
        crc32: "0".repeat(8),
    };
    let mut manifest = Manifest {
        format: FORMAT.into(),
        version: VERSION,
        session_id: id,
        cwd: cwd.to_string_lossy().into_owned(),
        session_folder: files.folder.to_string_lossy().into_owned(),
        plan_name: files.plan_name.clone(),
        checksum: String::new(),
        files: sources.iter().map(placeholder).collect(),
    };
    manifest.checksum = manifest.own_checksum();
    manifest.check_size()?;
    let unsummed = serde_json::to_vec(&manifest).map_err(io::Error::from)?;
    if unsummed.len() as u64 > MAX_MANIFEST_BYTES {
        return Err(too_large().into());
    }

    let unwritable = |error| Refusal::bad_param("path", format!("{} can't be written: {error}", path.display()));
    let mut target = NamedTempFile::new_in(path.parent().unwrap_or(path)).map_err(unwritable)?;
    let mut builder = Builder::new(BufWriter::with_capacity(BUFFER_BYTES, target.as_file_mut()));
    builder.append_data(&mut header(&sources[0].2, unsummed.len() as u64), MANIFEST, &*unsummed)?;
    for ((name, source, metadata), listed) in sources.iter().zip(&mut manifest.files) {
        // A file that grows meanwhile is taken as it was.
        let mut content = Checksummed::new(File::open(source)?.take(listed.bytes));
        builder.append_data(&mut header(metadata, listed.bytes), name, &mut content)?;
        if content.bytes < listed.bytes {
            let message = format!("{} changed during the export; try again", source.display());
            return Err(Refusal::new(ErrorCode::SessionBusy, message).into());
        }
        listed.crc32 = content.crc32();
    }
    builder.into_inner()?.flush()?;

    // The manifest comes first and the files are read once, so its checksums are filled in now. Its length stays.
    let bytes = target.stream_position()?;
    target.seek(SeekFrom::Start(HEADER_BYTES))?;
    target.write_all(&serde_json::to_vec(&manifest).map_err(io::Error::from)?)?;
    target.persist(path).map_err(|failed| unwritable(failed.error))?;
    Ok(bytes)
}

/// A name in the tar file, and the file that it stands for.
type ExportedFile = (String, PathBuf, fs::Metadata);

/// The transcript comes first.
fn sources(files: &SessionFiles) -> io::Result<Vec<ExportedFile>> {
    let mut named: Vec<_> = files.plan().map(|plan| (PLAN.to_owned(), plan)).into_iter().collect();
    for (top, folder) in [(SESSION_FOLDER, &files.folder), (TASKS, &files.tasks), (FILE_HISTORY, &files.file_history)] {
        for file in disk::files_under(folder)? {
            let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
            named.push((format!("{top}/{}", parts.join("/")), folder.join(&file)));
        }
    }
    let mut sources = vec![(TRANSCRIPT.to_owned(), files.transcript.clone(), fs::metadata(&files.transcript)?)];
    for (name, path) in named {
        if let Some(metadata) = if_present(fs::symlink_metadata(&path))?.filter(fs::Metadata::is_file) {
            sources.push((name, path, metadata));
        }
    }
    Ok(sources)
}

fn header(metadata: &fs::Metadata, bytes: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_metadata_in_mode(metadata, HeaderMode::Complete);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(bytes);
    header
}
