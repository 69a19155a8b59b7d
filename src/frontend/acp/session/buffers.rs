//! Unsaved buffers, and the editor's review of each edit.
//!
//! The CLI's file tools work on the disk. So before one runs, the editor is made to save its buffer. After an edit the
//! old bytes are put back and the editor makes the edit itself, which is what it offers to keep or reject.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::AcpSession;
use super::buffer_state::{Buffer, compare, plain};
use crate::blocking::blocking;
use crate::claude::settings::hooks;
use crate::frontend::acp::update::Severity;
use crate::json::Fields;
use crate::process::environment::Environment;
use crate::runtime::preview;
use crate::store::{SessionId, Store};
use crate::wire::options::Hook;
use crate::wire::requests::HookCall;

const BEFORE: &str = "PreToolUse";
const AFTER: &str = "PostToolUse";
const READ: &str = "Read";
const EDITS: [&str; 2] = ["Edit", "Write"];
/// How long an editor may take to notice a change on disk.
const RELOAD_TIME: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);
/// A write includes the editor's formatter.
const EDITOR_WAIT: Duration = Duration::from_secs(10);
/// A file's time can lag the clock by a tick of the kernel.
const CLOCK_SLACK: Duration = Duration::from_millis(10);
const MAX_AGREED_BYTES: usize = 16 << 20;

/// A file's text and when it was written, or `None` if there is no such file.
type OnDisk = Option<(String, SystemTime)>;

#[derive(Default)]
pub struct Buffers {
    /// Held while a file is compared or handed over.
    files: Mutex<Files>,
    /// When Claude was at work. The last span may have no end yet.
    work: RefCell<Vec<(SystemTime, Option<SystemTime>)>>,
}

#[derive(Default)]
struct Files {
    /// The last text that both the buffer and the disk had.
    agreed: HashMap<PathBuf, String>,
    /// By tool call, the file as it was before the edit.
    edits: HashMap<String, OnDisk>,
}

/// The hooks around the file tools. They are optional, so that a daemon's turn goes on when the editor is gone.
pub fn hooks() -> Vec<Hook> {
    let hook = |event: &str, matcher| Hook {
        event: event.into(),
        matcher: Some(matcher),
        timeout_ms: None,
        optional: Some(true),
    };
    vec![hook(BEFORE, format!("{READ}|{}", EDITS.join("|"))), hook(AFTER, EDITS.join("|"))]
}

impl Buffers {
    pub fn note_work(&self, is_at_work: bool) {
        let mut work = self.work.borrow_mut();
        match (work.last_mut().filter(|(_, end)| end.is_none()), is_at_work) {
            (None, true) => work.push((SystemTime::now(), None)),
            (Some((_, end)), false) => {
                *end = Some(SystemTime::now());
                // An edit that failed or was refused has had no hook after it.
                _ = self.files.try_lock().map(|mut files| files.edits.clear());
            }
            _ => {}
        }
    }

    fn was_at_work(&self, time: SystemTime) -> bool {
        self.work.borrow().iter().any(|&(start, end)| start < time && end.is_none_or(|end| time + CLOCK_SLACK < end))
    }
}

impl Files {
    fn agree(&mut self, path: &Path, text: String) {
        if self.agreed.values().map(String::len).sum::<usize>() > MAX_AGREED_BYTES {
            self.agreed.clear();
        }
        self.agreed.insert(path.into(), text);
    }
}

/// Gives `None` for a file that is no text of a size that is compared.
async fn on_disk(path: &Path) -> Option<OnDisk> {
    let path = path.to_owned();
    let read = move || match preview::read_text(&path).and_then(|text| Ok((text, path.metadata()?.modified()?))) {
        Ok(file) => Some(Some(file)),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(None),
    };
    tokio::task::spawn_blocking(read).await.ok()?
}

impl AcpSession {
    fn file_of(&self, input: &RawValue) -> Option<PathBuf> {
        Some(self.tools.borrow().cwd.join(Fields::of(input).get::<String>("file_path")?))
    }

    /// The editor refuses a file outside its project.
    async fn read_buffer(&self, path: &Path) -> Option<String> {
        let read = self.client.call("fs/read_text_file", json!({ "sessionId": self.name, "path": path.to_str()? }));
        Some(plain(timeout(EDITOR_WAIT, read).await.ok()??["content"].as_str()?))
    }

    /// The editor saves the buffer too. Only the disk tells whether that worked.
    async fn write_buffer(&self, path: &Path, content: &str) {
        let params = json!({ "sessionId": self.name, "path": path.to_string_lossy(), "content": content });
        timeout(EDITOR_WAIT, self.client.call("fs/write_text_file", params)).await.ok();
    }

    /// The buffer and the file, once they are the same or the editor has had the time to reload.
    async fn settled(&self, path: &Path) -> Option<(String, OnDisk)> {
        let began = Instant::now();
        loop {
            on_disk(path).await?;
            let (buffer, file) = (self.read_buffer(path).await?, on_disk(path).await?);
            let may_reload = |(text, modified): &(String, SystemTime)| {
                plain(text) != buffer && modified.elapsed().is_ok_and(|age| age < RELOAD_TIME)
            };
            if !file.as_ref().is_some_and(may_reload) || began.elapsed() > RELOAD_TIME {
                return Some((buffer, file));
            }
            sleep(POLL).await;
        }
    }

    pub async fn serve_hook(&self, env: &Environment, call: &HookCall) -> Value {
        let hook = Fields::of(&call.input);
        let (id, name) = (hook.string("tool_use_id"), hook.string("tool_name"));
        let Some(input) = hook.raw("tool_input") else { return json!({}) };
        if call.event == AFTER {
            self.offer_for_review(env, &id, input).await;
        } else if let Some(reason) = self.prepare_file(env, &id, &name, input).await {
            return hooks::tool_denial(&reason);
        }
        json!({})
    }

    /// Gets the buffer's text onto the disk for a file tool. Gives why the call must not run, if it must not.
    pub async fn prepare_file(&self, env: &Environment, call_id: &str, tool: &str, input: &RawValue) -> Option<String> {
        let is_edit = EDITS.contains(&tool);
        let path = self.file_of(input).filter(|_| self.uses_buffers() && (is_edit || tool == READ))?;
        let mut files = self.buffers.files.lock().await;
        files.edits.remove(call_id);
        let Some((buffer, Some((text, modified)))) = self.settled(&path).await else {
            if is_edit && on_disk(&path).await == Some(None) {
                files.edits.insert(call_id.into(), None);
            }
            return None;
        };
        let agreed = files.agreed.get(&path).map(String::as_str);
        let mut state = compare(&buffer, &plain(&text), agreed, self.buffers.was_at_work(modified));
        if state == Buffer::Unsaved {
            // A change that another program made before the first look can't be told from the text that was typed over.
            let (store, id, file) = (Store::new(env), SessionId(self.id), path.clone());
            let is_known = agreed == Some(&plain(&text));
            if is_known || blocking(move || Ok(store.keep_version(id, &file, &text))).await.is_ok_and(|it| it.is_ok()) {
                self.write_buffer(&path, &buffer).await;
            }
            if on_disk(&path).await.flatten().is_some_and(|(_, written)| written == modified) {
                state = Buffer::Diverged;
            }
        }
        if state == Buffer::Diverged {
            let message = diverged(&path);
            self.tell(Severity::Warning, message.clone());
            return is_edit.then_some(message);
        }
        let (text, modified) = on_disk(&path).await??;
        // A buffer that has yet to reload still has the text that was agreed.
        if state == Buffer::Unsaved || plain(&text) == buffer {
            files.agree(&path, plain(&text));
        }
        if is_edit {
            files.edits.insert(call_id.into(), Some((text, modified)));
        }
        None
    }

    async fn offer_for_review(&self, env: &Environment, call_id: &str, input: &RawValue) -> Option<()> {
        let (path, mut files) = (self.file_of(input)?, self.buffers.files.lock().await);
        let (old, (new, _)) = (files.edits.remove(call_id)?, on_disk(&path).await??);
        let (old_text, new_text) = (old.as_ref().map(|(text, _)| plain(text)), plain(&new));
        if old_text.as_ref() == Some(&new_text) {
            return None;
        }
        let (store, id, file) = (Store::new(env), SessionId(self.id), path.clone());
        let hand_over = blocking(move || Ok(store.hand_over(id, &file, old, new))).await.ok()?.ok()?;
        let buffer = self.settled(&path).await.map(|(buffer, _)| buffer);
        let began = Instant::now();
        let mut buffer = buffer.or_else(|| old_text.is_none().then(String::new))?;
        // The editor has loaded the edit, and has yet to load the old text again.
        while buffer == new_text && old_text.is_some() && began.elapsed() < RELOAD_TIME {
            sleep(POLL).await;
            buffer = self.read_buffer(&path).await?;
        }
        if buffer == old_text.unwrap_or_default() || buffer == new_text {
            self.write_buffer(&path, &new_text).await;
        } else {
            self.tell(Severity::Warning, diverged(&path));
            return None;
        }
        drop(hand_over);
        files.agree(&path, plain(&on_disk(&path).await??.0));
        Some(())
    }

    pub async fn finish_hand_overs(&self, env: &Environment) {
        let store = Store::new(env);
        match blocking(move || Ok(store.finish_hand_overs())).await {
            Ok(Ok(left)) => {
                for (path, copy) in left {
                    let (path, copy) = (path.display(), copy.display());
                    let message = format!(
                        "An edit of {path} was cut short, and the file has changed since. The edited text is in {copy}"
                    );
                    self.tell(Severity::Warning, message);
                }
            }
            Ok(Err(error)) => tracing::warn!("an edit that was cut short can't be finished: {error}"),
            Err(_) => {}
        }
    }
}

fn diverged(path: &Path) -> String {
    format!(
        "{} has unsaved changes in the editor and other changes on disk. Both are left as they are, and Claude can edit \
         the file once it is saved or reloaded in the editor.",
        path.display()
    )
}
