//! The target for `session.import`. A refused file leaves nothing, and an accepted one only its session's own files.
//!
//! Random bytes would never pass the checksums. So an input with no zero byte, which no tar file is, becomes the
//! transcript of a sound file, and its first line the name of a further entry if it is no record.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::claude::files::config::CONFIG_DIR_VAR;
use crate::process::environment::Environment;
use crate::store::record::Depth;
use crate::store::{SessionId, Store};
use crate::wire::stored::ListParams;

pub fn import(input: &[u8]) {
    let root = tempfile::tempdir().unwrap();
    let (file, config, cwd) = (root.path().join("in.tar"), root.path().join("config"), root.path().join("new"));
    fs::write(&file, tar_file(input)).unwrap();
    let mut env = Environment::default();
    env.set(CONFIG_DIR_VAR, &config);
    let store = Store::new(&env);
    let outcome = store.import(&file, Some(&cwd), &cwd, |_| Ok(()));

    let mut written = files_under(root.path());
    written.retain(|path| *path != file);
    let Ok(imported) = outcome else { return assert_eq!(written, Vec::<PathBuf>::new()) };
    let id = imported.session_id;
    for path in written {
        let is_own = path.to_string_lossy().contains(&id.to_string()) || path.starts_with(config.join("plans"));
        assert!(path.starts_with(&config) && is_own && !path.is_symlink(), "{path:?}");
    }
    let session = store.session(SessionId(id), None, Depth::Whole);
    assert_eq!(session.summary().unwrap().cwd.as_ref(), Some(&cwd));
    session.history(&Default::default(), &CancellationToken::new()).unwrap();
    let search = ListParams { query: Some("A b".into()), ..Default::default() };
    store.list(&search, &CancellationToken::new()).unwrap();
    let transcript = fs::read(session.transcript().unwrap().unwrap()).unwrap();
    for record in transcript.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        check_places(&record, &cwd);
    }
}

pub fn check_places(record: &Value, cwd: &Path) {
    assert_ne!(record["type"], "worktree-state");
    let saved = record["snapshot"]["trackedFileBackups"].as_object();
    let saved = saved.filter(|_| record["type"] == "file-history-snapshot").into_iter().flat_map(|it| it.keys());
    let changed = record["trackingPath"].as_str().filter(|_| record["type"] == "file-history-delta");
    for path in saved.map(String::as_str).chain(changed) {
        assert!(cwd.join(path).starts_with(cwd) && path.split('/').all(|part| part != ".."), "{record}");
    }
}

fn tar_file(input: &[u8]) -> Vec<u8> {
    match input {
        // Each three bytes that follow are a place in a sound file, and the byte to put there.
        [b'!', changes @ ..] => {
            let mut file = wrapped(b"tasks/1.json");
            let length = file.len();
            for change in changes.chunks_exact(3) {
                file[usize::from(u16::from_le_bytes([change[0], change[1]])) % length] = change[2];
            }
            file
        }
        _ if input.contains(&0) => input.to_vec(),
        _ => wrapped(input),
    }
}

fn wrapped(input: &[u8]) -> Vec<u8> {
    let first_line = String::from_utf8_lossy(input.split(|byte| *byte == b'\n').next().unwrap_or_default());
    let name = if first_line.starts_with('{') { "plan.md" } else { crate::json::prefix(&first_line, 100) };
    let prompt = br#"{"parentUuid":null,"cwd":"/old","type":"user","uuid":"a","message":{"content":"Hi"}}"#;
    let transcript = [prompt, &b"\n"[..], input].concat();
    let files = [("transcript.jsonl", &transcript[..]), (name, input)];
    let (id, sum) = (Uuid::from_u128(1), |bytes: &[u8]| format!("{:08x}", crc32fast::hash(bytes)));
    let folder = format!("/config/projects/-old/{id}");
    let manifest = json!({
        "format": "claude-sidecar-session", "version": 1, "session_id": id, "cwd": "/old", "session_folder": folder,
        "plan_name": "plan", "checksum": sum(format!("{id}\n/old\n{folder}\nplan").as_bytes()),
        "files": files.map(|(name, bytes)| json!({ "name": name, "bytes": bytes.len(), "crc32": sum(bytes) })),
    })
    .to_string();
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in [("manifest.json", manifest.as_bytes())].into_iter().chain(files) {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() && !path.is_symlink() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn an_import_keeps_its_promises_with_any_block_of_the_file_spoilt() {
    let seeds = include_str!("import.seeds");
    let file = wrapped(seeds.as_bytes());
    import(&file);
    for at in (0..file.len()).step_by(128) {
        import(&file[..at]);
        import(&[&file[..at], &[!file[at]], &file[at + 1..]].concat());
    }
}
