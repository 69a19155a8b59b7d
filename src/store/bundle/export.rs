//! Writes a session's files to a tar file, which appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tar::{Builder, Header, HeaderMode};
use tempfile::NamedTempFile;

use super::manifest::*;
use crate::disk::{self, if_present};
use crate::store::changes;
use crate::store::error::{AtPath, StoreError};
use crate::store::files::SessionFiles;
use crate::store::paths;
use crate::store::record::{RECORD_FILE, portable};
use crate::store::session::SessionStore;
use crate::store::transcript::rewrite::BUFFER_BYTES;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::stored::Exported;

const HEADER_BYTES: u64 = 512;

impl SessionStore {
    /// Call it on a whole record. `cwd` is where the session runs, if it is open.
    pub fn export(&self, cwd: Option<&Path>, path: &Path) -> Result<Exported, Refusal> {
        let (path, projects) = (std::path::absolute(path), &self.store.projects);
        let path = path.map_err(|error| Refusal::bad_param("path", error))?;
        if path.parent().is_some_and(|folder| paths::resolve(folder).starts_with(paths::resolve(&projects.root))) {
            return Err(Refusal::bad_param("path", "lies among the CLI's transcripts; choose another folder"));
        }
        // The export is renamed into its place, which would do away with a device, a pipe or a link to one.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            let problem = format!("{} exists and is no regular file; name a file to write", path.display());
            return Err(Refusal::bad_param("path", problem));
        }
        let mut parts = Vec::new();
        for part in &self.record.parts {
            if let Some(transcript) = self.locate(part.id)? {
                parts.push((SessionFiles::read(projects, part.id, &transcript).at(&transcript)?, part.is_replaced));
            }
        }
        let (current, _) = parts.pop().ok_or_else(|| self.unknown())?;
        let ran_in = cwd.map(PathBuf::from).or(self.summary()?.cwd).unwrap_or_default();
        Ok(Exported { session_id: self.id.0, bytes: write(self, &ran_in, &current, &parts, &path).at(&path)? })
    }

    fn portable_record(&self) -> io::Result<NamedTempFile> {
        let (folder, mut file) = (self.folder(), NamedTempFile::new()?);
        let first = [folder.first_entry(Path::new(""))].into_iter().chain(self.record.restrictions_entry());
        let stored = if_present(fs::read(folder.file()))?.unwrap_or_default();
        portable::write(first, &stored[..], BufWriter::new(&mut file)).map(|()| file)
    }
}

/// Each `earlier` transcript comes with whether a rewind replaced it. Returns the size of the tar file.
fn write(
    session: &SessionStore,
    cwd: &Path,
    files: &SessionFiles,
    earlier: &[(SessionFiles, bool)],
    path: &Path,
) -> Result<u64, StoreError> {
    let (mut sources, record) = (sources("", files)?, session.portable_record()?);
    for (files, _) in earlier {
        sources.extend(self::sources(&earlier_prefix(files.id), files)?);
    }
    let record_name = format!("{RECORD}/{RECORD_FILE}");
    let (mut own_files, local) =
        (named_files(RECORD, &session.folder().path)?, changes::local_folder(&session.folder()));
    own_files.retain(|(name, path)| *name != record_name && !path.starts_with(&local));
    sources.extend(regular_files(own_files)?);
    sources.push((record_name, record.path().into(), record.as_file().metadata()?));
    let placeholder = |(name, _, metadata): &ExportedFile| ManifestFile {
        name: name.clone(),
        bytes: metadata.len(),
        crc32: "0".repeat(8),
    };
    let mut manifest = Manifest {
        format: FORMAT.into(),
        version: VERSION,
        session_id: session.id,
        cwd: cwd.to_string_lossy().into_owned(),
        session_folder: files.folder.to_string_lossy().into_owned(),
        plan_name: files.plan_name.clone(),
        transcript_id: Some(files.id),
        earlier: earlier
            .iter()
            .map(|(files, is_replaced)| ManifestPart {
                transcript_id: files.id,
                session_folder: files.folder.to_string_lossy().into_owned(),
                plan_name: files.plan_name.clone(),
                is_replaced: *is_replaced,
            })
            .collect(),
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
fn sources(prefix: &str, files: &SessionFiles) -> io::Result<Vec<ExportedFile>> {
    let mut named: Vec<_> = files.plan().map(|plan| (format!("{prefix}{PLAN}"), plan)).into_iter().collect();
    for (top, folder) in [(SESSION_FOLDER, &files.folder), (TASKS, &files.tasks), (FILE_HISTORY, &files.file_history)] {
        named.extend(named_files(&format!("{prefix}{top}"), folder)?);
    }
    let transcript = (format!("{prefix}{TRANSCRIPT}"), files.transcript.clone(), fs::metadata(&files.transcript)?);
    Ok([transcript].into_iter().chain(regular_files(named)?).collect())
}

fn named_files(top: &str, folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let name = |file: &PathBuf| file.iter().fold(top.to_owned(), |name, part| format!("{name}/{}", part.display()));
    Ok(disk::files_under(folder)?.iter().map(|file| (name(file), folder.join(file))).collect())
}

fn regular_files(named: Vec<(String, PathBuf)>) -> io::Result<impl Iterator<Item = ExportedFile>> {
    let mut files = Vec::new();
    for (name, path) in named {
        if let Some(metadata) = if_present(fs::symlink_metadata(&path))?.filter(fs::Metadata::is_file) {
            files.push((name, path, metadata));
        }
    }
    Ok(files.into_iter())
}

fn header(metadata: &fs::Metadata, bytes: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_metadata_in_mode(metadata, HeaderMode::Complete);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(bytes);
    header
}
