//! Reads an exported session into a staging folder, and checks it. Nothing that is stored changes before `install`.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Value, json};
use tar::{Archive, Entry};
use uuid::Uuid;

use super::install::{StagedPart, Staging};
use super::manifest::*;
use crate::disk;
use crate::store::error::{AtPath, StoreError};
use crate::store::files::{SessionFiles, own_plan_name};
use crate::store::id::SessionId;
use crate::store::paths;
use crate::store::record::Depth;
use crate::store::root::Store;
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::outline::Outline;
use crate::store::transcript::relocation::Relocation;
use crate::store::transcript::rewrite::{BUFFER_BYTES, Rewriter};
use crate::store::transcript::subagents::META_SUFFIX;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::stored::Imported;

/// The tar reader holds an entry's long name and extended headers in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_META_BYTES: u64 = 1 << 20;
const MAX_PLAN_NAME_BYTES: usize = 200;
const END_MARK_BYTES: u64 = 1024;

impl Store {
    /// `lock` runs once the file is known to be sound, and what it returns is held until the session is stored.
    pub fn import<L>(
        &self,
        path: &Path,
        cwd: Option<&Path>,
        default_cwd: &Path,
        lock: impl FnOnce(SessionId) -> Result<L, Refusal>,
    ) -> Result<Imported, Refusal> {
        let (cwd, default_cwd) = (cwd.map(paths::resolve), paths::resolve(default_cwd));
        let staging = read(self, path, cwd.as_deref(), &default_cwd).at(&self.projects.config_dir)?;
        let _lock = lock(staging.id)?;
        let imported = Imported { session_id: staging.id.0, cwd: staging.cwd.to_string_lossy().into_owned() };
        staging.install(self).at(&self.projects.config_dir).map(|()| imported)
    }
}

/// `cwd` is resolved. Without it a session that is stored here stays where it is, and a new one gets `default_cwd`.
fn read(store: &Store, path: &Path, cwd: Option<&Path>, default_cwd: &Path) -> Result<Staging, StoreError> {
    let unreadable = |why: &dyn Display| Refusal::bad_param("path", format!("{} can't be read: {why}", path.display()));
    if !path.metadata().map_err(|error| unreadable(&error))?.is_file() {
        return Err(unreadable(&"it is no regular file").into());
    }
    let file = File::open(path).map_err(|error| unreadable(&error))?;
    let (length, allowance) = (file.metadata()?.len(), Cell::new(MAX_HEADER_BYTES));
    let mut archive = Archive::new(Rationed { file, allowance: &allowance });
    let mut entries = archive.entries().map_err(damaged)?;

    let not_ours =
        || Refusal::bad_param("path", "it is no file of `session.export`, is compressed, or its start is damaged");
    let mut first = entries
        .next()
        .and_then(Result::ok)
        .filter(|it| *it.path_bytes() == *MANIFEST.as_bytes())
        .ok_or_else(not_ours)?;
    allowance.set(MAX_MANIFEST_BYTES);
    let manifest = read_manifest(&mut first)?;
    if length < manifest.total_bytes() {
        return Err(cut_short().into());
    }
    let mut unseen = expected_files(&manifest)?;
    let staging = prepare(store, &manifest, cwd, default_cwd)?;

    let mut end = 0;
    while let Some(entry) = {
        allowance.set(MAX_HEADER_BYTES);
        entries.next()
    } {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if entry.header().entry_type().is_dir() {
            continue;
        }
        let Some(listed) = unseen.remove(name.as_str()).filter(|_| entry.header().entry_type().is_file()) else {
            return Err(damaged(format!("{name:?} is no regular file that its manifest lists")).into());
        };
        if entry.size() != listed.bytes {
            return Err(damaged(format!("{name:?} has another size than its manifest says")).into());
        }
        allowance.set(listed.bytes);
        end = entry.raw_file_position() + listed.bytes.next_multiple_of(512);
        stage(&mut entry, listed, &staging)?;
    }
    if !unseen.is_empty() || length < end + END_MARK_BYTES {
        return Err(cut_short().into());
    }
    record_cwd(&staging)?;
    Ok(staging)
}

fn read_manifest(entry: &mut Entry<impl Read>) -> Result<Manifest, Refusal> {
    #[derive(Deserialize)]
    struct FormatVersion {
        format: String,
        version: u64,
    }

    if entry.size() > MAX_MANIFEST_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).map_err(damaged)?;
    let broken =
        |error: serde_json::Error| if error.is_eof() { cut_short() } else { damaged(format!("{MANIFEST}: {error}")) };
    let FormatVersion { format, version } = serde_json::from_slice(&bytes).map_err(broken)?;
    if format != FORMAT {
        return Err(damaged(format!("its format is {format:?}, not {FORMAT:?}")));
    }
    if version > VERSION {
        let message =
            format!("the file has the newer format version {version}, and this sidecar reads {VERSION}; update it");
        return Err(Refusal::new(ErrorCode::Unsupported, message));
    }
    let manifest: Manifest = serde_json::from_slice(&bytes).map_err(broken)?;
    manifest.check_size()?;
    if manifest.checksum != manifest.own_checksum() {
        return Err(damaged(format!("{MANIFEST} fails its checksum")));
    }
    Ok(manifest)
}

/// Checks each name, so that joining it to a folder stays in that folder.
pub(super) fn expected_files(manifest: &Manifest) -> Result<HashMap<&str, &ManifestFile>, Refusal> {
    let (parts, mut files): (HashMap<_, _>, _) = (manifest.parts().collect(), HashMap::new());
    for file in &manifest.files {
        let (prefix, name) = split_name(&file.name);
        let is_known = parts.get(prefix).is_some_and(|part| match name.split_once('/') {
            Some((top, rest)) => {
                let is_folder =
                    [SESSION_FOLDER, TASKS, FILE_HISTORY].contains(&top) || top == RECORD && prefix.is_empty();
                is_folder && rest.split('/').all(paths::is_one_part)
            }
            None => name == TRANSCRIPT || name == PLAN && part.plan_name.is_some(),
        });
        if !is_known || files.insert(file.name.as_str(), file).is_some() {
            return Err(damaged(format!("{:?} is no name of a session's own file, or comes twice", file.name)));
        }
    }
    let mut ids = HashSet::new();
    for (prefix, ManifestPart { transcript_id, plan_name, .. }) in manifest.parts() {
        if !files.contains_key(&*format!("{prefix}{TRANSCRIPT}")) || !ids.insert(transcript_id) {
            return Err(damaged("it has no transcript, or names one twice"));
        }
        if !plan_name.is_none_or(|name| paths::is_plain_name(&name) && name.len() <= MAX_PLAN_NAME_BYTES) {
            return Err(damaged("its plan has no plain name"));
        }
    }
    Ok(files)
}

/// Decides where the session goes, and how its records change on the way.
fn prepare(store: &Store, manifest: &Manifest, cwd: Option<&Path>, default_cwd: &Path) -> Result<Staging, StoreError> {
    let (projects, stored) = (&store.projects, store.session(manifest.session_id, None, Depth::Places));
    let stored_cwd = stored.summary()?.cwd.filter(|cwd| cwd.is_dir());
    let (cwd, mut parts) = (cwd.or(stored_cwd.as_deref()).unwrap_or(default_cwd), Vec::<StagedPart>::new());
    for (prefix, ManifestPart { transcript_id: id, session_folder, plan_name, is_replaced }) in manifest.parts() {
        let stored = store.locate(id, None)?.map(|path| SessionFiles::read(projects, id, &path)).transpose()?;
        let transcript = projects.folder_of(cwd).join(paths::file_name(id));
        let mut target = SessionFiles::new(projects, id, transcript, plan_name.clone());
        // Plans share one folder, and a name that is taken may be another session's.
        let is_own_plan = stored.is_some_and(|stored| stored.plan_name == target.plan_name);
        let is_taken = !is_own_plan && target.plan().is_some_and(|plan| plan.symlink_metadata().is_ok());
        if is_taken || parts.iter().any(|part| part.target.plan_name == target.plan_name) {
            target.plan_name = target.plan_name.map(|name| own_plan_name(&name, id));
        }
        let mut rewriter = Rewriter::default();
        (rewriter.plan_name, rewriter.old_plan_name) = (target.plan_name.clone(), plan_name);
        rewriter.relocation = Some(Relocation { old_cwd: manifest.cwd.clone(), new_cwd: cwd.into() });
        // Only a path can be replaced, never a piece of a record's structure.
        if session_folder.rsplit_once(['/', '\\']).is_some_and(|(_, last)| last.parse::<Uuid>().is_ok()) {
            rewriter.replace_folder(&session_folder, &target.folder);
        }
        parts.push(StagedPart { prefix, target, rewriter, is_replaced });
    }
    Ok(Staging::new(projects, manifest.session_id, cwd.into(), parts)?)
}

fn stage(entry: &mut Entry<impl Read>, listed: &ManifestFile, staging: &Staging) -> Result<(), StoreError> {
    let (name, header) = (listed.name.as_str(), entry.header().clone());
    let file = disk::create_file(&staging.path_of(name)).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename => {
            damaged(format!("{:?} can't be a file's name here", crate::json::prefix(name, 200))).into()
        }
        _ => StoreError::Io(error),
    })?;
    let (mut content, mut target) = (Checksummed::new(entry), BufWriter::with_capacity(BUFFER_BYTES, &file));
    let (prefix, own_name) = split_name(name);
    let is_subagent = own_name.starts_with(&format!("{SESSION_FOLDER}/subagents/"));
    let is_transcript = own_name == TRANSCRIPT || is_subagent && name.ends_with(".jsonl");
    let copied = if let Some(part) = staging.parts.iter().find(|part| is_transcript && part.prefix == prefix) {
        part.rewriter.copy(&mut content, &mut target)
    } else if is_subagent && name.ends_with(META_SUFFIX) {
        copy_without_places(&mut content, &mut target)
    } else {
        io::copy(&mut content, &mut target).map(drop)
    };
    match copied.and_then(|()| target.flush()) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            return Err(damaged(format!("{name:?}: {error}")).into());
        }
        outcome => outcome?,
    }
    if content.bytes < listed.bytes {
        return Err(cut_short().into());
    }
    if content.crc32() != listed.crc32 {
        return Err(damaged(format!("{name:?} fails its checksum")).into());
    }
    // A rewind gives a file its saved copy's mode, and takes one that is older than the copy for unchanged.
    if own_name.starts_with(FILE_HISTORY) {
        let modified = UNIX_EPOCH.checked_add(Duration::from_secs(header.mtime().unwrap_or(0)));
        file.set_modified(modified.unwrap_or(UNIX_EPOCH))?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(header.mode().unwrap_or(0) & 0o777 | 0o400))?;
    }
    Ok(())
}

/// A subagent that had a directory or worktree of its own would go on there.
fn copy_without_places(source: &mut impl Read, target: &mut impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    source.take(MAX_META_BYTES).read_to_end(&mut bytes)?;
    io::copy(source, &mut io::sink())?;
    let mut meta: serde_json::Map<String, Value> = serde_json::from_slice(&bytes).unwrap_or_default();
    meta.retain(|name, _| !["cwd", "worktree"].iter().any(|word| name.to_lowercase().contains(word)));
    Ok(serde_json::to_writer(target, &meta)?)
}

/// Adds the record with which the CLI notes that a session has changed its directory.
fn record_cwd(staging: &Staging) -> Result<(), StoreError> {
    let transcript = staging.path_of(TRANSCRIPT);
    let outline = Outline::read(&mut LineReader::open(&transcript)?)?;
    if outline.first_cwd.is_none() {
        return Err(damaged("its transcript holds no conversation").into());
    }
    let cwd = staging.cwd.to_string_lossy();
    if outline.cwd() != Some(&cwd) {
        let record = json!({ "type": "relocated", "sessionId": staging.current().target.id, "relocatedCwd": cwd });
        disk::append_line(&transcript, &record.to_string())?;
    }
    Ok(())
}

fn damaged(cause: impl Display) -> Refusal {
    let cause = cause.to_string();
    Refusal::bad_param(
        "path",
        format!("the file is damaged or cut short: {}; export it again", crate::json::prefix(&cause, 300)),
    )
}

fn cut_short() -> Refusal {
    Refusal::bad_param("path", "the file is cut short; copy or export it again")
}

/// A file that gives no more than its allowance, which is set anew for each header and each entry.
struct Rationed<'a> {
    file: File,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&self.file).take(self.allowance.get()).read(buffer)?;
        self.allowance.set(self.allowance.get() - count as u64);
        Ok(count)
    }
}
