//! Acts as the host of one dialogue.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use crate::fixture::{self, Expected, Line};
use crate::harness::{DEADLINE, Launch, STAND_IN, Sandbox, Sidecar, kill};
use crate::joining::Joining;
use crate::old_host::OldHost;
use crate::pattern::Bindings;
use crate::release::Release;
use crate::update;

/// Events and members that nearly every dialogue would have. Only one that names them after `show` sees them, so that
/// the others, and those that hosts wrote before these were added, stay about their own subject.
const HIDDEN_EVENTS: [&str; 4] = ["work.completed", "usage.updated", "quota.updated", "commands.updated"];
const HIDDEN_MEMBERS: [&str; 4] = ["total_cost_usd", "model_usage", "queued_turns", "quota"];
/// The same for members of a state, whose names other frames have too.
const HIDDEN_IN_STATE: [&str; 3] = ["working", "context_tokens", "max_context_tokens"];

pub type Verdict = Result<(), String>;

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Exact,
    /// Besides, the timeline is joined at every frame.
    Joined,
    /// The expected frames are replaced by those that came.
    Update,
    /// What was added since this release is skipped.
    Released(&'a Release),
}

pub struct Host<'a> {
    pub bindings: Bindings,
    sandbox: Sandbox,
    flags: Vec<String>,
    ignored: Vec<String>,
    shown: Vec<String>,
    /// Only for a frozen release.
    old_host: Option<OldHost<'a>>,
    /// Started by the first line that needs it.
    sidecar: Option<Sidecar>,
    /// Keeps a daemon running.
    other_host: Option<Sidecar>,
    joining: Option<Joining>,
    has_closed_stdin: bool,
}

pub fn play(lines: &mut [Line], mode: Mode) -> Verdict {
    let (folder, stand_in, old_host) = match mode {
        Mode::Released(Release { folder, schema, .. }) => {
            (folder.clone(), folder.join("stand-in.mjs"), Some(OldHost::new(schema)))
        }
        _ => (fixture::FOLDER.into(), STAND_IN.into(), None),
    };
    let (sandbox, mut bindings) = (Sandbox::new(), Bindings::default());
    bindings.bind("$cwd", with_slashes(&sandbox.work()));
    bindings.bind("$config_dir", with_slashes(&sandbox.config_dir()));
    // A build for Windows that was made on Unix has this path without its drive.
    bindings.bind("$fixtures", with_slashes(&std::path::absolute(&folder).map_err(|error| error.to_string())?));
    bindings.bind("$stand_in", with_slashes(&stand_in));
    bindings.bind("$in_an_hour", UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + 3600);
    let mut host = Host {
        bindings,
        sandbox,
        flags: Vec::new(),
        ignored: Vec::new(),
        shown: Vec::new(),
        old_host,
        sidecar: None,
        other_host: None,
        joining: matches!(mode, Mode::Joined).then(Joining::default),
        has_closed_stdin: false,
    };
    let verdict = lines.iter_mut().try_for_each(|line| match line {
        Line::Do { word, argument, .. } => host.act(word, argument),
        Line::Expect(batch) if matches!(mode, Mode::Update) => update::record(&mut host, batch),
        Line::Expect(batch) => host.expect(batch),
    });
    let verdict = verdict.and_then(|()| {
        // The stand-in stores nothing, and offline mode refuses a folder in which a login is stored.
        let has_store = !host.flags.iter().any(|flag| flag.contains(&*with_slashes(&stand_in)))
            && !host.sandbox.config_dir().join(".credentials.json").exists();
        host.joining.take().map_or(Ok(()), |joining| joining.finish(has_store.then(|| host.launch())))
    });
    verdict.map_err(|problem| {
        host.sidecar().abandon();
        format!("{problem}\n{}", host.sidecar().report())
    })
}

impl Host<'_> {
    fn launch(&self) -> Launch {
        match std::env::var("SIDECAR_COMMAND") {
            Ok(command) => Launch::program("sh", &self.sandbox).args(["-c", &format!("exec {command} \"$@\""), "sh"]),
            Err(_) => Launch::inside(&self.sandbox),
        }
    }

    fn sidecar(&mut self) -> &mut Sidecar {
        let sidecar = self.sidecar.take().unwrap_or_else(|| {
            let has_script = self.flags.iter().any(|flag| flag.starts_with("--offline="));
            let launch = if has_script { self.launch().with_own_script() } else { self.launch() };
            launch.args(&self.flags).spawn()
        });
        self.sidecar.insert(sidecar)
    }

    fn act(&mut self, word: &str, argument: &str) -> Verdict {
        // Split before filling in, since a path may hold spaces.
        let words: Vec<_> = argument.split_whitespace().map(|word| self.bindings.fill(word)).collect();
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let [first, rest] = [first, rest].map(|text| self.bindings.fill(text));
        let number = |text: &str| text.parse::<u32>().map_err(|_| format!("`{word}` needs a number, not `{text}`"));
        let failed = |error: std::io::Error| format!("`{word} {argument}`: {error}");
        match word {
            ">" | ">!" => self.send(&self.bindings.fill(argument)),
            "needs-unix" if !argument.is_empty() => {}
            "flags" if self.sidecar.is_none() => self.flags.extend(words),
            "replay" if self.sidecar.is_none() => self.replay(first.as_ref())?,
            "other-host" => self.other_host = Some(self.launch().args(words).greeted()),
            "ignore" => self.ignored = words,
            "show" => self.shown = words,
            "padding" => self.bindings.bind(&format!("${first}"), "x".repeat(number(&rest)? as usize)),
            "write" => drop(self.sandbox.write(first, format!("{rest}\n"))),
            "copy" => drop(self.sandbox.write(rest, std::fs::read(first).map_err(failed)?)),
            #[cfg(unix)]
            "link-cli" => {
                std::os::unix::fs::symlink(crate::harness::real_cli(), self.sandbox.path(&first)).map_err(failed)?
            }
            "remove" => std::fs::remove_file(self.sandbox.path(&first)).map_err(failed)?,
            "kill" if self.sidecar().descendants().contains(&number(&first)?) => kill(number(&first)?),
            "eof" => {
                self.has_closed_stdin = true;
                self.sidecar().close_stdin();
            }
            "exit" => return self.exit(number(&first)?),
            _ => return Err(format!("`{word} {argument}` is no directive, or can't be done here")),
        }
        Ok(())
    }

    fn send(&mut self, line: &str) {
        if let Some(old_host) = &mut self.old_host {
            // A line that tests the limits takes too long to parse, and is refused anyway.
            let frame = Some(line).filter(|line| line.len() < 16 << 20).and_then(|line| line.parse().ok());
            old_host.sent(&frame.unwrap_or_default());
        }
        self.sidecar().send_raw(format!("{line}\n"));
    }

    fn replay(&mut self, recording: &Path) -> Verdict {
        let mut sidecar = self.launch().without_offline_flags().args([Path::new("replay"), recording]).spawn();
        for record in fixture::read_text(recording)?.lines().filter_map(|line| line.parse::<Value>().ok()) {
            if record["kind"].as_str().is_some_and(|kind| kind.starts_with("from_host")) {
                sidecar.count_as_sent(&record["data"]);
                if let Some(old_host) = &mut self.old_host {
                    old_host.sent(&record["data"]);
                }
            }
        }
        self.sidecar = Some(sidecar);
        Ok(())
    }

    /// The next frame that is not ignored.
    pub fn next(&mut self, patience: Duration) -> Option<Value> {
        loop {
            let mut frame = self.sidecar().try_wait(patience, |_| true)?;
            let sidecar = self.sidecar.as_mut().filter(|_| !self.has_closed_stdin);
            if self.joining.as_mut().is_some_and(|joining| joining.take(&frame, sidecar)) {
                continue;
            }
            if cfg!(windows) {
                use_slashes(&mut frame, &self.sandbox.root().to_string_lossy());
            }
            let is_addition = self.old_host.as_mut().is_some_and(|old_host| old_host.skips(&frame));
            let is_hidden = |name: &&str| self.shown.iter().all(|shown| shown != name);
            let mut skipped =
                self.ignored.iter().map(String::as_str).chain(HIDDEN_EVENTS.into_iter().filter(is_hidden));
            if !is_addition && !skipped.any(|op| frame["op"] == op) {
                let hidden: Vec<_> = HIDDEN_MEMBERS.into_iter().chain(HIDDEN_IN_STATE).filter(is_hidden).collect();
                for part in ["params", "result"] {
                    frame.get_mut(part).into_iter().for_each(|part| hide(part, &hidden));
                }
                return Some(frame);
            }
        }
    }

    fn fits(&mut self, expected: &Value, frame: &Value) -> bool {
        match &self.old_host {
            Some(old_host) => self.bindings.fits(expected, &old_host.trim(expected, frame)),
            None => self.bindings.fits(expected, frame),
        }
    }

    fn may_be_extra(&self, frame: &Value) -> bool {
        self.old_host.is_some() && OldHost::may_be_extra(frame)
    }

    fn expect(&mut self, batch: &[Expected]) -> Verdict {
        let mut missing: Vec<_> = batch.iter().collect();
        while let Some(&first) = missing.first() {
            let in_order = missing.iter().position(|expected| !expected.floats);
            let wanted = &in_order.map_or(first, |at| missing[at]).frame;
            let frame = self.next(DEADLINE).ok_or_else(|| format!("this never came\n  {wanted}"))?;
            let found = (0..missing.len())
                .filter(|&at| missing[at].floats || Some(at) == in_order)
                .find(|&at| self.fits(&missing[at].frame, &frame));
            if let Some(found) = found {
                missing.remove(found);
            } else if !self.may_be_extra(&frame) {
                let got = self.bindings.hide(&frame.to_string());
                let advice = match self.old_host {
                    Some(_) => "if the released result was wrong, list it in the release's exceptions",
                    None => "if that is meant, run `UPDATE_FIXTURES=1 scripts/conformance`",
                };
                return Err(format!("a frame differs; {advice}\n  expected {wanted}\n  got      {got}"));
            }
        }
        Ok(())
    }

    fn exit(&mut self, expected: u32) -> Verdict {
        let code = self.sidecar().exit().code;
        while let Some(frame) = self.next(DEADLINE) {
            if !self.may_be_extra(&frame) {
                return Err(format!("a frame came after the last expected one\n  {frame}"));
            }
        }
        if code == i32::try_from(expected).ok() {
            Ok(())
        } else {
            Err(format!("the exit code is {code:?}, not {expected}"))
        }
    }
}

/// Also in the sessions' states that a result holds.
fn hide(part: &mut Value, names: &[&str]) {
    let Value::Object(members) = part else { return };
    let is_state = members.contains_key("transcript_id");
    members.retain(|name, _| !names.contains(&name.as_str()) || !is_state && HIDDEN_IN_STATE.contains(&name.as_str()));
    for member in members.values_mut() {
        let values = match member {
            Value::Array(items) => &mut items[..],
            one => std::slice::from_mut(one),
        };
        values.iter_mut().filter(|value| value.get("transcript_id").is_some()).for_each(|state| hide(state, names));
    }
}

/// Dialogues write paths with `/`, which Windows accepts too and which JSON need not escape.
fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Does the same to each text of a frame that holds a path under `root`.
fn use_slashes(value: &mut Value, root: &str) {
    match value {
        Value::String(text) if text.contains(root) => *text = with_slashes(text.as_ref()),
        Value::Array(items) => items.iter_mut().for_each(|item| use_slashes(item, root)),
        Value::Object(members) => members.values_mut().for_each(|member| use_slashes(member, root)),
        _ => {}
    }
}
